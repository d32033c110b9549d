// The value of a column for a row and a span, as report/query/row_builder.c would work it out.
import { EXACT, IDLE, LAGGED, NOT_COUNTED, PARTIAL, SCALED, UNDEFINED, bins, drawnTimes, explorer, hasValue, inputs, isWhole, spanOf, timesOf, totals } from "./data.js";
import { evaluate } from "./formula.js";
import { addUp, stateOfSum } from "./sums.js";

/**
 * @typedef {import("./data.js").Column} Column
 * @typedef {import("./data.js").Span} Span
 * @typedef {import("./formula.js").Graded} Graded
 * @typedef {import("./rows.js").Row} Row
 *
 * @typedef {object} Figure
 * @property {number} value
 * @property {number} state
 * @property {bigint} [count]  The same, exactly, for an event that has no scale.
 * @property {() => number} margin  Half the width of its 95% interval; NaN if that is not known.
 *
 * @typedef {object} Extent  What is to be summed.
 * @property {Span} records
 * @property {number} counted
 * @property {boolean} hasRenaming  So rep would filter some thread otherwise than the bins do.
 */

/** @type {Graded} */
const UNKNOWN = { value: NaN, state: NOT_COUNTED };

/**
 * The whole run has a record of its own, after the last bin.
 * @param {Span} span
 */
export function extentOf(span) {
  const { counted } = timesOf(span);
  if (isWhole(span)) {
    return { records: spanOf(bins.length), counted, hasRenaming: false };
  }
  const hasRenaming = explorer.renamings.some(bin => span.first < bin && bin < span.end);
  return { records: span, counted, hasRenaming };
}

/** @param {number} bin */
export const extentOfBin = bin =>
  ({ records: spanOf(bin), counted: bins[bin].counted, hasRenaming: false });

/**
 * The row's amounts. A window can be in more doubt than the bins in which the row has any.
 * @param {Row} row
 * @param {Extent} extent
 * @param {number[]} wanted
 */
function sumOf({ strands, ranking }, { records, hasRenaming }, wanted) {
  const sum = addUp(strands, records, wanted);
  if (records.end - records.first === 1) {
    return sum;
  }
  sum.slice(0, inputs.length).forEach((amount, input) => {
    const isDoubted = ranking.doubts[input].slice(records.first, records.end).includes("1");
    if (amount) {
      amount.state = Math.max(
        amount.state, hasRenaming || isDoubted ? PARTIAL : IDLE, ranking.mayLag ? LAGGED : IDLE);
    }
  });
  return sum;
}

/**
 * CPUs take their turns together, so their margins do not add up as those of bins do.
 * @param {Row} row
 */
const hasMargins = row => row.facts !== null || row.ranking === totals;

/** @param {import("./sums.js").Amount | undefined} amount */
function marginOfAmount(amount) {
  if (!amount || amount.state <= EXACT) {
    return 0;
  }
  return amount.state === SCALED && amount.hasMargin ? Math.sqrt(amount.squaredMargins) : NaN;
}

/** @param {number} input @param {Row} row @param {Extent} extent @returns {Figure | null} */
export function figureOfInput(input, row, extent) {
  const amount = sumOf(row, extent, [input])[input];
  if (!amount) {
    return null;
  }
  const scale = input < inputs.length ? inputs[input].scale : 1;
  return {
    value: Number(amount.count) * scale,
    state: amount.state,
    count: scale === 1 ? amount.count : undefined,
    margin: () => hasMargins(row) ? marginOfAmount(amount) * Math.abs(scale) : NaN,
  };
}

/** For the rows of hosts and regions: where their time and entries are, as if they were inputs. */
export const OWN_DURATION = inputs.length, OWN_ENTRIES = inputs.length + 1;

/** @param {Row} row @param {Extent} extent @param {number} input @returns {Graded} */
function ownOperand(row, extent, input) {
  const figure = row.ranking.width > inputs.length && figureOfInput(input, row, extent);
  if (!figure) {
    return { value: 0, state: IDLE };
  }
  if (!hasValue(figure.state)) {
    return UNKNOWN;
  }
  return { value: figure.value, state: figure.state === EXACT ? IDLE : figure.state };
}

/** @param {Row} row @param {Extent} extent @returns {Graded} */
function durationOf(row, extent) {
  if (row.ranking.width === inputs.length || row.isAll) {
    return { value: extent.counted / 1e9, state: IDLE };
  }
  const own = row.facts ? ownOperand(row, extent, OWN_DURATION) : UNKNOWN;
  return { value: own.value / 1e9, state: own.state };
}

/**
 * Several CPUs together have a number of cores that the page does not know.
 * @param {Row} row
 */
function sizesOf(row) {
  // Either every row of a ranking has its own, or none has.
  const [first] = row.ranking.rows;
  const hasOwn = !row.isAll && first && first.sizes;
  const facts = hasOwn ? row.facts : totals.rows[0];
  return facts && facts.sizes || [];
}

