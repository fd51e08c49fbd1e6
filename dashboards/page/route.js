// All of a view's state is in the address, as in #/jobs?cluster=east, so every link can be shared.

import { queryString } from "./api.js";
import { h } from "./dom.js";

/** @import { Fleet, Query } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @typedef {(query: Query, fleet: Fleet) => Promise<Child[]>} View What a route draws. */

export function currentRoute() {
  const [path, ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  /** @type {Query} */
  const query = Object.fromEntries(new URLSearchParams(rest.join("?")));
  return { path, query };
}

/** @type {(path: string, query?: Query) => string} */
export const href = (path, query = {}) => `#/${path}${queryString(query)}`;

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
 * Goes to the same view with some of its query changed.
 * @param {Query} changes
 */
export function amend(changes) {
  const { path, query } = currentRoute();
  location.hash = href(path, { ...query, ...changes });
}
