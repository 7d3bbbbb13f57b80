// The picture: playing, the wipe, zooming and panning, and picking white.

import { $, fill, say, set } from "./dom.js";
import { clamp, draw, placing } from "./drawing.js";
import { shownTime } from "./picture.js";
import { act, clipPath, edit } from "./server.js";
import { currentClip, onClipChange, state, update, updateView } from "./state.js";
import { renderClock } from "./timeline.js";
import { sentence } from "./words.js";

const [stage, canvas, poster] = ["stage", "picture", "poster"].map($);
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAN_STEP = 60; // pixels
const SIGHT_STEP = 0.02; // of the picture
let drawn = []; // what the canvas shows, so that a look at the server does not draw it again

function follow(video) {
  if (video !== state.picture?.media) return video.pause();
  draw();
  renderClock();
  video.requestVideoFrameCallback(() => follow(video));
}

function renderPicture({ picture, view } = state) {
  const video = picture?.media.play && picture.media;
  if (video && video !== drawn[0]?.media) {
    video.onseeked = draw;
    follow(video);
  }
  if (video && view.paused) video.pause();
  else if (video?.paused) video.play().catch(() => {}); // refused when a newer preview or a pause comes first
  if (picture !== drawn[0] || view !== drawn[1]) draw();
  drawn = [picture, view];
  $("sight").hidden = !(picture && view.sight);
  if ($("sight").hidden) return;
  const { left, top, width, height } = placing();
  const [x, y] = [left + width * view.sight.x, top + height * view.sight.y];
  $("sight").style.translate = `${x / devicePixelRatio}px ${y / devicePixelRatio}px`;
}

// The clip's own frame stands in while there is no preview. One is asked for at a time.
function renderPoster(clip) {
  poster.hidden = Boolean(state.picture) && state.view.scrub === null;
  const address = clipPath("poster", { at: state.view.scrub ?? clip.at });
  if (!poster.hidden && poster.complete && poster.getAttribute("src") !== address) poster.src = address;
}

function renderWaiting({ preview, picture }) {
  const failed = preview.status === "failed";
  const settled = preview.status === "done" && state.picture?.table === picture?.table && !Object.keys(state.edits).length;
  stage.ariaBusy = !settled && !failed;
  $("waiting").hidden = preview.status === "done" && Boolean(state.picture);
  $("waiting").classList.toggle("failed", failed);
  say($("waiting-text"), failed ? `The preview failed. ${sentence(preview.problem)}` : state.picture ? "Refining the preview…" : "Making the preview…");
  say($("waiting-note"), !failed && sentence(preview.note));
  $("waiting-bar").hidden = failed;
  $("again").hidden = !failed;
  fill($("waiting-bar"), preview.share);
}

onClipChange((clip) => {
  const { paused, zoomed, wipe, sight } = state.view;
  stage.classList.toggle("zoomed", zoomed);
  stage.classList.toggle("picking", Boolean(sight));
  $("wipe").value = wipe;
  $("handle").style.left = `${wipe}%`;
  set($("play"), { textContent: paused ? "Play" : "Pause", hidden: clip.about.frames === 1 });
  $("zoom").ariaPressed = zoomed;
  say($("hint"), sight ? "Click something white or grey: a slate, sand, a tank" : zoomed ? "Drag or use the arrow keys to look around" : "Drag the line to compare");
  renderPicture();
  renderPoster(clip);
  renderWaiting(clip);
});

function pan(x, y) {
  const from = placing().pan;
  updateView({ pan: { x: from.x + x * devicePixelRatio, y: from.y + y * devicePixelRatio } });
}

function sightAt(event) {
  const { left, top, width, height } = placing();
  return { x: (event.offsetX * devicePixelRatio - left) / width, y: (event.offsetY * devicePixelRatio - top) / height };
}

function pick({ x, y }) {
  if (Math.min(x, y) < 0 || Math.max(x, y) > 1) return;
  updateView({ sight: null });
  edit({ white: `${x.toFixed(4)},${y.toFixed(4)}@${shownTime().toFixed(4)}` });
}

function drag(event) {
  if (!state.picture || state.view.sight) return;
  if (event.type === "pointerdown") event.target.setPointerCapture(event.pointerId);
  if (!event.target.hasPointerCapture(event.pointerId)) return;
  if (event.target === canvas && state.view.zoomed) return pan(event.movementX, event.movementY);
  if (event.target === canvas && event.pointerType === "touch") return; // a swipe scrolls the page
  const box = stage.getBoundingClientRect();
  updateView({ wipe: clamp((100 * (event.clientX - box.left)) / box.width, 0, 100) });
}

function press(event) {
  const { sight, zoomed } = state.view;
  const arrow = ARROWS[event.key];
  if (!state.picture) return;
  if (sight && arrow) updateView({ sight: { x: clamp(sight.x + SIGHT_STEP * arrow[0], 0, 1), y: clamp(sight.y + SIGHT_STEP * arrow[1], 0, 1) } });
  else if (sight && event.key === "Escape") updateView({ sight: null });
  else if (sight && event.key === "Enter" && event.target === canvas) pick(sight);
  else if (zoomed && arrow) pan(-PAN_STEP * arrow[0], -PAN_STEP * arrow[1]);
  else return;
  event.preventDefault();
}

for (const target of [canvas, $("handle")]) target.onpointerdown = target.onpointermove = drag;
canvas.onclick = (event) => state.picture && state.view.sight && pick(sightAt(event));
document.onkeydown = (event) => void (event.target.matches("input") || press(event)); // inputs use the arrows themselves
poster.onload = poster.onerror = () => currentClip() && update();
$("wipe").oninput = ({ target }) => updateView({ wipe: target.valueAsNumber });
$("play").onclick = () => updateView({ paused: !state.view.paused });
$("zoom").onclick = () => updateView({ zoomed: !state.view.zoomed });
$("again").onclick = () => act(clipPath("show"));
new ResizeObserver(() => updateView({})).observe(stage);
