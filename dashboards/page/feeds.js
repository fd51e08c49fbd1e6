// Which feeds are alive, whether they join up, and what to do next.

import { get } from "./api.js";
import { clusterPicker, heading } from "./controls.js";
import { badge, card, empty, hint, pair } from "./dom.js";
import { between, countOf, dotted, minute, number, percent, sentence, words } from "./format.js";
import { table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { ClusterFeeds, Collector, FeedFinding } from "./types.d.ts" */

/** @type {Record<string, string | undefined>} */
const TONES = { alive: "good", stopped: "bad", missing: "warning" };

/** @param {FeedFinding[]} findings */
const findingsPanel = (findings) =>
  card(
    "What to do next",
    "Most urgent first.",
    findings.length === 0
      ? empty("Every feed is alive, and they join up.")
      : table(
          findings,
          [
            [
              "Problem",
              ({ problem, cluster, kind }) => [
                sentence(problem),
                hint(dotted(cluster, words(kind))),
              ],
              "prose",
            ],
            ["Next step", ({ next_step }) => next_step, "prose"],
          ],
          { shown: 10 },
        ),
  );

/** @type {(survey: ClusterFeeds, now: string | null) => HTMLElement} */
function clusterPanel(survey, now) {
  const { cluster, feeds, faults, faults_with_job, busy_gpu_hours, busy_gpu_hours_with_job } =
    survey;
  const joins = dotted(
    faults !== null && `${number(faults_with_job)} of ${countOf(faults, "fault")} found a job`,
    busy_gpu_hours
      ? `${percent((busy_gpu_hours_with_job ?? 0) / busy_gpu_hours)} of busy GPU time found its job`
      : null,
  );
  return card(
    cluster,
    joins,
    table(Object.entries(feeds), [
      [
        "Feed",
        ([name, { state, needed_for }]) => [
          words(name),
          state !== "alive" && hint(`needed for: ${needed_for}`),
        ],
        "name",
      ],
      ["State", ([, { state }]) => badge(state, TONES[state])],
      [
        "Last event",
        ([, { last_event }]) =>
          last_event && now && last_event <= now
            ? `${between(last_event, now)} ago`
            : minute(last_event),
        "figure",
      ],
    ]),
  );
}

/** @type {(collector: Collector) => Child[]} */
const collectorState = ({ up, error, warning, backfill_ratio }) => [
  error ? badge("failing", "bad") : up ? badge("up", "good") : badge("starting"),
  hint(
    dotted(
      error,
      warning,
      backfill_ratio !== null && `${percent(backfill_ratio)} of its history is read`,
    ),
  ),
];

/** @param {Collector[]} collectors */
const collectorsPanel = (collectors) =>
  collectors.length > 0 &&
  card(
    "Collectors",
    "Those that this daemon runs.",
    table(collectors, [
      ["Collector", ({ name, type, cluster }) => [name, hint(dotted(type, cluster))], "name"],
      ["State", collectorState, "prose"],
      ["Last success", ({ last_success }) => minute(last_success)],
      ["Events", ({ events }) => number(events), "figure"],
      ["Rejected", ({ rejected }) => number(rejected), "figure"],
    ]),
  );

/** @type {View} */
export async function feedsView(query, fleet) {
  const { as_of, findings, clusters, collectors } = await get("feeds", { cluster: query.cluster });
  return [
    heading("Feeds", "What arrives, and what is missing.", clusterPicker(fleet, query)),
    findingsPanel(findings),
    collectorsPanel(collectors),
    pair(...clusters.map((survey) => clusterPanel(survey, as_of))),
  ];
}
