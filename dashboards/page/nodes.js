// The nodes that fail most, and one node's history.

import { get, orError, Refusal } from "./api.js";
import { lane, timeAxis } from "./chart.js";
import { clusterPicker, heading, rangePicker, scopeOf } from "./controls.js";
import { badge, card, empty, h, hint, note, tile, tiles } from "./dom.js";
import { drawForm } from "./form.js";
import { countOf, dotted, minute, number, rangeText, toSeconds, UNKNOWN, words } from "./format.js";
import { costCell, estimateText, faultText, incidentsTable } from "./incidents.js";
import { href, link, nodeLink } from "./route.js";
import { Paging, table } from "./table.js";
import { howToSend } from "./welcome.js";

/** @import { Answers, Fleet, Query } from "./api.js" */
/** @import { Span } from "./chart.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Node as FleetNode } from "./types.d.ts" */

const EVENTS_OF_A_KIND = 1000;
const ROWS_SHOWN = 25;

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
    [
      "Node",
      ({ cluster, node, hardware }) => [nodeLink(cluster, node), hint(dotted(cluster, hardware))],
      "name",
    ],
    ["Now", standing],
    ["Advice", (node) => (node.advice ? [node.advice, hint(node.evidence)] : UNKNOWN), "name"],
    ["Failures", (node) => number(node.failures), "figure"],
    ["Causes", (node) => causesText(node) || UNKNOWN, "name"],
    ["Warnings", (node) => number(node.warnings), "figure"],
    ["Cost, GPU-hours", costCell, "figure"],
    ["Last failure", (node) => minute(node.last_failure)],
  ]);

/** @type {(query: Query) => HTMLElement} */
const nodeFinder = ({ cluster }) =>
  drawForm(
    {
      fields: [{ name: "node", label: "Node", isRequired: true }],
      button: "Open",
      style: "controls",
      submit: ({ node }) => (location.hash = href("node", { cluster, node })),
    },
    {},
  );

/** @type {View} */
export async function nodesView(query, fleet) {
  const paging = new Paging(query);
  const answer = await get("nodes", { ...scopeOf(fleet, query, USUAL_RANGE), ...paging.query });
  const { clusters = [], nodes, count } = answer;
  const clusterTiles = clusters.map((each) =>
    tile(
      each.cluster,
      `${number(each.nodes_down)} of ${number(each.nodes)} down`,
      dotted(countOf(each.failures, "failure"), countOf(each.lemons, "lemon")),
    ),
  );
  return [
    heading(
      "Nodes",
      rangeText(answer),
      clusterPicker(fleet, query),
      rangePicker(fleet, query, USUAL_RANGE),
      nodeFinder(query),
    ),
    tiles(...clusterTiles),
    count > 0
      ? card(
          "Worst first",
          `${countOf(count, "node")} with a failure or a warning, or out of service.`,
          nodesTable(nodes),
          paging.links(nodes.length, count),
        )
      : empty("No node has had a failure or a warning in this range."),
    clusters.length === 0 && howToSend("faults"),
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
  return table(
    events,
    [
      ["Event", (event) => [event.kind, hint(minute(event.time))]],
      ["Detail", (event) => event.text, "prose"],
    ],
    { shown: ROWS_SHOWN },
  );
}

/** @type {(node: FleetNode, time?: string) => Child} The fault that a link was about. */
function chosenFault({ faults = [], repairs = [] }, time) {
  const fault = faults.find((each) => each.time === time);
  if (!fault) return null;
  const repair = repairs.findLast((each) => toSeconds(each.time) >= toSeconds(fault.time));
  return h(
    "div",
    { class: `note verdict ${TONES[fault.severity] ?? ""}` },
    h(
      "p",
      {},
      h("b", {}, faultText(fault)),
      " ",
      dotted(minute(fault.time), fault.severity, fault.category, fault.gpu && `GPU ${fault.gpu}`),
    ),
    h(
      "p",
      {},
      dotted(
        fault.message,
        fault.needs_reset && (repair ? `repaired ${minute(repair.time)}` : "no repair is known"),
      ),
    ),
  );
}

/** @type {(node: FleetNode, answer: Answers["nodes"], query: Query, fleet: Fleet) => Child[]} */
function history(node, { from, to, as_of }, query, fleet) {
  const { incidents = [], cost } = node;
  const shared = node.shared_failures > 0 && `${node.shared_failures} more shared with other nodes`;
  const all = link("See them all", "incidents", {
    node: node.node,
    cluster: node.cluster,
    range: "",
    from: from ?? "",
    to: query.to,
  });
  return [
    h("p", {}, standing(node), " ", dotted(node.cluster, node.hardware, node.rack, node.reason)),
    chosenFault(node, query.fault),
    node.advice && note(`Advice: ${node.advice}. Evidence: ${node.evidence}.`),
    tiles(
      tile("Failures", number(node.failures), dotted(causesText(node), shared)),
      tile(
        "A sound node would have",
        number(node.expected_failures),
        `in ${number(node.days_in_service)} days of service`,
      ),
      tile("Warnings", number(node.warnings)),
      tile("Times out of service", number(node.times_out_of_service)),
      tile(
        "Cost, GPU-hours",
        number(cost.gpu_hours),
        dotted(countOf(node.interruptions, "interruption"), estimateText(cost)),
      ),
    ),
    from && to && as_of && card("Timeline", null, lanes(node, from, to < as_of ? to : as_of)),
    card(
      "Incidents",
      h(
        "span",
        {},
        "Those that it is to blame for. ",
        incidents.length === EVENTS_OF_A_KIND && all,
      ),
      incidents.length > 0
        ? incidentsTable(incidents, fleet.currency)
        : empty("None in this range."),
    ),
    card(
      "Events",
      `Newest first, up to ${number(EVENTS_OF_A_KIND)} of each kind.`,
      eventsTable(node),
    ),
  ];
}

/** @type {View} */
export async function nodeView(query, fleet) {
  const { node } = query;
  if (!node) return nodesView(query, fleet);
  const answer = await orError(
    get("nodes", { ...scopeOf(fleet, query, USUAL_RANGE), node, limit: `${EVENTS_OF_A_KIND}` }),
  );
  if (answer instanceof Refusal && answer.field === "node") {
    return [heading("No such node", answer.message, nodeFinder({}))];
  }
  if (answer instanceof Error) throw answer;
  const { nodes } = answer;
  if (nodes.length > 1) {
    return [
      heading(`Node ${node}`, `${nodes.length} clusters have a node of this name. Choose one.`),
      h("section", { class: "card" }, nodesTable(nodes)),
    ];
  }
  return [
    heading(`Node ${node}`, rangeText(answer), rangePicker(fleet, query, USUAL_RANGE)),
    ...history(nodes[0], answer, query, fleet),
  ];
}
