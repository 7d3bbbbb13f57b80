// Problems and notices, which float above the page so that they are always in sight.

import { $, fill, set } from "./dom.js";
import { onChange, state, update } from "./state.js";
import { sentence } from "./words.js";

function show(id, text) {
  $(id).hidden = !text;
  set($(id).querySelector("p"), { textContent: text ?? "" });
}

onChange(() => {
  const { opening, offline } = state;
  show("problem", offline || sentence(state.problem));
  $("problem").querySelector("button").hidden = Boolean(offline);
  show("notice", state.notice);
  show("opening", opening && `Opening ${opening.name}${opening.count > 1 ? `, ${opening.done + 1} of ${opening.count}` : ""}. Keep this tab open.`);
  fill($("opening").querySelector("progress"), opening && opening.done / opening.count);
});

for (const id of ["problem", "notice"]) $(id).querySelector("button").onclick = () => update({ [id]: "" });
