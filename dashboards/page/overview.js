// The overview, drawn from answers alone. The status page and the report file both show it.

import { boardsPanel } from "./boards.js";
import { card, empty, h, mark, note, pair, tile, tiles, track, unlessFailed } from "./dom.js";
import {
  capitalized,
  countOf,
  dotted,
  duration,
  HOUR_S,
  minute,
  number,
  percent,
  sentence,
  toSeconds,
  UNKNOWN,
  watts,
} from "./format.js";
import { bucketChart, wasted } from "./goodput.js";
import { costliestIncidents } from "./incidents.js";
import { intervalText, mtbiPanel, mtbiText } from "./mtbi.js";
import { jobLink, link } from "./route.js";
import { table } from "./table.js";
import { usageColumns, usageTiles } from "./usage.js";
import { WASTE_FILTERS } from "./waste.js";

/** @import { Query } from "./api.js" */
/** @import { Span, Zoom } from "./chart.js" */
/** @import { Child } from "./dom.js" */
/** @import { Column } from "./table.js" */
/** @import { Usage } from "./usage.js" */
/** @import { Cluster, Group, Job, MixRow, Report, Waits } from "./types.d.ts" */

/** @typedef {Job["ledger"]} Ledger A report has these figures too. */

/**
 * @typedef {object} Overview cli/report_file.cc builds one too.
 * @property {Query} scope
 * @property {Cluster[]} clusters
 * @property {Report} report Its groups, if any, make the table at the end.
 * @property {Report | Error} [series] By hour or by day.
 * @property {Report | Error} [byCluster]
 * @property {Report["incidents"]} [incidents]
 */

/** With no steps, an estimate needs this coverage, since it takes the rest as useful. As in text. */
const LEAST_SAMPLED_FOR_ESTIMATE = 0.9;

/** @typedef {Usage & Partial<Pick<Report, "unheld" | "unattributed">>} Samples */

/** @param {Samples} usage */
function whatSamplesLack({ activity, energy_kwh, unheld, unattributed }) {
  const remedy = unattributed ? ": send gpu_indices or a job label" : "";
  if (activity.coverage) {
    return `no steps, and only ${percent(activity.coverage)} of GPU time has samples${remedy}`;
  }
  if (energy_kwh !== null) return "no steps, and the samples have no utilisation";
  if (unattributed) return `no steps, and no sample could be tied to a job${remedy}`;
  return unheld
    ? "no steps, and no sample is of a node that a job lists: send nodes or a job label"
    : "neither steps nor GPU samples could be tied to this GPU time";
}

/** @type {(ledger: Ledger, usage: Samples) => HTMLElement} */
export function goodputTile({ goodput, goodput_coverage, goodput_estimated }, usage) {
  if (goodput === null) {
    const sampled = usage.activity.coverage ?? 0;
    return sampled >= LEAST_SAMPLED_FOR_ESTIMATE
      ? tile(
          "Estimated goodput",
          percent(goodput_estimated),
          `from GPU samples of ${percent(sampled)} of GPU time: no steps were reported`,
        )
      : tile("Goodput", UNKNOWN, whatSamplesLack(usage));
  }
  const covered = `of the ${percent(goodput_coverage)} of GPU time that reported progress`;
  const isPartial = goodput_coverage !== null && goodput_coverage < 0.9995;
  return tile(
    "Goodput",
    percent(goodput),
    isPartial ? covered : "of GPU time was training that was kept",
  );
}

/** @type {(ledger: Ledger, path?: string) => HTMLElement} */
export function wasteTile({ goodput, gpu_hours }, path) {
  if (goodput === null) return tile("GPU-hours", number(gpu_hours.allocated), "allocated");
  const figure = number(wasted(gpu_hours));
  const detail = `of ${number(gpu_hours.allocated)}: lost, stalled, degraded or in recovery`;
  return tile("GPU-hours wasted", path ? link(figure, path) : figure, detail);
}

/** @param {Report} report */
function mtbiTile({ mtbi_gpu_hours: { infrastructure }, interruptions }) {
  const detail =
    interruptions.infrastructure > 0
      ? `GPU-hours; 95% interval ${intervalText(infrastructure)}`
      : "GPU-hours, with no interruption seen";
  return tile(
    "Infrastructure MTBI",
    link(mtbiText(infrastructure), "incidents", { cause: "infrastructure" }),
    detail,
  );
}

