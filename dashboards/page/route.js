// All of a view's state is in the address, as in #/jobs?cluster=east, so every link can be shared.

import { queryString } from "./api.js";
import { h } from "./dom.js";
import { toSeconds } from "./format.js";

/** @import { Fleet, Query } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @typedef {(query: Query, fleet: Fleet) => Promise<Child[]>} View What a route draws. */

export function currentRoute() {
  const [path, ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  /** @type {Query} */
  const query = Object.fromEntries(new URLSearchParams(rest.join("?")));
  return { path, query };
}

/** In these views `cluster` is part of a name, and the range is the view's own zoom. */
export const isOfOneThing = (/** @type {string} */ path) => path === "job" || path === "node";

/** @type {(time: string) => number} An end of a range may also be a Unix time. */
export const secondsOfBound = (time) => (/^\d{5,12}$/.test(time) ? Number(time) : toSeconds(time));

/**
 * What is wrong with the range, by the name of the end at fault.
 * @type {(query: Query) => Record<string, string>}
 */
export function rangeProblems({ from, to }) {
  const [start, end] = [from, to].map((time) => (time ? secondsOfBound(time) : null));
  if (Number.isNaN(start)) return { from: "From is not a date and time." };
  if (Number.isNaN(end)) return { to: "To is not a date and time." };
  return start !== null && end !== null && end <= start ? { to: "To must be after From." } : {};
}

/** @type {Query} */
let filters = history.state?.filters ?? {};

/** The cluster and range that the reader last chose. They follow the reader from view to view. */
export function keptFilters() {
  const { path, query } = currentRoute();
  if (!isOfOneThing(path)) {
    const { range, from, to } = Object.keys(rangeProblems(query)).length > 0 ? filters : query;
    filters = { cluster: query.cluster, range, from, to };
  }
  return filters;
}

/** @type {(path: string, query?: Query) => string} */
export const href = (path, query = {}) =>
  `#/${path}${queryString(path === "job" ? query : { ...keptFilters(), ...query })}`;

/** A report file has only the overview, so its links are plain text. */
const hasOtherViews = () => document.querySelector("nav") !== null;

/** @type {(text: string, path: string, query?: Query) => Node | string} */
export const link = (text, path, query) =>
  hasOtherViews() ? h("a", { href: href(path, query) }, text) : text;

/** @type {(cluster: string, job: string) => Node | string} */
export const jobLink = (cluster, job) => link(job, "job", { cluster, job });

/** @type {(cluster: string, node: string) => Node | string} */
export const nodeLink = (cluster, node) => link(node, "node", { cluster, node });

/**
 * The same view with some of its query changed. Any change but a turn of the page starts its lists
 * again.
 * @param {Query} changes
 */
function amended(changes) {
  const { path, query } = currentRoute();
  const isPaging = (/** @type {string} */ name) => /offset$|^after_/.test(name);
  const keepsPages = Object.keys(changes).every(isPaging);
  const kept = Object.entries(query).filter(([name]) => keepsPages || !isPaging(name));
  return `#/${path}${queryString({ ...Object.fromEntries(kept), ...changes })}`;
}

/** @param {Query} changes */
export const amend = (changes) => void (location.hash = amended(changes));

/** @type {(text: string, changes: Query, isCurrent?: boolean) => HTMLElement} */
export const amendLink = (text, changes, isCurrent) =>
  h("a", { href: amended(changes), "aria-current": isCurrent && "true" }, text);
