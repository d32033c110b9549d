// What the reader has chosen. Every part of the page draws from this, and only changes it here.
import { bins, columns, explorer, rankings, wholeRun } from "./data.js";
import { clamp } from "./dom.js";

/** @typedef {import("./data.js").Span} Span */

export const view = {
  span: wholeRun,
  column: columns[explorer.firstColumn],
  /** @type {import("./data.js").Ranking | undefined} */
  ranking: rankings.find(ranking => ranking.rows.length > 1) || rankings[0],
  /** @type {{ranking: import("./data.js").Ranking, index: number} | null} */
  chosen: null,
  search: "",
  /** @type {Span[]} The windows to go back to. */
  earlier: [],
};

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export const onChange = listener => listeners.push(listener);

/** @param {Partial<typeof view>} changes */
export function change(changes) {
  Object.assign(view, changes);
  listeners.forEach(listener => listener());
}

/**
 * Moves the span into the run if it sticks out.
 * @param {Span} span
 */
export function select(span) {
  const length = clamp(span.end - span.first, 1, bins.length);
  const first = clamp(span.first, 0, bins.length - length);
  if (first !== view.span.first || first + length !== view.span.end) {
    change({ span: { first, end: first + length }, earlier: [...view.earlier, view.span] });
  }
}

export function goBack() {
  const earlier = [...view.earlier];
  change({ span: earlier.pop() || view.span, earlier });
}

/**
 * @param {number} factor  Of the window's length.
 * @param {number} middle  A bin.
 */
export function zoom(factor, middle = (view.span.first + view.span.end - 1) / 2) {
  const length = Math.ceil((view.span.end - view.span.first) * factor);
  const first = Math.round(middle - (length - 1) / 2);
  select({ first, end: first + length });
}

/** @param {number} windows */
export function pan(windows) {
  const step = windows * (view.span.end - view.span.first);
  select({ first: view.span.first + step, end: view.span.end + step });
}

/** @param {import("./rows.js").Row} row */
export const isChosen = row =>
  view.chosen !== null && view.chosen.ranking === row.ranking && view.chosen.index === row.index;

/**
 * Choosing it again lets go of it.
 * @param {import("./rows.js").Row} row
 */
export function toggleChosen(row) {
  change({ chosen: isChosen(row) ? null : { ranking: row.ranking, index: row.index } });
}
