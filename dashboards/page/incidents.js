// Incidents: the interruptions that one failure caused, with what they cost.

import { badge, empty, h, hint, table } from "./dom.js";
import { countOf, dotted, minute, number, words } from "./format.js";
import { jobLink, nodeLink } from "./route.js";

/** @import { Fault, Incident } from "./types.d.ts" */

/** @param {Fault} fault */
export const faultText = ({ xid, category }) => (xid === null ? words(category) : `Xid ${xid}`);

/** @param {Incident} incident */
function whatHappened({ cluster, cause, fault, failure, hostlist, infrastructure, scope, time }) {
  const isOneNode = fault !== null && (scope === "node" || scope === "job");
  const where = isOneNode ? nodeLink(cluster, fault.node) : hostlist;
  return [
    infrastructure ? badge(words(cause), "bad") : badge(words(cause)),
    fault !== null && fault.xid !== null && ` ${faultText(fault)}`,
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
const price = ({ cost }) => [
  h("b", {}, number(cost.gpu_hours)),
  cost.estimated_gpu_hours > 0 && hint("estimated"),
];

/** @type {(incidents: Incident[], shown?: number) => HTMLElement} */
export function incidentsTable(incidents, shown) {
  if (incidents.length === 0) return empty("No job was interrupted in this range.");
  return table(
    incidents,
    [
      ["Cause", whatHappened, "name"],
      ["Job", victims, "name"],
      ["GPU-hours", price, "figure"],
    ],
    shown,
  );
}
