// Requests go one at a time, each followed by a fresh look at the server's state, so they cannot overtake each other.

import { currentClip, state, update } from "./state.js";
import { isActive } from "./words.js";

const BUSY_MS = 250;
const IDLE_MS = 1500;
const SILENT = "unmurk does not answer. This page keeps trying. If it was stopped, start it again with “unmurk ui”, which opens a new tab and carries on with the queue.";

export class Offline extends Error {}
let turns = Promise.resolve();
let timer;

export async function ask(path, method = "GET", body = undefined, signal = undefined) {
  const json = body && !(body instanceof Blob);
  const headers = json ? { "Content-Type": "application/json" } : {};
  const response = await fetch(path, { method, headers, signal, body: json ? JSON.stringify(body) : body }).catch(() => {
    throw new Offline(SILENT);
  });
  if (response.ok) return response;
  if (response.headers.get("Content-Type")?.includes("json")) throw new Error((await response.json()).detail);
  throw response.status === 404 ? new Offline(await response.text()) : new Error(`unmurk failed: ${response.statusText}`);
}

export const clipPath = (rest, query = {}, clip = currentClip()) => `clips/${clip.id}/${rest}?${new URLSearchParams(query)}`;
export const complain = (error) => update(error instanceof Offline ? { offline: error.message } : { problem: error.message });

// `settled` gives changes to make together with the fresh state.
function inTurn(action, settled = () => ({})) {
  async function refresh() {
    const seen = await ask("state")
      .then(async (response) => ({ studio: await response.json(), offline: "" }))
      .catch((error) => ({ offline: error instanceof Offline ? error.message : SILENT }));
    const busy = seen.studio?.clip?.preview.status === "working" || seen.studio?.jobs.some(isActive);
    clearTimeout(timer);
    timer = setTimeout(look, busy ? BUSY_MS : IDLE_MS);
    update({ ...seen, ...settled() });
  }
  turns = turns.then(action).catch(complain).then(refresh).catch(reportError);
  return turns;
}

export const look = () => inTurn(() => {});

// `tell` makes a notice of the answer.
export function act(path, method = "POST", { body, tell, settled } = {}) {
  update({ problem: "", notice: "" });
  return inTurn(async () => {
    const answer = await (await ask(path, method, body)).json();
    if (tell) update({ notice: tell(answer) });
  }, settled);
}

// The control shows it at once. A slider's many edits go as few requests as the server can keep up with.
export function edit(changes) {
  const clip = currentClip();
  const waiting = Object.keys(state.edits).length;
  update({ edits: { ...state.edits, ...changes }, problem: "", notice: "" });
  if (!waiting) inTurn(() => sendEdits(clip));
}

// Until none is left, so that a click on Restore cannot come between two of them.
async function sendEdits(clip) {
  try {
    while (currentClip()?.id === clip.id && Object.keys(state.edits).length) {
      const sent = state.edits;
      await ask(clipPath("choices", {}, clip), "PATCH", sent);
      const studio = await (await ask("state")).json();
      update({ studio, edits: Object.fromEntries(Object.entries(state.edits).filter(([name, one]) => one !== sent[name])) });
    }
  } catch (error) {
    update({ edits: {} });
    throw error;
  }
}
