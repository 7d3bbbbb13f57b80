// Loads the preview that the server offers, together with the table that grades it, into `state.picture`.

import { Offline, ask, complain } from "./server.js";
import { currentClip, onChange, state, update } from "./state.js";

const offered = () => currentClip()?.picture ?? null;
let loading = false;
let refused; // the table's key, where it or its preview could not be loaded; so it is not asked for without end

function loadMedia({ id }) {
  const media = id.endsWith(".png") ? new Image() : Object.assign(document.createElement("video"), { muted: true, loop: true, playsInline: true });
  return new Promise((resolve, reject) => {
    media.onload = media.onloadeddata = () => resolve(media);
    media.onerror = () => reject(new Error("This browser cannot play the preview."));
    media.src = `previews/${id}`;
  });
}

async function loadTable() {
  try {
    return new Uint8Array(await (await ask("table")).arrayBuffer());
  } catch (error) {
    if (error instanceof Offline) throw error;
    complain(error);
    return new Uint8Array();
  }
}

async function load(wanted) {
  const last = state.picture;
  const clip = currentClip().id;
  const [media, colours] = await Promise.all([last?.id === wanted.id ? last.media : loadMedia(wanted), loadTable()]);
  if (currentClip()?.id !== clip || offered()?.id !== wanted.id) return state.picture;
  if (last && last.media !== media && media.play) media.currentTime = last.media.currentTime;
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
