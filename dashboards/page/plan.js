// The rack moves that free stranded power, the caps that the boards allow, and what-ifs.

import { get, orError } from "./api.js";
import { card, empty, failure, h, hint, note, pair } from "./dom.js";
import { drawForm, submitted } from "./form.js";
import { countOf, dotted, number, percent, sentence, UNKNOWN, watts } from "./format.js";
import { count, power } from "./readers.js";
import { table } from "./table.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Form } from "./form.js" */
/** @import { CapChoice, Move, PowerPlan } from "./types.d.ts" */

const ROWS_SHOWN = 10;

/** @type {Form} */
const WHAT_IF = {
  fields: [
    { name: "raise_watts", label: "Raise each GPU's cap by", read: power, example: "30 W" },
    { name: "add_racks", label: "Racks to add", read: count },
    {
      name: "max_moves",
      label: "Most racks to move",
      read: (text) => (text === "0" ? 0 : count(text)),
    },
    { name: "pin", label: "Racks that must stay", example: "s01, s02" },
  ],
  button: "Plan",
};

/** @type {(raise: number | null) => string} */
const capChange = (raise) =>
  raise === null ? UNKNOWN : `${raise < 0 ? "lower" : "raise"} by ${watts(Math.abs(raise))}`;

/** @param {PowerPlan} plan */
function movesPanel({ moves, before, after, notes }) {
  const freed = (/** @type {Move} */ move) => {
    // Moves that share a step have its gain together.
    if (moves.findLast(({ step }) => step === move.step) !== move) return "with the next";
    const gain = move.before.stranded_watts - move.after.stranded_watts;
    return [watts(gain), gain < 0 && hint("makes room for a later move")];
  };
  return card(
    "Rack moves",
    moves.length > 0 &&
      `${countOf(moves.length, "move")} would free ${watts(before.stranded_watts - after.stranded_watts)}. ` +
        "Switch all the racks of a step off before switching any on.",
    notes.map((text) => note(sentence(text))),
    moves.length === 0
      ? empty("No move would help. Only the service racks of the cluster's rack file can move.")
      : table(
          moves,
          [
            [
              "Rack",
              (move) => [move.rack, hint(dotted(`step ${move.step}`, watts(move.watts)))],
              "name",
            ],
            ["Move", ({ from, to }) => `${from} → ${to}`, "name"],
            ["Frees", freed, "figure"],
          ],
          { shown: ROWS_SHOWN },
        ),
  );
}

/** @param {PowerPlan} plan */
function capsPanel({ boards, before, after }) {
  const rows = [
    { board: "Every GPU alike", before, after },
    ...boards.toSorted(
      (one, other) => (one.before.gpu_raise_watts ?? 0) - (other.before.gpu_raise_watts ?? 0),
    ),
  ];
  return card(
    "Power caps",
    "How each GPU's cap could change. A plan stops at 95% of each limit, where the alert fires, so it allows less than the limit would.",
    before.gpu_raise_watts === null
      ? empty("Caps need each board's GPUs, from its readings or the rack file.")
      : table(
          rows,
          [
            ["Board", ({ board }) => board, "name"],
            ["As it is", (row) => capChange(row.before.gpu_raise_watts), "figure"],
            ["After the moves", (row) => capChange(row.after.gpu_raise_watts), "figure"],
          ],
          { shown: ROWS_SHOWN },
        ),
  );
}

/** @type {(choice: CapChoice | null) => Child[]} */
const capCell = (choice) =>
  choice
    ? [
        choice.power_limit_watts ? watts(choice.power_limit_watts) : percent(choice.cap_ratio),
        hint(dotted(`${percent(choice.work_ratio)} of today's work`, choice.assumed && "assumed")),
      ]
    : ["none fits"];

/** @param {PowerPlan} plan */
function mostWorkPanel({ caps }) {
  if (!caps) return null;
  return card(
    "Caps for the most work",
    `After the moves, they make room for ${countOf(caps.more_gpus, "more GPU")}. Without new caps there is room for ${number(caps.more_gpus_uncapped)}.`,
    table(
      caps.boards,
      [
        ["Board", ({ board }) => board, "name"],
        ["With its GPUs", (row) => capCell(row.with_same_gpus), "figure"],
        ["With more", (row) => capCell(row.with_more_gpus), "figure"],
        ["More GPUs", (row) => number(row.with_more_gpus?.more_gpus), "figure"],
      ],
      { shown: ROWS_SHOWN },
    ),
  );
}

/** @param {PowerPlan} plan */
function whatIfVerdict({ what_if, moves }) {
  if (!what_if) return null;
  const [tone, text] = what_if.fits_before
    ? ["good", "It fits as the racks stand."]
    : what_if.fits_after
      ? ["warning", `It fits after ${countOf(moves.length, "move")}.`]
      : ["bad", "It does not fit, even with moves."];
  return h("p", { class: `note ${tone}`, role: "status" }, text);
}

/** @type {(scope: Query, query: Query) => Promise<Child[]>} */
export async function planPanels(scope, query) {
  const ask = (/** @type {Record<string, unknown>} */ values) =>
    get("plan/power", {
      ...scope,
      ...Object.fromEntries(Object.entries(values).map(([name, value]) => [name, `${value}`])),
    });
  const { answer, problems } = await submitted(WHAT_IF, query, ask);
  const plan = answer ?? (await orError(ask({})));
  const form = drawForm(WHAT_IF, query, problems);
  if (plan instanceof Error) return [card("Rack moves", null, failure(plan)), form];
  return [pair(movesPanel(plan), capsPanel(plan)), form, whatIfVerdict(plan), mostWorkPanel(plan)];
}
