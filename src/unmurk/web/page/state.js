// The one state. `studio` is the server's, as last seen, and is never changed here; the rest belongs to this tab.

const freshView = () => ({
  paused: matchMedia("(prefers-reduced-motion: reduce)").matches,
  zoomed: false,
  pan: { x: 0, y: 0 }, // in the canvas's pixels
  wipe: 50,
  sight: null, // while white is being picked: a place, in shares of the picture
  scrub: null, // while the timeline is being dragged: a time
});

export const state = {
  studio: null,
  edits: {}, // choices on their way to the server
  view: freshView(),
  picture: null, // the preview that has been loaded
  opening: null,
  problem: "",
  notice: "",
  offline: "",
};

const renderers = [];

export const onChange = (render) => renderers.push(render);
export const currentClip = () => state.studio?.clip ?? null;
export const chosen = () => ({ ...currentClip().choices, ...state.edits });
export const updateView = (changes) => update({ view: { ...state.view, ...changes } });

export function update(changes = {}) {
  const last = currentClip()?.id;
  Object.assign(state, changes);
  if (currentClip()?.id !== last) Object.assign(state, { edits: {}, view: freshView(), picture: null });
  for (const render of renderers) render();
}

export function onClipChange(render) {
  onChange(() => currentClip() && render(currentClip()));
}
