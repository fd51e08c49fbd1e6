// Idle GPUs: the jobs that hold them, and the GPUs that no job holds.

import { get } from "./api.js";
import { clusterPicker, heading, rangePicker, scopeOf } from "./controls.js";
import { card, empty, h, hint, note, tile, tiles } from "./dom.js";
import { countOf, dotted, number, percent, rangeText, sentence, UNKNOWN } from "./format.js";
import { jobLink, nodeLink } from "./route.js";
import { Paging, table } from "./table.js";
import { gpuLinks, isSampled, usageTiles } from "./usage.js";
import { howToSend } from "./welcome.js";

/** @import { Answers } from "./api.js" */
/** @import { View } from "./route.js" */
/** @import { JobActivity } from "./types.d.ts" */

const MOST_LISTED = 1000;

/** @param {JobActivity[]} jobs */
const holdersTable = (jobs) =>
  table(jobs, [
    [
      "Job",
      ({ cluster, job, user, team }) => [jobLink(cluster, job), hint(dotted(cluster, user, team))],
      "name",
    ],
    ["Idle GPU-hours", ({ activity }) => h("b", {}, number(activity.idle_gpu_hours)), "figure"],
    ["Hung", ({ activity }) => number(activity.hung_gpu_hours), "figure"],
    ["Utilisation", ({ activity }) => percent(activity.mean_util), "figure"],
    ["GPUs", (job) => number(job.gpus), "figure"],
    ["kWh", (job) => number(job.energy_kwh), "figure"],
    [
      "Never used",
      (job) =>
        job.unused_gpu_count > 0
          ? gpuLinks(job.cluster, job.unused_gpus, job.unused_gpu_count)
          : UNKNOWN,
      "name",
    ],
  ]);

/** @type {(answer: Answers["activity"], isCut: boolean) => HTMLElement | false} */
const unheldPanel = ({ unheld_nodes: nodes }, isCut) =>
  nodes.length > 0 &&
  card(
    "GPUs that no job holds now",
    `${isCut ? `The first ${countOf(nodes.length, "node")}. ` : ""}A busy one runs work that no scheduler has reported.`,
    table(
      nodes,
      [
        ["Node", ({ cluster, node }) => [nodeLink(cluster, node), hint(cluster)], "name"],
        ["GPUs", ({ gpus }) => gpus.join(", "), "name"],
        ["Busy", ({ busy }) => number(busy), "figure"],
      ],
      { shown: 5 },
    ),
  );

/** @type {View} */
export async function activityView(query, fleet) {
  const paging = new Paging(query);
  // One more than the page needs, to tell whether another follows.
  const limit = Math.min(paging.offset + paging.size + 1, MOST_LISTED);
  const answer = await get("activity", { ...scopeOf(fleet, query), limit: `${limit}` });
  const { jobs, now, unheld } = answer;
  const title = heading(
    "GPU activity",
    rangeText(answer),
    clusterPicker(fleet, query),
    rangePicker(fleet, query),
  );
  if (!isSampled(answer) && jobs.length === 0 && !unheld && !answer.unattributed) {
    return [title, empty("No GPU was sampled in this range."), howToSend("samples")];
  }
  const rows = paging.slice(jobs);
  return [
    title,
    ...answer.notes.map((text) => note(sentence(text))),
    tiles(
      now.idle !== null &&
        tile(
          "Held and idle now",
          countOf(now.idle, "GPU"),
          `${number(now.busy)} are busy, ${number(now.unheld)} held by no job`,
        ),
      ...usageTiles(answer),
      unheld &&
        tile(
          "GPU-hours held by no job",
          number(unheld.gpu_hours),
          `${number(unheld.busy_gpu_hours)} of them busy`,
        ),
    ),
    card(
      "By job",
      `Most idle and hung time first, up to ${number(MOST_LISTED)} jobs.`,
      rows.length > 0 ? holdersTable(rows) : empty("No sample has found its job."),
      paging.links(rows.length, { hasMore: jobs.length > paging.offset + paging.size }),
    ),
    unheldPanel(answer, answer.unheld_nodes.length === limit),
  ];
}
