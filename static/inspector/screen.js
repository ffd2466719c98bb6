// What panels of other apps may know of the run page, and ask of it.

const listeners = [];
const { promise: panels, resolve: offerPanels } = Promise.withResolvers();
let onScreen = null;

export { offerPanels };

export function announce(now) {
  if (JSON.stringify(now) === JSON.stringify(onScreen)) return;
  onScreen = now;
  for (const listener of listeners) listener(now);
}

/**
 * `listener({program, formula, isEdit, isStale})` hears of the program on screen, now and at each
 * change. `isStale` means that the editor holds other text, which is not a valid program yet.
 */
export function onProgram(listener) {
  listeners.push(listener);
  if (onScreen) listener(onScreen);
}

const reveal = (id) => document.getElementById(id).scrollIntoView({ block: "center" });

/** Play a scenario in Gymnasium. `options` may give it a `label`, and a `step` to pause at. */
export async function playScenario(scenario, options) {
  const { player } = await panels;
  reveal("episode");
  await player.playFrom({ scenario: JSON.stringify(scenario) }, options);
}

/** Move the heatmaps' slice through an observation, and mark it. */
export async function showObservation(values) {
  const { locate } = await panels;
  reveal("maps");
  await locate(values);
}

/** Hatch `{label, names, boxes: [{low, high}]}` on the program's heatmap. Null clears it. */
export async function paintRegions(regions) {
  (await panels).maps.hatch(regions);
}
