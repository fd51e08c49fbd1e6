// The form that ranks hardware for a job.

import { get, orError, post } from "./api.js";
import { clusterPicker, heading } from "./controls.js";
import { badge, card, empty, h, hint, key, mark, note, track, unlessFailed } from "./dom.js";
import { drawForm, submitted } from "./form.js";
import { compact, duration, inCurrency, money, number, sentence, UNKNOWN } from "./format.js";
import { amount, count, parameters, seconds, secondsOrHours } from "./readers.js";
import { link } from "./route.js";
import { table } from "./table.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Field, Form, Values } from "./form.js" */
/** @import { View } from "./route.js" */
/** @import { Column } from "./table.js" */
/** @import { Descriptors, JobSummary, Option, Prediction } from "./types.d.ts" */

const LATE = "misses the deadline";

/** @type {(Field & {name: keyof Descriptors})[]} */
const DESCRIPTORS = [
  { name: "workload", label: "Workload" },
  { name: "model", label: "Model" },
  { name: "params", label: "Parameters", read: parameters, example: "7B" },
  { name: "gpus", label: "GPUs", read: amount },
  { name: "precision", label: "Precision", example: "bf16" },
  { name: "unit", label: "Unit of work", example: "tokens" },
  { name: "user", label: "User" },
  { name: "batch_size", label: "Global batch size", read: count },
  { name: "seq_len", label: "Sequence length", read: count },
  { name: "tp", label: "Tensor parallelism", read: count },
  { name: "pp", label: "Pipeline stages", read: count },
  { name: "total_steps", label: "Total steps", read: count },
  { name: "time_limit_s", label: "Time limit, s", read: seconds, example: "or 4 h" },
  { name: "power_limit_watts", label: "Power cap, W", read: amount },
];

/** @type {Record<string, {name: string, figure: (option: Option) => number | null}>} */
const OBJECTIVES = {
  cost: { name: "Throughput per cost", figure: (option) => option.throughput_per_cost },
  effective_cost: {
    name: "Kept work per cost",
    figure: (option) => option.effective_throughput_per_cost ?? option.throughput_per_cost,
  },
  time: { name: "Throughput", figure: (option) => option.throughput },
  energy: { name: "Throughput per watt", figure: (option) => option.throughput_per_watt },
  finish: { name: "Earliest finish", figure: (option) => option.throughput },
};

/** @type {Record<string, string>} */
const BASES = { model: "similar runs", spec: "specifications", none: "nothing" };

/** @type {Column<Option>[]} */
const RUNTIMES = [
  ["Runtime", ({ runtime_s: s }) => withRange(duration, s?.p50, s?.p10, s?.p90), "figure"],
  ["Safe limit", (option) => duration(option.safe_limit_s), "figure"],
];

/** @type {Column<Option>[]} */
const WAITS = [
  ["Free GPUs", (option) => compact(option.free_gpus), "figure"],
  ["Wait", ({ wait_s: s }) => withRange(duration, s?.p50, s?.p10, s?.p90), "figure"],
  ["Finish in", (option) => duration(option.finish_s), "figure"],
];

/**
 * The form, filled in for a job.
 * @param {JobSummary} job
 * @returns {Query}
 */
export const rankingQuery = ({ descriptors }) =>
  Object.fromEntries(DESCRIPTORS.map(({ name }) => [name, `${descriptors[name] || ""}`]));

/** @type {Form} */
const RANKING = {
  fields: [
    ...DESCRIPTORS,
    {
      name: "deadline_h",
      key: "deadline_s",
      label: "Deadline, hours",
      read: secondsOrHours,
      example: "or 2 d",
    },
    {
      name: "candidates",
      label: "Candidates",
      read: (text) => text.split(",").flatMap((name) => name.trim() || []),
      example: "h100, a100",
    },
    {
      name: "objective",
      label: "Rank by",
      choices: Object.fromEntries(
        Object.entries(OBJECTIVES).map(([value, { name }]) => [value, name]),
      ),
    },
  ],
  button: "Rank",
  /** @returns {Record<string, string>} */
  check({ gpus = Infinity, tp = 1, pp = 1 }) {
    const needed = Number(tp) * Number(pp);
    const problem = `GPUs must be at least ${number(needed)}, for this tensor parallelism and these pipeline stages.`;
    return needed > Math.ceil(Number(gpus)) ? { gpus: problem } : {};
  },
};

/** @type {(prediction: Prediction, currency: string | null, objective?: string) => Child[]} */
function ranking({ options: all, unit }, currency, objective) {
  const options = all.filter(({ feasible }) => feasible);
  const unfit = all.filter(({ feasible }) => !feasible);
  return [
    ...(options.length > 0
      ? candidates(options, unit, currency, objective || "cost")
      : [h("p", { class: "failure" }, "The job does not fit on any of these.")]),
    unfit.length > 0 &&
      table(
        unfit,
        [
          [
            "Ruled out",
            (option) => [h("b", {}, placeOf(option)), " ", badge("does not fit", "bad")],
            "name",
          ],
          ["Why", ({ notes }) => sentence(notes.join("; ")), "prose"],
        ],
        { shown: 5 },
      ),
  ];
}

