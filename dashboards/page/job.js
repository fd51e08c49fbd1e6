// One job: how it is doing, why it waits, and what has happened to it.

import { get, orError, pathOf, Refusal } from "./api.js";
import { heading } from "./controls.js";
import { card, empty, h, hint, joined, tile, tiles, unlessFailed } from "./dom.js";
import {
  between,
  countOf,
  dotted,
  inCurrency,
  minute,
  money,
  number,
  percent,
  UNKNOWN,
} from "./format.js";
import { rankingQuery } from "./hardware.js";
import { incidentsTable } from "./incidents.js";
import { jobsTable } from "./jobs.js";
import { openNotices } from "./notices.js";
import { goodputTile, interruptionsTile, wasteTile } from "./overview.js";
import { adviceCell } from "./queue.js";
import { amendLink, link, nodeLink } from "./route.js";
import {
  outlook,
  standingOf,
  standingText,
  stateBadge,
  throughputText,
  TONES,
} from "./standing.js";
import { Paging, table } from "./table.js";
import { timelinePanel } from "./timeline.js";
import { gpuLinks, usageColumns, usageTiles } from "./usage.js";

/** @import { Fleet, Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Attempt, Job, Notice, Queue } from "./types.d.ts" */

const POINTS = 2000;
/** The history is of the whole job, so a zoom needs more of it. */
const POINTS_WHEN_ZOOMED = 20_000;
const NODES_SHOWN = 3;

/** @type {(cluster: string, attempt: Attempt) => Child[]} */
function nodesOf(cluster, { placements }) {
  const names = [...new Set(placements.flatMap(({ nodes }) => nodes))];
  const links = joined(
    names.map((node) => nodeLink(cluster, node)),
    " ",
  );
  if (names.length > NODES_SHOWN) {
    return [h("details", {}, h("summary", {}, countOf(names.length, "node")), links)];
  }
  return names.length > 0 ? links : [UNKNOWN];
}

/** A silent attempt is known to have run only until it was last heard of. */
const runsUntil = (/** @type {Job} */ job, /** @type {string | null} */ now) =>
  job.state === "running" ? now : job.last_event;

/** @type {(job: Job, now: string | null) => HTMLElement} */
function attemptsTable(job, now) {
  const rows = job.attempts.map((attempt, index) => ({ ...attempt, position: index + 1 }));
  return table(rows.reverse(), [
    ["Attempt", (row) => [`${row.position}`, hint(minute(row.started))]],
    [
      "State",
      (row) => [stateBadge(row.state ?? standingOf(job)), hint(row.failure?.reason ?? row.reason)],
      "name",
    ],
    [
      "Ran",
      ({ started, ended }) => [
        between(started, ended ?? runsUntil(job, now)),
        !ended && hint("so far"),
      ],
      "figure",
    ],
    ["GPUs", (row) => number(row.sizes.at(-1)?.gpus || null), "figure"],
    ["GPU-hours", (row) => number(row.gpu_hours.allocated), "figure"],
    ["Lost", (row) => number(row.goodput === null ? null : row.gpu_hours.lost), "figure"],
    ["Goodput", (row) => percent(row.goodput), "figure"],
    ...usageColumns(rows),
    ["Nodes", (row) => nodesOf(job.cluster, row), "name"],
  ]);
}

/** @type {(job: Job, notices: Notice[], now: string | null) => HTMLElement} */
function verdict(job, notices, now) {
  const standing = standingOf(job);
  const last = job.attempts.at(-1);
  const unused = job.unused_gpus ?? [];
  const story = {
    queued: null,
    running: `attempt ${job.attempts.length} has run for ${between(job.started, now)}`,
    silent: null,
    ended: dotted(
      `ended ${minute(last?.ended ?? job.last_event)}`,
      last?.failure?.reason ?? last?.reason,
    ),
  }[job.state];
  return h(
    "div",
    { class: `note verdict ${TONES[standing] ?? "active"}` },
    h("p", {}, stateBadge(standing), " ", dotted(standingText(job, now), story)),
    job.suspect_gpu &&
      h("p", {}, gpuLinks(job.cluster, [job.suspect_gpu]), " differs from the rest."),
    unused.length > 0 &&
      h(
        "p",
        {},
        `It has never used ${countOf(unused.length, "GPU")}: `,
        gpuLinks(job.cluster, unused),
        ".",
      ),
    notices
      .filter(({ jobs }) => jobs.some((each) => each.job === job.job))
      .map(({ summary }) => h("p", {}, summary)),
  );
}

