// A month's charges, where the money went, and the clusters' availability.

import { get, orError } from "./api.js";
import { clusterPicker, clustersIn, heading, inWords, picker } from "./controls.js";
import { card, empty, h, hint, note, pair, tile, tiles, unlessFailed } from "./dom.js";
import {
  capitalized,
  dotted,
  inCurrency,
  minute,
  money,
  number,
  percent,
  sentence,
} from "./format.js";
import { amend, amendLink, jobLink } from "./route.js";
import { Paging, table } from "./table.js";

/** @import { Fleet, Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { View } from "./route.js" */
/** @import { Column } from "./table.js" */
/** @import { Availability, Statement, StatementLine } from "./types.d.ts" */

/** The address can narrow a statement to one value of any of these. */
const LABELS = /** @type {const} */ (["team", "user", "hardware", "class"]);
const GROUPINGS = [...LABELS, "cluster", "job"];
const PARTS = /** @type {const} */ ([
  ["Productive", "productive_cost"],
  ["Lost to infrastructure", "lost_to_infrastructure_cost"],
  ["Lost otherwise", "lost_otherwise_cost"],
  ["Paused, stalled or idle", "idle_cost"],
  ["Unreported", "unreported_cost"],
]);

/** @type {(fleet: Fleet, query: Query) => string[]} Those with events, newest first. */
function monthsOf(fleet, query) {
  const times = clustersIn(fleet, query)
    .flatMap(({ first_event, last_event }) => [first_event, last_event])
    .sort();
  const months = [];
  const month = new Date(`${times[0].slice(0, 7)}-01`);
  for (; month <= new Date(times[times.length - 1]); month.setUTCMonth(month.getUTCMonth() + 1)) {
    months.push(month.toISOString().slice(0, 7));
  }
  return months.reverse();
}

/** @param {number | null} ratio */
const changeText = (ratio) =>
  ratio !== null && `${ratio < 0 ? "" : "+"}${percent(ratio)} on the month before`;

/** @type {(statement: Statement, isWhole: boolean) => HTMLElement} */
function summary(statement, isWhole) {
  const { total, amount_due, closed, closed_at, currency } = statement;
  const { unheld_total, adjustments, adjustments_total } = statement;
  const adjusted =
    adjustments.length > 0 && `with ${money(adjustments_total.amount_due)} of adjustments`;
  return tiles(
    tile(
      inCurrency("Amount due", currency),
      money(amount_due),
      dotted(closed ? `closed ${minute(closed_at)}` : "still open", adjusted),
    ),
    tile(
      "GPU-hours",
      number(total.gpu_hours),
      total.unpriced_gpu_hours > 0 && `${number(total.unpriced_gpu_hours)} have no price`,
    ),
    tile(
      inCurrency("Lost to infrastructure", currency),
      money(total.lost_to_infrastructure_cost),
      Boolean(total.refund) && `${money(total.refund)} refunded`,
    ),
    isWhole &&
      tile(
        inCurrency("Held by nobody", currency),
        money(unheld_total?.cost),
        unheld_total && `${number(unheld_total.gpu_hours)} GPU-hours, not charged`,
      ),
    tile(
      "Energy, kWh",
      number(total.energy_kwh),
      dotted(
        total.metered_gpu_hours > 0
          ? "measured where sampled, and else estimated"
          : "estimated from rated power",
        total.co2e_kg !== null && `${number(total.co2e_kg)} kg CO2e`,
      ),
    ),
  );
}

/** @type {(line: Omit<StatementLine, "change">, by: string) => Child[]} */
function nameCell(line, by) {
  if (by === "job" && line.job && line.cluster)
    return [jobLink(line.cluster, line.job), hint(line.cluster)];
  const name = line[/** @type {"team"} */ (by)];
  return [name ? amendLink(name, { by: "job", [by]: name }) : "(none)"];
}

/** @type {(by: string) => Column<StatementLine>[]} */
const lineColumns = (by) => [
  [capitalized(by), (line) => nameCell(line, by), "name"],
  [
    "Cost",
    ({ cost, change }) => [h("b", {}, money(cost)), hint(changeText(change.cost_ratio))],
    "figure",
  ],
  ["GPU-hours", (line) => number(line.gpu_hours), "figure"],
  ...PARTS.map(
    ([label, part]) =>
      /** @type {Column<StatementLine>} */ ([label, (line) => money(line[part]), "figure"]),
  ),
];

