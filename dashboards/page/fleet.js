// The overview as the daemon serves it: what to ask, and the pickers around it.

import { get, orError } from "./api.js";
import {
  applyOnChange,
  clusterPicker,
  field,
  heading,
  rangePicker,
  scopeOf,
  select,
  zoomTo,
} from "./controls.js";
import { card, h } from "./dom.js";
import { DAY_S, toSeconds } from "./format.js";
import { drawOverview, rangeText } from "./overview.js";

/** @import { View } from "./route.js" */

const MAX_DAYS_BY_HOUR = 8;
const GROUPINGS = ["hardware", "team", "class", "user", "cluster", "state", "size"];

const welcome = () => [
  heading("Fleet overview", "There are no events yet."),
  card(
    "Send some events",
    "Figures appear here as soon as Kafka or a file brings any.",
    h("pre", {}, `fleetpulse send --url ${new URL(".", location.href).href} events.jsonl`),
    h("p", {}, "To look around first, ", h("code", {}, "fleetpulse demo"), " simulates a fleet."),
  ),
];

/** @type {View} */
export async function fleetView(query, fleet) {
  if (fleet.clusters.length === 0) return welcome();
  const scope = scopeOf(fleet, query);
  const by = query.by ?? GROUPINGS[0];
  const report = await get("report", { ...scope, by });
  const days = (toSeconds(report.to ?? "") - toSeconds(report.from ?? "")) / DAY_S;
  const [series, byCluster, incidents] = await Promise.all([
    orError(get("report", { ...scope, by: days > MAX_DAYS_BY_HOUR ? "day" : "hour" })),
    orError(get("report", { ...scope, by: "cluster" })),
    orError(get("incidents", { ...scope, limit: "10" })),
  ]);
  const grouping = select(
    "by",
    GROUPINGS.map((name) => [name, name]),
    by,
  );
  return [
    heading(
      "Fleet overview",
      rangeText(report),
      clusterPicker(fleet, query),
      rangePicker(fleet, query),
    ),
    ...drawOverview(
      { scope, clusters: fleet.clusters, report, series, byCluster, incidents },
      { zoom: zoomTo, grouping: field("Group by", applyOnChange(grouping)) },
    ),
  ];
}
