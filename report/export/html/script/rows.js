// The rows of a ranking, as they are for the selected window.
import { totals } from "./data.js";
import { extentOf, figureOf, magnitude } from "./figures.js";
import { REST, hasAmounts, rowOfStrand, strandsOf } from "./sums.js";
import { view } from "./view.js";

/**
 * @typedef {import("./data.js").Ranking} Ranking
 *
 * @typedef {object} Row
 * @property {Ranking} ranking
 * @property {number} index
 * @property {import("./data.js").Facts | null} facts  Null if it stands for several.
 * @property {boolean} isAll
 * @property {string} label
 * @property {import("./sums.js").Strand[]} strands
 */

/**
 * As in rep, a task has the name that it had when the window ended.
 * @param {import("./data.js").Facts} facts
 */
function labelOf(facts) {
  return facts.names.reduce((last, [bin, own]) => bin < view.span.end ? own : last, "");
}

/**
 * Every row, whether or not it counted anything in the window; and the rest.
 * @param {Ranking} ranking
 */
export function rowsOf(ranking) {
  /** @type {Row[]} */
  const rows = ranking.rows.map((facts, index) =>
    ({ ranking, index, facts, isAll: false, label: labelOf(facts), strands: [] }));
  const rest = mergeRows(ranking, [], "");
  for (const strand of strandsOf(ranking)) {
    (rows[rowOfStrand(strand, view.span.end - 1)] || rest).strands.push(strand);
  }
  return { rows, rest };
}

/** @param {Ranking} ranking @param {Row[]} rows @param {string} label @returns {Row} */
export function mergeRows(ranking, rows, label) {
  const strands = rows.flatMap(row => row.strands);
  return { ranking, index: REST, facts: null, isAll: false, label, strands };
}

/** @param {Ranking} ranking @returns {Row} */
export function rowOfAll(ranking = totals) {
  // Lagged or estimated rows need not sum to the total.
  const label = ranking === totals ? "total" : "sum";
  return { ...mergeRows(ranking, [], label), isAll: true, strands: strandsOf(ranking) };
}

export const chosenRow = () => view.chosen && rowsOf(view.chosen.ranking).rows[view.chosen.index];

/**
 * Those that rep would print for the window.
 * @param {Row[]} rows
 */
export function rowsInWindow(rows) {
  const { records } = extentOf(view.span);
  return rows.filter(row => row.strands.some(strand => hasAmounts(strand, records)));
}

/**
 * Largest first.
 * @param {Row[]} rows
 * @param {import("./data.js").Column} column
 */
export function sortRows(rows, column) {
  const extent = extentOf(view.span);
  return rows
    .map(row => ({ row, size: magnitude(figureOf(column, row, extent)) }))
    .sort((a, b) => b.size - a.size || 0)
    .map(({ row }) => row);
}

/**
 * True if its name, arguments or host have every word of the search.
 * @param {Row} row
 */
export function matchesSearch(row) {
  const facts = row.facts || { args: "", synopsis: "", host: "" };
  const text = [row.label, facts.args, facts.synopsis, facts.host].join(" ").toLowerCase();
  return view.search.toLowerCase().split(/\s+/).every(word => text.includes(word));
}