/** @type {(options: Option[], unit: string, currency: string | null, objective: string) => Child[]} */
function candidates(options, unit, currency, objective) {
  const times = options.some(({ fits }) => fits !== null) ? [...RUNTIMES, ...WAITS] : RUNTIMES;
  if (options.every(({ throughput }) => throughput === null)) {
    const timed = options.filter(({ runtime_s, wait_s }) => runtime_s ?? wait_s);
    const why = options[0]?.notes.join("; ") ?? "";
    return [
      empty(`There is no prediction${timed.length > 0 ? " of throughput" : ""}. ${why}`),
      timed.length > 0 && table(timed, [["Hardware", hardwareCell, "name"], ...times]),
    ];
  }
  const isRanked = options.some((option) => OBJECTIVES[objective].figure(option) !== null);
  const { name, figure } = OBJECTIVES[isRanked && objective !== "finish" ? objective : "time"];
  // Each objective is proportional to throughput, and so is its interval.
  const spread = (/** @type {Option} */ option) =>
    [option.throughput_low, option.throughput, option.throughput_high].map(
      (bound) => ((bound ?? 0) * (figure(option) ?? 0)) / (option.throughput || 1),
    );
  const most = Math.max(...options.map((option) => spread(option)[2])) * 1.02;
  const bar = (/** @type {Option} */ option) => {
    if (figure(option) === null) return null;
    const [low, middle, high] = spread(option);
    const label = `80% interval ${compact(low)} to ${compact(high)}`;
    return track(
      label,
      mark("interval", low / most, high / most, label),
      mark("estimate", middle / most),
    );
  };
  return [
    !isRanked && note("No candidate has the price or rating that this ranking needs."),
    table(
      options,
      [
        ["Hardware", hardwareCell, "name"],
        [name, (option) => h("b", {}, compact(figure(option))), "figure"],
        ["80% interval", bar, "bar optional"],
        [
          `${unit}/s`,
          (o) => withRange(compact, o.throughput, o.throughput_low, o.throughput_high),
          "figure",
        ],
        ...times,
        [inCurrency("Cost an hour", currency), (option) => money(option.cost_per_hour), "figure"],
        [inCurrency("Cost in all", currency), (option) => money(option.cost_total), "figure"],
        ["Energy, kWh", (option) => compact(option.energy_kwh), "figure optional"],
        ["Based on", (o) => BASES[o.basis] ?? `own runs (${o.history_runs})`],
      ],
      { shown: 10 },
    ),
    key({ estimate: "prediction", interval: "where 80% of runs should fall" }),
  ];
}

/** @param {Option} option */
const placeOf = ({ hardware, cluster }) => (hardware ?? "any") + (cluster ? ` in ${cluster}` : "");

/** @param {Option} option */
const hardwareCell = (option) => [
  h("b", {}, placeOf(option)),
  " ",
  option.meets_deadline === false && badge(LATE, "warning"),
  ...option.notes.filter((text) => text !== LATE).map((text) => hint(text)),
];

/** @type {(show: typeof compact, ...figures: (number | null | undefined)[]) => Child[]} */
const withRange = (show, middle, low, high) =>
  typeof middle === "number" ? [show(middle), hint(`${show(low)} to ${show(high)}`)] : [UNKNOWN];

/** Workloads to start from, so that the empty form is no dead end. */
async function suggestions() {
  const page = await orError(get("jobs", { state: "running", limit: "200" }));
  const jobs = page instanceof Error ? [] : page.jobs.filter(({ throughput }) => throughput);
  jobs.sort((one, other) => (other.descriptors.gpus ?? 0) - (one.descriptors.gpus ?? 0));
  const named = new Map(
    jobs.map((job) => [job.descriptors.workload ?? job.descriptors.model, job]),
  );
  const links = [...named].flatMap(([name, job]) =>
    name ? link(name, "hardware", rankingQuery(job)) : [],
  );
  return empty(
    "Name a workload or a model that has run here, or give a transformer's parameters.",
    links.length > 0 && h("span", { class: "pages" }, "Running now:", links.slice(0, 5)),
  );
}

/**
 * Without a unit the daemon answers in samples. For a job known only by its parameters, a sample
 * may be of any size, whereas the work in a token follows from them.
 * @param {Values} request
 */
async function predict(request) {
  const answer = await post("predict", request);
  const isGuess =
    answer.unit === "samples" &&
    answer.options.every(({ basis }) => basis === "spec" || basis === "none");
  return isGuess && request.params && !request.unit && !request.seq_len
    ? post("predict", { ...request, unit: "tokens" })
    : answer;
}

/** @type {View} */
export async function hardwareView(query, fleet) {
  const { answer, problems } = await submitted(RANKING, query, (values) =>
    predict({ ...values, cluster: query.cluster, dry_run: true }),
  );
  return [
    heading(
      "Rank hardware",
      "Predicted from this fleet's own runs. Fill in what you know.",
      clusterPicker(fleet, query),
    ),
    drawForm(RANKING, query, problems),
    answer
      ? card(
          "Ranking",
          "Best first.",
          unlessFailed(answer, (prediction) =>
            ranking(prediction, fleet.currency, query.objective),
          ),
        )
      : Object.keys(problems).length === 0 && (await suggestions()),
  ];
}
