// Brings what is shown up to date in place. The elements stay, and with them the focus, the
// scrolling, the selection, the open rows and whatever has been typed.

import { TimeChart } from "./chart.js";

/** Attributes that only the reader changes. */
const READERS_OWN = ["open", "aria-expanded"];
const HANDLERS = /** @type {const} */ (["onclick", "onchange", "oninput", "onsubmit"]);

/** Siblings of one identity are paired in order. */
const identityOf = (/** @type {Node} */ node) =>
  node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key ?? node.id}` : node.nodeName;

/** @type {(shown: HTMLElement, fresh: HTMLElement) => void} */
function patchAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === shown.getAttribute(name) || READERS_OWN.includes(name)) continue;
    if (name === "style") {
      shown.style.cssText = fresh.style.cssText; // The security policy forbids setting the attribute.
    } else if (value === null) {
      shown.removeAttribute(name);
    } else {
      shown.setAttribute(name, value);
    }
  }
  for (const name of HANDLERS) Object.assign(shown, { [name]: fresh[name] });
}

/** @type {(shown: Node, fresh: Node, isRefresh: boolean) => void} */
function patch(shown, fresh, isRefresh) {
  if (shown instanceof TimeChart && fresh instanceof TimeChart) {
    shown.adopt(fresh, isRefresh);
  } else if (!(shown instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
  } else if (!(isRefresh && shown instanceof HTMLFormElement)) {
    const typed = fresh.getAttribute("value");
    const hasNewValue = typed !== shown.getAttribute("value");
    const chosen = fresh instanceof HTMLSelectElement ? fresh.value : "";
    patchAttributes(shown, fresh);
    patchChildren(shown, [...fresh.childNodes], isRefresh);
    if (shown instanceof HTMLInputElement && hasNewValue) shown.value = typed ?? "";
    if (shown instanceof HTMLSelectElement && shown.value !== chosen) shown.value = chosen;
  }
}

/**
 * @param {HTMLElement} parent
 * @param {Node[]} children
 * @param {boolean} isRefresh The address has not changed, so forms are left as they are.
 */
export function patchChildren(parent, children, isRefresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const twins = unused.get(identityOf(node)) ?? [];
    twins.push(node);
    unused.set(identityOf(node), twins);
  }
  const partners = children.map((fresh) => unused.get(identityOf(fresh))?.pop());
  for (const node of [...unused.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const [index, fresh] of children.entries()) {
    const shown = partners[index];
    if (shown === next) next = shown.nextSibling;
    else parent.insertBefore(shown ?? fresh, next);
    if (shown) patch(shown, fresh, isRefresh);
  }
}
