// The menu beside a list of wrappers adds to it.

// In the capture phase, so that whatever listens to the form sees the longer list.
document.addEventListener(
  "change",
  ({ target }) => {
    if (!target.matches("[data-adds-wrapper]") || !target.value) return;
    const list = target.form.elements.wrappers;
    list.value = [list.value.trim(), target.value].filter(Boolean).join(", ");
    target.value = "";
  },
  true,
);
