// Elements are built from nodes and never from markup, so users' text stays text.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * A mark on a track, between two shares of its width.
 * @param {string} kind
 * @param {number} from
 * @param {number} [to] Without it, the style sheet gives the width.
 * @param {string} [title]
 */
export function mark(kind, from, to, title) {
  const clamp = (/** @type {number} */ share) => Math.min(Math.max(share, 0), 1) * 100;
  const element = h("span", { class: `mark ${kind}`, title });
  element.style.left = `${clamp(from)}%`;
  if (to !== undefined) element.style.width = `${Math.max(clamp(to) - clamp(from), 0)}%`;
  return element;
}

/** @type {(label: string, ...marks: (Child | Child[])[]) => HTMLElement} */
export const track = (label, ...marks) =>
  h("div", { class: "track", role: "img", "aria-label": label }, ...marks);

/** @type {(title: string, subtitle: Child, ...content: (Child | Child[])[]) => HTMLElement} */
export const card = (title, subtitle, ...content) =>
  h("section", { class: "card" }, h("h2", {}, title), subtitle && hint(subtitle), ...content);

/** @type {(label: string, value: string, detail?: Child) => HTMLElement} */
export const tile = (label, value, detail) =>
  h(
    "div",
    { class: "tile" },
    h("dt", {}, label),
    h("dd", {}, h("strong", {}, value), hint(detail)),
  );

/** @type {(...each: Child[]) => HTMLElement} */
export const tiles = (...each) => h("dl", { class: "tiles" }, each);

/** @type {(...text: Child[]) => HTMLElement} */
export const hint = (...text) => h("p", { class: "hint" }, text);

/** @type {(...text: Child[]) => HTMLElement} */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @type {(error: Error) => HTMLElement} */
export const failure = (error) => h("p", { class: "failure", role: "alert" }, error.message);

/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @type {(kind: string) => HTMLElement} */
export const swatch = (kind) => h("span", { class: `swatch ${kind}` });

/** @type {(labels: Record<string, string>) => HTMLElement} */
export const key = (labels) =>
  h(
    "p",
    { class: "key" },
    Object.entries(labels).map(([kind, label]) => h("span", {}, swatch(kind), label)),
  );

/**
 * Draws a part of a view, or says why it could not be had.
 * @template Value
 * @param {Value | Error} value
 * @param {(value: Value) => Child | Child[]} draw
 */
export const unlessFailed = (value, draw) =>
  value instanceof Error ? failure(value) : draw(value);

/**
 * @template Row
 * @typedef {[heading: string, cell: (row: Row) => Child | Child[], style?: string]} Column
 */

/**
 * Rows past `shown` wait behind a button.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export function table(rows, columns, shown = 25) {
  const draw = (/** @type {Row} */ row) =>
    h(
      "tr",
      {},
      columns.map(([, cell, style]) => h("td", { class: style }, cell(row))),
    );
  const headings = columns.map(([text, , style]) => h("th", { class: style, scope: "col" }, text));
  const body = h("tbody", {}, rows.slice(0, shown).map(draw));
  const scroller = h(
    "div",
    { class: "scroller", tabindex: 0 },
    h("table", {}, h("thead", {}, h("tr", {}, headings)), body),
  );
  if (rows.length > shown) {
    const more = h("button", { type: "button", class: "more" }, `Show ${rows.length - shown} more`);
    more.addEventListener("click", () => {
      for (const row of rows.slice(shown)) body.append(draw(row));
      scroller.focus({ preventScroll: true });
      more.remove();
    });
    scroller.append(more);
  }
  return scroller;
}
