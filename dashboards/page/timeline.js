// One job's attempts, interruptions, checkpoints, GPU time and throughput, on one time axis.

import { colour, lane, TimeChart } from "./chart.js";
import { zoomTo } from "./controls.js";
import { empty, h } from "./dom.js";
import { countOf, dotted, HOUR_S, minute, number, toSeconds, toTime, words } from "./format.js";
import { bucketChart } from "./goodput.js";
import { faultText } from "./incidents.js";
import { standingOf, TONES } from "./standing.js";

/** @import { Span } from "./chart.js" */
/** @import { Job, Timeline } from "./types.d.ts" */

/** The line breaks where steps are this many times further apart than is usual for the job. */
const GAP_FACTOR = 5;

/** @typedef {{time: number, rate: number | null, step: number | null}} Point */

/**
 * The points at which the job advanced, with a null wherever it did not. A hung trainer may go on
 * repeating its last step and rate.
 * @type {(job: Job, hasUnits: boolean) => Point[]}
 */
function withGaps({ throughput_history: history, attempts }, hasUnits) {
  const points = history
    .filter(({ step }, index) => step === null || step !== history[index - 1]?.step)
    .map(({ time, step, throughput, steps_per_s }) => ({
      time: toSeconds(time),
      step,
      rate: hasUnits ? throughput : steps_per_s,
    }));
  const spacings = points.slice(1).map(({ time }, index) => time - points[index].time);
  const usual = spacings.toSorted((one, other) => one - other)[Math.floor(spacings.length / 2)];
  const breaks = [
    ...spacings.flatMap((spacing, index) =>
      spacing > GAP_FACTOR * usual ? points[index].time + spacing / 2 : [],
    ),
    ...attempts.map(({ started }) => toSeconds(started)),
  ];
  return [...breaks.map((time) => ({ time, rate: null, step: null })), ...points].sort(
    (one, other) => one.time - other.time,
  );
}

/** @type {(job: Job, span: Span) => HTMLElement[]} */
function throughputChart(job, span) {
  const hasUnits = job.throughput_history.some(({ throughput }) => throughput !== null);
  const label = `${hasUnits ? job.unit : "steps"}/s`;
  const points = withGaps(job, hasUnits).filter(({ time }) => time >= span[0] && time <= span[1]);
  if (points.every(({ rate }) => rate === null)) return [];
  const stroke = colour("accent");
  const chart = new TimeChart({
    label: `Throughput in ${label}`,
    height: 170,
    span,
    data: [points.map(({ time }) => time), points.map(({ rate }) => rate)],
    series: [{ stroke, width: 1.5, points: { show: points.length < 100, size: 4, fill: stroke } }],
    describe(index) {
      const { time, rate, step } = points[index];
      const figures = [
        h("div", {}, label, h("b", {}, number(rate))),
        h("div", {}, "step", h("b", {}, number(step))),
      ];
      return [
        h("strong", {}, minute(toTime(time))),
        ...((rate ?? step) === null ? [h("div", {}, "no progress")] : figures),
      ];
    },
    zoom: zoomTo,
  });
  return [h("h3", {}, `Throughput, ${label}`), chart];
}

/** @type {(job: Job, timeline: Timeline, span: Span, end: string) => HTMLElement[]} */
function lanes(job, timeline, span, end) {
  const { attempts, interruptions } = job;
  const runs = attempts.map(({ started, ended, state }, index) => ({
    kind: `stretch ${TONES[state ?? standingOf(job)] ?? ""}`,
    from: started,
    to: ended ?? end,
    title: `Attempt ${index + 1}: ${words(state ?? standingOf(job))}`,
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

/**
 * The timeline was asked for a little after `now`, so a running job's last period says how far it goes.
 * @type {(job: Job, timeline: Timeline, now: string) => number}
 */
function accruedUntil({ attempts }, { periods }, now) {
  const { ended, sizes } = attempts[attempts.length - 1];
  const [last, gpus] = [periods.at(-1), sizes.at(-1)?.gpus];
  if (ended || !last || !gpus) return toSeconds(ended ?? now);
  return Math.max(
    toSeconds(now),
    toSeconds(last.from) + (last.gpu_hours.allocated / gpus) * HOUR_S,
  );
}

/** @type {(job: Job, timeline: Timeline, now: string) => HTMLElement} */
export function timelinePanel(job, timeline, now) {
  const { from, to, period_s, periods } = timeline;
  if (from === null || to === null || period_s === null) {
    return empty(
      job.attempts.length > 0 ? "It held no GPUs in this range." : "It has not started.",
    );
  }
  /** @type {Span} */
  const span = [toSeconds(from), toSeconds(to)];
  const series = { span, periodSeconds: period_s, periods, now: accruedUntil(job, timeline, now) };
  const { chart, legend } = bucketChart(series, 200, zoomTo);
  const charts = [h("h3", {}, "GPUs, by what they did"), chart, ...throughputChart(job, span)];
  return h(
    "div",
    { class: "with-legend" },
    h("div", {}, lanes(job, timeline, span, to), charts),
    legend,
  );
}
