// The entry point of the status page: draws the view that the address names, and keeps it fresh.

import { get } from "./api.js";
import { budgetsView } from "./budgets.js";
import { heading } from "./controls.js";
import { card, failure, h } from "./dom.js";
import { fleetView } from "./fleet.js";
import { hardwareView } from "./hardware.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { nodesView, nodeView } from "./nodes.js";
import { predictionsView } from "./predictions.js";
import { currentRoute, href, link } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */

const REFRESH_MS = 30_000;
const SECTIONS = {
  "": "Overview",
  jobs: "Jobs",
  nodes: "Nodes",
  budgets: "Budgets",
  hardware: "Rank hardware",
  predictions: "Predictions",
};

/** @type {Map<string, {view: View, section: string}>} */
const ROUTES = new Map([
  ["", { view: fleetView, section: "" }],
  ["jobs", { view: jobsView, section: "jobs" }],
  ["job", { view: jobView, section: "jobs" }],
  ["nodes", { view: nodesView, section: "nodes" }],
  ["node", { view: nodeView, section: "nodes" }],
  ["hardware", { view: hardwareView, section: "hardware" }],
  ["budgets", { view: budgetsView, section: "budgets" }],
  ["predictions", { view: predictionsView, section: "predictions" }],
]);

const [nav, banner, main] = ["nav", "#banner", "main"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);

/** Counts drawings, so that a slow one cannot replace a later one. */
let latest = 0;
/** @type {string | undefined} */
let shownPath;

function drawNav() {
  const { path, query } = currentRoute();
  const { cluster, range, from, to } = query;
  // A job's own zoom is no range for the fleet.
  const kept = path === "job" ? { cluster } : { cluster, range, from, to };
  const links = Object.entries(SECTIONS).map(([section, text]) => {
    const isCurrent = section === ROUTES.get(path)?.section;
    return h("a", { href: href(section, kept), "aria-current": isCurrent && "page" }, text);
  });
  nav.replaceChildren(...links);
}

async function load() {
  const { path, query } = currentRoute();
  const route = ROUTES.get(path);
  if (!route) return [heading("There is no such page", link("Go to the overview", ""))];
  const clusters = await get("clusters");
  const lacking = "Some clusters are missing, until another member takes their shard over.";
  return [
    clusters.missing_shards && h("p", { class: "note" }, lacking),
    ...(await route.view(query, clusters)),
  ];
}

/** @param {Error} error */
function failed(error) {
  const retry = h("button", { type: "button", id: "retry" }, "Try again");
  retry.addEventListener("click", navigate);
  const back = h("p", {}, retry, " ", link("Go to the overview", ""));
  return [card("This could not be shown", null, failure(error), back)];
}

/** @param {Child[]} content */
function show(content) {
  const { path } = currentRoute();
  const focused = document.activeElement?.id;
  banner.replaceChildren();
  main.replaceChildren(...content.flatMap((part) => part || []));
  document.title = `${main.querySelector("h1, h2")?.textContent} · fleetpulse`;
  if (path === shownPath) {
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  } else if (shownPath !== undefined) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  shownPath = path;
}

async function navigate() {
  const drawing = ++latest;
  drawNav();
  main.ariaBusy = "true";
  const content = await load().catch(failed);
  if (drawing !== latest) return;
  show(content);
  main.ariaBusy = "false";
}

/** Whether drawing again would take something from under the reader. */
const isInUse = () =>
  main.querySelector(":is(input, .scroller, :focus-visible):focus, time-chart:hover, #rank") ||
  document.getSelection()?.type === "Range";

async function refresh() {
  if (document.hidden || main.ariaBusy === "true" || isInUse()) return;
  const drawing = ++latest;
  const content = await load().catch((/** @type {Error} */ error) => error);
  if (drawing !== latest) return;
  if (content instanceof Error) {
    banner.replaceChildren(`This page is out of date. ${content.message}`);
  } else if (!isInUse()) {
    show(content);
  }
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
navigate();