/** @type {(job: Job, queue: Queue) => Child[]} */
function whyItWaits({ wait_reason, scheduler_expected_start: planned }, { jobs: [place], pools }) {
  const said =
    (wait_reason ? `Its scheduler says: ${wait_reason}.` : "Its scheduler has given no reason.") +
    (planned ? ` It expects to start it at ${minute(planned)}.` : "");
  const pool = place && pools.find(({ hardware }) => hardware === place.hardware);
  if (!pool) return [h("p", {}, said)];
  const held =
    pool.gpus === null
      ? "The pool's size is not known."
      : `Jobs hold ${number(pool.held_gpus)} of the pool's ${number(pool.gpus)} GPUs.`;
  return [
    h("p", {}, `${said} It asks for ${countOf(place.gpus, "GPU")}. ${held}`),
    h(
      "p",
      {},
      "By fair share it is ",
      link(`number ${number(place.position)} of ${number(pool.waiting_jobs)} in its pool`, "queue"),
      `: ${place.explanation}.`,
    ),
    h("div", {}, "Advice to the scheduler: ", adviceCell(place)),
  ];
}

/** @type {(job: Job, currency: string | null) => HTMLElement} */
function jobTiles(job, currency) {
  const { total_steps } = job.descriptors;
  const steps = `step ${number(job.step)}${total_steps ? ` of ${number(total_steps)}` : ""}`;
  const next = outlook(job);
  const ofItsRuns = [
    goodputTile(job.ledger, job),
    wasteTile(job.ledger),
    interruptionsTile(job.ledger),
    tile("Throughput", throughputText(job), job.step !== null && steps),
    job.mfu !== null && tile("MFU", percent(job.mfu), "of the GPUs' dense 16-bit peak"),
    ...usageTiles(job),
    job.cost !== null && tile(inCurrency("Cost", currency), money(job.cost)),
  ];
  return tiles(
    next && tile(next.label, next.time, next.detail),
    ...(job.ledger.gpu_hours.allocated > 0 ? ofItsRuns : []),
  );
}

/** @type {(cluster: string, id: string, query: Query, fleet: Fleet) => Promise<Child[]>} */
async function oneJob(cluster, id, query, { as_of: now, currency }) {
  const { from, to } = query;
  const paging = new Paging(query);
  const job = await get(`jobs/${pathOf(cluster, id)}`, {
    points: `${from || to ? POINTS_WHEN_ZOOMED : POINTS}`,
  });
  const [timeline, notices, incidents, queue] = await Promise.all([
    orError(get(`timelines/${pathOf(cluster, id)}`, { from, to })),
    openNotices(cluster),
    job.interruptions.length > 0 &&
      orError(
        get("incidents", {
          cluster,
          job: id,
          from: job.interruptions[0].time,
          sort: "time",
          ...paging.query,
        }),
      ),
    job.state === "queued" && orError(get("queue", { cluster, job: id })),
  ]);
  const { gpus, hardware, model, team, user } = job.descriptors;
  const size = gpus ? `${number(gpus)} × ${hardware ?? "GPU"}` : hardware;
  const owners = [
    user && link(user, "jobs", { user, state: "all" }),
    team && link(team, "jobs", { team, state: "all" }),
  ];
  return [
    heading(
      `Job ${id}`,
      h("span", {}, joined([cluster, size, model, ...owners], " · ")),
      link("Rank hardware for this job", "hardware", rankingQuery(job)),
    ),
    verdict(job, notices, now),
    jobTiles(job, currency),
    queue &&
      card(
        "Why it waits",
        null,
        unlessFailed(queue, (answer) => whyItWaits(job, answer)),
      ),
    job.attempts.length > 0 &&
      card(
        "Timeline",
        from || to ? amendLink("Show the whole job", { from: "", to: "" }) : "Drag to zoom.",
        unlessFailed(timeline, (answer) => timelinePanel(job, answer, now ?? "")),
      ),
    incidents &&
      card(
        "Incidents",
        "Newest first, with this job's part of each cost.",
        unlessFailed(incidents, (answer) => [
          incidentsTable(answer.incidents, currency),
          paging.links(answer.incidents.length, answer.count),
        ]),
      ),
    job.attempts.length > 0 && card("Attempts", null, attemptsTable(job, now)),
  ];
}

/** @type {View} */
export async function jobView(query, fleet) {
  const { cluster, job: id = "" } = query;
  try {
    if (cluster) return await oneJob(cluster, id, query, fleet);
    // Ids are a cluster's own, so several may have this one.
    const { jobs } = await get("job", { job: id, points: "1" });
    if (jobs.length === 1) return await oneJob(jobs[0].cluster, id, query, fleet);
    return [
      heading(`Job ${id}`, `${jobs.length} clusters have a job with this id. Choose one.`),
      h("section", { class: "card" }, jobsTable(jobs, fleet.as_of)),
    ];
  } catch (error) {
    if (!(error instanceof Refusal && error.field === "job")) throw error;
    const search = link("Search every cluster for it", "jobs", { search: id, cluster: "" });
    return [heading("No such job", error.message), empty(search)];
  }
}
