// What needs someone, and what to do about it.

import { get, orError } from "./api.js";
import { clusterPicker, filterBar, heading, picker, textFilters } from "./controls.js";
import { badge, card, empty, h, hint, joined } from "./dom.js";
import { capitalized, countOf, dotted, minute, number } from "./format.js";
import { link, nodeLink } from "./route.js";
import { Paging, table } from "./table.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Notice } from "./types.d.ts" */

const MOST_IN_AN_ANSWER = 1000;
const JOBS_LINKED = 5;

/** @type {Record<Notice["kind"], string>} */
const KINDS = {
  job_interrupted: "job interrupted",
  job_crash_loop: "crash loop",
  job_hung: "job hung",
  job_slow: "job slow",
  job_idle: "job idle",
  job_near_limit: "job near its limit",
  node_down: "node down",
  node_lemon: "lemon",
  board_near_limit: "board near its limit",
  budget_running_out: "budget running out",
};
const TONES = { critical: "bad", warning: "warning", info: "active" };

/** @param {Notice} notice */
const urgency = ({ state, severity }) =>
  state === "open" ? Object.keys(TONES).indexOf(severity) : Object.keys(TONES).length;

/** @param {Notice} notice */
const gpusAtStake = ({ state, gpus }) => (state === "open" ? (gpus ?? 0) : 0);

/**
 * By urgency, size and then time. The daemon lists them in the order of their changes.
 * @param {Query} filter
 */
async function allNotices(filter) {
  /** @type {Map<string, Notice>} */
  const byId = new Map();
  for (let after = "", hasMore = true; hasMore;) {
    const { notices, next } = await get("notices", {
      ...filter,
      after,
      limit: `${MOST_IN_AN_ANSWER}`,
    });
    for (const notice of notices) byId.set(notice.id, notice);
    after = new URLSearchParams(next.split("?")[1]).get("after") ?? "";
    hasMore = notices.length === MOST_IN_AN_ANSWER;
  }
  return [...byId.values()]
    .filter(({ merged_into }) => !merged_into)
    .sort(
      (one, other) =>
        urgency(one) - urgency(other) ||
        gpusAtStake(other) - gpusAtStake(one) ||
        other.time.localeCompare(one.time),
    );
}

/** For views that only mention notices, and can do without them. */
export async function openNotices(/** @type {string | undefined} */ cluster) {
  const notices = await orError(allNotices({ cluster, state: "open" }));
  return notices instanceof Error ? [] : notices;
}

/** @type {(notices: Notice[]) => Child} */
export const noticesInBrief = (notices) =>
  notices.length > 0 &&
  h(
    "p",
    { class: `note ${TONES[notices[0].severity]}`, "data-key": "notices" },
    h("b", {}, link(countOf(notices.length, "open notice"), "notices", { state: "open" })),
    ` ${notices[0].summary}`,
  );

/** @param {Notice} notice */
function subjects({ cluster, kind, jobs, job_count, node, board }) {
  const others = job_count - Math.min(jobs.length, JOBS_LINKED);
  return joined([
    ...jobs.slice(0, JOBS_LINKED).map(({ job }) => link(`job ${job}`, "job", { cluster, job })),
    others > 0 && `${number(others)} more`,
    node && nodeLink(cluster, node),
    board && link(board, "power", { of: cluster }),
    kind === "budget_running_out" && link("budgets", "budgets"),
  ]);
}

/** @param {Notice} notice */
const standing = ({ state, severity, kind }) => [
  state === "open" ? badge(severity, TONES[severity]) : badge("resolved", "good"),
  hint(KINDS[kind]),
];

/** @type {View} */
export async function noticesView(query, fleet) {
  const { cluster, kind, state, user, team } = query;
  const notices = await allNotices({ cluster, kind, state, user, team });
  const paging = new Paging(query);
  const rows = paging.slice(notices);
  const open = notices.filter((notice) => notice.state === "open").length;
  const none =
    kind || state || user || team
      ? "No notice matches."
      : "Nothing needs anyone. Notices are raised as trouble happens, and not for stored history.";
  return [
    heading("Notices", "What needs someone, most urgent first.", clusterPicker(fleet, query)),
    filterBar(
      picker("State", "state", { "": "any", open: "open", resolved: "resolved" }, state),
      picker("Kind", "kind", { "": "any", ...KINDS }, kind),
      textFilters({ user: "User", team: "Team" }, query),
    ),
    card(
      state ? capitalized(state) : "Open and resolved",
      state
        ? `${countOf(notices.length, "notice")}.`
        : `${number(open)} open, ${number(notices.length - open)} resolved.`,
      rows.length === 0
        ? empty(none)
        : table(
            rows,
            [
              ["Notice", standing],
              ["What happened, and what to do", (notice) => notice.summary, "prose"],
              ["Open", subjects, "name"],
              [
                "Since",
                ({ time, cluster, resolved_at }) => [
                  minute(time),
                  hint(dotted(cluster, resolved_at && `until ${minute(resolved_at)}`)),
                ],
              ],
            ],
            { identify: ({ id }) => id },
          ),
      paging.links(rows.length, notices.length),
    ),
  ];
}