/** @param {import("./sums.js").Sum} sum @param {number[]} wanted @param {number} factor */
function sumOperand(sum, wanted, factor) {
  const amounts = wanted.flatMap(input => sum[input] || []);
  const state = amounts.map(amount => amount.state).reduce(stateOfSum, IDLE);
  if (!amounts.length || !hasValue(state)) {
    return UNKNOWN;
  }
  return { value: Number(amounts.reduce((all, one) => all + one.count, 0n)) * factor, state };
}

/** @param {import("./data.js").Formula} formula @param {Row} row @param {Extent} extent */
function bind(formula, row, extent) {
  const wanted = [...new Set(formula.operands.flatMap(operand => operand.inputs))];
  const sum = sumOf(row, extent, wanted);
  const operands = formula.operands.map(operand => {
    const number = operand.number === null ? NaN : operand.number;
    switch (operand.from) {
      case "number":
        return { value: number, state: IDLE };
      case "inputs":
        return sumOperand(sum, operand.inputs, number);
      case "duration":
        return durationOf(row, extent);
      case "entries":
        return ownOperand(row, extent, OWN_ENTRIES);
      case "size":
        return number in sizesOf(row) ? { value: sizesOf(row)[number], state: IDLE } : UNKNOWN;
      default:
        return UNKNOWN;
    }
  });
  return { wanted, sum, operands };
}

/**
 * The page does not know which inputs err together, so it takes the worst: that all do.
 * @param {import("./data.js").Formula} formula
 * @param {ReturnType<typeof bind>} bound
 */
function boundMargin(formula, { sum, operands }) {
  const result = evaluate(formula, operands).value;
  return formula.operands.reduce((margin, operand, index) => {
    const { value, state } = operands[index];
    if (state !== SCALED) {
      return margin;
    }
    const step = value * 1e-6 || 1e-6;
    const nudged = [...operands];
    nudged[index] = { value: value + step, state };
    const slope = (evaluate(formula, nudged).value - result) / step * (operand.number || 0);
    const own = operand.inputs.reduce((all, input) => all + marginOfAmount(sum[input]), 0);
    return slope === 0 ? margin : margin + Math.abs(slope) * own;
  }, 0);
}

/** @param {Column} column @param {Row} row @param {Extent} extent @returns {Figure | null} */
export function figureOf(column, row, extent) {
  const formula = column.formula;
  if (!formula) {
    return figureOfInput(column.input, row, extent);
  }
  const bound = bind(formula, row, extent);
  const amounts = bound.wanted.flatMap(input => bound.sum[input] || []);
  if (column.usesEvents && !amounts.length) {
    return null;
  }
  const result = evaluate(formula, bound.operands);
  const value = result.value * column.scale;
  let state = column.usesEvents ? result.state : Math.max(result.state, EXACT);
  if (!isFinite(value) && hasValue(state)) {
    state = UNDEFINED;
  }
  // Some inputs would hold all of a tree of tasks, and others only some of its threads.
  const hasTrees = bound.wanted.some(input => inputs[input].isOfTrees);
  if (hasTrees && amounts.some(amount => amount.isPartOfTree)) {
    state = NOT_COUNTED;
  }
  const { first, end } = extent.records;
  const margin = () => {
    if (row.ranking === totals && end === first + 1) {
      return Number(column.margins[first]);
    }
    return hasMargins(row) ? boundMargin(formula, bound) * Math.abs(column.scale) : NaN;
  };
  return { value, state, margin };
}

/** @param {Column} column @param {Row} row @param {Extent} extent */
export function passesThreshold(column, row, extent) {
  if (!column.threshold) {
    return false;
  }
  const { value, state } = evaluate(column.threshold, bind(column.threshold, row, extent).operands);
  return hasValue(state) && isFinite(value) && value !== 0;
}

/**
 * Bins differ in length, so a count is drawn per second.
 * @param {Column} column
 */
export const isDrawnAsRate = column => !column.formula && !inputs[column.input].isLevel;

/**
 * What to draw for a bin: null where there is no value.
 * @param {Column} column
 * @param {Row} row
 * @param {number} bin
 */
export function pointOf(column, row, bin) {
  const figure = figureOf(column, row, extentOfBin(bin));
  const { start, end } = drawnTimes(bin);
  const seconds = isDrawnAsRate(column) ? (end - start) / 1e9 : 1;
  if (!figure || !hasValue(figure.state) || !seconds) {
    return null;
  }
  const margin = () => figure.margin() / seconds;
  return { value: figure.value / seconds, state: figure.state, margin };
}

/**
 * For sorting: the lowest if there is no value.
 * @param {Figure | null} figure
 */
export const magnitude = figure => figure && hasValue(figure.state) ? figure.value : -Infinity;