/** @type {(statement: Statement, by: string) => Child} */
const adjustmentsPanel = ({ adjustments }, by) =>
  adjustments.length > 0 &&
  card(
    "Adjustments",
    "What has changed in months that are closed.",
    table(adjustments, [
      [capitalized(by), (line) => nameCell(line, by), "name"],
      ["Month", (line) => line.month],
      ["Amount due", (line) => money(line.amount_due), "figure"],
    ]),
  );

/** @param {Statement} statement */
const unheldPanel = ({ unheld }) =>
  unheld.length > 0 &&
  card(
    "Held by nobody",
    "Capacity that no job held, down nodes included.",
    table(
      unheld.toSorted((one, other) => other.gpu_hours - one.gpu_hours),
      [
        ["Pool", (each) => dotted(each.cluster, each.hardware), "name"],
        ["GPU-hours", (each) => number(each.gpu_hours), "figure"],
        ["Cost", (each) => money(each.cost), "figure"],
      ],
      { shown: 5 },
    ),
  );

/** @param {Availability} availability */
const availabilityTable = ({ clusters }) =>
  table(clusters, [
    ["Cluster", (each) => each.cluster, "name"],
    [
      "Availability",
      ({ availability, target }) => [
        nines(availability),
        target !== null && hint(`target ${nines(target)}`),
      ],
      "figure",
    ],
    ["GPU-hours down", (each) => number(each.downtime_gpu_hours), "figure"],
    ["Credit", (each) => money(each.credit), "figure"],
  ]);

/** @type {(ratio: number | null) => string} Contracts turn on the third decimal. */
const nines = (ratio) => (ratio === null ? percent(ratio) : `${(ratio * 100).toFixed(3)}%`);

/** @type {View} */
export async function statementView(query, fleet) {
  if (clustersIn(fleet, query).length === 0)
    return [heading("Statement", null), empty("No GPU time has been used yet.")];
  const months = monthsOf(fleet, query);
  const { cluster, month = months[0], by = "team", refund_infrastructure } = query;
  const owner = Object.fromEntries(LABELS.map((label) => [label, query[label]]));
  const names = Object.values(owner).filter(Boolean);
  const isWhole = names.length === 0;
  const asked = { cluster, month, refund_infrastructure, ...owner };
  const paging = new Paging(query);
  const [listed, statement, availability] = await Promise.all([
    get("statement", { ...asked, by, ...paging.query }),
    // Cents are rounded line by line, so the sums are those of the line that led here.
    get("statement", { ...asked, by: LABELS.find((label) => owner[label]) ?? "team" }),
    orError(get("availability", { cluster, month, limit: "1" })),
  ]);
  const regroup = (/** @type {string} */ value) =>
    amend({ by: value, ...Object.fromEntries(LABELS.map((label) => [label, ""])) });
  return [
    heading(
      isWhole ? "Statement" : `Statement of ${names.join(", ")}`,
      `${statement.month}, in the time zone ${statement.time_zone}`,
      clusterPicker(fleet, query),
      picker("Month", "month", inWords(months), month),
      picker("Group by", "by", inWords(GROUPINGS), by, regroup),
      picker(
        "Infrastructure's losses",
        "refund_infrastructure",
        { "": "charged", true: "refunded" },
        refund_infrastructure,
      ),
    ),
    summary(statement, isWhole),
    card(
      "Charges",
      `The five parts add up to the cost${statement.currency ? `, in ${statement.currency}` : ""}.`,
      listed.lines.length > 0
        ? table(listed.lines, lineColumns(by))
        : empty("No GPU time was used in this month."),
      paging.links(listed.lines.length, listed.line_count),
    ),
    adjustmentsPanel(listed, by),
    isWhole &&
      pair(
        unheldPanel(statement),
        card(
          "Availability",
          "Without planned work. A credit needs the cluster's availability target.",
          unlessFailed(availability, availabilityTable),
        ),
      ),
    ...statement.notes.map((text) => note(sentence(text))),
  ];
}
