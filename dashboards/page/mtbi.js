// Mean GPU time between infrastructure interruptions, against each cluster's target.

import { badge, h, hint, key, mark, track } from "./dom.js";
import { compact, countOf, number } from "./format.js";
import { link } from "./route.js";
import { table } from "./table.js";

/** @import { Cluster, Estimate, Report } from "./types.d.ts" */

/** @param {Estimate} mtbi */
export const mtbiText = ({ value, low }) =>
  value === null && low !== null ? `over ${number(low)}` : number(value);

/** @param {Estimate} mtbi */
export const intervalText = ({ low, high }) =>
  high === null ? `${compact(low)} or more` : `${compact(low)} to ${compact(high)}`;

/**
 * A verdict needs the whole interval on one side. Without a fault feed most interruptions are not
 * known to be the infrastructure's, so then only bad news can be trusted.
 * @type {(mtbi: Estimate, target: number, hasFaultFeed: boolean) => HTMLElement}
 */
function verdict({ low, high }, target, hasFaultFeed) {
  if (high !== null && high < target) return badge("under target", "bad");
  if (!hasFaultFeed) return badge("no fault feed", "warning");
  return low !== null && low >= target ? badge("meets target", "good") : badge("inconclusive");
}

/**
 * Places figures on a logarithmic track, with room to spare at each end.
 * @param {number[]} figures
 */
function logScale(figures) {
  const least = Math.log(Math.min(...figures) / 1.5);
  const most = Math.log(Math.max(...figures) * 1.5);
  return (/** @type {number} */ figure) => (Math.log(figure) - least) / (most - least);
}

/** @type {(byCluster: Report, clusters: Cluster[]) => HTMLElement[]} */
export function mtbiPanel(byCluster, clusters) {
  const rows = clusters.flatMap(({ cluster, mtbi_target_gpu_hours: target }) => {
    const group = byCluster.groups?.find((each) => each.key === cluster);
    if (!group?.gpu_hours.allocated) return [];
    const count = group.interruptions.infrastructure;
    return [{ cluster, target, count, ...group.mtbi_gpu_hours.infrastructure }];
  });
  const place = logScale(
    rows.flatMap(({ low, high, target }) => [low || target, high || target, target]),
  );
  const hasFeed = (/** @type {string} */ name) =>
    !byCluster.clusters_without_fault_feed.includes(name);
  const bar = (/** @type {(typeof rows)[number]} */ row) => [
    h(
      "p",
      { class: "ends" },
      h("b", {}, mtbiText(row)),
      verdict(row, row.target, hasFeed(row.cluster)),
    ),
    track(
      `95% interval ${intervalText(row)}`,
      mark("interval", row.low ? place(row.low) : 0, row.high ? place(row.high) : 1),
      mark("target", place(row.target)),
      row.value ? mark("estimate", place(row.value)) : null,
    ),
    hint(`${intervalText(row)}, target ${compact(row.target)}`),
  ];
  const interruptions = (/** @type {(typeof rows)[number]} */ { cluster, count }) =>
    link(countOf(count, "interruption"), "incidents", { cluster, cause: "infrastructure" });
  return [
    table(rows, [
      ["Cluster", (row) => [row.cluster, hint(interruptions(row))], "name"],
      ["GPU-hours", bar, "wide"],
    ]),
    key({ estimate: "estimate", interval: "95% interval, on a log scale", target: "target" }),
  ];
}
