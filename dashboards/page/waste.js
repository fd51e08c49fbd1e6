// The jobs behind the overview's wasted GPU-hours, however their attempts ended.

import { get } from "./api.js";
import {
  clusterPicker,
  filterBar,
  heading,
  inWords,
  picker,
  rangePicker,
  scopeOf,
  textFilters,
} from "./controls.js";
import { card, empty, h, hint, joined, tile, tiles } from "./dom.js";
import { capitalized, countOf, dotted, number, rangeText, words } from "./format.js";
import { amendLink, jobLink } from "./route.js";
import { END_STATES, stateBadge } from "./standing.js";
import { Paging, table } from "./table.js";

/** @import { View } from "./route.js" */
/** @import { Column } from "./table.js" */
/** @import { WastefulJob } from "./types.d.ts" */

const LABELS = { team: "Team", user: "User", hardware: "Hardware", class: "Class" };
export const WASTE_FILTERS = ["state", ...Object.keys(LABELS)];

const BUCKETS = /** @type {const} */ ({
  lost: "training that had to be done again",
  stalled: "far slower than the job's own pace",
  degraded: "out while the rest trained on",
  recovery: "from the last step to a crash or restart",
});
const NAMES = /** @type {(keyof typeof BUCKETS)[]} */ (Object.keys(BUCKETS));

/** @type {Column<WastefulJob>[]} */
const COLUMNS = [
  [
    "Job",
    ({ cluster, job, user, team }) => [jobLink(cluster, job), hint(dotted(cluster, user, team))],
    "name",
  ],
  ["GPU-hours wasted", (job) => h("b", {}, number(job.wasted_gpu_hours)), "figure"],
  [
    "Attempts",
    ({ attempts, states }) => [`${number(attempts)} `, ...joined(states.map(stateBadge), " ")],
    "name",
  ],
  ...NAMES.map(
    (name) =>
      /** @type {Column<WastefulJob>} */ ([
        capitalized(name),
        (job) => number(job.gpu_hours[name]),
        "figure",
      ]),
  ),
];

/** @type {View} */
export async function wasteView(query, fleet) {
  const paging = new Paging(query);
  const filters = Object.fromEntries(WASTE_FILTERS.map((name) => [name, query[name]]));
  const answer = await get("waste", { ...scopeOf(fleet, query), ...filters, ...paging.query });
  const states = answer.by_state.map(({ state, wasted_gpu_hours }) =>
    h(
      "span",
      {},
      state === "running" ? state : amendLink(words(state), { state }),
      ` ${number(wasted_gpu_hours)}`,
    ),
  );
  const controls = [
    heading(
      "Wasted GPU time",
      rangeText(answer),
      clusterPicker(fleet, query),
      rangePicker(fleet, query),
    ),
    filterBar(
      picker(
        "Attempts that ended",
        "state",
        { "": "in any way", ...inWords(END_STATES) },
        query.state,
      ),
      textFilters(LABELS, query),
    ),
  ];
  if (answer.job_count === 0) {
    return [
      ...controls,
      empty("No wasted time is known here. It shows only in jobs that report their steps."),
    ];
  }
  return [
    ...controls,
    h(
      "div",
      {},
      tiles(
        tile(
          "GPU-hours wasted",
          number(answer.wasted_gpu_hours),
          `by ${countOf(answer.job_count, "job")}`,
        ),
        ...NAMES.map((name) =>
          tile(capitalized(name), number(answer.gpu_hours[name]), BUCKETS[name]),
        ),
      ),
      h("p", { class: "key" }, "By how the attempt ended:", states),
    ),
    card(
      "By job",
      "Most first. Only jobs that report their steps can be judged.",
      table(answer.jobs, COLUMNS),
      paging.links(answer.jobs.length, answer.job_count),
    ),
  ];
}
