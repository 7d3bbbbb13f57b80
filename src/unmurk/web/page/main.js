// Each part draws itself from the one state, and changes it only through `update` and `act`.

import "./clips.js";
import "./controls.js";
import "./jobs.js";
import "./messages.js";
import "./opening.js";
import "./timeline.js";
import "./viewer.js";
import { look } from "./server.js";

// The second half of a double-click would land on whatever the first half put there.
function onlyOnce(event) {
  if (event.detail < 2 || !event.target.closest("button:not([data-repeats]), a")) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", onlyOnce, { capture: true });
window.onfocus = look; // another tab may have moved on meanwhile
look();
