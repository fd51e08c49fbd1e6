// The entry point of the file that `report --html` writes.

import { heading } from "./controls.js";
import { dotted, rangeText } from "./format.js";
import { drawOverview } from "./overview.js";

/** @type {import("./overview.js").Overview} */
const overview = JSON.parse(document.getElementById("overview")?.textContent ?? "");
const { cluster, job } = overview.scope;
const subject = dotted(job && `Job ${job}`, cluster ?? "All clusters", rangeText(overview.report));

document.title = `GPU fleet report · ${subject}`;
document
  .querySelector("main")
  ?.replaceChildren(heading("GPU fleet report", subject), ...drawOverview(overview));
