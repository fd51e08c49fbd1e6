// How well the predictors have done lately, and the form that predicts inference latency.

import { get, post } from "./api.js";
import { heading } from "./controls.js";
import { badge, card, empty, h, hint, pair, tile, tiles, unlessFailed } from "./dom.js";
import { drawForm, submitted } from "./form.js";
import {
  countOf,
  dotted,
  duration,
  inCurrency,
  money,
  number,
  percent,
  UNKNOWN,
  words,
} from "./format.js";
import { count, parameters, seconds } from "./readers.js";
import { table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { Field } from "./form.js" */
/** @import { View } from "./route.js" */
/** @import { InferenceOption, InferencePrediction, Models } from "./types.d.ts" */

/** @type {Field[]} */
const FIELDS = [
  { name: "model", label: "Model to serve", isRequired: true, example: "chat-70b" },
  { name: "prompt_tokens", label: "Prompt tokens", read: count, isRequired: true },
  { name: "output_tokens", label: "Output tokens", read: count },
  { name: "batch_size", label: "Batch size", read: count },
  { name: "tp", label: "Tensor parallelism", read: count },
  { name: "params", label: "Parameters", read: parameters, example: "70B" },
  { name: "max_ttft_s", label: "First token within", read: seconds, example: "500 ms" },
  { name: "max_latency_s", label: "All within", read: seconds, example: "10 s" },
];

/** @type {Record<InferenceOption["basis"], string>} */
const BASES = {
  measured: "its own samples",
  new_deployment: "similar samples",
  new_kind: "specifications",
  none: "nothing",
};

/** @type {(title: string, ifNone: string, subtitle?: string | null, figures?: Child[] | null) => HTMLElement} */
const scorecard = (title, ifNone, subtitle, figures) =>
  card(title, subtitle, figures ? tiles(...figures) : empty(ifNone));

/** @param {Models["runtime"]} runtime */
const runtimeCard = ({ live, serves_last_two }) =>
  scorecard(
    "Runtime",
    "No attempt has ended yet.",
    live &&
      `As predicted at submission, over the latest ${countOf(live.attempts, "attempt")}. ` +
        "Accuracy is the lesser of predicted and actual over the greater.",
    live && [
      tile("Accuracy", percent(live.accuracy), serves_last_two && "the last-two rule serves now"),
      tile("Users' limits", percent(live.user_limit_accuracy)),
      tile("Mean of the user's last two", percent(live.last_two_accuracy)),
      tile("Ended within P90", percent(live.under_p90), "should be near 90%"),
    ],
  );

/** @param {Models["throughput"]} throughput */
const throughputCard = ({ live }) =>
  scorecard(
    "Throughput",
    "No attempt with a throughput has ended since a model was trained.",
    live &&
      `As predicted at submission, over the latest ${countOf(live.measured_attempts, "attempt")}.`,
    live && [
      tile("Median error", percent(live.median_error)),
      tile("A lookup table's", percent(live.lookup_table_median_error)),
      tile("Within the 80% interval", percent(live.interval_coverage)),
    ],
  );

/** @param {Models["inference"]} inference */
const inferenceCard = ({ live, serving, rows }) =>
  scorecard(
    "Inference latency",
    serving
      ? `The model learned from ${countOf(rows, "sample")}, and none has come since to score it.`
      : "No inference.sample event has been learned from yet.",
    live && `Over ${countOf(live.samples, "sample")} that the model had not seen.`,
    live && [
      tile("Median error", percent(live.median_error)),
      tile("Within P90", percent(live.under_p90)),
      tile("Within P99", percent(live.under_p99)),
    ],
  );

/** @param {number} time_s */
const latency = (time_s) => (time_s < 1 ? `${number(time_s * 1000)}\u00a0ms` : duration(time_s));

/** @type {(timing: InferenceOption["ttft_s"]) => Child[]} */
const timingCell = (timing) =>
  timing
    ? [
        latency(timing.p50),
        hint(dotted(`P90 ${latency(timing.p90)}`, `P99 ${latency(timing.p99)}`)),
      ]
    : [UNKNOWN];

/** @param {InferenceOption} option */
const hardwareCell = ({ hardware, feasible, meets_objective, notes }) => [
  h("b", {}, hardware),
  " ",
  !feasible && badge("does not fit in memory", "bad"),
  " ",
  meets_objective === false && badge("too slow", "warning"),
  ...notes.map((note) => hint(words(note))),
];

/** @type {(prediction: InferencePrediction, currency: string | null) => HTMLElement} */
const latencies = ({ options }, currency) =>
  options.every(({ basis }) => basis === "none")
    ? empty(
        options.length === 0
          ? "There is no prediction: no hardware is configured or has samples."
          : "There is no prediction. If this model has no samples, fill in Parameters.",
      )
    : table(
        options,
        [
          ["Hardware", hardwareCell, "name"],
          ["First token", (option) => timingCell(option.ttft_s), "figure"],
          ["Each further token", (option) => timingCell(option.tpot_s), "figure"],
          ["In all", (option) => timingCell(option.latency_s), "figure"],
          [
            inCurrency("Cost a million tokens", currency),
            (option) => money(option.cost_per_million_tokens),
            "figure",
          ],
          ["Based on", (option) => BASES[option.basis]],
        ],
        { shown: 10 },
      );

/** @type {View} */
export async function predictionsView(query, fleet) {
  const form = { fields: FIELDS, button: "Predict latency" };
  const [models, { answer, problems }] = await Promise.all([
    get("models"),
    submitted(form, query, (values) => post("predict/inference", values)),
  ]);
  return [
    heading("Predictions", "Each predictor is scored on what it had not seen."),
    runtimeCard(models.runtime),
    pair(throughputCard(models.throughput), inferenceCard(models.inference)),
    drawForm(form, query, problems),
    !answer && hint("Name a model that has samples, or give any other's parameters."),
    answer &&
      card(
        "Latency by hardware",
        "Medians. Those that meet the objective at P90 come first, cheapest first.",
        unlessFailed(answer, (prediction) => latencies(prediction, fleet.currency)),
      ),
  ];
}
