// The entry point of the status page: draws the view that the address names, and keeps it fresh.

import { activityView } from "./activity.js";
import { get, Refusal } from "./api.js";
import { budgetsView } from "./budgets.js";
import { clusterPicker, heading } from "./controls.js";
import { failure, h, note } from "./dom.js";
import { feedsView } from "./feeds.js";
import { fleetView } from "./fleet.js";
import { hardwareView } from "./hardware.js";
import { incidentsView } from "./incidents.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { nodesView, nodeView } from "./nodes.js";
import { noticesView } from "./notices.js";
import { patchChildren } from "./patch.js";
import { powerView } from "./power.js";
import { predictionsView } from "./predictions.js";
import { queueView } from "./queue.js";
import { currentRoute, href, isOfOneThing, keptFilters, link } from "./route.js";
import { statementView } from "./statement.js";
import { wasteView } from "./waste.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */

const REFRESH_MS = 30_000;
/** The pace while the daemon is empty or unreachable, and for a while after. */
const EAGER_REFRESH_MS = 3000;
const EAGER_FOR_MS = 60_000;
/** A view that is slow to answer rests for this many times as long, to spare the daemon. */
const REST_PER_LOAD = 10;
const VIEWS_REMEMBERED = 10;

/** @type {Map<string, {view: View, title?: string, section?: string}>} Those with a title are in the menu. */
const ROUTES = new Map([
  ["", { view: fleetView, title: "Overview" }],
  ["notices", { view: noticesView, title: "Notices" }],
  ["jobs", { view: jobsView, title: "Jobs" }],
  ["job", { view: jobView, section: "jobs" }],
  ["queue", { view: queueView, title: "Queue" }],
  ["incidents", { view: incidentsView, title: "Incidents" }],
  ["waste", { view: wasteView, title: "Waste" }],
  ["activity", { view: activityView, title: "Activity" }],
  ["nodes", { view: nodesView, title: "Nodes" }],
  ["node", { view: nodeView, section: "nodes" }],
  ["power", { view: powerView, title: "Power" }],
  ["budgets", { view: budgetsView, title: "Budgets" }],
  ["statement", { view: statementView, title: "Statement" }],
  ["hardware", { view: hardwareView, title: "Rank hardware" }],
  ["predictions", { view: predictionsView, title: "Predictions" }],
  ["feeds", { view: feedsView, title: "Feeds" }],
]);

const [nav, banner, main, skip] = ["nav", "#banner", "main", "#skip"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);

/** @typedef {{nodes: Node[], scroll: number, focus: Element | null}} LeftView */
/** @type {Map<number, LeftView>} By their entries in the browser's history, for Back. */
const leftViews = new Map();
/** @type {{entry: number, subject: string, hasFailed: boolean} | undefined} */
let shown;
/** Counts drawings, so that a slow one cannot replace a later one. */
let latest = 0;
let eagerUntil = 0;
let timer = 0;

function drawNav() {
  const { path } = currentRoute();
  const section = ROUTES.get(path)?.section ?? path;
  const links = [...ROUTES].flatMap(([each, { title }]) =>
    title ? h("a", { href: href(each), "aria-current": each === section && "page" }, title) : [],
  );
  patchChildren(nav, links, false);
}

/** @returns {Promise<Child[]>} */
async function load() {
  const { path, query } = currentRoute();
  const route = ROUTES.get(path);
  if (!route) return [heading("There is no such page", link("Go to the overview", ""))];
  const fleet = await get("clusters");
  if (fleet.clusters.length === 0) eagerUntil = Date.now() + EAGER_FOR_MS;
  const isKnown = !query.cluster || fleet.clusters.some(({ cluster }) => cluster === query.cluster);
  if (!isKnown && !fleet.missing_shards) {
    return [
      heading(
        `No cluster “${query.cluster}” is known`,
        "Choose another.",
        clusterPicker(fleet, query),
      ),
    ];
  }
  const lacking = "Some clusters are missing, until another member takes their shard over.";
  return [fleet.missing_shards && note(lacking), ...(await route.view(query, fleet))];
}

/** @param {Error} error */
function failed(error) {
  const retry = h(
    "button",
    { type: "button", id: "retry", onclick: () => draw(false) },
    "Try again",
  );
  const section = ROUTES.get(currentRoute().path)?.section ?? currentRoute().path;
  const back = error instanceof Refusal && link("Start this section again", section);
  return [heading("This could not be shown", null), failure(error), h("p", {}, retry, " ", back)];
}

/** Gives the history's current entry a number, and the filters that it needs after a reload. */
function currentEntry() {
  /** @type {number} */
  const entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry, filters: keptFilters() }, "");
  return entry;
}

/**
 * Puts the view that is shown aside, and brings back the entry's own if it has one.
 * @param {number} entry
 */
function changeView(entry) {
  if (!shown) return undefined;
  leftViews.set(shown.entry, {
    nodes: [...main.childNodes],
    scroll: scrollY,
    focus: document.activeElement,
  });
  const left = leftViews.get(entry);
  leftViews.delete(entry);
  if (leftViews.size > VIEWS_REMEMBERED) leftViews.delete([...leftViews.keys()][0]);
  main.replaceChildren(...(left?.nodes ?? []));
  return left ?? { nodes: [], scroll: 0, focus: main };
}

/** @type {(content: Child[] | Error, isRefresh: boolean) => void} */
function show(content, isRefresh) {
  const { path, query } = currentRoute();
  const subject = isOfOneThing(path) ? [path, query.cluster, query[path]].join() : path;
  const entry = currentEntry();
  const hasFailed = content instanceof Error;
  const arrival = subject !== shown?.subject ? changeView(entry) : undefined;
  const focus = arrival?.focus ?? document.activeElement;
  const parts = (hasFailed ? failed(content) : content).filter((part) => part instanceof Node);
  patchChildren(main, parts, isRefresh);
  banner.replaceChildren();
  document.title = `${main.querySelector("h1")?.textContent} · fleetpulse`;
  if (arrival) scrollTo(0, arrival.scroll);
  // An element loses the focus when it is moved or removed.
  if (focus instanceof HTMLElement && focus !== document.activeElement) {
    (focus.isConnected ? focus : main).focus({ preventScroll: true });
  }
  shown = { entry, subject, hasFailed };
}

/** @param {boolean} isRefresh Whether the address is the one that is shown. */
async function draw(isRefresh) {
  if (isRefresh && (document.hidden || main.ariaBusy === "true")) return;
  const drawing = ++latest;
  const started = Date.now();
  clearTimeout(timer);
  drawNav();
  main.ariaBusy = `${!isRefresh}`;
  const content = await load().catch((/** @type {Error} */ error) => error);
  if (drawing !== latest) return;
  main.ariaBusy = "false";
  if (content instanceof Error && isRefresh && !shown?.hasFailed) {
    banner.textContent = `This page is out of date. ${content.message}`;
  } else {
    show(content, isRefresh);
  }
  const isUnreachable = content instanceof Error && !(content instanceof Refusal);
  const pace = isUnreachable || started < eagerUntil ? EAGER_REFRESH_MS : REFRESH_MS;
  timer = setTimeout(() => draw(true), Math.max(pace, REST_PER_LOAD * (Date.now() - started)));
}

history.scrollRestoration = "manual";
skip.addEventListener("click", () => main.focus());
addEventListener("hashchange", () => draw(false));
document.addEventListener("visibilitychange", () => draw(true));
draw(false);
