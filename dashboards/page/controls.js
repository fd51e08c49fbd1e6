// Headings and pickers. A picker only changes the address; the view is then drawn from that.

import { h, targetOf } from "./dom.js";
import { drawForm, optionsOf } from "./form.js";
import { DAY_S, HOUR_S, toSeconds, toTime, words } from "./format.js";
import { amend, keptFilters, rangeProblems, secondsOfBound } from "./route.js";

/** @import { Fleet, Query } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @type {Record<string, number | undefined>} */
const RANGE_DAYS = { "24h": 1, "7d": 7, "30d": 30, "90d": 90 };
const RANGES = {
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
  "90d": "Last 90 days",
  all: "All time",
};

/** @type {(title: string, subtitle: Child, ...controls: (Child | Child[])[]) => HTMLElement} */
export const heading = (title, subtitle, ...controls) =>
  h(
    "div",
    { class: "heading", "data-key": "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "hint" }, subtitle)),
    h("div", { class: "controls" }, ...controls),
  );

/** @type {(...controls: (Child | Child[])[]) => HTMLElement} */
export const filterBar = (...controls) =>
  h("div", { class: "controls", "data-key": "filters" }, ...controls);

/** @type {(names: string[]) => Record<string, string>} */
export const inWords = (names) => Object.fromEntries(names.map((name) => [name, words(name)]));

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string> | [value: string, text: string][]} choices
 * @param {(value: string) => void} [choose]
 */
export function picker(label, name, choices, chosen = "", choose) {
  const listed = Array.isArray(choices) ? choices : Object.entries(choices);
  const isListed = chosen === "" || listed.some(([value]) => value === chosen);
  const onchange = (/** @type {Event} */ event) => {
    const { value } = /** @type {HTMLSelectElement} */ (targetOf(event));
    if (choose) choose(value);
    else amend({ [name]: value });
  };
  const options = optionsOf(isListed ? listed : [...listed, [chosen, chosen]], chosen);
  return h(
    "label",
    { "data-key": name },
    h("span", {}, label),
    h("select", { name, id: name, onchange }, options),
  );
}

/** @type {(labels: Record<string, string>, query: Query) => HTMLElement} */
export function textFilters(labels, query) {
  const fields = Object.entries(labels).map(([name, label]) => ({ name, label }));
  return drawForm({ fields, button: "Filter", style: "controls" }, query);
}

/** @type {(fleet: Fleet, query: Query) => HTMLElement} */
export function clusterPicker(fleet, query) {
  /** @type {[string, string][]} */
  const names = fleet.clusters.map(({ cluster }) => [cluster, cluster]);
  return picker("Cluster", "cluster", [["", "All clusters"], ...names], query.cluster);
}

/** @type {(fleet: Fleet, query: Query) => Fleet["clusters"]} */
export const clustersIn = (fleet, query) =>
  fleet.clusters.filter(({ cluster }) => !query.cluster || cluster === query.cluster);

/** @type {(fleet: Fleet, days: number) => number} */
const daysAgo = (fleet, days) => toSeconds(fleet.as_of ?? "") - days * DAY_S;

/**
 * By default the view's `usual` range, unless all that is stored is older.
 * @type {(fleet: Fleet, query: Query, usual?: string) => string}
 */
function rangeName(fleet, query, usual = "7d") {
  if (query.from || query.to) return "custom";
  if (query.range && Object.hasOwn(RANGES, query.range)) return query.range;
  const start = daysAgo(fleet, RANGE_DAYS[usual] ?? Infinity);
  const isLive = clustersIn(fleet, query).some(({ last_event }) => toSeconds(last_event) > start);
  return isLive ? usual : "all";
}

/**
 * The cluster and range that the address asks for, as the API takes them. In place of a range that
 * makes no sense, it gives the last that did.
 * @type {(fleet: Fleet, query: Query, usual?: string) => Query}
 */
export function scopeOf(fleet, given, usual) {
  const isSound = Object.keys(rangeProblems(given)).length === 0;
  const query = isSound ? given : { ...keptFilters(), cluster: given.cluster };
  const { cluster, from, to } = /** @type {Query} */ (query);
  const firsts = clustersIn(fleet, query).map(({ first_event }) => toSeconds(first_event));
  if (from || to || firsts.length === 0) return { cluster, from, to };
  const start = daysAgo(fleet, RANGE_DAYS[rangeName(fleet, query, usual)] ?? Infinity);
  // Whole hours are the cheapest to answer.
  const hours = Math.floor(Math.max(start, Math.min(...firsts)) / HOUR_S);
  return { cluster, from: toTime(hours * HOUR_S) };
}

/** @type {(fleet: Fleet, query: Query) => HTMLElement} */
function customRange(fleet, query) {
  const inField = (time = "") =>
    Number.isNaN(secondsOfBound(time)) ? "" : toTime(secondsOfBound(time)).slice(0, 16);
  /** @type {(texts: Record<string, unknown>) => Query} */
  const inAddress = ({ from, to }) => ({
    range: "",
    from: `${from}:00Z`,
    to: to ? `${to}:00Z` : "",
  });
  const firsts = clustersIn(fleet, query).map(({ first_event }) => toSeconds(first_event));
  /** @type {(range: Query) => Record<string, string>} */
  const problemsOf = ({ from = "", to = "" }) => {
    const problems = rangeProblems({ from, to });
    if (Object.keys(problems).length > 0) return problems;
    if (secondsOfBound(from) > daysAgo(fleet, 0))
      return { from: "From is after the latest event." };
    const isTooEarly = firsts.length > 0 && secondsOfBound(to) <= Math.min(...firsts);
    return isTooEarly ? { to: "To is before the first event." } : {};
  };
  const form = {
    fields: [
      { name: "from", label: "From", type: "datetime-local", isRequired: true },
      { name: "to", label: "To", type: "datetime-local" },
    ],
    button: "Apply",
    style: "controls",
    check: (/** @type {Record<string, unknown>} */ texts) => problemsOf(inAddress(texts)),
    submit: (/** @type {Query} */ texts) => amend(inAddress(texts)),
  };
  return drawForm(form, { from: inField(query.from), to: inField(query.to) }, problemsOf(query));
}

/** @type {(fleet: Fleet, query: Query, usual?: string) => Child[]} */
export function rangePicker(fleet, query, usual) {
  const name = rangeName(fleet, query, usual);
  const choose = (/** @type {string} */ range) =>
    amend(
      range === "custom"
        ? { range: "", from: scopeOf(fleet, query, usual).from, to: fleet.as_of ?? "" }
        : { range, from: "", to: "" },
    );
  return [
    picker("Range", "range", { ...RANGES, custom: "Custom" }, name, choose),
    name === "custom" && customRange(fleet, query),
  ];
}

/** @type {(from: number, to: number) => void} */
export const zoomTo = (from, to) =>
  amend({ range: "", from: toTime(from), to: toTime(Math.max(to, from + 1)) });
