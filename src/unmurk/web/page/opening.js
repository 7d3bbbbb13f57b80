// Files and folders, dropped or chosen, are copied to the server one after another.

import { $ } from "./dom.js";
import { Offline, act, ask, clipPath, complain, look } from "./server.js";
import { currentClip, state, update } from "./state.js";
import { size, some } from "./words.js";

const suffix = (name) => name.slice(name.lastIndexOf(".")).toLowerCase();
const isHidden = (name) => /(^|\/)(\.|(thumbs\.db|desktop\.ini)$)/i.test(name);
const LOADERS = {
  ".cube": (body) => act(clipPath("lut", { name: body.name }), "PUT", { body }),
  ".toml": (body) => act(clipPath("settings", { name: body.name }), "PUT", { body, tell: (notes) => ["Loaded the settings.", ...notes].join(" ") }),
};
let turns = Promise.resolve();

// A file that is chosen by itself is always tried. Of several, only what a batch of the command would take.
const isWanted = ({ name }, _, all) => (all.length === 1 && !name.includes("/")) || (state.studio.suffixes.includes(suffix(name)) && !/\.unmurk\.\w+$/.test(name));

async function send({ file, name }, show, signal) {
  if (file.size > state.studio.limit) throw new Error(`${name} is over the limit of ${size(state.studio.limit)}.`);
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${name} cannot be read.`);
  });
  await ask(`clips?${new URLSearchParams({ name, show })}`, "PUT", file, signal);
}

async function openAll(finding) {
  const stop = new AbortController();
  update({ opening: { name: "your files", done: 0, count: 1, stop }, problem: "", notice: "" });
  const found = (await finding).filter(({ name }) => !name.includes("/") || !isHidden(name));
  found.sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
  const wanted = found.filter(isWanted);
  const problems = wanted.length ? [] : ["There is no video or photo in that."];
  let show = true;
  for (const [done, one] of wanted.entries()) {
    update({ opening: { name: one.name, done, count: wanted.length, stop } });
    try {
      await send(one, show, stop.signal);
      show = false;
    } catch (error) {
      const isOver = error instanceof Offline; // as it is after Stop
      problems.push(isOver ? `Not opened: ${some(wanted.slice(done).map(({ name }) => name))}.` : error.message);
      if (isOver) break;
    }
    await look();
  }
  const passed = found.filter((one) => !wanted.includes(one)).map(({ name }) => name.split("/").at(-1));
  update({ problem: problems.join("\n"), notice: passed.length ? `Passed over, as not video or photos to restore: ${some(passed, 10)}.` : "" });
}

function open(finding) {
  turns = turns.then(() => openAll(finding)).catch(complain).then(look).then(() => update({ opening: null }));
}

async function filesIn(entry) {
  const promised = (method, owner) => new Promise((resolve, reject) => owner[method](resolve, reject));
  if (entry.isFile) return [{ file: await promised("file", entry), name: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  for (let inner; (inner = await promised("readEntries", reader)).length; ) {
    for (const one of inner) if (!isHidden(one.name)) found.push(...(await filesIn(one)));
  }
  return found;
}

const named = (file) => ({ file, name: file.webkitRelativePath || file.name });

function dropped({ items, files }) {
  const loader = files.length === 1 && currentClip() && LOADERS[suffix(files[0].name)];
  if (loader) return loader(files[0]);
  const each = [...items].filter(({ kind }) => kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : named(item.getAsFile());
  });
  if (each.length) open(Promise.all(each).then((found) => found.flat()));
}

function onChosen(id, take) {
  $(id).onchange = ({ target }) => {
    if (target.files.length) take([...target.files]);
    target.value = "";
  };
}

for (const id of ["files", "folders"]) onChosen(id, (files) => open(files.map(named)));
onChosen("lut-file", ([file]) => LOADERS[".cube"](file));
onChosen("settings-file", ([file]) => LOADERS[".toml"](file));
for (const button of document.querySelectorAll("[data-opens]")) button.onclick = () => $(button.dataset.opens).click();
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop" && state.studio) dropped(event.dataTransfer);
};
$("stop-opening").onclick = () => state.opening?.stop.abort();
window.onbeforeunload = (event) => {
  if (state.opening) event.preventDefault();
};
