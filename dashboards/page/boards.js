// Switchboards as bars, with the part of each that is stranded.

import { badge, card, h, hint, key, mark, track } from "./dom.js";
import { dotted, percent, watts } from "./format.js";
import { link } from "./route.js";

/** @import { Board, ClusterPower } from "./types.d.ts" */

const BOARDS_SHOWN = 12;

/**
 * The headroom that is not stranded is shared out as the daemon lets load grow: by GPUs where
 * every board's are known, and otherwise by load.
 * @param {ClusterPower} power
 * @returns {(board: Board) => number}
 */
function usableWatts({ boards, stranded_watts }) {
  const limited = boards.filter(({ summed }) => summed);
  const sum = (/** @type {(board: Board) => number} */ figure) =>
    limited.reduce((total, board) => total + figure(board), 0);
  const hasGpus = limited.every(({ gpus }) => gpus !== null);
  const weight = (/** @type {Board} */ board) => (hasGpus ? (board.gpus ?? 0) : board.load_watts);
  const headroom = sum((board) => Math.max((board.limit_watts ?? 0) - board.load_watts, 0));
  const perWeight = Math.max(headroom - (stranded_watts ?? 0), 0) / (sum(weight) || Infinity);
  return (board) => perWeight * weight(board);
}

/** @param {Board} board */
export const fullness = ({ load_watts, limit_watts }) =>
  limit_watts ? load_watts / limit_watts : 0;

/**
 * Why a board has no bar, if it has none.
 * @param {Board} board
 */
function remarkOn({ reads_zero, limit_watts, parent }) {
  if (reads_zero) return "reads 0 W; check its meter";
  if (limit_watts) return null;
  return parent ? `part of ${parent}` : "no limit, so left out";
}

/** @type {(board: Board, usable: number) => HTMLElement[]} */
function boardRow(board, usable) {
  const { load_watts: load, limit_watts: limit } = board;
  const title = board.parent && limit ? `${board.parent} › ${board.board}` : board.board;
  const name = h("span", {}, title, " ", board.silent && badge("silent", "warning"));
  const remark = remarkOn(board);
  if (remark || !limit) return [name, hint(remark), h("span", {}, watts(load))];
  const full = fullness(board);
  const reach = (load + usable) / limit;
  const label = `${watts(load)} of ${watts(limit)}; ${watts(Math.max(limit - load - usable, 0))} stranded`;
  const bar = track(
    label,
    mark(full > 1 ? "bad" : "load", 0, full),
    mark("usable", full, reach),
    mark("stranded", reach, 1),
  );
  bar.title = label;
  return [name, bar, h("span", { class: "figure" }, percent(full))];
}

/** @param {ClusterPower} power */
export function capAdvice({ gpu_raise_watts: raise, tightest_board: board }) {
  if (raise === null) return board && `${board} fills first.`;
  return raise < 0
    ? `Every GPU must draw ${watts(-raise)} less to relieve ${board}.`
    : `Every GPU can draw ${watts(raise)} more before ${board} is full.`;
}

/** @param {ClusterPower} power */
function clusterBoards(power) {
  const usable = usableWatts(power);
  const boards = power.boards.toSorted((one, other) => fullness(other) - fullness(one));
  const grid = (/** @type {Board[]} */ some) =>
    h(
      "div",
      { class: "boards" },
      some.flatMap((board) => boardRow(board, usable(board))),
    );
  const rest = boards.slice(BOARDS_SHOWN);
  const stranded =
    power.stranded_watts !== null &&
    `${watts(power.stranded_watts)} stranded, ${percent(power.stranded_ratio)} of ${watts(power.limit_watts)}`;
  return h(
    "div",
    {},
    h("b", {}, link(dotted(power.cluster, stranded), "power", { of: power.cluster })),
    hint(capAdvice(power)),
    grid(boards.slice(0, BOARDS_SHOWN)),
    rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), grid(rest)),
  );
}

/** @param {ClusterPower[]} clusters */
export const boardsPanel = (clusters) =>
  card(
    "Switchboards",
    "Each at its peak, as a share of its limit. Headroom is stranded when another board would fill first.",
    h("div", { class: "columns" }, clusters.map(clusterBoards)),
    key({ load: "peak load", usable: "usable headroom", stranded: "stranded" }),
  );
