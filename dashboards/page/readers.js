// What people type, as numbers. A reader's error continues a sentence that the field's label begins.

import { DAY_S, HOUR_S } from "./format.js";

/** @typedef {(text: string) => number} Reader */

/** The most that the API takes. */
const LARGEST = 1e15;
/** Fewer is surely a size in billions that lacks its B. */
const FEWEST_PARAMETERS = 10_000;

const MULTIPLES = { "": 1, k: 1e3, m: 1e6, b: 1e9, t: 1e12 };
const TIMES = { ms: 0.001, s: 1, m: 60, min: 60, h: HOUR_S, d: DAY_S };

/**
 * Reads a positive number and one of `units`, in any case. Commas must group thousands.
 * @type {(units: Record<string, number>, kind: string) => Reader}
 */
const withUnits = (units, kind) => (text) => {
  const form = /^(-?(?:\d{1,3}(?:,\d{3})+|\d*)\.?\d*(?:e[+-]?\d+)?)\s*([a-z]*)$/;
  const [, digits = "", unit = ""] = form.exec(text.toLowerCase()) ?? [];
  const size = Object.hasOwn(units, unit) ? units[unit] : NaN;
  // Rounded, since 1.1 × 1e9 is not whole in binary.
  const value = Number((Number.parseFloat(digits.replaceAll(",", "")) * size).toPrecision(15));
  if (Number.isNaN(value)) throw new Error(`must be ${kind}`);
  if (value <= 0) throw new Error("must be above 0");
  if (value > LARGEST) throw new Error("is too large");
  return value;
};

export const amount = withUnits(MULTIPLES, "a number, such as 8 or 4K");
export const seconds = withUnits({ ...TIMES, "": 1 }, "a time, such as 30 s, 90 min or 4 h");
export const secondsOrHours = withUnits({ ...TIMES, "": HOUR_S }, "a time, such as 90 min or 4 h");
export const power = withUnits({ "": 1, w: 1, kw: 1e3, mw: 1e6 }, "a power, such as 50 W or 30 kW");

/** @type {Reader} */
export function count(text) {
  const value = amount(text);
  if (!Number.isInteger(value)) throw new Error("must be a whole number");
  return value;
}

/** @type {Reader} */
export function parameters(text) {
  const value = withUnits(MULTIPLES, "a number, such as 7B or 350M")(text);
  if (value < FEWEST_PARAMETERS) throw new Error("is too small; for billions, add a B, as in 7B");
  return value;
}
