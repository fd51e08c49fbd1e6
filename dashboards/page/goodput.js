// GPU time stacked by bucket, for the fleet or for one job.

import { colour, TimeChart } from "./chart.js";
import { h, swatch, targetOf } from "./dom.js";
import { duration, HOUR_S, minute, number, percent, toSeconds, toTime } from "./format.js";

/** @import { Span, Zoom } from "./chart.js" */
/** @import { Handler } from "./dom.js" */
/** @import { GpuHours } from "./types.d.ts" */

/**
 * From the bottom of the stack up.
 * @type {Record<string, string>}
 */
const BUCKETS = {
  productive: "Training that was kept",
  checkpoint: "Blocked on a checkpoint",
  paused: "Waiting for evaluation or data",
  startup: "From getting the GPUs to the first sign of training",
  shutdown: "From the last sign of training to an orderly end",
  degraded: "GPUs that were out while the rest trained on",
  stalled: "Training far slower than the job's own pace",
  lost: "Training that had to be done again",
  recovery: "From the last sign of training to a crash or a restart",
  unreported: "Jobs whose trainers say too little to tell",
};

/** Buckets that the reader has switched off. They stay so while the page refreshes. */
const hidden = new Set();

/** @typedef {Record<string, number>} ByBucket With `allocated`. A missing bucket is empty. */
/** @typedef {{from: string | null, to?: string | null, gpu_hours: GpuHours}} Period */

/**
 * @typedef {object} Series
 * @property {Span} span
 * @property {number} [periodSeconds] The length of the periods that do not say where they end.
 * @property {Period[]} periods Those in which nothing ran may be missing.
 * @property {number} now A period under way is averaged over the part that has passed.
 */

/**
 * The mean number of GPUs in each bucket, from each of `times` to the next.
 * @param {Series} series
 */
function stepsOf({ span: [start, end], periodSeconds = 0, periods, now }) {
  /** @type {{time: number, gpus: ByBucket}[]} */
  const steps = [];
  let reached = start;
  for (const { from, to, gpu_hours } of periods) {
    if (from === null) continue;
    const time = Math.max(toSeconds(from), start);
    const ends = to ? toSeconds(to) : toSeconds(from) + periodSeconds;
    const until = Math.min(ends, end, now > time ? now : Infinity);
    if (until <= time) continue;
    if (time > reached) steps.push({ time: reached, gpus: {} });
    const hours = (until - time) / HOUR_S;
    const gpus = Object.entries(gpu_hours).map(([bucket, value]) => [bucket, value / hours]);
    steps.push({ time, gpus: Object.fromEntries(gpus) });
    reached = until;
  }
  return [...steps, { time: reached, gpus: {} }];
}

/**
 * Running sums, the top of the stack first, so that each fill is painted over the one above it.
 * @param {ReturnType<typeof stepsOf>} steps
 * @returns {uPlot.AlignedData}
 */
function stack(steps) {
  let sums = steps.map(() => 0);
  const layers = Object.keys(BUCKETS).map((bucket) => {
    if (hidden.has(bucket)) return steps.map(() => null);
    sums = sums.map((sum, index) => sum + (steps[index].gpus[bucket] ?? 0));
    return sums;
  });
  return [steps.map(({ time }) => time), ...layers.reverse()];
}

/** @type {(steps: ReturnType<typeof stepsOf>, index: number) => HTMLElement[]} */
function tooltip(steps, index) {
  const { time, gpus } = steps[index];
  const rows = Object.keys(BUCKETS)
    .filter((bucket) => gpus[bucket] > 0)
    .reverse()
    .map((bucket) => h("div", {}, swatch(bucket), bucket, h("b", {}, number(gpus[bucket]))));
  return [
    h("strong", {}, `${minute(toTime(time))}, for ${duration(steps[index + 1].time - time)}`),
    ...rows,
    h("div", {}, "GPUs allocated", h("b", {}, number(gpus.allocated ?? 0))),
  ];
}

/** @type {(totals: ByBucket, steps: ReturnType<typeof stepsOf>) => HTMLElement} */
function legend(totals, steps) {
  /** @type {(bucket: string) => Handler} */
  const toggle = (bucket) => (event) => {
    const button = targetOf(event);
    if (!hidden.delete(bucket)) hidden.add(bucket);
    button.ariaPressed = `${!hidden.has(bucket)}`;
    const chart = button.closest(".with-legend")?.querySelector("time-chart");
    if (chart instanceof TimeChart) chart.setData(stack(steps));
  };
  const buttons = Object.keys(BUCKETS)
    .filter((bucket) => totals[bucket] > 0)
    .sort((one, other) => totals[other] - totals[one])
    .map((bucket) =>
      h(
        "button",
        {
          type: "button",
          title: BUCKETS[bucket],
          "data-key": bucket,
          "aria-pressed": `${!hidden.has(bucket)}`,
          onclick: toggle(bucket),
        },
        h("span", {}, swatch(bucket), bucket),
        h("span", { class: "hint" }, number(totals[bucket])),
        h("b", {}, percent(totals[bucket] / totals.allocated)),
      ),
    );
  return h(
    "div",
    { class: "legend" },
    h("p", { class: "hint" }, "GPU-hours, and share of all"),
    buttons,
  );
}

/**
 * The chart, and a legend that gives the totals and switches buckets off.
 * @param {Series} series
 * @param {number} height
 * @param {Zoom} [zoom]
 */
export function bucketChart(series, height, zoom) {
  const steps = stepsOf(series);
  /** @type {ByBucket} */
  const totals = {};
  for (const { gpu_hours } of series.periods) {
    for (const [name, hours] of Object.entries(gpu_hours))
      totals[name] = (totals[name] ?? 0) + hours;
  }
  const paths = uPlot.paths.stepped?.({ align: 1 });
  const chart = new TimeChart({
    label: "GPUs in use over time, stacked by what they did",
    height,
    span: series.span,
    data: stack(steps),
    series: Object.keys(BUCKETS)
      .reverse()
      .map((bucket) => ({ paths, fill: colour(bucket), width: 0, points: { show: false } })),
    describe: (index) => tooltip(steps, index),
    isStepped: true,
    zoom,
  });
  return { chart, legend: legend(totals, steps) };
}

/** @type {(gpuHours: GpuHours) => number} */
export const wasted = ({ lost, recovery, stalled, degraded }) =>
  lost + recovery + stalled + degraded;
