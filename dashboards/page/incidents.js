// Incidents: the interruptions that one failure caused, with what they cost.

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
import { badge, card, empty, h, hint, joined, tile, tiles } from "./dom.js";
import {
  countOf,
  dotted,
  duration,
  inCurrency,
  minute,
  money,
  number,
  rangeText,
  UNKNOWN,
  words,
} from "./format.js";
import { amendLink, jobLink, link, nodeLink } from "./route.js";
import { Paging, table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Column } from "./table.js" */
/** @import { Cost, Fault, Incident, Report } from "./types.d.ts" */

const IN_THE_OVERVIEW = 4;
/** @type {Incident["cause"][]} */
const CAUSES = [
  "gpu",
  "memory",
  "nvlink",
  "pcie",
  "network",
  "thermal",
  "power",
  "host",
  "storage",
  "driver",
  "node",
  "other",
  "application",
  "software",
  "hang",
  "unknown",
];

/** @param {Fault} fault */
export const faultText = ({ xid, category }) =>
  xid === null ? `${words(category)} fault` : `Xid ${xid}`;

/** @type {(cluster: string, fault: Fault) => Child} */
const faultLink = (cluster, fault) =>
  link(faultText(fault), "node", {
    cluster,
    node: fault.node,
    fault: fault.time,
    range: "all",
    from: "",
    to: "",
  });

/** Says how much of a cost is assumed, for jobs that report no progress. */
export function estimateText(/** @type {Cost} */ { gpu_hours, estimated_gpu_hours: estimated }) {
  if (estimated === 0) return null;
  return estimated < gpu_hours * 0.9995 ? `${number(estimated)} estimated` : "estimated";
}

/** @type {(row: {cost: Cost}) => Child[]} */
export const costCell = ({ cost }) => [
  h("b", {}, number(cost.gpu_hours)),
  hint(estimateText(cost)),
];

/** @param {Incident} incident */
function whatHappened({
  cluster,
  cause,
  fault,
  failure,
  hostlist,
  infrastructure,
  scope,
  rack,
  time,
}) {
  const node =
    scope === "node" || scope === "job" ? (fault?.node ?? hostlist ?? failure?.node) : null;
  const where = node ? nodeLink(cluster, node) : scope === "rack" ? `rack ${rack}` : hostlist;
  return [
    badge(words(cause), infrastructure ? "bad" : ""),
    " ",
    fault && faultLink(cluster, fault),
    where && h("span", {}, " on ", where),
    hint(dotted(minute(time), cluster, failure?.reason)),
  ];
}

/** @param {Incident} incident */
function victims({ cluster, jobs: [costliest], interruptions }) {
  const more = interruptions > 1 ? `${number(interruptions)} interruptions` : costliest.team;
  return [jobLink(cluster, costliest.job), hint(dotted(countOf(costliest.gpus, "GPU"), more))];
}

/** @param {Incident} incident */
function costInParts({ cluster, jobs, interruptions, cost }) {
  /** @type {(heading: string, part: Exclude<keyof Cost, "money">) => Column<Incident["jobs"][number]>[]} */
  const ifAny = (heading, part) =>
    cost[part] > 0 ? [[heading, (job) => number(job.cost[part]), "figure"]] : [];
  const effects = { end: "ended", restart: "restarted", local: "recovered locally" };
  return [
    table(jobs, [
      ["Job", ({ job, user, team }) => [jobLink(cluster, job), hint(dotted(user, team))], "name"],
      ["Attempt", (job) => [`${job.attempt + 1} ${effects[job.kind]}`, hint(minute(job.time))]],
      ["Node", ({ node }) => (node ? nodeLink(cluster, node) : UNKNOWN)],
      ...ifAny("Lost work", "lost_gpu_hours"),
      ...ifAny("Recovery", "recovery_gpu_hours"),
      ...ifAny("Degraded", "degraded_gpu_hours"),
      ...ifAny("Startup", "startup_gpu_hours"),
      ["GPU-hours", costCell, "figure"],
    ]),
    jobs.length < interruptions &&
      hint(`The ${jobs.length} costliest of ${number(interruptions)} interruptions.`),
    cost.estimated_gpu_hours > 0 &&
      hint(
        "A job that reports no progress is assumed to lose a startup and half a checkpoint interval.",
      ),
  ];
}

/** @type {(incidents: Incident[], currency: string | null) => HTMLElement} */
export const incidentsTable = (incidents, currency) =>
  table(
    incidents,
    [
      ["Cause", whatHappened, "name"],
      ["Job", victims, "name"],
      ["GPU-hours", costCell, "figure"],
      [inCurrency("Cost", currency), ({ cost }) => money(cost.money), "figure"],
      ["Resumed after", (incident) => duration(incident.time_to_resume_s), "figure"],
    ],
    { identify: ({ id }) => id, detail: costInParts },
  );

/** @param {NonNullable<Report["incidents"]>} answer */
export const costliestIncidents = ({ incidents, count }) =>
  count === 0
    ? empty("No job was interrupted in this range.")
    : [
        table(incidents.slice(0, IN_THE_OVERVIEW), [
          ["Cause", whatHappened, "name"],
          ["Job", victims, "name"],
          ["GPU-hours", costCell, "figure"],
        ]),
        h("p", { class: "pages" }, link(`${countOf(count, "incident")} in all`, "incidents")),
      ];

/** @type {(answer: NonNullable<Report["incidents"]>, currency: string | null) => HTMLElement} */
function totals({ count, interruptions, cost, by_cause }, currency) {
  const causes = by_cause.map((each) =>
    h(
      "span",
      {},
      amendLink(words(each.cause), { cause: each.cause }),
      ` ${number(each.cost.gpu_hours)}`,
    ),
  );
  const unpriced =
    cost.unpriced_gpu_hours > 0 &&
    `without ${number(cost.unpriced_gpu_hours)} GPU-hours that have no price`;
  return h(
    "div",
    {},
    tiles(
      tile("Incidents", number(count), countOf(interruptions, "interruption")),
      tile(
        "GPU-hours that they cost",
        number(cost.gpu_hours),
        dotted("with the startups that followed", estimateText(cost)),
      ),
      tile(inCurrency("Cost", currency), money(cost.money), unpriced),
    ),
    count > 0 && h("p", { class: "key" }, "GPU-hours by cause:", joined(causes, " ")),
  );
}

/** @type {View} */
export async function incidentsView(query, fleet) {
  const { cause, node, job, sort } = query;
  const paging = new Paging(query);
  const answer = await get("incidents", {
    ...scopeOf(fleet, query),
    ...(cause === "infrastructure" ? { infrastructure: "true" } : { cause }),
    ...paging.query,
    node,
    job,
    sort,
  });
  const causes = { "": "any", infrastructure: "any infrastructure", ...inWords(CAUSES) };
  const none =
    cause || node || job ? "No incident matches." : "No job was interrupted in this range.";
  return [
    heading("Incidents", rangeText(answer), clusterPicker(fleet, query), rangePicker(fleet, query)),
    filterBar(
      picker("Cause", "cause", causes, cause),
      picker("Sort", "sort", { cost: "costliest first", time: "newest first" }, sort),
      textFilters({ node: "Node", job: "Job" }, query),
    ),
    totals(answer, fleet.currency),
    card(
      "One by one",
      h(
        "span",
        {},
        "Red is infrastructure. Timeouts and preemption are no incidents: ",
        link("see what they lost", "waste"),
        ".",
      ),
      answer.incidents.length > 0 ? incidentsTable(answer.incidents, fleet.currency) : empty(none),
      paging.links(answer.incidents.length, answer.count),
    ),
  ];
}
