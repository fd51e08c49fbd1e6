// Pools and waits, and the advice for a scheduler: what to start, preempt and drain.

import { get, orError } from "./api.js";
import { clusterPicker, heading } from "./controls.js";
import { badge, card, empty, h, hint, joined, note, pair, unlessFailed } from "./dom.js";
import {
  between,
  countOf,
  dotted,
  duration,
  minute,
  number,
  sentence,
  UNKNOWN,
  watts,
  words,
} from "./format.js";
import { jobLink, nodeLink } from "./route.js";
import { Paging, table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Pools, PoolStatus, PreemptibleJob, Queue, QueuedJob } from "./types.d.ts" */

const SHORT_PAGE = 10;
const POOLS_SHOWN = 6;

/** @type {(job: QueuedJob | PreemptibleJob) => Child[]} */
const jobCell = ({ cluster, job, budget }) => [
  jobLink(cluster, job),
  hint(dotted(cluster, budget)),
];

/** @type {(cluster: string, jobs: string[]) => Child[]} */
const jobLinks = (cluster, jobs) => joined(jobs.map((job) => jobLink(cluster, job)));

/** @type {(job: QueuedJob) => Child[]} */
export function adviceCell({ cluster, starts_now, preempts, reserved_for }) {
  if (starts_now === null) return [UNKNOWN];
  if (!starts_now) return [reserved_for ? `hold GPUs until ${minute(reserved_for)}` : "wait"];
  const victims = preempts.length > 0 && hint("preempt ", ...jobLinks(cluster, preempts));
  return [badge("start", "good"), victims];
}

/** @param {PoolStatus} pool */
const waitsBySize = ({ sizes }) =>
  table(sizes, [
    ["A new job of", (size) => countOf(size.gpus, "GPU")],
    ["Room for", (size) => number(size.can_start), "figure"],
    [
      "Would wait",
      ({ wait_s: s }) => (s ? `${duration(s.p50)} (P90 ${duration(s.p90)})` : UNKNOWN),
      "figure",
    ],
  ]);

/** @param {Pools} answer */
const poolsTable = ({ pools }) =>
  pools.length === 0
    ? empty(
        "No pool is known. Send the nodes' states, or set a cluster's gpus in the configuration.",
      )
    : table(
        pools.toSorted((one, other) => other.installed_gpus - one.installed_gpus),
        [
          ["Pool", (pool) => h("b", {}, dotted(pool.cluster, pool.hardware)), "name"],
          [
            "Free GPUs",
            (pool) => [number(pool.free_gpus), hint(`of ${number(pool.gpus)} in service`)],
            "figure",
          ],
          [
            "GPUs waited for",
            (pool) => [number(pool.waiting_gpus), hint(`by ${countOf(pool.waiting_jobs, "job")}`)],
            "figure",
          ],
          ["Longest wait", (pool) => duration(pool.longest_wait_s), "figure"],
          ["Free but scattered", (pool) => number(pool.scattered_gpus), "figure"],
          ["Power headroom", (pool) => watts(pool.headroom_watts), "figure"],
        ],
        { shown: POOLS_SHOWN, detail: waitsBySize },
      );

/** @type {(queue: Queue, paging: Paging) => HTMLElement} */
function waitingPanel({ jobs, pools, notes, as_of }, paging) {
  const waiting = pools.reduce((sum, pool) => sum + pool.waiting_jobs, 0);
  return card(
    "What should start next",
    `${countOf(waiting, "job")} waiting now. This is advice: fleetpulse starts and stops nothing.`,
    // The lists have pages here, so they are not cut short.
    notes
      .filter((text) => !text.endsWith("raise limit for more"))
      .map((text) => note(sentence(text))),
    waiting === 0
      ? empty("No job is waiting.")
      : table(jobs, [
          ["Job", jobCell, "name"],
          ["Advice", adviceCell, "name"],
          ["Place in its pool", (job) => [number(job.position), hint(job.hardware)], "figure"],
          ["GPUs", (job) => number(job.gpus), "figure"],
          ["Waited", (job) => between(job.waiting_since, as_of), "figure"],
          ["Why", (job) => [words(job.reason), hint(job.explanation)], "prose"],
        ]),
    paging.links(jobs.length, waiting),
  );
}

/** @type {(queue: Queue, paging: Paging) => HTMLElement} */
const preemptiblePanel = ({ preemptible, preemptible_count }, paging) =>
  card(
    "May be preempted",
    "Past their minimum runtime and over budget, least unsaved work first.",
    preemptible_count === 0
      ? empty("None.")
      : table(preemptible, [
          ["Job", jobCell, "name"],
          ["GPUs", (job) => number(job.gpus), "figure"],
          ["Unsaved GPU-hours", (job) => number(job.unsaved_gpu_hours), "figure"],
        ]),
    paging.links(preemptible.length, preemptible_count),
  );

/** @type {(queue: Queue, paging: Paging) => HTMLElement} */
const drainsPanel = ({ drains, drain_count, as_of }, paging) =>
  card(
    "Nodes that await repair",
    "Each can drain unattended once its jobs are past their minimum runtime.",
    drain_count === 0
      ? empty("None.")
      : table(drains, [
          ["Node", ({ cluster, node }) => [nodeLink(cluster, node), hint(cluster)], "name"],
          ["Can drain", ({ drain_at }) => (drain_at === as_of ? "now" : minute(drain_at))],
          [
            "Jobs",
            ({ cluster, jobs }) => (jobs.length > 0 ? jobLinks(cluster, jobs) : UNKNOWN),
            "name",
          ],
        ]),
    paging.links(drains.length, drain_count),
  );

/** @type {View} */
export async function queueView(query, fleet) {
  const { cluster } = query;
  const waiting = new Paging(query);
  const preemptible = new Paging(query, "preemptible_offset", SHORT_PAGE);
  const drains = new Paging(query, "drains_offset", SHORT_PAGE);
  const [pools, queue] = await Promise.all([
    orError(get("pools", { cluster })),
    get("queue", { cluster, ...waiting.query }),
  ]);
  // One answer has the same page of every list, so it often serves for all three.
  const pageOf = async (/** @type {Paging} */ { offset, size, query: page }) =>
    offset === waiting.offset
      ? {
          ...queue,
          preemptible: queue.preemptible.slice(0, size),
          drains: queue.drains.slice(0, size),
        }
      : get("queue", { cluster, ...page });
  return [
    heading(
      "Pools and waits",
      queue.as_of && `As of ${minute(queue.as_of)} UTC`,
      clusterPicker(fleet, query),
    ),
    card(
      "Pools",
      "Largest first, without the jobs that their scheduler blocks. Details give a new job's wait.",
      unlessFailed(pools, (answer) => [
        ...answer.notes.map((text) => note(sentence(text))),
        poolsTable(answer),
      ]),
    ),
    waitingPanel(queue, waiting),
    pair(
      preemptiblePanel(await pageOf(preemptible), preemptible),
      drainsPanel(await pageOf(drains), drains),
    ),
  ];
}
