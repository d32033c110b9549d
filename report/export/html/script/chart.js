// The picture of one column over time: the total, or a chosen row against it.
import { EXACT, SCALED, binsOf } from "./data.js";
import { clamp, colour } from "./dom.js";
import { extentOfBin, figureOf, isDrawnAsRate, pointOf } from "./figures.js";
import { describeFigure, drawnUnit, formatShort, formatValue } from "./format.js";
import { edgesOf, isSliver } from "./plot.js";
import { rowOfAll } from "./rows.js";

/**
 * @typedef {import("./data.js").Column} Column
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{bin: number, value: number, margin: number, state: number}} Step
 */

/** @param {Column} column @param {Row} row @param {import("./data.js").Span} span */
function stepsOf(column, row, span) {
  return binsOf(span).flatMap(bin => {
    const point = pointOf(column, row, bin);
    if (!point) {
      return [];
    }
    const margin = point.state === SCALED && point.margin() || 0;
    return [{ bin, value: point.value, margin, state: point.state }];
  });
}

/**
 * It always takes in 0, and a margin only as far as doubles it.
 * @param {Step[]} steps
 */
function rangeOf(steps) {
  const counted = steps.filter(step => steps.length === 1 || !isSliver(step.bin));
  const values = counted.map(step => step.value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const reach = Math.max(0, ...counted.map(step => step.value + step.margin));
  return { low, high: Math.min(reach, 2 * high) };
}

/** @param {number} state */
export function toneOf(state) {
  if (state <= EXACT) {
    return "exact";
  }
  return state === SCALED ? "estimate" : "doubt";
}

/**
 * @param {import("./plot.js").Surface} surface
 * @param {Step[]} steps
 * @param {(value: number) => number} y
 * @param {string} [tone]  One for all, in place of those of their states.
 */
function drawSteps(surface, steps, y, tone) {
  const { pen } = surface;
  const tones = new Map(["exact", "estimate", "doubt", "ghost"].map(name => [name, colour(name)]));
  for (const { bin, value, margin, state } of steps) {
    const { left, width } = edgesOf(surface, bin);
    pen.fillStyle = tones.get(tone || toneOf(state)) || "";
    pen.globalAlpha = state === SCALED && !tone ? 0.15 : 0.55;
    pen.fillRect(left, y(value), width, y(0) - y(value));
    if (margin && !tone) {
      pen.globalAlpha = 0.45;
      pen.fillRect(left, y(value + margin), width, y(value - margin) - y(value + margin));
    }
    pen.globalAlpha = 1;
    pen.fillRect(left, y(value) - 0.75, width, 1.5);
  }
}

/** @param {Column} column @param {Row} row @param {number} bin */
export function describeBin(column, row, bin) {
  const point = isDrawnAsRate(column) && pointOf(column, row, bin);
  const figure = describeFigure(figureOf(column, row, extentOfBin(bin)), column.unit);
  const rate = point ? `, or ${formatValue(point.value)} ${drawnUnit(column)}` : "";
  return `${row.isAll ? "" : `${row.label} `}${column.name}: ${figure}${rate}`;
}

/**
 * @param {Column} column
 * @param {Row | null} chosen
 * @param {import("./data.js").Span} span
 * @param {number} height
 * @returns {import("./plot.js").Picture}
 */
export function chartOf(column, chosen, span, height) {
  const all = rowOfAll();
  const front = stepsOf(column, chosen || all, span);
  let behind = chosen ? stepsOf(column, all, span) : [];
  // Beside a much larger total, a row's own history could not be seen.
  if (rangeOf(front).high > 0 && rangeOf(front).high < rangeOf(behind).high / 5) {
    behind = [];
  }
  const { low, high } = rangeOf([...behind, ...front]);
  const y = (/** @type {number} */ value) =>
    height * clamp(1 - (value - low) / (high - low || 1), 0, 1);
  return {
    span,
    height,
    lanes: 1,
    labels: [{ y: 4, content: formatShort(high) }, { y: height - 4, content: formatShort(low) }],
    paint(surface) {
      drawSteps(surface, behind, y, "ghost");
      drawSteps(surface, front, y);
    },
    describe: bin => [...chosen ? [chosen] : [], all].map(row => describeBin(column, row, bin)),
  };
}
