// The table that says who counted most in the selected window.
import { toneOf } from "./chart.js";
import { LAGGED, PARTIAL, SCALED, columns, hasValue, rankings, stateNames } from "./data.js";
import { button, clamp, element, hint, refill, section } from "./dom.js";
import { OWN_DURATION, OWN_ENTRIES, extentOf, figureOf, figureOfInput, magnitude } from "./figures.js";
import { formatCount, formatFigure, formatWindowFlag, stateMarks } from "./format.js";
import { matchesSearch, mergeRows, rowOfAll, rowsInWindow, rowsOf, sortRows } from "./rows.js";
import { change, isChosen, onChange, toggleChosen, view } from "./view.js";

/**
 * @typedef {import("./data.js").Column} Column
 * @typedef {import("./data.js").Ranking} Ranking
 * @typedef {import("./figures.js").Figure} Figure
 * @typedef {import("./rows.js").Row} Row
 */

const ROWS_AT_FIRST = 15, NARROWEST_COLUMN = 100;

/** @type {Record<number, string>} */
const stateMeanings = {
  [SCALED]: "estimated, as it shared a counter, with its 95% margin if that is known",
  [LAGGED]: "lagged: a thread may not have been read at the edges of the window",
  [PARTIAL]: "partial: some counts may be missing, or another row's",
};

/** @param {Figure | null} figure */
export function figureCell(figure) {
  const tone = figure && hasValue(figure.state) ? toneOf(figure.state) : "absent";
  const title = figure ? stateNames[figure.state] : "nothing counted";
  return element("td", { class: `number ${tone}`, title }, formatFigure(figure));
}

/** @param {number} share */
export function barCell(share) {
  const style = `width:${isFinite(share) ? 100 * clamp(share, 0, 1) : 0}%`;
  return element("td", { class: "bar" }, element("div", { style }));
}

/**
 * The first so many rows; one for all the others, so that they add up; and their sum.
 * @param {Ranking} ranking
 * @param {number} most
 */
function listRows(ranking, most) {
  const { rows, rest } = rowsOf(ranking);
  const present = rowsInWindow(rows);
  const found = sortRows(present.filter(matchesSearch), view.column);
  const shown = found.slice(0, most), isShown = new Set(shown);
  const others = present.filter(row => !isShown.has(row));
  const hasMerged = rowsInWindow([rest]).length > 0;
  const parts = [
    ...others.length ? [`${formatCount(others.length)} more`] : [],
    ...hasMerged ? [`up to ${formatCount(ranking.merged)} merged`] : [],
  ];
  const label = `the rest: ${parts.join(", ")}`;
  const sums = parts.length ? [mergeRows(ranking, [...others, rest], label)] : [];
  return { shown, sums: [...sums, rowOfAll(ranking)], found: found.length };
}

/** @param {Row} row */
function nameCell(row) {
  if (!row.facts) {
    return element("th", { scope: "row" }, row.label);
  }
  const { host, synopsis, args } = row.facts;
  const name = button(row.label, () => toggleChosen(row), {
    "data-key": `row ${row.index}`, "aria-pressed": String(isChosen(row)), title: args || row.label,
  });
  const detail = [host, synopsis].filter(text => text).join(" ");
  return element("th", { scope: "row" }, name, ...detail ? [element("small", {}, detail)] : []);
}

/** @param {Column} column */
function headingCell(column) {
  const sort = column === view.column ? "descending" : "none";
  const name = button(column.name, () => change({ column }));
  // A long name may wrap between its words, so that more columns fit.
  name.replaceChildren(...column.name.split(/(?<=[_./])/).flatMap(word => [word, element("wbr")]));
  return element(
    "th", { scope: "col", class: "number", "aria-sort": sort },
    name, element("small", {}, column.unit));
}

/**
 * @typedef {object} TableColumn
 * @property {HTMLElement} heading
 * @property {(row: Row) => Figure | null} figure
 */

/**
 * The one that is sorted by comes first.
 * @param {Ranking} ranking
 * @returns {TableColumn[]}
 */
function tableColumns(ranking) {
  const extent = extentOf(view.span);
  const [first, ...others] = [view.column, ...columns.filter(column => column !== view.column)]
    .map(column => ({
      heading: headingCell(column),
      figure: (/** @type {Row} */ row) => figureOf(column, row, extent),
    }));
  /** @type {[string, string, number][]} */
  const ofRegions = [["entries", "", OWN_ENTRIES], ["wall time", "ns", OWN_DURATION]];
  const own = (ranking.name === "region" ? ofRegions : []).map(([name, unit, input]) => ({
    heading: element("th", { scope: "col", class: "number" }, name, element("small", {}, unit)),
    figure: (/** @type {Row} */ row) => row.facts && figureOfInput(input, row, extent),
  }));
  return [first, ...own, ...others];
}

