// One cluster's power: each board's load against its limit, the swings, and the plan.

import { get } from "./api.js";
import { capAdvice, fullness } from "./boards.js";
import { colour, TimeChart } from "./chart.js";
import { clusterPicker, heading, rangePicker, scopeOf, zoomTo } from "./controls.js";
import { badge, card, empty, h, hint, joined, key, tile, tiles } from "./dom.js";
import {
  countOf,
  dotted,
  duration,
  minute,
  number,
  percent,
  rangeText,
  toSeconds,
  UNKNOWN,
  watts,
} from "./format.js";
import { planPanels } from "./plan.js";
import { amendLink, jobLink } from "./route.js";
import { Paging, table } from "./table.js";
import { howToSend } from "./welcome.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Board, ClusterPower, PowerHistory, PowerView, Transient } from "./types.d.ts" */

const BOARDS_ON_A_PAGE = 12;
const JOBS_NAMED = 3;
/** As in the alert and the notice. */
const NEAR_LIMIT = 0.95;

/**
 * @param {string} name
 * @param {PowerHistory} history
 * @param {NonNullable<Board["history"]>} load
 * @param {number | null} limit
 */
function loadChart(name, { time, step_s }, { low_watts, high_watts }, limit) {
  const times = time.map(toSeconds);
  const points = { show: times.length < 3 };
  return new TimeChart({
    label: `Load of ${name} against its limit`,
    height: 170,
    span: [times[0], Math.max(times[times.length - 1], times[0] + step_s)],
    data: [times, high_watts, low_watts, times.map(() => limit)],
    series: [
      { stroke: colour("accent"), width: 1.5, points },
      { stroke: colour("band"), width: 1, points },
      { stroke: colour("bad"), width: 1.5, dash: [6, 4], points },
    ],
    bands: [{ series: [1, 2], fill: colour("band") }],
    format: watts,
    describe: (index) => [
      h("strong", {}, `${minute(time[index])}, for ${duration(step_s)}`),
      ...Object.entries({ limit, greatest: high_watts[index], least: low_watts[index] }).map(
        ([label, value]) => h("div", {}, label, h("b", {}, watts(value))),
      ),
    ],
    zoom: zoomTo,
  });
}

/** @type {(board: Board, power: PowerView) => HTMLElement} */
function boardPanel(board, { history, now, tightest_board }) {
  const latest = now.boards.find((each) => each.board === board.board);
  const peak = board.limit_watts
    ? `peak ${watts(board.load_watts)}, ${percent(fullness(board))} of ${watts(board.limit_watts)}`
    : `peak ${watts(board.load_watts)}; no limit is known`;
  const flags = [
    fullness(board) > 1 &&
      badge(
        `over its limit${board.overloaded_s ? ` for ${duration(board.overloaded_s)}` : ""}`,
        "bad",
      ),
    fullness(board) > NEAR_LIMIT && fullness(board) <= 1 && badge("near its limit", "warning"),
    board.board === tightest_board && badge("fills first"),
    latest?.silent && badge("silent", "warning"),
    board.reads_zero && badge("reads 0 W", "warning"),
  ];
  return h(
    "div",
    { "data-key": board.board, class: "board" },
    h("p", {}, h("b", {}, board.board), " ", joined(flags, " ")),
    hint(
      dotted(
        peak,
        `latest ${watts(board.last_watts)}`,
        Boolean(board.max_swing_watts) && `swings up to ${watts(board.max_swing_watts)}`,
        board.energy_kwh !== null && `${number(board.energy_kwh)} kWh`,
        board.parent && `part of ${board.parent}`,
      ),
    ),
    history && board.history && loadChart(board.board, history, board.history, board.limit_watts),
  );
}

/** @type {(power: PowerView, paging: Paging) => HTMLElement} */
function loadsPanel(power, paging) {
  const { history, limit_watts, cluster } = power;
  const boards = paging.slice(
    power.boards.toSorted((one, other) => fullness(other) - fullness(one)),
  );
  return card(
    "Load against limit",
    history
      ? "Fullest first. Drag to zoom."
      : "This range is too old to have its readings, so only peaks are known.",
    history &&
      h(
        "div",
        { class: "board" },
        h("b", {}, `All of ${cluster}`),
        loadChart(cluster, history, history, limit_watts),
      ),
    h(
      "div",
      { class: "pair" },
      boards.map((board) => boardPanel(board, power)),
    ),
    history && key({ active: "greatest load", interval: "down to the least", bad: "limit" }),
    paging.links(boards.length, power.boards.length),
  );
}

