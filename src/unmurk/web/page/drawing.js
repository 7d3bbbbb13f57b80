// Draws a preview, whose halves are before and after, as one picture with a wipe. Being one video, they keep in step.

import { $ } from "./dom.js";
import { state } from "./state.js";
import { lookUp } from "./table.js";

const canvas = $("picture");
const context = canvas.getContext("2d", { willReadFrequently: true });
export const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

// Where the picture lies on the canvas, and the pan as far as it can go.
export function placing({ pan, zoomed } = state.view) {
  const { media } = state.picture;
  const half = (media.videoWidth ?? media.naturalWidth) / 2;
  const rows = media.videoHeight ?? media.naturalHeight;
  const scale = zoomed ? 1 : Math.min(canvas.width / half, canvas.height / rows);
  const [width, height] = [half * scale, rows * scale].map(Math.round);
  const [spareX, spareY] = [(canvas.width - width) / 2, (canvas.height - height) / 2];
  const x = clamp(pan.x, Math.min(0, spareX), Math.max(0, -spareX));
  const y = clamp(pan.y, Math.min(0, spareY), Math.max(0, -spareY));
  return { left: Math.round(spareX + x), top: Math.round(spareY + y), width, height, half, rows, pan: { x, y } };
}

export function draw() {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio); // which clears it too
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (!state.picture) return;
  const { media, blend, colours } = state.picture;
  const { left, top, width, height, half, rows } = placing();
  const [x, y] = [Math.max(left, Math.round((canvas.width * state.view.wipe) / 100)), Math.max(0, top)];
  const after = [x, y, Math.min(canvas.width, left + width) - x, Math.min(canvas.height, top + height) - y];
  context.imageSmoothingQuality = "medium";
  context.drawImage(media, 0, 0, half, rows, left, top, width, height);
  if (after[2] <= 0 || after[3] <= 0) return;
  context.rect(...after);
  context.clip();
  context.globalAlpha = blend;
  context.drawImage(media, half, 0, half, rows, left, top, width, height);
  if (!colours.length) return;
  const image = context.getImageData(...after);
  lookUp(image.data, colours);
  context.putImageData(image, x, y);
}
