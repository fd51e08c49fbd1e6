// The list of jobs.

import { get, pathOf } from "./api.js";
import { applyOnChange, clusterPicker, field, form, heading, select } from "./controls.js";
import { badge, empty, h, table } from "./dom.js";
import { compact, minute, number, UNKNOWN, words } from "./format.js";
import { href, jobLink, link } from "./route.js";

/** @import { Fleet, Query } from "./api.js" */
/** @import { View } from "./route.js" */
/** @import { Job, JobSummary } from "./types.d.ts" */

const PAGE = 50;
const FIRST_PAGE = { after_cluster: "", after_job: "" };

/**
 * Where a job stands or how it ended, with the tone of its badge.
 * @type {Record<string, string>}
 */
export const TONES = {
  running: "active",
  queued: "",
  silent: "warning",
  ended: "",
  completed: "good",
  failed: "bad",
  node_fail: "bad",
  oom: "bad",
  timeout: "warning",
  preempted: "",
  cancelled: "",
  maintenance: "",
  unknown: "warning",
};

/** @param {string} state */
export const stateBadge = (state) => badge(words(state), TONES[state]);

/** @param {JobSummary} job */
export const throughputText = ({ throughput, unit }) =>
  throughput === null ? UNKNOWN : `${compact(throughput)} ${unit}/s`;

/**
 * Ids are a cluster's own, so without a cluster it opens the first that knows this one.
 * @type {(fleet: Fleet, query: Query) => HTMLElement}
 */
function jobFinder(fleet, query) {
  const input = h("input", { name: "job", id: "job", required: true, size: 12 });
  input.addEventListener("input", () => input.setCustomValidity(""));
  const clusters = query.cluster ? [query.cluster] : fleet.clusters.map(({ cluster }) => cluster);
  const open = async (/** @type {Query} */ { job = "" }) => {
    try {
      const { cluster } = await Promise.any(clusters.map((each) => getJob(each, job, 1)));
      location.hash = href("job", { cluster, job });
    } catch (failures) {
      const [first, ...others] = /** @type {AggregateError} */ (failures).errors;
      input.setCustomValidity(
        first && others.length === 0 ? first.message : "No such job was found.",
      );
      input.reportValidity();
    }
  };
  return form({ class: "controls" }, open, field("Job id", input), h("button", {}, "Open"));
}

/** @type {(cluster: string, job: string, points: number) => Promise<Job>} */
export const getJob = (cluster, job, points) =>
  get(`jobs/${pathOf(cluster, job)}`, { points: `${points}` });

/** @param {JobSummary[]} jobs */
const jobsTable = (jobs) =>
  table(
    jobs,
    [
      ["Job", ({ cluster, job }) => jobLink(cluster, job), "name"],
      ["Cluster", (job) => job.cluster],
      ["State", (job) => stateBadge(job.end_state ?? job.state)],
      ["Team", (job) => job.descriptors.team ?? UNKNOWN],
      ["Model", (job) => job.descriptors.model ?? UNKNOWN],
      ["Hardware", (job) => job.descriptors.hardware ?? UNKNOWN],
      ["GPUs", (job) => number(job.descriptors.gpus), "figure"],
      ["Attempts", (job) => number(job.attempt_count), "figure"],
      ["Throughput", throughputText, "figure"],
      ["Started", (job) => minute(job.started), "figure"],
      ["Expected finish", (job) => minute(job.finish?.p50), "figure"],
    ],
    PAGE,
  );

/** @type {View} */
export async function jobsView(query, fleet) {
  const { cluster, team, after_cluster, after_job, state = "running" } = query;
  const { jobs, next } = await get("jobs", {
    cluster,
    team,
    after_cluster,
    after_job,
    state: state === "all" ? "" : state,
    limit: `${PAGE}`,
  });
  const states = select(
    "state",
    ["all", ...Object.keys(TONES)].map((name) => [name, words(name)]),
    state,
  );
  const teams = h("input", { name: "team", id: "team", value: team, size: 12 });
  const last = jobs.at(-1);
  const pages = [
    after_cluster && link("First page", "jobs", { ...query, ...FIRST_PAGE }),
    next &&
      link("Next page", "jobs", { ...query, after_cluster: last?.cluster, after_job: last?.job }),
  ];
  const everyState =
    state !== "all" && link("Show every state", "jobs", { ...query, state: "all" });
  return [
    heading(
      "Jobs",
      "By cluster, then id.",
      clusterPicker(fleet, query, FIRST_PAGE),
      field("State", applyOnChange(states, FIRST_PAGE)),
      field("Team", applyOnChange(teams, FIRST_PAGE)),
      jobFinder(fleet, query),
    ),
    h(
      "section",
      { class: "card" },
      last ? jobsTable(jobs) : empty("No job matches. ", everyState),
      h("p", { class: "pages" }, pages),
    ),
  ];
}
