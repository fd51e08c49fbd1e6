// What each team was owed and received, who squats, and what should run next.

import { get } from "./api.js";
import { clusterPicker, heading, rangePicker, scopeOf } from "./controls.js";
import { badge, card, empty, h, hint, key, mark, note, tile, tiles, track } from "./dom.js";
import {
  countOf,
  dotted,
  duration,
  minute,
  number,
  percent,
  rangeText,
  sentence,
  UNKNOWN,
  words,
} from "./format.js";
import { jobLink, link } from "./route.js";
import { table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Budget, Share, TeamShare } from "./types.d.ts" */

/** As in the alert. */
const SHORT_BELOW = 0.8;
const TEAMS_SHOWN = 40;

/** @param {Share} share */
function summary({ total, clusters, top_priority }) {
  const sized = clusters.filter(({ capacity_gpu_hours }) => capacity_gpu_hours);
  const capacity = sized.reduce((sum, each) => sum + (each.capacity_gpu_hours ?? 0), 0);
  const allocated = sized.reduce((sum, each) => sum + each.allocated_gpu_hours, 0);
  const { jobs, wasted_gpu_hours } = total.squatting;
  return tiles(
    tile("Owed and received", percent(total.delivered_ratio), "reached the teams owed it"),
    tile(
      "Capacity held by jobs",
      percent(capacity > 0 ? allocated / capacity : null),
      clusters.length > 1 &&
        dotted(...clusters.map((each) => `${each.cluster} ${percent(each.utilization)}`)),
    ),
    tile(
      "Wait, P90",
      duration(total.waits.all.p90_s),
      dotted(
        ...Object.entries(total.waits).map(
          ([kind, { p90_s }]) => kind !== "all" && `${kind} ${duration(p90_s)}`,
        ),
      ),
    ),
    tile(
      "At top priority",
      percent(total.top_priority_ratio),
      top_priority && `of GPU-hours asked for “${top_priority}”`,
    ),
    tile(
      "Squatted GPU-hours",
      number(wasted_gpu_hours),
      jobs === null ? "no job reports its steps" : `by ${countOf(jobs, "job")}`,
    ),
  );
}

/** @type {(team: TeamShare) => HTMLElement} */
function nameCell({ team, members, member_count }) {
  const parts = team.split("/");
  const name = parts.at(-1) ?? team;
  const others = member_count - members.length;
  const cell = h(
    "div",
    {},
    name === "(default)" ? name : link(name, "jobs", { team, state: "all" }),
    members.length > 0 && hint(members.join(", ") + (others > 0 ? ` and ${others} smaller` : "")),
  );
  cell.style.paddingLeft = `${parts.length - 1}rem`;
  return cell;
}

/** @param {Budget} budget */
const termsOf = ({ weight, gpu_hours, period }) =>
  weight === null ? `${number(gpu_hours)} a ${period}` : `weight ${number(weight)}`;

/** @param {TeamShare} team */
function budgetCell({ budgets, runs_out }) {
  const isSpent = budgets.some((each) => (each.spent_gpu_hours ?? -1) >= (each.gpu_hours ?? 0));
  return [
    [...new Set(budgets.map(termsOf))].join(", ") || UNKNOWN,
    " ",
    isSpent ? badge("spent", "bad") : runs_out && hint(`runs out ${minute(runs_out)}`),
  ];
}

/** Every bar has what is owed at its middle, so that small teams can be read beside large ones. */
function balanceBar(/** @type {TeamShare} */ { received_ratio: ratio }) {
  if (ratio === null) return null;
  return track(
    `received ${percent(ratio)} of what it was owed`,
    mark(ratio < SHORT_BELOW ? "bad" : "load", 0, ratio / 2),
    mark("target", 0.5),
  );
}

/** @type {(share: Share) => HTMLElement} */
const teamsPanel = ({ teams, reference_hardware }) =>
  card(
    "Owed and received",
    `GPU-hours${reference_hardware ? `, weighted by price against ${reference_hardware}` : ""}. ` +
      "A team is owed its part of each hour, and no more than it asked for.",
    table(
      teams,
      [
        ["Team", nameCell, "name"],
        ["Budget", budgetCell],
        ["Owed", (team) => number(team.owed_gpu_hours), "figure"],
        ["Received", (team) => number(team.received_gpu_hours), "figure"],
        ["Of owed", (team) => percent(team.received_ratio), "figure"],
        ["Against owed", balanceBar, "bar"],
        ["Wait, P50", (team) => duration(team.waits.all.p50_s), "figure"],
        ["P90", (team) => duration(team.waits.all.p90_s), "figure"],
        ["Top priority", (team) => percent(team.top_priority_ratio), "figure"],
        ["Squatted", (team) => number(team.squatting.wasted_gpu_hours), "figure"],
      ],
      { shown: TEAMS_SHOWN },
    ),
    key({ load: "received", bad: `under ${SHORT_BELOW * 100}% of owed`, target: "owed" }),
  );

/** @param {Share} share */
const squattersPanel = ({ squatters }) =>
  squatters.length > 0 &&
  card(
    "Squatters",
    "Jobs that held GPUs with no progress or almost no utilisation, up to now or their end.",
    table(
      squatters,
      [
        ["Job", ({ cluster, job }) => jobLink(cluster, job)],
        ["Team", ({ team, user }) => dotted(team, user) || UNKNOWN, "name"],
        ["GPUs", (job) => number(job.gpus), "figure"],
        [
          "Cause",
          (job) => [words(job.cause), " ", job.is_running && badge("still idle", "warning")],
        ],
        ["Since", (job) => minute(job.since)],
        ["Squatted GPU-hours", (job) => number(job.wasted_gpu_hours), "figure"],
      ],
      { shown: 5 },
    ),
  );

/** @type {View} */
export async function budgetsView(query, fleet) {
  const share = await get("share", { ...scopeOf(fleet, query), limit: "1000" });
  /** @type {Child[]} */
  const figures = [
    summary(share),
    ...share.notes.map((text) => note(sentence(text))),
    teamsPanel(share),
    squattersPanel(share),
  ];
  return [
    heading("Budgets", rangeText(share), clusterPicker(fleet, query), rangePicker(fleet, query)),
    ...(share.teams.length > 0 ? figures : [empty("No team asked for GPUs in this range.")]),
    h("p", {}, link("See what should start next, and what may be preempted", "queue")),
  ];
}
