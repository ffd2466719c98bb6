// The launch page: empty settings show the preset's values, and a clone's name follows its oracle.

import { formById, readJson } from "@/js/dom.js";
import "@/dashboard/oracle.js";

const form = formById("launch");
const presets = readJson("preset-values");

function showPreset() {
  for (const [name, value] of Object.entries(presets[form.elements.preset.value] ?? {})) {
    const field = form.elements[name];
    const option = [...(field?.options ?? [])].find((each) => each.value === value);
    if (option) field.options[0].textContent = `As the preset (${option.textContent})`;
    else if (field?.matches("input")) field.placeholder = value ?? "";
  }
}

form.addEventListener("change", ({ target }) => {
  showPreset();
  const name = form.elements.name;
  const isAnotherOracle = target.matches("[name=files], [name=oracle]");
  if (isAnotherOracle && name.value === form.dataset.clonedName) name.value = "";
});
showPreset();
form.querySelector("[aria-invalid]")?.focus();
