// The list of clips, and which parts of the page are shown.

import { $, renderRows, say, set } from "./dom.js";
import { act, clipPath } from "./server.js";
import { onChange, state } from "./state.js";
import { duration, label, size, some } from "./words.js";

function renderClip(row, clip) {
  const [show, remove] = row.children;
  const [picture, name, choices] = show.children;
  if (!picture.src) picture.src = clipPath("thumbnails/0", {}, clip);
  say(name, clip.name.split("/").at(-1));
  say(choices, clip.idle ? "Needs nothing" : label(clip.choices, state.studio.defaults));
  set(show, { ariaCurrent: String(clip.id === state.studio.clip?.id), title: clip.name, onclick: () => act(clipPath("show", {}, clip)) });
  set(remove, { ariaLabel: `Remove ${clip.name}`, onclick: () => act(`clips/${clip.id}`, "DELETE") });
}

onChange(() => {
  if (!state.studio) return;
  const { clip, clips, jobs, limit } = state.studio;
  $("all").hidden = false;
  $("welcome").hidden = Boolean(clip);
  $("viewer").hidden = $("panel").hidden = !clip;
  $("shelf").hidden = !clips.length;
  $("library").hidden = !clips.length && !jobs.length;
  say($("limit"), size(limit));
  const about = clip?.about;
  say($("about"), clip && [clip.name, `${about.width}×${about.height}`, about.frames > 1 && duration(about.seconds)].filter(Boolean).join(" · "));
  $("damage").hidden = !about?.damaged;
  renderRows($("clips"), $("clip-row"), clips, renderClip);
  const count = clips.filter((one) => !one.idle).length;
  set($("run-all"), {
    hidden: clips.length < 2,
    disabled: !count || Boolean(state.opening),
    textContent: count === clips.length ? `Restore all ${count}` : `Restore ${count} of ${clips.length}`,
  });
});

$("run-all").onclick = () => act("jobs", "POST", { tell: (idle) => (idle.length ? `Left as they are, since they need nothing: ${some(idle)}.` : "") });
