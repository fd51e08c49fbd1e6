// One job: its timeline, attempts and interruptions.

import { get, orError, pathOf } from "./api.js";
import { colour, lane, TimeChart } from "./chart.js";
import { heading, zoomTo } from "./controls.js";
import { badge, card, empty, h, hint, table, tile, tiles, unlessFailed } from "./dom.js";
import {
  countOf,
  dotted,
  duration,
  minute,
  number,
  percent,
  toSeconds,
  UNKNOWN,
  words,
} from "./format.js";
import { bucketChart } from "./goodput.js";
import { rankingQuery } from "./hardware.js";
import { faultText } from "./incidents.js";
import { getJob, stateBadge, throughputText, TONES } from "./jobs.js";
import { goodputTile, interruptionsTile, wasteTile } from "./overview.js";
import { link, nodeLink } from "./route.js";

/** @import { Span } from "./chart.js" */
/** @import { View } from "./route.js" */
/** @import { Attempt, Interruption, Job, Timeline } from "./types.d.ts" */

const POINTS = 2000;
const NODES_SHOWN = 3;

/** @type {(job: Job, span: Span) => HTMLElement[]} */
function throughputChart({ throughput_history, attempts, unit }, span) {
  const hasUnits = throughput_history.some(({ throughput }) => throughput !== null);
  const label = `${hasUnits ? unit : "steps"}/s`;
  const points = throughput_history
    .map((point) => ({ ...point, rate: hasUnits ? point.throughput : point.steps_per_s }))
    .filter(
      ({ rate, time }) => rate !== null && toSeconds(time) >= span[0] && toSeconds(time) <= span[1],
    );
  if (points.length === 0) return [];
  // A null at each attempt's start keeps the line from bridging the wait before it.
  const breaks = attempts.map(({ started }) => ({ time: started, rate: null, step: null }));
  const all = [...points, ...breaks].sort((a, b) => toSeconds(a.time) - toSeconds(b.time));
  const stroke = colour("accent");
  const chart = new TimeChart({
    label: `Throughput in ${label}`,
    height: 170,
    span,
    data: [all.map(({ time }) => toSeconds(time)), all.map(({ rate }) => rate)],
    series: [{ stroke, width: 1.5, points: { show: points.length < 100, size: 4, fill: stroke } }],
    describe: (index) => [
      h("strong", {}, minute(all[index].time)),
      h("div", {}, label, h("b", {}, number(all[index].rate))),
      h("div", {}, "step", h("b", {}, number(all[index].step))),
    ],
    zoom: zoomTo,
  });
  return [h("h3", {}, `Throughput, ${label}`), chart];
}

/** @type {(job: Job, timeline: Timeline, span: Span, end: string) => HTMLElement[]} */
function lanes({ attempts, interruptions }, timeline, span, end) {
  const runs = attempts.map(({ started, ended, state }, index) => ({
    kind: `stretch ${TONES[state ?? "running"]}`,
    from: started,
    to: ended ?? end,
    title: `Attempt ${index + 1}: ${words(state ?? "running")}`,
  }));
  const stops = interruptions.map(({ time, cause, fault, infrastructure }) => ({
    kind: `moment ${infrastructure ? "bad" : "warning"}`,
    from: time,
    title: dotted(minute(time), words(cause), fault && `${faultText(fault)} on ${fault.node}`),
  }));
  const saves = timeline.checkpoints.map(({ time, step }) => ({
    kind: "tick checkpoint",
    from: time,
    title: `Step ${number(step)}, ${minute(time)}`,
  }));
  return [
    lane("Attempts", span, runs),
    lane("Interruptions: red for infrastructure", span, stops),
    lane(countOf(timeline.checkpoint_count, "checkpoint"), span, saves),
  ];
}

/** @type {(job: Job, timeline: Timeline, now: string) => HTMLElement} */
function timelinePanel(job, timeline, now) {
  const { from, to, period_s, periods } = timeline;
  if (from === null || to === null || period_s === null) {
    return empty(
      job.attempts.length > 0 ? "It held no GPUs in this range." : "It has not started.",
    );
  }
  /** @type {Span} */
  const span = [toSeconds(from), toSeconds(to)];
  const stopped = toSeconds(job.attempts.at(-1)?.ended ?? now);
  const series = { span, periodSeconds: period_s, periods, now: stopped };
  const { chart, legend } = bucketChart(series, 200, zoomTo);
  const charts = [h("h3", {}, "GPUs, by what they did"), chart, ...throughputChart(job, span)];
  return h(
    "div",
    { class: "with-legend" },
    h("div", {}, lanes(job, timeline, span, to), charts),
    legend,
  );
}

