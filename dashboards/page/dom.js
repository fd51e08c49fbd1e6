// Elements are built from nodes and never from markup, so users' text stays text.

/** @typedef {Node | string | null | undefined | false} Child */

/** @typedef {(event: Event) => void} Handler */

/**
 * A refresh moves an `onclick` or the like to the element that is already shown, so a handler must
 * find its elements from `event.currentTarget`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | Handler | null | undefined>} attributes
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Object.assign(element, { [name]: value });
    } else if (value !== null && value !== undefined && value !== false) {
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
  h(
    "section",
    { class: "card", "data-key": title },
    h("h2", {}, title),
    subtitle && hint(subtitle),
    ...content,
  );

/** @type {(label: string, value: Child, detail?: Child) => HTMLElement} */
export function tile(label, value, detail) {
  const figure = h("strong", {}, value);
  // The style sheet shrinks a figure that would otherwise break between its digits.
  const lengths = (figure.textContent ?? "").split(" ").map((word) => word.length);
  figure.style.setProperty("--characters", `${Math.max(...lengths, 1)}`);
  return h("div", { class: "tile" }, h("dt", {}, label), h("dd", {}, figure, hint(detail)));
}

/** @type {(...each: Child[]) => HTMLElement} */
export const tiles = (...each) => h("dl", { class: "tiles" }, each);

/** @type {(...text: Child[]) => HTMLElement} */
export const hint = (...text) => h("p", { class: "hint" }, text);

/** @type {(...text: Child[]) => HTMLElement} */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @type {(...text: Child[]) => HTMLElement} */
export const note = (...text) => h("p", { class: "note" }, text);

/** @type {(...cards: Child[]) => HTMLElement} */
export const pair = (...cards) => h("div", { class: "pair" }, cards);

/** @type {(items: Child[], separator?: string) => Child[]} */
export const joined = (items, separator = ", ") =>
  items.filter(Boolean).flatMap((item, index) => [index > 0 && separator, item]);

/** @type {(event: Event) => HTMLElement} */
export const targetOf = (event) => /** @type {HTMLElement} */ (event.currentTarget);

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
