// What GPU samples say: activity and energy, as tiles and columns that several views share.

import { h, joined, tile } from "./dom.js";
import { dotted, number, percent } from "./format.js";
import { link, nodeLink } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Column } from "./table.js" */
/** @import { Gpu, Report } from "./types.d.ts" */

/** @typedef {Pick<Report, "activity" | "energy" | "energy_kwh">} Usage Of a report, group, job or attempt. */

const GPUS_NAMED = 8;

/** @param {Usage} usage */
export const isSampled = ({ activity }) => activity.mean_util !== null;

/** @type {(coverage: number | null) => string | false} */
const ofSampled = (coverage) =>
  coverage !== null &&
  coverage < 0.9995 &&
  `of the ${percent(coverage)} of GPU time that was sampled`;

/** @type {(usage: Usage, path?: string) => Child[]} Only those that the samples can fill. */
export function usageTiles(usage, path) {
  const { activity, energy, energy_kwh } = usage;
  const idle = number(activity.idle_gpu_hours);
  const hung =
    Boolean(activity.hung_gpu_hours) && `${number(activity.hung_gpu_hours)} more were hung`;
  const spent = Object.entries({
    lost: energy.lost_kwh,
    stalled: energy.stalled_kwh,
    idle: energy.idle_kwh,
  }).map(([use, kwh]) => Boolean(kwh) && `${number(kwh)} ${use}`);
  return [
    isSampled(usage) &&
      tile("Mean GPU utilisation", percent(activity.mean_util), ofSampled(activity.coverage)),
    isSampled(usage) &&
      tile(
        "Idle GPU-hours",
        path ? link(idle, path) : idle,
        dotted("held, at under 5%", hung, ofSampled(activity.coverage)),
      ),
    energy_kwh !== null &&
      tile(
        "Measured energy, kWh",
        number(energy_kwh),
        dotted(...spent, ofSampled(energy.coverage)),
      ),
  ];
}

/** @type {(rows: Usage[]) => Column<Usage>[]} None, where no row has samples. */
export const usageColumns = (rows) =>
  rows.some((row) => isSampled(row) || row.energy_kwh !== null)
    ? [
        ["Utilisation", ({ activity }) => percent(activity.mean_util), "figure"],
        ["Idle", ({ activity }) => number(activity.idle_gpu_hours), "figure"],
        ["kWh", ({ energy_kwh }) => number(energy_kwh), "figure"],
      ]
    : [];

/** @type {(cluster: string, gpus: Gpu[], count?: number) => Child[]} */
export function gpuLinks(cluster, gpus, count = gpus.length) {
  const named = gpus.slice(0, GPUS_NAMED);
  const links = [...new Set(named.map(({ node }) => node))].map((node) => {
    const indices = named.filter((each) => each.node === node).map(({ gpu }) => gpu);
    return h("span", {}, `GPU ${indices.join(", ")} of `, nodeLink(cluster, node));
  });
  return [
    ...joined(links, "; "),
    count > named.length && ` and ${number(count - named.length)} more`,
  ];
}
