// Time charts, drawn by uPlot. They all have the same margins, so those of one view line up.

import { h, mark, track } from "./dom.js";
import { compact, minute, toSeconds, toTime } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {[from: number, to: number]} Span In seconds since the epoch.
 * @typedef {(from: number, to: number) => void} Zoom
 *
 * @typedef {object} ChartOptions
 * @property {string} label What it shows, for those who cannot see it.
 * @property {number} height
 * @property {Span} span
 * @property {uPlot.AlignedData} data
 * @property {uPlot.Series[]} series
 * @property {(index: number) => Child[]} describe The tooltip at one point.
 * @property {boolean} [isStepped] Each point lasts until the next, and the last only ends the chart.
 * @property {uPlot.Band[]} [bands]
 * @property {(value: number) => string} [format] Of the vertical axis.
 * @property {Zoom} [zoom] Called when a range is dragged out.
 */

const DAY = "{MMM} {D}";
/** uPlot's table: from a tick size on, the label, and what is added at a new year, month or day. */
const TIME_LABELS = [
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86400, DAY, "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", `\n${DAY}`, null, `\n${DAY}`, null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", `\n${DAY}`, null, `\n${DAY}`, null, null, null, 1],
];

/**
 * A colour of the style sheet, looked up at each drawing since the scheme may change.
 * @param {string} name
 */
export const colour = (name) => () =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @type {(format: (value: number) => string) => uPlot.Axis[]} */
function axes(format) {
  const common = {
    stroke: colour("muted"),
    font: "12px system-ui, sans-serif",
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
  };
  return [
    { ...common, grid: { show: false }, space: 70, size: 44, values: TIME_LABELS },
    { ...common, size: 64, values: (_, ticks) => ticks.map(format) },
  ];
}

/** uPlot labels ticks in local time, so it is given dates whose local time reads as UTC. */
const inUtc = (/** @type {number} */ seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC");

/** Draws once it has a width, follows it, and lets go of uPlot's listeners when it is removed. */
export class TimeChart extends HTMLElement {
  #options;
  /** @type {uPlot | undefined} */
  #plot;
  #tooltip = h("div", { class: "tooltip", role: "status" });
  #observer = new ResizeObserver(() => this.#fit());
  #scheme = matchMedia("(prefers-color-scheme: dark)");
  #repaint = () => this.#plot?.redraw();

  /** @param {ChartOptions} options */
  constructor(options) {
    super();
    this.#options = options;
    this.addEventListener("keydown", (event) => this.#moveCursor(event));
    this.addEventListener("blur", () => this.#plot?.setCursor({ left: -1, top: -1 }));
  }

  connectedCallback() {
    this.tabIndex = 0;
    this.role = "group";
    this.ariaLabel = `${this.#options.label}. The arrow keys read out its values.`;
    this.style.height = `${this.#options.height}px`;
    this.#observer.observe(this);
    this.#scheme.addEventListener("change", this.#repaint);
  }

  disconnectedCallback() {
    this.#observer.disconnect();
    this.#scheme.removeEventListener("change", this.#repaint);
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  /** @param {uPlot.AlignedData} data */
  setData(data) {
    this.#options.data = data;
    this.#plot?.setData(data);
  }

  /**
   * Shows what `fresh` would. A chart that is being read keeps its data until the next time.
   * @param {TimeChart} fresh
   * @param {boolean} isRefresh
   */
  adopt(fresh, isRefresh) {
    if (isRefresh && this.matches(":hover, :focus-visible")) return;
    this.#options = fresh.#options;
    this.#plot?.destroy();
    this.#plot = undefined;
    this.#tooltip.replaceChildren();
    this.connectedCallback();
    this.#fit();
  }

  #fit() {
    const { height, span, series, data, zoom, isStepped, bands, format = compact } = this.#options;
    const size = { width: this.clientWidth, height };
    if (this.#plot) {
      this.#plot.setSize(size);
      return;
    }
    /** @type {uPlot.Options} */
    const options = {
      ...size,
      padding: [8, 16, 0, 0],
      tzDate: inUtc,
      legend: { show: false },
      scales: {
        x: { range: span },
        y: { range: (_, __, most) => [0, most > 0 ? most * 1.05 : 1] },
      },
      axes: axes(format),
      bands,
      series: [{}, ...series],
      cursor: { y: false, drag: { x: Boolean(zoom), setScale: false, dist: 8 } },
      hooks: {
        setCursor: [(plot) => this.#describe(plot)],
        setSelect: [(plot) => this.#zoom(plot)],
      },
    };
    if (isStepped) options.cursor = { ...options.cursor, points: { show: false } };
    this.#plot = new uPlot(options, data, this);
    this.#plot.over.append(this.#tooltip);
  }

  /** @param {uPlot} plot */
  #indexAtCursor(plot) {
    const { idx, left = -1 } = plot.cursor;
    if (left < 0 || typeof idx !== "number") return null;
    if (!this.#options.isStepped) return idx;
    const isBefore = plot.posToVal(left, "x") < plot.data[0][idx];
    return Math.min(Math.max(isBefore ? idx - 1 : idx, 0), plot.data[0].length - 2);
  }

  /** @param {uPlot} plot */
  #describe(plot) {
    const index = this.#indexAtCursor(plot);
    const lines = index === null ? [] : this.#options.describe(index);
    this.#tooltip.replaceChildren(...lines.flatMap((line) => line || []));
    const left = plot.cursor.left ?? 0;
    const width = this.#tooltip.offsetWidth;
    const fitsRight = left + 12 + width < plot.over.clientWidth;
    this.#tooltip.style.left = `${fitsRight ? left + 12 : Math.max(left - 12 - width, -64)}px`;
  }

  /** @param {uPlot} plot */
  #zoom(plot) {
    const { left, width } = plot.select;
    if (width > 0) this.#options.zoom?.(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }

  /** @param {KeyboardEvent} event */
  #moveCursor(event) {
    const plot = this.#plot;
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!plot || !step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const times = plot.data[0];
    const reach = this.#options.isStepped ? 1 : 0;
    const wanted = (this.#indexAtCursor(plot) ?? -1) + step;
    const index = Math.min(Math.max(wanted, 0), times.length - 1 - reach);
    const left = plot.valToPos((times[index] + times[index + reach]) / 2, "x");
    plot.setCursor({ left: Math.max(left, 0), top: 1 });
  }
}
customElements.define("time-chart", TimeChart);

/**
 * A row of moments and stretches that lines up with the charts of the same span.
 * @param {string} label
 * @param {Span} span
 * @param {{kind: string, from: string, to?: string, title: string}[]} items
 */
export function lane(label, [start, end], items) {
  const share = (/** @type {string} */ time) => (toSeconds(time) - start) / (end - start);
  const marks = items
    .filter(({ from, to = from }) => share(to) >= 0 && share(from) <= 1)
    .map(({ kind, from, to, title }) => mark(kind, share(from), to ? share(to) : undefined, title));
  return h(
    "div",
    { class: "lane" },
    h("span", {}, label),
    track(`${label}: ${marks.length}`, marks),
  );
}

/**
 * The ends of a span, to put under lanes that have no chart.
 * @param {Span} span
 */
export const timeAxis = (span) =>
  h(
    "p",
    { class: "lane ends hint" },
    span.map((time) => h("span", {}, minute(toTime(time)))),
  );
