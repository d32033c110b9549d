// Numbers and times as text.
import { EXACT, SCALED, binAt, bins, explorer, hasValue, stateNames, timesOf } from "./data.js";
import { isDrawnAsRate } from "./figures.js";

/** @typedef {import("./figures.js").Figure} Figure */

const withDecimals = [0, 1, 2, 3].map(digits => new Intl.NumberFormat(
  "en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }));
const inShort = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** @param {number | bigint} count */
export const formatCount = count => withDecimals[0].format(count);

/**
 * With as many decimals as rep's tables of totals have.
 * @param {number} value
 */
export function formatValue(value) {
  if (Math.abs(value) < 10) {
    return withDecimals[3].format(value);
  }
  return withDecimals[Math.abs(value) < 1e5 ? 2 : 0].format(value);
}

/**
 * For an axis or a key: 1.25M.
 * @param {number} value
 */
export function formatShort(value) {
  const prefixes = ["", "k", "M", "G", "T", "P"];
  let size = 0;
  while (Math.abs(value) >= 9999.5 * 1000 ** size && size + 1 < prefixes.length) {
    size++;
  }
  return inShort.format(value / 1000 ** size) + prefixes[size];
}

/** What goes before a number that is not exact, by its state. */
export const stateMarks = ["", "", "≈", "‡", "†"];

/** @param {Figure} figure */
function formatMargin(figure) {
  const margin = figure.state === SCALED ? figure.margin() : NaN;
  if (!isFinite(margin)) {
    return "";
  }
  if (figure.value === 0) {
    return ` ±${formatValue(margin)}`;
  }
  // Only a margin of 0 may look like one.
  const percent = 100 * margin / Math.abs(figure.value);
  return ` ±${withDecimals[1].format(percent && Math.max(percent, 0.1))}%`;
}

/** @param {Figure} figure */
const formatNumber = figure =>
  figure.count === undefined ? formatValue(figure.value) : formatCount(figure.count);

/**
 * For a table, which has the unit in its heading.
 * @param {Figure | null} figure
 */
export function formatFigure(figure) {
  if (!figure || !hasValue(figure.state)) {
    return "–";
  }
  return stateMarks[figure.state] + formatNumber(figure) + formatMargin(figure);
}

/**
 * With its unit and its state in words.
 * @param {Figure | null} figure
 * @param {string} unit
 */
export function describeFigure(figure, unit) {
  if (!figure || !hasValue(figure.state)) {
    return figure ? stateNames[figure.state] : "nothing counted";
  }
  const state = figure.state > EXACT ? ` (${stateNames[figure.state]})` : "";
  return `${formatNumber(figure)} ${unit}`.trim() + formatMargin(figure) + state;
}

/** @param {import("./data.js").Column} column */
export const drawnUnit = column =>
  isDrawnAsRate(column) ? `${column.unit} per second`.trim() : column.unit;

/** @param {number} ns */
export function formatLength(ns) {
  /** @type {[number, string][]} */
  const units = [[864e11, "days"], [36e11, "h"], [6e10, "min"], [1e9, "s"], [1e6, "ms"]];
  const [size, unit] = units.find(([least]) => ns >= least * (least > 1e9 ? 2 : 1)) || [1e3, "µs"];
  return `${inShort.format(ns / size)} ${unit}`;
}

const runLength = bins.length && bins[bins.length - 1].end - bins[0].start;
const hasClock = bins.length > 0 && bins.every(bin => bin.clock);

/** People know a long run by the time of day. */
export const usesClock = hasClock && (explorer.showsClock || runLength > 600e9);

/**
 * In milliseconds. The clock may be set during a run, so each bin has its own.
 * @param {number} time
 */
export function clockAt(time) {
  const bin = bins[binAt(time)];
  return (bin.clock || 0) - (bin.end - time) / 1e6;
}

/**
 * @param {number} time
 * @param {number} step  How finely times must be told apart.
 */
function formatClock(time, step) {
  const [date, rest] = new Date(Math.round(clockAt(time))).toISOString().split("T");
  let length = "hh:mm:ss.fff".length;
  if (step >= 1e9) {
    length = step >= 60e9 ? "hh:mm".length : "hh:mm:ss".length;
  }
  return (runLength > 12 * 3600e9 ? `${date.slice("yyyy-".length)} ` : "") + rest.slice(0, length);
}

/** @param {number} time @param {number} step */
export function formatTime(time, step = runLength / bins.length / 20) {
  if (usesClock) {
    return formatClock(time, step);
  }
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step / 1e9) - 1e-9), 0), 9);
  return `${(time / 1e9).toFixed(decimals)} s`;
}

/** @param {import("./data.js").Span} span */
export function formatSpan(span) {
  const { start, end } = timesOf(span);
  const day = hasClock && !usesClock ? `, from ${formatClock(start, 1)}` : "";
  return `${formatTime(start)} to ${formatTime(end)} (${formatLength(end - start)}${day})`;
}

/**
 * The flag that asks rep for the same window.
 * @param {import("./data.js").Span} span
 */
export function formatWindowFlag(span) {
  const cuts = [span.first ? bins[span.first - 1].cut : explorer.firstCut, bins[span.end - 1].cut];
  const seconds = cuts.map(cut => cut ? (cut / 1e9).toFixed(9).replace(/\.?0*$/, "") : "");
  return seconds.some(text => text) ? ` --time ${seconds[0] || 0},${seconds[1]}` : "";
}