/** @param {Report} report */
function strandedTile({ power }) {
  const known = power.filter(({ stranded_watts }) => stranded_watts !== null);
  if (known.length === 0) return null;
  const stranded = known.reduce((sum, each) => sum + (each.stranded_watts ?? 0), 0);
  const limit = known.reduce((sum, each) => sum + (each.limit_watts ?? 0), 0);
  return tile(
    "Stranded power",
    link(watts(stranded), "power"),
    `${percent(stranded / limit)} of ${watts(limit)}`,
  );
}

/** @type {(ledger: Ledger, path?: string) => HTMLElement} */
export function interruptionsTile({ interruptions: { all, infrastructure } }, path) {
  const figure = path ? link(number(all), path) : number(all);
  return tile("Interruptions", figure, `${number(infrastructure)} from infrastructure`);
}

/** @type {(report: Report, scope: Query) => Child} */
function faultsTile({ faults }, scope) {
  if (!faults || faults.count + faults.nodes_down === 0) return null;
  const mttr = faults.mttr_hours !== null && `MTTR ${duration(faults.mttr_hours * HOUR_S)}`;
  return tile(
    "Faults",
    // The list of nodes has a longer default range, so it is given this one.
    link(number(faults.count), "nodes", { ...scope, range: "" }),
    dotted(mttr, `${countOf(faults.nodes_down, "node")} down at the end`),
  );
}

/** @type {(series: Report, scope: Query, zoom?: Zoom) => HTMLElement} */
function goodputPanel({ from, to, as_of, groups = [] }, scope, zoom) {
  const [start, end, now] = [from, to, as_of].map((time) => toSeconds(time ?? ""));
  const last = toSeconds(groups.at(-1)?.from ?? "");
  /** @type {Span} */
  const span = [start, now > last ? Math.min(end, now) : end];
  if (scope.job && groups.length > 0) {
    // One job would be a sliver of all that is stored.
    span[0] = toSeconds(groups[0].from ?? "");
    span[1] = Math.min(span[1], toSeconds(groups.at(-1)?.to ?? ""));
  }
  const { chart, legend } = bucketChart({ span, periods: groups, now }, 290, zoom);
  return h("div", { class: "with-legend" }, chart, legend);
}

/** @type {(group: Group, by: string) => Child} */
function groupName({ key, cluster, from }, by) {
  if (key === null) return "(none)";
  if (by === "hour") return minute(from);
  if (by === "day") return key.slice(0, 10);
  if (by === "job" && cluster) return h("span", {}, `${cluster}/`, jobLink(cluster, key));
  if (by === "team" || by === "user") return link(key, "jobs", { [by]: key, state: "all" });
  if (by === "cluster") return link(key, "", { cluster: key });
  return cluster ? `${cluster}/${key}` : key;
}

/** @type {(group: Group, by: string) => Child} */
function groupWaste({ key, goodput, gpu_hours }, by) {
  if (goodput === null) return UNKNOWN;
  const figure = number(wasted(gpu_hours));
  const canTrace =
    key !== null && key !== "running" && (by === "cluster" || WASTE_FILTERS.includes(by));
  return canTrace ? link(figure, "waste", { [by]: key }) : figure;
}

/** @type {Column<{waits?: Waits}>[]} */
const WAIT_COLUMNS = [
  ["Wait P50", ({ waits }) => duration(waits?.p50_s ?? null), "figure"],
  ["Wait P90", ({ waits }) => duration(waits?.p90_s ?? null), "figure"],
];

/** @param {Report} report */
function mixPanels({ job_mix, gpu_hours: { allocated } }) {
  /** @type {(title: string, name: string, rows: MixRow[]) => HTMLElement} */
  const panel = (title, name, rows) =>
    card(
      title,
      null,
      table(rows, [
        [name, (row) => row.key],
        ["Attempts", (row) => number(row.attempts), "figure"],
        ["GPU-hours", (row) => number(row.allocated_gpu_hours), "figure"],
        ["Share", (row) => percent(row.allocated_gpu_hours / allocated), "figure"],
        ...WAIT_COLUMNS,
      ]),
    );
  if (!job_mix) return null;
  return pair(
    panel("How attempts ended", "State", job_mix.by_state),
    panel("How large they were", "GPUs", job_mix.by_size),
  );
}

