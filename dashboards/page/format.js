// Figures for people. What is not known is a dash, never zero.

/** @typedef {number | null | undefined} Figure */

export const UNKNOWN = "–";
export const HOUR_S = 3600;
export const DAY_S = 24 * HOUR_S;

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const cents = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});
const short = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3, notation: "compact" });

/** @type {(show: (value: number) => string) => (value: Figure) => string} */
const known = (show) => (value) => (typeof value === "number" ? show(value) : UNKNOWN);

/** @type {(units: [size: number, name: string][]) => (value: Figure) => string} */
const inUnits = (units) =>
  known((value) => {
    const [size, name] = units.findLast(([each]) => Math.abs(value) >= each) ?? units[0];
    return `${number(value / size)}\u00a0${name}`;
  });

export const number = known((value) => (Math.abs(value) < 100 ? threeDigits : whole).format(value));
export const money = known((value) => cents.format(value));
export const compact = known((value) => short.format(value));
export const percent = known((ratio) => `${(ratio * 100).toFixed(1)}%`);
export const watts = inUnits([
  [1, "W"],
  [1e3, "kW"],
  [1e6, "MW"],
]);
/** Takes seconds. */
export const duration = inUnits([
  [1, "s"],
  [60, "min"],
  [HOUR_S, "h"],
  [DAY_S, "d"],
]);

/** @type {(count: number, noun: string) => string} */
export const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(name: string) => string} */
export const words = (name) => name.replaceAll("_", " ");

/** @type {(text: string) => string} */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(text: string) => string} */
export const sentence = (text) => capitalized(text) + (/[.?]$/.test(text) ? "" : ".");

/** @type {(heading: string, currency: string | null) => string} */
export const inCurrency = (heading, currency) => (currency ? `${heading}, ${currency}` : heading);

/** @type {(time: string) => number} */
export const toSeconds = (time) => Date.parse(time) / 1000;

/** @type {(seconds: number) => string} */
export const toTime = (seconds) =>
  new Date(Math.floor(seconds) * 1000).toISOString().replace(".000", "");

/** @type {(time: string | null | undefined) => string} */
export const minute = (time) => time?.slice(0, 16).replace("T", " ") ?? UNKNOWN;

/** @type {(from: string | null, to: string | null) => string} */
export const between = (from, to) => duration(from && to ? toSeconds(to) - toSeconds(from) : null);

/** @param {{from: string | null, to: string | null, as_of: string | null}} answer */
export const rangeText = ({ from, to, as_of }) =>
  as_of ? `${minute(from)} to ${minute(to && to < as_of ? to : as_of)} UTC` : "";

/** @type {(...parts: (string | null | undefined | false)[]) => string} */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