/**
 * Fills the table with the first column and as many of the others as fit, since a number that is
 * cut off at the edge reads as another number. Returns how many of the others those are.
 * @param {HTMLTableElement} table
 * @param {Row[]} rows
 * @param {TableColumn[]} listed
 */
function fillTable(table, rows, [first, ...others]) {
  const figures = rows.map(first.figure);
  const largest = Math.max(...figures.filter((_, index) => rows[index].facts).map(magnitude));
  const lines = rows.map((row, index) => element(
    "tr", { class: row.facts ? "" : "sum" }, nameCell(row), figureCell(figures[index]),
    barCell(row.facts ? magnitude(figures[index]) / largest : 0)));
  const headings = element(
    "tr", {}, element("th", { scope: "col" }, rows[0].ranking.name), first.heading,
    element("td", { class: "bar" }));
  const tried = others.slice(0, innerWidth / NARROWEST_COLUMN);
  for (const { heading, figure } of tried) {
    headings.append(heading);
    lines.forEach((line, index) => line.append(figureCell(figure(rows[index]))));
  }
  refill(table, [element("thead", {}, headings), element("tbody", {}, ...lines)]);

  const edge = /** @type {Element} */ (table.parentElement).getBoundingClientRect().right;
  const cut = tried.filter(({ heading }) => heading.getBoundingClientRect().right > edge + 0.5);
  for (const line of [headings, ...lines]) {
    cut.forEach(() => line.deleteCell(-1));
  }
  return tried.length - cut.length;
}

/** @param {Ranking} ranking @param {HTMLElement} table */
function footnotes(ranking, table) {
  const meanings = [SCALED, LAGGED, PARTIAL]
    .filter(state => table.querySelector(`td[title="${stateNames[state]}"]`))
    .map(state => `${stateMarks[state]} ${stateMeanings[state]}.`);
  if (extentOf(view.span).hasRenaming) {
    meanings.push("In this window a thread was renamed into or out of the filter. The page " +
      "goes by its name in each bin, and rep by its last.");
  }
  if (ranking.name === "region") {
    meanings.push("Each region is without those inside it.");
  }
  return [
    ...[...meanings, ...ranking.remarks].map(text => hint(text)),
    element("code", { id: "command" }, ranking.command + formatWindowFlag(view.span)),
  ];
}

function rankingControls() {
  const tabs = element("div", { class: "tabs", role: "group", "aria-label": "Group by" });
  const sort = element("select", { id: "sort" }, ...columns.map(column => new Option(column.name)));
  const search =
    element("input", { id: "search", type: "search", placeholder: "name or argument" });
  sort.addEventListener("change", () => change({ column: columns[sort.selectedIndex] }));
  search.addEventListener("input", () => change({ search: search.value }));
  onChange(() => {
    refill(tabs, rankings.map(ranking => button(
      ranking.name, () => change({ ranking }), { "aria-pressed": `${ranking === view.ranking}` })));
    sort.selectedIndex = columns.indexOf(view.column);
  });
  const labels = [element("label", {}, "Sort by ", sort), element("label", {}, "Search ", search)];
  return [tabs, element("div", { class: "line" }, ...labels)];
}

export function rankingSection() {
  const table = element("table"), more = hint(), notes = element("div");
  let mostRows = ROWS_AT_FIRST, columnsSkipped = 0;

  function update() {
    const ranking = /** @type {Ranking} */ (view.ranking);
    const { shown, sums, found } = listRows(ranking, mostRows);
    const [first, ...others] = tableColumns(ranking);
    const skipped = columnsSkipped < others.length ? columnsSkipped : 0;
    const fitted = fillTable(table, [...shown, ...sums], [first, ...others.slice(skipped)]);
    const moreRows = button("More rows", () => {
      mostRows *= 4;
      update();
    });
    const nextColumns = button("Next columns", () => {
      columnsSkipped = skipped + Math.max(fitted, 1);
      update();
    });
    const count = ` ${1 + fitted} of ${1 + others.length} columns; sorting by one shows it too. `;
    refill(more, [
      ...found > mostRows ? [moreRows, " "] : [],
      ...fitted < others.length && fitted + skipped > 0 ? [nextColumns] : [],
      fitted < others.length ? count : "",
      view.search && !found ? `No ${ranking.name} in this window matches.` : "",
    ]);
    notes.replaceChildren(...footnotes(ranking, table));
  }

  const controls = rankingControls();
  onChange(update);
  return section(
    "ranking", "In this window", ...controls, element("div", { class: "scroll" }, table), more,
    notes);
}
