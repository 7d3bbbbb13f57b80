// The settings of the clip that is shown, and the button that restores it.

import { $, say, set } from "./dom.js";
import { act, clipPath, edit } from "./server.js";
import { chosen, onClipChange, state, updateView } from "./state.js";
import { SLIDERS, VERBS, clock, duration, isActive, others, size, whiteTime } from "./words.js";

const form = $("settings").elements;
const USUAL_STOPS = 3;

function renderChoices(clip, choices) {
  const stops = Math.max(USUAL_STOPS, Math.ceil(Math.abs(choices.exposure))); // a settings file may go further
  set(form.exposure, { min: String(-stops), max: String(stops) });
  for (const [name, format] of Object.entries(SLIDERS)) {
    set(form[name], { valueAsNumber: choices[name], ariaValueText: format(choices[name]) });
    say(form[name].nextElementSibling, format(choices[name]));
  }
  for (const input of [...form.verb, ...form.preset]) input.checked = input.value === choices[input.name];
  for (const input of form.verb) input.parentElement.classList.toggle("suggested", input.value === clip.about.verb);
  for (const input of [form.despeckle, form.denoise]) {
    input.checked = choices[input.name];
    input.parentElement.hidden = !(input.name in choices);
  }
  $("method").hidden = choices.verb === "none";
  const suggestion = clip.about.verb === "none" ? "It needs nothing." : `Suggested: ${VERBS[clip.about.verb]}.`;
  say($("reason"), `${suggestion} ${clip.about.reason}`);
  say($("white"), choices.white && `at ${clock(whiteTime(choices.white))}`);
  say($("lut"), choices.lut);
  $("no-white").hidden = !choices.white;
  $("no-lut").hidden = !choices.lut;
  const rest = [...(choices.preset === "paper" ? ["preset paper"] : []), ...others(choices)];
  say($("others"), rest.length && `Also from the settings file: ${rest.join(", ")}.`);
}

function renderRun(clip, choices) {
  const same = (job) => job.kind === "restore" && job.clip === clip.id && JSON.stringify(job.choices) === JSON.stringify(choices);
  const job = state.studio.jobs.find(same);
  const busy = Boolean(job && isActive(job));
  set($("run"), {
    disabled: Boolean(state.opening) || clip.idle,
    ariaDisabled: String(busy), // it keeps the keyboard's focus
    textContent: !busy ? "Restore the whole file" : job.status === "waiting" ? "In the queue" : `Restoring, ${Math.floor(100 * job.share)}%`,
  });
  $("export").disabled = $("run").disabled;
  const estimate = clip.estimate && `About ${duration(clip.estimate.seconds)} and ${size(clip.estimate.bytes)}`;
  const text = clip.idle ? "Nothing is chosen, so it would stay as it is." : job?.status === "done" ? "Restored with these settings: see Results." : estimate;
  set($("estimate"), { textContent: text ?? "" });
}

onClipChange((clip) => {
  renderChoices(clip, chosen());
  renderRun(clip, chosen());
  set($("pick"), { ariaPressed: String(Boolean(state.view.sight)), disabled: !state.picture });
  $("save").href = clipPath("settings");
  $("share").hidden = state.studio.clips.length < 2;
});

$("settings").oninput = ({ target }) => edit({ [target.name]: { range: target.valueAsNumber, checkbox: target.checked, radio: target.value }[target.type] });
$("settings").onsubmit = (event) => event.preventDefault();
for (const name in SLIDERS) form[name].parentElement.ondblclick = () => edit({ [name]: state.studio.defaults[name] });
$("pick").onclick = () => {
  updateView({ sight: state.view.sight ? null : { x: 0.5, y: 0.5 }, paused: true });
  if (state.view.sight) $("picture").focus();
};
$("no-white").onclick = () => edit({ white: null });
$("no-lut").onclick = () => act(clipPath("lut"), "DELETE");
$("reset").onclick = () => act(clipPath("choices"), "DELETE");
$("share").onclick = () => act(clipPath("share"), "POST", { tell: () => "Every clip now has these settings. Each keeps its own white." });
$("export").onclick = () => act(clipPath("jobs/lut"));
$("run").onclick = () => act(clipPath("jobs/restore"));
