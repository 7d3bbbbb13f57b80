// The queue and its results, each labelled with the settings that made it.

import { $, fill, renderRows, say, set } from "./dom.js";
import { act } from "./server.js";
import { onChange, state } from "./state.js";
import { clock, duration, isActive, label, sentence, size } from "./words.js";

function statusOf(job) {
  if (job.status === "done") return job.bytes === null ? "Finished" : `Finished, ${size(job.bytes)}`;
  if (job.status !== "working") return { waiting: "Waiting", cancelled: "Cancelled", failed: sentence(job.problem ?? "") }[job.status];
  if (job.kind !== "restore") return "Working…";
  if (job.share === 1) return "Finishing…";
  const doing = job.restoring ? `${Math.floor(100 * job.share)}%` : "Preparing";
  return job.left === null ? doing : `${doing}, ${duration(job.left)} left`;
}

function renderJob(row, job) {
  const part = (selector) => row.querySelector(selector);
  const [cancel, resume, remove] = ["cancel", "resume", "remove"].map((action) => part(`[data-action=${action}]`));
  const focused = row.contains(document.activeElement) && document.activeElement;
  const kind = { still: `Still at ${clock(job.at)} · `, lut: "LUT · " }[job.kind] ?? "";
  row.className = job.status;
  say(part("b"), job.name.split("/").at(-1));
  say(part(".label"), kind + label(job.choices, state.studio.defaults));
  say(part(".status"), statusOf(job));
  say(part(".notes"), (job.status === "working" ? [job.note] : job.notes).map(sentence).join("\n"));
  part("progress").hidden = job.status !== "working";
  fill(part("progress"), job.kind === "restore" && job.share);
  cancel.hidden = !isActive(job);
  remove.hidden = isActive(job);
  say(resume, { cancelled: "Resume", failed: "Try again" }[job.status]);
  set(part("a"), { hidden: job.bytes === null || job.status !== "done", href: `jobs/${job.id}/result` });
  if (focused?.hidden) Object.assign(row, { tabIndex: -1 }).focus();
}

// In a long list, a failure would lie out of sight.
function tally(jobs) {
  const count = (status) => jobs.filter((job) => job.status === status).length;
  const stopped = ["failed", "cancelled"].filter(count).map((status) => `${count(status)} ${status}`);
  return [`${count("done")} of ${jobs.length} finished`, ...stopped].join(", ");
}

onChange(() => {
  if (!state.studio) return;
  const { jobs, folder } = state.studio;
  const known = $("jobs").children.length;
  renderRows($("jobs"), $("job-row"), jobs, renderJob);
  const added = $("jobs").children[known];
  if (added) $("jobs").scrollTop = added.offsetTop;
  say($("tally"), jobs.length > 2 && tally(jobs));
  say($("folder"), folder);
  $("carries-on").hidden = !jobs.some(isActive);
  $("cancel-all").hidden = jobs.filter(isActive).length < 2;
});

$("jobs").onclick = ({ target }) => {
  if (target.dataset.action) act(`jobs/${target.closest("li").dataset.id}/${target.dataset.action}`);
};
$("cancel-all").onclick = () => act("jobs", "DELETE");
