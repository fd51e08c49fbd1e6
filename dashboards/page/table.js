// Tables, and the links that page through long ones.

import { h, targetOf } from "./dom.js";
import { number } from "./format.js";
import { amendLink } from "./route.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {[heading: string, cell: (row: Row) => Child | Child[], style?: string]} Column
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {number} [shown] Further rows wait behind a button.
 * @property {(row: Row) => string} [identify] Across refreshes; by default, the first cell's text.
 * @property {(row: Row) => Child | Child[]} [detail] What a row opens to show.
 */

export const PAGE_ROWS = 50;
/** A table of more columns is too wide for a phone, where each of its rows becomes a block. */
const MOST_COLUMNS_ON_A_PHONE = 3;

/** The tables whose further rows have been asked for, by address and headings. */
const lengthened = new Set();

/** @param {Event} event */
function toggleDetail(event) {
  const button = targetOf(event);
  button.ariaExpanded = `${button.ariaExpanded !== "true"}`;
}

/** @type {<Row>(row: Row, columns: Column<Row>[], options: TableOptions<Row>) => HTMLElement[]} */
function drawRow(row, columns, { identify, detail }) {
  const cells = columns.map(([heading, cell, style]) =>
    h("td", { class: style, "data-heading": heading }, cell(row)),
  );
  const key = identify?.(row) ?? cells[0].textContent;
  if (!detail) return [h("tr", { "data-key": key }, cells)];
  const opener = h(
    "button",
    { type: "button", "aria-expanded": "false", onclick: toggleDetail },
    "Details",
  );
  return [
    h("tr", { "data-key": key }, cells, h("td", { class: "opener" }, opener)),
    h(
      "tr",
      { class: "detail", "data-key": `${key} detail` },
      h("td", { colspan: cells.length + 1 }, detail(row)),
    ),
  ];
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {TableOptions<Row>} options
 */
export function table(rows, columns, options = {}) {
  const name = [location.hash, ...columns.map(([heading]) => heading)].join();
  const shown = lengthened.has(name) ? Infinity : (options.shown ?? PAGE_ROWS);
  const draw = (/** @type {Row} */ row) => drawRow(row, columns, options);
  const showRest = (/** @type {Event} */ event) => {
    const scroller = targetOf(event).parentElement;
    lengthened.add(name);
    for (const row of rows.slice(shown)) scroller?.querySelector("tbody")?.append(...draw(row));
    scroller?.focus({ preventScroll: true });
    targetOf(event).remove();
  };
  const headings = columns.map(([text, , style]) => h("th", { class: style, scope: "col" }, text));
  return h(
    "div",
    { class: "scroller", tabindex: -1 },
    h(
      "table",
      { class: columns.length > MOST_COLUMNS_ON_A_PHONE && "broad" },
      h("thead", {}, h("tr", {}, headings, options.detail && h("th", { "aria-label": "Details" }))),
      h("tbody", {}, rows.slice(0, shown).flatMap(draw)),
    ),
    rows.length > shown &&
      h(
        "button",
        { type: "button", class: "more", onclick: showRest },
        `Show ${number(rows.length - shown)} more`,
      ),
  );
}

/** The links are below a list, and a new page is read from its top. */
function showTopOfList(/** @type {Event} */ { target }) {
  if (target instanceof HTMLAnchorElement) target.closest(".card")?.scrollIntoView();
}

/** One list's page, as the address gives it under `name`. */
export class Paging {
  /** @param {Query} query */
  constructor(query, name = "offset", size = PAGE_ROWS) {
    this.name = name;
    this.size = size;
    this.offset = Math.max(Number.parseInt(query[name] ?? "") || 0, 0);
  }

  /** For a list that the daemon pages. */
  get query() {
    return { offset: `${this.offset}`, limit: `${this.size}` };
  }

  /** @type {<Row>(rows: Row[]) => Row[]} For a list that came whole. */
  slice = (rows) => rows.slice(this.offset, this.offset + this.size);

  /**
   * @param {number} listed The rows on this page.
   * @param {number | {hasMore: boolean}} all How many there are, where that is known.
   */
  links(listed, all) {
    const end = this.offset + listed;
    const hasMore = typeof all === "number" ? listed > 0 && end < all : all.hasMore;
    if (this.offset === 0 && !hasMore) return null;
    const total = typeof all === "number" ? ` of ${number(all)}` : "";
    /** @type {(text: string, offset: number) => Child} */
    const to = (text, offset) =>
      h(
        "span",
        { "data-key": text },
        amendLink(text, { [this.name]: offset > 0 ? `${offset}` : "" }),
      );
    return h(
      "p",
      { class: listed > 0 ? "pages" : "pages past-end", onclick: showTopOfList },
      listed === 0 && h("span", {}, "The list ends before this page."),
      this.offset > 0 && to("First page", 0),
      this.offset > 0 && listed > 0 && to("Previous page", this.offset - this.size),
      listed > 0 && h("span", {}, `${number(this.offset + 1)} to ${number(end)}${total}`),
      hasMore && to("Next page", end),
    );
  }
}
