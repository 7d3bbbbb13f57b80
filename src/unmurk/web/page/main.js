// The server holds the state, and this shows it; so a reload carries on where it was.

import * as viewer from "./viewer.js";

const $ = (id) => document.getElementById(id);
const form = $("settings").elements;
const STAGES = { reading: "Reading", surveying: "Measuring the light", sampling: "Sampling the noise", learning: "Learning the noise", restoring: "Restoring" };
const POLL_MS = 250;
const RETRY_MS = 1000;
class Unreachable extends Error {}
let state = { clip: null };
let shown; // the preview that the viewer has
let unreachable = false;
let timer;
let queue = Promise.resolve();

async function ask(path, method = "GET", body = undefined) {
  const json = body && !(body instanceof File);
  const request = { method, body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} };
  const response = await fetch(path, request).catch(() => {
    throw new Unreachable("unmurk does not answer. This page keeps trying; if it has stopped, start it again with “unmurk ui”.");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return method === "GET" && response.json();
}

// Steps run in order, each followed by a fresh look at the state.
function step(action = () => {}) {
  queue = queue.then(action).catch(complain).then(refresh).catch(retry);
}

function retry(error) {
  complain(error);
  unreachable = true;
  clearTimeout(timer);
  timer = setTimeout(step, RETRY_MS);
}

function act(action) {
  complain();
  step(action);
}

function complain(error) {
  unreachable = error instanceof Unreachable;
  $("problem").hidden = !error;
  $("problem").textContent = error?.message ?? "";
}

const address = (kind) => `clips/${state.clip.id}/${kind}`;
const chosen = () => ({ verb: form.verb.value, preset: form.preset.value, strength: Number(form.strength.value) });
const startPreview = () => ask(address("preview"), "POST", { ...chosen(), strength: 1 });
const working = (work) => work?.status === "working";

async function refresh() {
  const last = state.clip?.id;
  state = await ask("state");
  if (unreachable) complain();
  const clip = state.clip;
  if (clip && clip.id !== last) {
    const earlier = clip.result ?? clip.preview ?? {};
    form.verb.value = earlier.verb ?? clip.verb;
    form.preset.value = earlier.preset ?? state.preset;
    form.strength.value = earlier.strength ?? state.strength;
  }
  if (clip && !clip.preview) {
    await startPreview();
    state = await ask("state");
  }
  render();
  clearTimeout(timer);
  if (working(state.clip?.preview) || state.busy) timer = setTimeout(step, POLL_MS);
}

function render() {
  const clip = state.clip;
  $("limit").textContent = size(state.limit);
  $("welcome").hidden = Boolean(clip);
  $("studio").hidden = $("another").hidden = !clip;
  if (!clip) return;
  $("about").textContent = `${clip.name} · ${clip.width}×${clip.height}` + (clip.frames > 1 ? ` · ${time(clip.seconds)}` : "");
  $("reason").textContent = clip.reason;
  for (const input of form.verb) input.parentElement.classList.toggle("suggested", input.value === clip.verb);
  $("percent").value = `${Math.round(form.strength.value * 100)}%`;
  viewer.setStrength(Number(form.strength.value));
  renderPreview(clip.preview, clip.frames === 1);
  renderResult(clip.result, clip.preview);
  renderKept();
}

function renderKept() {
  $("folder").textContent = state.folder;
  for (const result of state.results.slice($("results").children.length)) {
    const link = Object.assign(document.createElement("a"), { href: `results/${result.id}`, download: "", textContent: result.name });
    $("results").appendChild(document.createElement("li")).append(link);
  }
}

function renderPreview(preview, still) {
  if (preview.status === "done") {
    if (shown === preview.id) return;
    shown = preview.id;
    viewer.show(`${address("preview")}?${shown}`, still).then(() => ($("waiting").hidden = true), complain);
    return;
  }
  viewer.clear();
  $("waiting").hidden = false;
  $("waiting-text").textContent = preview.problem ?? `Preview: ${stage(preview).toLowerCase()}…`;
  fill($("waiting-bar"), preview);
}

function renderResult(result, preview) {
  const busy = working(result);
  const ready = result?.status === "done" && Object.entries(chosen()).every(([name, value]) => result[name] === value);
  if (ready) Object.assign($("download"), { href: `results/${result.id}`, textContent: `Download (${size(result.bytes)})` });
  const buttons = { run: !busy && !ready, cancel: busy, download: ready };
  const focused = document.activeElement.id in buttons;
  for (const [id, visible] of Object.entries(buttons)) {
    $(id).hidden = !visible;
    if (visible && focused) $(id).focus();
  }
  $("choices").disabled = busy;
  $("estimate").hidden = ready || preview.status !== "done";
  if (preview.status === "done") $("estimate").textContent = `About ${time(preview.seconds)} and ${size(preview.bytes)}`;
  fill($("bar"), result);
  const share = result?.total ? ` ${Math.floor((100 * result.done) / result.total)}%` : "…";
  $("status").textContent = busy ? stage(result) + share : ready ? ["Finished.", ...result.notes].join("\n") : (result?.problem ?? "");
}

const stage = (work) => STAGES[work.stage] ?? "Working";

function fill(bar, work) {
  bar.hidden = !working(work);
  if (work?.total) bar.value = work.done / work.total;
  else bar.removeAttribute("value");
}

function size(bytes) {
  const power = Math.min(3, Math.max(1, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(2))} ${["kB", "MB", "GB"][power - 1]}`;
}

function time(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function open(file) {
  if (!file) return;
  act(async () => {
    await refresh();
    if (working(state.clip?.result)) throw new Error("A file is being restored. Wait for it, or cancel it.");
    if (file.size > state.limit) throw new Error(`${file.name} is over the limit of ${size(state.limit)}.`);
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${file.name} cannot be read. Choose one file, not a folder.`);
    });
    $("opening").hidden = false;
    await ask(`clips?${new URLSearchParams({ name: file.name })}`, "PUT", file).finally(() => ($("opening").hidden = true));
  });
}

$("choose").onclick = $("another").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  open(target.files[0]);
  target.value = "";
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  if (event.dataTransfer.files.length > 1) complain(new Error("Drop one file at a time."));
  else open(event.dataTransfer.files[0]);
};
$("settings").oninput = ({ target }) => (target.name === "strength" ? render() : act(startPreview));
$("settings").onsubmit = (event) => event.preventDefault();
$("run").onclick = () => act(() => ask(address("result"), "POST", chosen()));
$("cancel").onclick = () => act(() => ask(address("result"), "DELETE"));
// Another tab may have moved on meanwhile.
window.onfocus = () => step();
step();
