// The nodes that fail most, and one node's history.

import { get } from "./api.js";
import { lane, timeAxis } from "./chart.js";
import { clusterPicker, field, form, heading, rangePicker, scopeOf } from "./controls.js";
import { badge, card, empty, h, hint, table, tile, tiles } from "./dom.js";
import { countOf, dotted, minute, number, toSeconds, UNKNOWN, words } from "./format.js";
import { faultText, incidentsTable } from "./incidents.js";
import { rangeText } from "./overview.js";
import { href, nodeLink } from "./route.js";

/** @import { Span } from "./chart.js" */
/** @import { Dated } from "./overview.js" */
/** @import { View } from "./route.js" */
/** @import { Node as FleetNode } from "./types.d.ts" */

/** Lemons take longer than a week to show. */
const USUAL_RANGE = "90d";

/** @type {Record<string, string>} */
const TONES = { fatal: "bad", down: "bad", warning: "warning", drained: "warning", up: "good" };

/** @param {FleetNode} node */
function standing({ down, state, lemon }) {
  const shown = down && state !== "drained" ? "down" : state;
  return [shown && badge(shown, TONES[shown]), " ", lemon && badge("lemon", "bad")];
}

/** @param {FleetNode} node */
const causesText = ({ failures_by_cause }) =>
  Object.entries(failures_by_cause)
    .sort(([, one], [, other]) => other - one)
    .map(([cause, count]) => `${words(cause)} ${count}`)
    .join(", ");

/** @param {FleetNode[]} nodes */
const nodesTable = (nodes) =>
  table(nodes, [
    ["Node", ({ cluster, node }) => nodeLink(cluster, node)],
    ["Cluster", (node) => node.cluster],
    ["Now", standing],
    ["Failures", (node) => number(node.failures), "figure"],
    ["Causes", (node) => causesText(node) || UNKNOWN, "name"],
    ["Warnings", (node) => number(node.warnings), "figure"],
    ["Cost, GPU-hours", (node) => number(node.cost.gpu_hours), "figure"],
    ["Last failure", (node) => minute(node.last_failure)],
    ["Advice", (node) => (node.advice ? [node.advice, hint(node.evidence)] : UNKNOWN), "name"],
  ]);

/** @type {View} */
export async function nodesView(query, fleet) {
  const answer = await get("nodes", scopeOf(fleet, query, USUAL_RANGE));
  const finder = form(
    { class: "controls" },
    ({ node }) => (location.hash = href("node", { ...query, node })),
    field("Node", h("input", { name: "node", id: "node", required: true, size: 12 })),
    h("button", {}, "Open"),
  );
  return [
    heading(
      "Nodes",
      rangeText(answer),
      clusterPicker(fleet, query),
      rangePicker(fleet, query, USUAL_RANGE),
      finder,
    ),
    answer.nodes.length > 0
      ? card(
          "Worst first",
          "Up to 100 of those with a failure or a warning.",
          nodesTable(answer.nodes),
        )
      : empty("No node has failed in this range."),
  ];
}

/** @type {(node: FleetNode, from: string, to: string) => HTMLElement[]} */
function lanes({ outages = [], faults = [] }, from, to) {
  /** @type {Span} */
  const span = [toSeconds(from), toSeconds(to)];
  const stretches = outages.map((outage) => ({
    kind: "stretch bad",
    from: outage.from,
    to: outage.to ?? to,
    title: `${minute(outage.from)} to ${outage.to ? minute(outage.to) : "now"}`,
  }));
  const moments = faults.map((fault) => ({
    kind: `moment ${TONES[fault.severity] ?? ""}`,
    from: fault.time,
    title: dotted(minute(fault.time), fault.severity, faultText(fault)),
  }));
  return [lane("Out of service", span, stretches), lane("Faults", span, moments), timeAxis(span)];
}

/** @param {FleetNode} node */
function eventsTable({ faults = [], repairs = [], states = [] }) {
  const gpuText = (/** @type {string | null} */ gpu) => gpu && `GPU ${gpu}`;
  const events = [
    ...faults.map((fault) => ({
      time: fault.time,
      kind: badge(`${fault.severity} fault`, TONES[fault.severity]),
      text: dotted(
        fault.xid !== null && faultText(fault),
        fault.category,
        gpuText(fault.gpu),
        fault.message,
      ),
    })),
    ...repairs.map(({ time, gpu, category }) => ({
      time,
      kind: badge("repaired", "good"),
      text: dotted(category, gpuText(gpu)),
    })),
    ...states.map(({ time, state, reason, driver, firmware }) => ({
      time,
      kind: badge(state ?? "described", TONES[state ?? ""]),
      text: dotted(reason, driver && `driver ${driver}`, firmware && `firmware ${firmware}`),
    })),
  ].sort((one, other) => toSeconds(other.time) - toSeconds(one.time));
  if (events.length === 0) return empty("Nothing happened to it in this range.");
  return table(events, [
    ["Time", (event) => minute(event.time)],
    ["Event", (event) => event.kind],
    ["Detail", (event) => event.text, "name"],
  ]);
}

/** @type {(node: FleetNode, range: Dated) => import("./dom.js").Child[]} */
function history(node, { from, to, as_of }) {
  const shared = node.shared_failures > 0 && `${node.shared_failures} more shared with other nodes`;
  return [
    h("p", {}, standing(node), " ", dotted(node.cluster, node.hardware, node.rack, node.reason)),
    node.advice && h("p", { class: "note" }, `Advice: ${node.advice}. Evidence: ${node.evidence}.`),
    tiles(
      tile("Failures", number(node.failures), dotted(causesText(node), shared)),
      tile(
        "A sound node would have",
        number(node.expected_failures),
        `in ${number(node.days_in_service)} days of service`,
      ),
      tile("Times out of service", number(node.times_out_of_service)),
      tile(
        "Cost, GPU-hours",
        number(node.cost.gpu_hours),
        countOf(node.interruptions, "interruption"),
      ),
    ),
    from && to && as_of && card("Timeline", null, lanes(node, from, to < as_of ? to : as_of)),
    h(
      "div",
      { class: "pair" },
      card("Events", "Newest first, up to 100 of each kind.", eventsTable(node)),
      card("Incidents", "Those that it is to blame for.", incidentsTable(node.incidents ?? [])),
    ),
  ];
}

/** @type {View} */
export async function nodeView(query, fleet) {
  if (!query.node) return nodesView(query, fleet);
  const answer = await get("nodes", { ...scopeOf(fleet, query, "all"), node: query.node });
  return [
    heading(`Node ${query.node}`, rangeText(answer), rangePicker(fleet, query, "all")),
    // Without a cluster, several may have a node of this name.
    ...answer.nodes.flatMap((node) => history(node, answer)),
  ];
}