/** @param {Overview} overview */
function groupsTable({ report: { by, groups = [] } }) {
  if (!by) return null;
  const most = groups.reduce((max, { gpu_hours }) => Math.max(max, gpu_hours.allocated), 0);
  const bar = (/** @type {Group} */ { gpu_hours: { allocated, productive, unreported } }) =>
    track(
      `${number(productive)} productive`,
      mark("productive", 0, productive / most),
      mark("stalled", productive / most, (allocated - unreported) / most, "not productive"),
      mark("unreported", (allocated - unreported) / most, allocated / most, "unreported"),
    );
  return table(
    groups,
    [
      [capitalized(by), (group) => groupName(group, by), "name"],
      ["GPU-hours", (group) => number(group.gpu_hours.allocated), "figure"],
      ["Productive, other, unreported", bar, "bar optional"],
      ["Goodput", (group) => percent(group.goodput), "figure"],
      ["Wasted", (group) => groupWaste(group, by), "figure"],
      ["Reported", (group) => percent(group.goodput_coverage), "figure"],
      ["Interruptions", (group) => number(group.interruptions.all), "figure"],
      ["From infrastructure", (group) => number(group.interruptions.infrastructure), "figure"],
      ["Infrastructure MTBI", (group) => mtbiText(group.mtbi_gpu_hours.infrastructure), "figure"],
      ...usageColumns(groups),
      ...(groups[0]?.waits ? WAIT_COLUMNS : []),
    ],
    { shown: 12 },
  );
}

/** @param {Report} report */
function notes({ notes: given, clusters_without_fault_feed: blind, attempts_without_gpus }) {
  const all = given.map(sentence);
  if (blind.length > 0) {
    all.push(`No fault feed in ${blind.join(", ")}: only node failures count as infrastructure.`);
  }
  if (attempts_without_gpus > 0) {
    all.push(`Left out: ${countOf(attempts_without_gpus, "attempt")} that named no GPUs.`);
  }
  return all.map((text) => note(text));
}

/**
 * @param {Overview} overview
 * @param {Zoom} [zoom]
 */
function jobPanels({ scope, series, byCluster, incidents, clusters }, zoom) {
  const hint = "Mean GPUs in use, by what they did. Click the legend to hide a bucket";
  return [
    series &&
      card(
        "Where the GPU time went",
        `${hint}${zoom ? "; drag to zoom" : ""}.`,
        unlessFailed(series, (answer) => goodputPanel(answer, scope, zoom)),
      ),
    pair(
      byCluster &&
        card(
          "MTBI against target",
          "Mean GPU time between interruptions that the infrastructure caused.",
          unlessFailed(byCluster, (answer) => mtbiPanel(answer, clusters)),
        ),
      incidents &&
        card(
          "Costliest incidents",
          "By the GPU time that each one cost. Red is infrastructure.",
          costliestIncidents(incidents),
        ),
    ),
  ];
}

/**
 * @param {Overview} overview
 * @param {{zoom?: Zoom, grouping?: HTMLElement}} controls Only the status page has these.
 * @returns {HTMLElement[]}
 */
export function drawOverview(overview, { zoom, grouping } = {}) {
  const { report, scope } = overview;
  const hasJobs = report.gpu_hours.allocated > 0;
  const jobTiles = hasJobs
    ? [
        goodputTile(report, report),
        wasteTile(report, "waste"),
        mtbiTile(report),
        interruptionsTile(report, "incidents"),
      ]
    : [];
  return [
    ...notes(report),
    tiles(...jobTiles, faultsTile(report, scope), strandedTile(report)),
    tiles(...usageTiles(report, "activity")),
    ...(hasJobs ? jobPanels(overview, zoom) : [empty("No job ran in this range.")]),
    hasJobs && mixPanels(report),
    report.power.length > 0 && boardsPanel(report.power),
    hasJobs && report.by && card(`By ${report.by}`, null, grouping, groupsTable(overview)),
  ].flatMap((part) => part || []);
}