/** @type {(cluster: string, transient: Transient) => Child[]} */
function suspects(cluster, { jobs, job_count }) {
  if (jobs === null) return [UNKNOWN, hint("the rack file lists no nodes for it")];
  const named = jobs
    .toSorted((one, other) => other.coincided.length - one.coincided.length)
    .slice(0, JOBS_NAMED);
  const links = named.map(({ job, gpus, coincided }) =>
    h("span", {}, jobLink(cluster, job), ` (${dotted(countOf(gpus, "GPU"), ...coincided)})`),
  );
  return [...joined(links), hint(`of ${countOf(job_count ?? 0, "job")} there`)];
}

/** @param {PowerView} power */
const swingsPanel = ({ cluster, transients = [] }) =>
  card(
    "Swings and ramps",
    "The largest changes within a minute. What a job did then is coincidence, not proof.",
    transients.length === 0
      ? empty("The load did not change in this range.")
      : table(
          transients,
          [
            [
              "Board",
              ({ board, time }) => [board ?? `all of ${cluster}`, hint(minute(time))],
              "name",
            ],
            ["Swing", (each) => watts(each.swing_watts), "figure"],
            ["Ramp, a minute", (each) => watts(each.ramp_watts_per_minute), "figure"],
            ["Jobs", (each) => suspects(cluster, each), "prose"],
          ],
          { shown: 5 },
        ),
  );

/** @param {PowerView} power */
function powerTiles(power) {
  const { stranded_watts, stranded_ratio, stranded_gpus, limit_watts, load_watts, total } = power;
  const worth = stranded_gpus !== null && `enough for ${number(Math.floor(stranded_gpus))} GPUs`;
  const ramps = [total?.max_rise_watts_per_minute, total?.max_fall_watts_per_minute].flatMap(
    (ramp) => (typeof ramp === "number" ? Math.abs(ramp) : []),
  );
  return tiles(
    tile(
      "Stranded power",
      watts(stranded_watts),
      dotted(`${percent(stranded_ratio)} of ${watts(limit_watts)}`, worth),
    ),
    tile("Boards' peaks together", watts(load_watts), `latest ${watts(power.now.load_watts)}`),
    tile("Room for each GPU, to the limit", watts(power.gpu_raise_watts), capAdvice(power)),
    tile(
      "Steepest ramp, a minute",
      watts(ramps.length > 0 ? Math.max(...ramps) : null),
      Boolean(total?.max_swing_watts) && `largest swing ${watts(total?.max_swing_watts)}`,
    ),
  );
}

/** @type {(clusters: ClusterPower[], chosen: string) => Child} */
const clusterTabs = (clusters, chosen) =>
  clusters.length > 1 &&
  h(
    "p",
    { class: "tabs" },
    clusters.map(({ cluster, stranded_watts }) =>
      amendLink(
        `${cluster}: ${watts(stranded_watts)} stranded`,
        { of: cluster },
        cluster === chosen,
      ),
    ),
  );

/** @type {View} */
export async function powerView(query, fleet) {
  const scope = scopeOf(fleet, query);
  const report = await get("report", scope);
  const title = heading(
    "Power",
    rangeText(report),
    clusterPicker(fleet, query),
    rangePicker(fleet, query),
  );
  if (report.power.length === 0)
    return [title, empty("No board has readings in this range."), howToSend("power")];
  // `of` picks a cluster without making it the filter of the other views.
  const { cluster } = report.power.find((each) => each.cluster === query.of) ?? report.power[0];
  // The report's own ends, so that the figures are those of the overview.
  const asked = { cluster, from: report.from ?? "", to: report.to ?? "" };
  const [{ clusters }, plan] = await Promise.all([get("power", asked), planPanels(asked, query)]);
  return [
    title,
    clusterTabs(report.power, cluster),
    powerTiles(clusters[0]),
    loadsPanel(clusters[0], new Paging(query, "offset", BOARDS_ON_A_PAGE)),
    swingsPanel(clusters[0]),
    ...plan,
  ];
}
