// The list of jobs.

import { get } from "./api.js";
import { clusterPicker, filterBar, heading, inWords, picker, textFilters } from "./controls.js";
import { empty, h, hint } from "./dom.js";
import { drawForm } from "./form.js";
import { dotted, minute, number, percent, UNKNOWN } from "./format.js";
import { amendLink, href, jobLink, link } from "./route.js";
import {
  END_STATES,
  outlook,
  stateBadge,
  standingOf,
  standingText,
  throughputText,
} from "./standing.js";
import { Paging, table } from "./table.js";
import { howToSend } from "./welcome.js";

/** @import { Query } from "./api.js" */
/** @import { View } from "./route.js" */
/** @import { JobSummary } from "./types.d.ts" */

const STATES = [
  "all",
  "running",
  "hung",
  "slow",
  "idle",
  "healthy",
  "queued",
  "silent",
  "ended",
  ...END_STATES,
];
const ORDERS = { gpus: "most GPUs first", recent: "latest event first", id: "by cluster and id" };

/** @type {(query: Query) => HTMLElement} */
const jobFinder = ({ cluster }) =>
  drawForm(
    {
      fields: [{ name: "job", label: "Job id", isRequired: true }],
      button: "Open",
      style: "controls",
      submit: ({ job }) => (location.hash = href("job", { cluster, job })),
    },
    {},
  );

/** @param {JobSummary} job */
function outlookCell(job) {
  const next = outlook(job);
  return next ? [next.time, hint(next.label.toLowerCase())] : UNKNOWN;
}

/** @param {JobSummary} job */
const ownerCell = ({ descriptors: { user, team } }) => [
  user ? link(user, "jobs", { user, state: "all" }) : UNKNOWN,
  team && hint(link(team, "jobs", { team, state: "all" })),
];

/** @type {(jobs: JobSummary[], now: string | null) => HTMLElement} */
export const jobsTable = (jobs, now) =>
  table(jobs, [
    [
      "Job",
      ({ cluster, job, descriptors }) => [
        jobLink(cluster, job),
        hint(dotted(cluster, descriptors.model)),
      ],
      "name",
    ],
    ["Status", (job) => [stateBadge(standingOf(job)), hint(standingText(job, now))], "name"],
    ["Ahead", outlookCell],
    ["Owner", ownerCell, "name"],
    ["GPUs", ({ descriptors }) => [number(descriptors.gpus), hint(descriptors.hardware)], "figure"],
    ["Attempts", (job) => number(job.attempt_count), "figure"],
    ["Utilisation", ({ activity }) => percent(activity.mean_util), "figure"],
    ["Throughput", throughputText, "figure"],
    ["Started", (job) => minute(job.started), "figure"],
  ]);

/** @type {View} */
export async function jobsView(query, fleet) {
  const { cluster, team, user, search, after_cluster, after_job } = query;
  // Whoever searches is looking for a job that may have ended.
  const state = query.state ?? (search ? "all" : "running");
  const sort = query.sort ?? (after_cluster ? "id" : state === "running" ? "gpus" : "recent");
  const paging = new Paging(query);
  const { jobs, next, as_of } = await get("jobs", {
    ...{ cluster, team, user, search, sort, after_cluster, after_job },
    ...paging.query,
    state: state === "all" ? "" : state,
  });
  const everyState = state !== "all" && amendLink("Show every state", { state: "all" });
  return [
    heading(
      "Jobs",
      as_of && `As of ${minute(as_of)} UTC`,
      clusterPicker(fleet, query),
      jobFinder(query),
    ),
    filterBar(
      picker("State", "state", inWords(STATES), state),
      picker("Sort", "sort", ORDERS, sort),
      textFilters({ search: "Search", user: "User", team: "Team" }, query),
    ),
    h(
      "section",
      { class: "card" },
      jobs.length > 0 ? jobsTable(jobs, as_of) : empty("No job matches. ", everyState),
      paging.links(jobs.length, { hasMore: next !== null }),
    ),
    fleet.clusters.length === 0 && howToSend("jobs"),
  ];
}
