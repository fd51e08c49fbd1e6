// The advice for a scheduler: what to start, what may be preempted, and when nodes can drain.

import { badge, card, empty, failure, h, hint, table } from "./dom.js";
import { countOf, dotted, duration, minute, number, toSeconds, UNKNOWN, words } from "./format.js";
import { jobLink, nodeLink } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { PreemptibleJob, Queue, QueuedJob } from "./types.d.ts" */

const ROWS_SHOWN = 10;

/** @type {(job: QueuedJob | PreemptibleJob) => Child} */
const jobCell = ({ cluster, job }) => jobLink(cluster, job);

/** @type {(cluster: string, jobs: string[]) => Child[]} */
const jobLinks = (cluster, jobs) => jobs.flatMap((job) => [" ", jobLink(cluster, job)]);

/** @type {(job: QueuedJob) => Child[]} */
function adviceCell({ cluster, starts_now, preempts, reserved_for }) {
  if (!starts_now) return [reserved_for ? `hold GPUs until ${minute(reserved_for)}` : "wait"];
  const victims = preempts.length > 0 && hint("preempt", ...jobLinks(cluster, preempts));
  return [badge("start", "good"), victims];
}

/** @param {Queue} queue */
function waitingPanel({ jobs, pools, notes, as_of }) {
  const waiting = pools.reduce((sum, pool) => sum + pool.waiting_jobs, 0);
  const waited = (/** @type {QueuedJob} */ job) =>
    duration(toSeconds(as_of ?? "") - toSeconds(job.waiting_since));
  return card(
    "What should start next",
    `${countOf(waiting, "job")} waiting now. This is advice: fleetpulse starts and stops nothing.`,
    notes.map((note) => h("p", { class: "note" }, `${note}.`)),
    jobs.length === 0
      ? empty("No job is waiting.")
      : table(
          jobs,
          [
            ["Pool", (job) => dotted(job.cluster, job.hardware)],
            ["Place", (job) => number(job.position), "figure"],
            ["Job", jobCell],
            ["GPUs", (job) => number(job.gpus), "figure"],
            ["Waited", waited, "figure"],
            ["Advice", adviceCell],
            ["Why", (job) => [words(job.reason), hint(job.explanation)], "name"],
          ],
          ROWS_SHOWN,
        ),
  );
}

/** @param {Queue} queue */
const preemptiblePanel = ({ preemptible }) =>
  card(
    "May be preempted",
    "Past their minimum runtime and over budget, least unsaved work first.",
    preemptible.length === 0
      ? empty("None.")
      : table(
          preemptible,
          [
            ["Job", jobCell],
            ["Budget", (job) => job.budget, "name"],
            ["GPUs", (job) => number(job.gpus), "figure"],
            ["Unsaved GPU-hours", (job) => number(job.unsaved_gpu_hours), "figure"],
          ],
          ROWS_SHOWN,
        ),
  );

/** @param {Queue} queue */
const drainsPanel = ({ drains, as_of }) =>
  card(
    "Nodes that await repair",
    "Each can drain unattended once its jobs are past their minimum runtime.",
    drains.length === 0
      ? empty("None.")
      : table(
          drains,
          [
            ["Node", ({ cluster, node }) => nodeLink(cluster, node)],
            ["Can drain", ({ drain_at }) => (drain_at === as_of ? "now" : minute(drain_at))],
            ["Jobs", ({ cluster, jobs }) => (jobs.length > 0 ? jobLinks(cluster, jobs) : UNKNOWN)],
          ],
          ROWS_SHOWN,
        ),
  );

/** @type {(queue: Queue | Error) => Child[]} */
export const queuePanels = (queue) =>
  queue instanceof Error
    ? [card("What should start next", null, failure(queue))]
    : [
        waitingPanel(queue),
        h("div", { class: "pair" }, preemptiblePanel(queue), drainsPanel(queue)),
      ];
