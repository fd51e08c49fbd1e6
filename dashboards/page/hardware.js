// The form that ranks hardware for a job.

import { get, orError, post } from "./api.js";
import { field, form, heading, select } from "./controls.js";
import { badge, card, empty, h, hint, key, mark, table, track, unlessFailed } from "./dom.js";
import { compact, duration, HOUR_S, money, UNKNOWN } from "./format.js";
import { amend, link } from "./route.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { JobSummary, Option, Prediction } from "./types.d.ts" */

const TEXTS = {
  workload: "Workload",
  model: "Model",
  precision: "Precision",
  unit: "Unit of work",
  user: "User",
};
const NUMBERS = {
  gpus: "GPUs",
  batch_size: "Global batch size",
  seq_len: "Sequence length",
  params: "Parameters",
  tp: "Tensor parallelism",
  pp: "Pipeline stages",
  total_steps: "Total steps",
  time_limit_s: "Time limit, s",
};
const LATE = "misses the deadline";
const DESCRIPTORS = /** @type {(keyof typeof TEXTS | keyof typeof NUMBERS)[]} */ (
  Object.keys({ ...TEXTS, ...NUMBERS })
);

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

/** @type {import("./dom.js").Column<Option>[]} */
const RUNTIMES = [
  ["Runtime", ({ runtime_s: s }) => withRange(duration, s?.p50, s?.p10, s?.p90), "figure"],
  ["Safe limit", (option) => duration(option.safe_limit_s), "figure"],
];

/** @type {import("./dom.js").Column<Option>[]} */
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
  Object.fromEntries(DESCRIPTORS.map((name) => [name, descriptors[name]?.toString()]));

/** @param {Query} query */
function requestOf(query) {
  const given = DESCRIPTORS.filter((name) => query[name]).map((name) => {
    const isNumber = name in NUMBERS && Number.isFinite(Number(query[name]));
    return [name, isNumber ? Number(query[name]) : query[name]];
  });
  return {
    ...Object.fromEntries(given),
    objective: query.objective,
    dry_run: true,
    deadline_s: query.deadline_h ? Number(query.deadline_h) * HOUR_S : undefined,
    candidates: query.candidates?.split(",").flatMap((name) => name.trim() || []),
  };
}

/** @param {Query} query */
function rankingForm(query) {
  /** @type {(attributes: object) => (entry: [string, string]) => HTMLElement} */
  const input =
    (attributes) =>
    ([name, label]) =>
      field(label, h("input", { name, id: name, value: query[name], ...attributes }));
  const objectives = select(
    "objective",
    Object.entries(OBJECTIVES).map(([value, { name }]) => [value, name]),
    query.objective,
  );
  return form(
    { class: "card fields" },
    amend,
    Object.entries(TEXTS).map(input({})),
    Object.entries({ ...NUMBERS, deadline_h: "Deadline, hours" }).map(
      input({ type: "number", min: 0, step: "any" }),
    ),
    input({ placeholder: "all, or h100, a100" })(["candidates", "Candidates"]),
    field("Rank by", objectives),
    h("button", { id: "rank", class: "primary" }, "Rank"),
  );
}

/** @type {(prediction: Prediction, objective?: string) => Child[]} */
function ranking({ options, unit }, objective = "cost") {
  const times = options.some(({ fits }) => fits !== null) ? [...RUNTIMES, ...WAITS] : RUNTIMES;
  if (options.every(({ throughput }) => throughput === null)) {
    const timed = options.filter(({ runtime_s, wait_s }) => runtime_s ?? wait_s);
    const why = options[0]?.notes.join("; ") ?? "";
    return [
      empty(`There is no prediction${timed.length > 0 ? " of throughput" : ""}. ${why}`),
      timed.length > 0 && table(timed, [["Hardware", placeOf], ...times]),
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
    !isRanked &&
      h("p", { class: "note" }, "No candidate has the price or rating that this ranking needs."),
    table(options, [
      ["Hardware", hardwareCell, "name"],
      [name, (option) => h("b", {}, compact(figure(option))), "figure"],
      ["80% interval", bar, "bar"],
      [
        `${unit}/s`,
        (o) => withRange(compact, o.throughput, o.throughput_low, o.throughput_high),
        "figure",
      ],
      ...times,
      ["Cost an hour", (option) => money(option.cost_per_hour), "figure"],
      ["Cost in all", (option) => money(option.cost_total), "figure"],
      ["Based on", (o) => BASES[o.basis] ?? `own runs (${o.history_runs})`],
    ]),
    key({ estimate: "prediction", interval: "where 80% of runs should fall" }),
  ];
}

/** @param {Option} option */
const placeOf = ({ hardware, cluster }) => (hardware ?? "any") + (cluster ? ` in ${cluster}` : "");

/** @param {Option} option */
const hardwareCell = (option) => [
  h("b", {}, placeOf(option)),
  " ",
  option.feasible === false && badge("not feasible", "bad"),
  " ",
  option.meets_deadline === false && badge(LATE, "warning"),
  ...option.notes.filter((note) => note !== LATE).map((note) => hint(note)),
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

/** @type {View} */
export async function hardwareView(query) {
  const isFilled = DESCRIPTORS.some((name) => query[name]);
  const result = isFilled
    ? card(
        "Ranking",
        "Best first. Costs are in the currency of the configured prices.",
        unlessFailed(await orError(post("predict", requestOf(query))), (prediction) =>
          ranking(prediction, query.objective),
        ),
      )
    : await suggestions();
  return [
    heading("Rank hardware", "Predicted from this fleet's own runs. Fill in what you know."),
    rankingForm(query),
    result,
  ];
}