/** @type {(cluster: string, attempt: Attempt) => (Node | string)[]} */
function nodesOf(cluster, { placements }) {
  const names = [...new Set(placements.flatMap(({ nodes }) => nodes))];
  const links = names.map((node) => h("span", {}, nodeLink(cluster, node), " "));
  if (links.length > NODES_SHOWN) {
    return [h("details", {}, h("summary", {}, countOf(links.length, "node")), links)];
  }
  return links.length > 0 ? links : [UNKNOWN];
}

/** @param {Job} job */
function attemptsTable({ cluster, attempts, state, last_event }) {
  const rows = attempts.map((attempt, index) => ({ ...attempt, position: index + 1 }));
  return table(rows.reverse(), [
    ["#", (row) => `${row.position}`],
    ["Started", (row) => minute(row.started)],
    [
      "Ran",
      (row) => duration(toSeconds(row.ended ?? last_event) - toSeconds(row.started)),
      "figure",
    ],
    ["State", (row) => [stateBadge(row.state ?? state), row.reason && hint(row.reason)]],
    ["GPUs", (row) => number(row.sizes.at(-1)?.gpus || null), "figure"],
    ["GPU-hours", (row) => number(row.gpu_hours.allocated), "figure"],
    ["Lost", (row) => number(row.goodput === null ? null : row.gpu_hours.lost), "figure"],
    ["Goodput", (row) => percent(row.goodput), "figure"],
    ["Nodes", (row) => nodesOf(cluster, row), "name"],
  ]);
}

/** @param {Job} job */
function interruptionsTable({ cluster, interruptions, attempts }) {
  /** @type {Record<string, string>} */
  const effects = { end: "ended", restart: "restarted", local: "recovered locally" };
  /** @type {(bucket: keyof Interruption["cost_gpu_hours"]) => (row: Interruption) => string} */
  const cost = (bucket) => (row) =>
    number(attempts[row.attempt].goodput === null ? null : row.cost_gpu_hours[bucket]);
  return table(interruptions.toReversed(), [
    ["Time", (row) => minute(row.time)],
    ["Attempt", (row) => `${row.attempt + 1} ${effects[row.kind] ?? row.kind}`],
    [
      "Cause",
      (row) => [
        words(row.cause),
        " ",
        row.infrastructure && badge("infrastructure", "bad"),
        row.failure && hint(row.failure.reason),
      ],
    ],
    [
      "Fault",
      ({ fault }) => (fault ? [`${faultText(fault)} on `, nodeLink(cluster, fault.node)] : UNKNOWN),
    ],
    ["Lost work", cost("lost"), "figure"],
    ["Recovery", cost("recovery"), "figure"],
    ["Startup", cost("startup"), "figure"],
    ["In all", cost("total"), "figure"],
  ]);
}

/** @param {Job} job */
function finishTile({ finish }) {
  if (!finish) return null;
  const interval = `80% interval ${minute(finish.p10)} to ${minute(finish.p90)}`;
  const warning = finish.hits_limit && "its time limit will likely stop it first";
  return tile("Expected finish", minute(finish.p50), dotted(warning, interval));
}

/** @param {Job} job */
function jobTiles(job) {
  const { total_steps } = job.descriptors;
  const steps = `step ${number(job.step)}${total_steps ? ` of ${number(total_steps)}` : ""}`;
  const hasRun = job.ledger.gpu_hours.allocated > 0;
  return tiles(
    hasRun && goodputTile(job.ledger),
    hasRun && wasteTile(job.ledger),
    interruptionsTile(job.ledger),
    tile("Throughput", throughputText(job), job.step !== null && steps),
    finishTile(job),
  );
}

/** @type {View} */
export async function jobView({ cluster = "", job: id = "", from, to }, fleet) {
  const [job, timeline] = await Promise.all([
    getJob(cluster, id, POINTS),
    orError(get(`timelines/${pathOf(cluster, id)}`, { from, to })),
  ]);
  const { gpus, hardware, model, team, user } = job.descriptors;
  const size = gpus ? `${number(gpus)} × ${hardware ?? "GPU"}` : hardware;
  const about = dotted(cluster, size, model, team, user);
  return [
    heading(
      `Job ${id}`,
      h("span", {}, stateBadge(job.end_state ?? job.state), ` ${about}`),
      link("Rank hardware for this job", "hardware", rankingQuery(job)),
    ),
    jobTiles(job),
    card(
      "Timeline",
      from || to ? link("Show the whole job", "job", { cluster, job: id }) : "Drag to zoom.",
      unlessFailed(timeline, (answer) => timelinePanel(job, answer, fleet.as_of ?? "")),
    ),
    job.interruptions.length > 0 &&
      card("Interruptions", "What each one cost, in GPU-hours.", interruptionsTable(job)),
    job.attempts.length > 0 && card("Attempts", null, attemptsTable(job)),
  ];
}
