// Pickers and forms. Each only changes the address; the view is then drawn from that.

import { h } from "./dom.js";
import { DAY_S, HOUR_S, toSeconds, toTime } from "./format.js";
import { amend } from "./route.js";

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

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label", {}, h("span", {}, label), control);

/** @type {(title: string, subtitle: Child, ...controls: (Child | Child[])[]) => HTMLElement} */
export const heading = (title, subtitle, ...controls) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "hint" }, subtitle)),
    h("div", { class: "controls" }, ...controls),
  );

/**
 * @param {string} name
 * @param {[value: string, text: string][]} options
 */
export function select(name, options, chosen = "") {
  const isListed = chosen === "" || options.some(([value]) => value === chosen);
  return h(
    "select",
    { name, id: name },
    (isListed ? options : [...options, [chosen, chosen]]).map(([value, text]) =>
      h("option", { value, selected: value === chosen }, text),
    ),
  );
}

/**
 * @template {HTMLSelectElement | HTMLInputElement} Control
 * @param {Control} control
 * @param {Query} [reset] What else a change clears.
 */
export function applyOnChange(control, reset = {}) {
  control.addEventListener("change", () => amend({ ...reset, [control.name]: control.value }));
  return control;
}

/**
 * @param {Record<string, string>} attributes
 * @param {(values: Query) => void} submit
 * @param {...(Child | Child[])} content
 */
export function form(attributes, submit, ...content) {
  const element = h("form", attributes, ...content);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(
      Object.fromEntries([...new FormData(element)].map(([name, v]) => [name, `${v}`.trim()])),
    );
  });
  return element;
}

/** @type {(fleet: Fleet, query: Query, reset?: Query) => HTMLElement} */
export function clusterPicker(fleet, query, reset) {
  /** @type {[string, string][]} */
  const names = fleet.clusters.map(({ cluster }) => [cluster, cluster]);
  const picker = select("cluster", [["", "All clusters"], ...names], query.cluster);
  return field("Cluster", applyOnChange(picker, reset));
}

/** @type {(fleet: Fleet, query: Query) => Fleet["clusters"]} */
const clustersIn = (fleet, query) =>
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
 * The cluster and range that the address asks for, as the API takes them.
 * @type {(fleet: Fleet, query: Query, usual?: string) => Query}
 */
export function scopeOf(fleet, query, usual) {
  const { cluster, from, to } = query;
  const firsts = clustersIn(fleet, query).map(({ first_event }) => toSeconds(first_event));
  if (from || to || firsts.length === 0) return { cluster, from, to };
  const start = daysAgo(fleet, RANGE_DAYS[rangeName(fleet, query, usual)] ?? Infinity);
  // Whole hours are the cheapest to answer.
  const hours = Math.floor(Math.max(start, Math.min(...firsts)) / HOUR_S);
  return { cluster, from: toTime(hours * HOUR_S) };
}

/** @param {Query} query */
function customRange(query) {
  const input = (/** @type {string} */ name) => {
    const given = query[name] ?? "";
    const value = given.length === "2026-03-01".length ? `${given}T00:00` : given.slice(0, 16);
    return h("input", { type: "datetime-local", name, id: name, value });
  };
  return form(
    { class: "controls" },
    ({ from, to }) => amend({ from: from && `${from}:00Z`, to: to && `${to}:00Z` }),
    field("From", input("from")),
    field("To", input("to")),
    h("button", { id: "apply" }, "Apply"),
  );
}

/** @type {(fleet: Fleet, query: Query, usual?: string) => Child[]} */
export function rangePicker(fleet, query, usual) {
  const name = rangeName(fleet, query, usual);
  const picker = select("range", Object.entries({ ...RANGES, custom: "Custom" }), name);
  picker.addEventListener("change", () => {
    const { from } = scopeOf(fleet, query, usual);
    amend(
      picker.value === "custom"
        ? { range: "", from, to: fleet.as_of ?? "" }
        : { range: picker.value, from: "", to: "" },
    );
  });
  return [field("Range", picker), name === "custom" && customRange(query)];
}

/** @type {(from: number, to: number) => void} */
export const zoomTo = (from, to) => amend({ range: "", from: toTime(from), to: toTime(to) });
