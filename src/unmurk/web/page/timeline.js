// The strip of thumbnails on which any moment is chosen, and saved as a still.

import { $, say } from "./dom.js";
import { seek, shownTime } from "./picture.js";
import { act, clipPath } from "./server.js";
import { onClipChange, state, updateView } from "./state.js";
import { clock } from "./words.js";

const moment = $("moment");

export function renderClock() {
  const time = state.view.scrub ?? shownTime();
  moment.value = time;
  moment.ariaValueText = clock(time);
  say($("now"), clock(time));
}

// One at a time, and after the picture: together they would take all of the browser's connections, and hold up the controls.
async function loadThumbnails(clip) {
  const cells = Array.from({ length: clip.thumbnails }, () => Object.assign(new Image(), { alt: "" }));
  $("thumbnails").replaceChildren(...cells);
  await $("poster").decode().catch(() => {});
  for (const [place, cell] of cells.entries()) {
    if (!cell.isConnected) return;
    cell.src = clipPath(`thumbnails/${place}`, {}, clip);
    await cell.decode().catch(() => {});
  }
}

onClipChange((clip) => {
  const { frames, last } = clip.about;
  $("timeline").hidden = $("still").hidden = $("clock").hidden = frames === 1;
  if (frames === 1) return;
  if ($("thumbnails").dataset.clip !== clip.id) {
    $("thumbnails").dataset.clip = clip.id;
    queueMicrotask(() => loadThumbnails(clip)); // once the viewer has asked for its poster
  }
  moment.max = last;
  say($("length"), ` / ${clock(clip.about.seconds)}`);
  const times = state.picture?.times;
  $("span").hidden = !times;
  if (times) Object.assign($("span").style, { left: `${(100 * times[0]) / last}%`, right: `${100 - (100 * times.at(-1)) / last}%` });
  $("still").disabled = Boolean(state.opening);
  renderClock();
});

moment.oninput = () => updateView({ scrub: moment.valueAsNumber, paused: true });
moment.onchange = () => {
  const at = state.view.scrub;
  if (at === null) return;
  if (seek(at)) return updateView({ scrub: null });
  const settled = () => (state.view.scrub === at ? { view: { ...state.view, scrub: null } } : {});
  act(clipPath("moment", { at: at.toFixed(4) }), "POST", { settled });
};
$("still").onclick = () => {
  updateView({ paused: true });
  act(clipPath("jobs/still", { at: state.view.scrub ?? shownTime() }));
};
