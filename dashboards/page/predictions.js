// How well the predictors have done lately, and the form that predicts inference latency.

import { get, orError, post } from "./api.js";
import { field, form, heading } from "./controls.js";
import { badge, card, empty, h, hint, table, tile, tiles, unlessFailed } from "./dom.js";
import { countOf, dotted, duration, money, number, percent, UNKNOWN, words } from "./format.js";
import { amend } from "./route.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { InferenceOption, InferencePrediction, Models } from "./types.d.ts" */

const NUMBERS = {
  prompt_tokens: "Prompt tokens",
  output_tokens: "Output tokens",
  batch_size: "Batch size",
  tp: "Tensor parallelism",
  params: "Parameters",
  max_ttft_s: "First token within, s",
  max_latency_s: "All within, s",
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

/** @param {Query} query */
function inferenceForm(query) {
  /** @type {(name: string, label: string, attributes: object) => HTMLElement} */
  const input = (name, label, attributes) =>
    field(label, h("input", { name, id: name, value: query[name], ...attributes }));
  return form(
    { class: "card fields" },
    amend,
    input("model", "Model to serve", { required: true }),
    Object.entries(NUMBERS).map(([name, label]) =>
      input(name, label, {
        type: "number",
        min: 0,
        step: "any",
        required: name === "prompt_tokens",
      }),
    ),
    h("button", { id: "rank", class: "primary" }, "Predict latency"),
  );
}

/** @param {number} seconds */
const latency = (seconds) =>
  seconds < 1 ? `${number(seconds * 1000)}\u00a0ms` : duration(seconds);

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
  !feasible && badge("not feasible", "bad"),
  " ",
  meets_objective === false && badge("too slow", "warning"),
  ...notes.map((note) => hint(note)),
];

/** @param {InferencePrediction} prediction */
const latencies = ({ options }) =>
  options.length === 0
    ? empty("There is no prediction: no hardware is configured or has samples.")
    : table(options, [
        ["Hardware", hardwareCell, "name"],
        ["First token", (option) => timingCell(option.ttft_s), "figure"],
        ["Each further token", (option) => timingCell(option.tpot_s), "figure"],
        ["In all", (option) => timingCell(option.latency_s), "figure"],
        ["Cost a million tokens", (option) => money(option.cost_per_million_tokens), "figure"],
        ["Based on", (option) => words(option.basis)],
      ]);

/** @param {Query} query */
async function latencyPanel(query) {
  const numbers = Object.keys(NUMBERS).flatMap((name) =>
    query[name] ? [[name, Number(query[name])]] : [],
  );
  const request = { model: query.model, ...Object.fromEntries(numbers) };
  return card(
    "Latency by hardware",
    "Medians. Those that meet the objective at P90 come first, cheapest first.",
    unlessFailed(await orError(post("predict/inference", request)), latencies),
  );
}

/** @type {View} */
export async function predictionsView(query) {
  const models = await get("models");
  return [
    heading("Predictions", "Each predictor is scored on what it had not seen."),
    runtimeCard(models.runtime),
    h("div", { class: "pair" }, throughputCard(models.throughput), inferenceCard(models.inference)),
    inferenceForm(query),
    query.model && (await latencyPanel(query)),
  ];
}
