// The overview as the daemon serves it: what to ask, and the pickers around it.

import { get, orError } from "./api.js";
import {
  clusterPicker,
  heading,
  inWords,
  picker,
  rangePicker,
  scopeOf,
  zoomTo,
} from "./controls.js";
import { DAY_S, rangeText, toSeconds } from "./format.js";
import { noticesInBrief, openNotices } from "./notices.js";
import { drawOverview } from "./overview.js";
import { welcome } from "./welcome.js";

/** @import { View } from "./route.js" */

const MAX_DAYS_BY_HOUR = 8;
const GROUPINGS = ["hardware", "team", "class", "user", "cluster", "state", "size"];

/** @type {View} */
export async function fleetView(query, fleet) {
  if (fleet.clusters.length === 0) return welcome();
  const scope = scopeOf(fleet, query);
  const by = query.by ?? GROUPINGS[0];
  const report = await get("report", { ...scope, by });
  const days = (toSeconds(report.to ?? "") - toSeconds(report.from ?? "")) / DAY_S;
  const [series, byCluster, notices] = await Promise.all([
    orError(get("report", { ...scope, by: days > MAX_DAYS_BY_HOUR ? "day" : "hour" })),
    orError(get("report", { ...scope, by: "cluster" })),
    openNotices(scope.cluster),
  ]);
  return [
    heading(
      "Fleet overview",
      rangeText(report),
      clusterPicker(fleet, query),
      rangePicker(fleet, query),
    ),
    noticesInBrief(notices),
    ...drawOverview(
      { scope, clusters: fleet.clusters, report, series, byCluster, incidents: report.incidents },
      { zoom: zoomTo, grouping: picker("Group by", "by", inWords(GROUPINGS), by) },
    ),
  ];
}
