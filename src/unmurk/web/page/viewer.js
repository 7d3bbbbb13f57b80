// Draws a preview, whose halves are before and after, as one picture with a wipe. Being one video, they keep in step.

const [stage, canvas, wipe, handle, play, zoom, hint] = ["stage", "picture", "wipe", "handle", "play", "zoom", "hint"].map(
  (id) => document.getElementById(id),
);
const context = canvas.getContext("2d");
const clamp = (value, most) => Math.min(most, Math.max(-most, value));
let media = null;
let strength = 1;
let paused = matchMedia("(prefers-reduced-motion: reduce)").matches;
let zoomed = false;
const pan = { x: 0, y: 0 }; // in the screen's pixels

export function show(address, still) {
  clear();
  const shown = (media = still ? new Image() : Object.assign(document.createElement("video"), { muted: true, loop: true }));
  play.hidden = still;
  return new Promise((resolve, reject) => {
    shown.onload = shown.onloadeddata = () => resolve(setPaused(paused));
    shown.onerror = () => shown === media && reject(new Error("This browser cannot play the preview."));
    shown.src = address;
  });
}

export function clear() {
  media?.pause?.();
  media = null;
}

// Every method's strength is a linear blend with the input, so the page can show it without a new preview.
export function setStrength(value) {
  strength = value;
  draw();
}

function draw() {
  handle.style.left = `${wipe.value}%`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const width = (media?.videoWidth ?? media?.naturalWidth) / 2;
  const height = media?.videoHeight ?? media?.naturalHeight;
  if (!width) return;
  const scale = zoomed ? 1 : Math.min(canvas.width / width, canvas.height / height);
  const [spareX, spareY] = [(canvas.width - width * scale) / 2, (canvas.height - height * scale) / 2];
  pan.x = clamp(pan.x, Math.max(0, -spareX));
  pan.y = clamp(pan.y, Math.max(0, -spareY));
  const place = [spareX + pan.x, spareY + pan.y, width * scale, height * scale].map(Math.round);
  context.imageSmoothingQuality = "high";
  context.drawImage(media, 0, 0, width, height, ...place);
  context.rect((canvas.width * wipe.value) / 100, 0, canvas.width, canvas.height);
  context.clip();
  context.globalAlpha = strength;
  context.drawImage(media, width, 0, width, height, ...place);
}

function follow(video) {
  if (video !== media) return;
  draw();
  video.cancelVideoFrameCallback(video.waiting ?? 0);
  video.waiting = video.requestVideoFrameCallback(() => follow(video));
}

function setPaused(value) {
  paused = value;
  play.textContent = paused ? "Play" : "Pause";
  if (!media?.play) return draw();
  if (paused) media.pause();
  else media.play().catch(() => {}); // refused when a newer preview or a pause comes first
  follow(media);
}

function setZoomed(value) {
  zoomed = value;
  zoom.ariaPressed = zoomed;
  stage.classList.toggle("zoomed", zoomed);
  hint.textContent = zoomed ? "Drag the picture to look around" : "Drag the line to compare";
  draw();
}

function move(x, y) {
  pan.x += x * devicePixelRatio;
  pan.y += y * devicePixelRatio;
  draw();
}

function drag(event) {
  if (event.type === "pointerdown") event.target.setPointerCapture(event.pointerId);
  if (!event.target.hasPointerCapture(event.pointerId)) return;
  if (zoomed && event.target === canvas) return move(event.movementX, event.movementY);
  const box = stage.getBoundingClientRect();
  wipe.value = (100 * (event.clientX - box.left)) / box.width;
  draw();
}

for (const target of [canvas, handle]) target.onpointerdown = target.onpointermove = drag;
canvas.onkeydown = (event) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  if (!step || !zoomed) return;
  event.preventDefault();
  move(...step);
};
wipe.oninput = draw;
play.onclick = () => setPaused(!paused);
zoom.onclick = () => setZoomed(!zoomed);
new ResizeObserver(draw).observe(stage);
setZoomed(false);
