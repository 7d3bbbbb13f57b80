// Loads the preview that the server offers, together with the table that grades it, into `state.picture`.

import { Offline, ask, complain } from "./server.js";
import { currentClip, onChange, state, update } from "./state.js";

const PRESENTING_MS = 3000;
const offered = () => currentClip()?.picture ?? null;
let loading = false;
let refused; // the table's address, where it or its preview could not be loaded; so it is not asked for without end

function loadMedia({ id }, currentTime) {
  const media = id.endsWith(".png") ? new Image() : Object.assign(document.createElement("video"), { muted: true, loop: true, playsInline: true, preload: "auto" });
  return new Promise((resolve, reject) => {
    const done = () => resolve(media);
    media.onload = done;
    // A video that has loaded is drawn black until it presents a frame, which a browser need not do while it is paused.
    media.requestVideoFrameCallback?.(done);
    media.onloadeddata = () => setTimeout(done, PRESENTING_MS);
    media.onerror = () => reject(new Error("This browser cannot play the preview."));
    media.src = `previews/${id}`;
    if (currentTime) media.currentTime = currentTime;
  });
}

async function loadTable({ id, table }) {
  try {
    return new Uint8Array(await (await ask(table)).arrayBuffer());
  } catch (error) {
    if (error instanceof Offline) throw error;
    if (offered()?.id === id) complain(error);
    return new Uint8Array();
  }
}

async function load(wanted) {
  const last = state.picture;
  const clip = currentClip().id;
  const [media, colours] = await Promise.all([last?.id === wanted.id ? last.media : loadMedia(wanted, last?.media.currentTime), loadTable(wanted)]);
  if (currentClip()?.id !== clip || offered()?.id !== wanted.id) return state.picture;
  return { ...wanted, media, colours };
}

function replace(picture) {
  if (state.picture?.media !== picture?.media) state.picture?.media.pause?.();
  update({ picture });
}

onChange(async () => {
  const wanted = offered();
  if (!wanted && state.picture) return replace(null);
  if (state.offline) refused = undefined;
  if (!wanted || loading || state.offline || [state.picture?.table, refused].includes(wanted.table)) return;
  loading = true;
  const picture = await load(wanted).catch((error) => {
    refused = wanted.table;
    if (offered()?.id === wanted.id) complain(error);
    return state.picture;
  });
  loading = false;
  replace(picture);
});

// The clip's own time of the frame that is shown.
export function shownTime() {
  if (!state.picture) return currentClip().at;
  const { times, rate, media } = state.picture;
  return times[Math.min(times.length - 1, Math.floor((media.currentTime ?? 0) * rate + 0.01))];
}

// False if the preview does not hold that moment.
export function seek(time) {
  const { times, rate, media } = state.picture ?? {};
  const index = times?.findLastIndex((start) => start <= time + 0.0005) ?? -1;
  if (index < 0 || time >= times.at(-1) + 1 / rate) return false;
  media.currentTime = (index + 0.5) / rate;
  return true;
}
