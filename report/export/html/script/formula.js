// Evaluates a metric's formula. It must agree with common/expr_eval.c, and a test holds it to that.
import { IDLE } from "./data.js";

/** @typedef {{value: number, state: number}} Graded  It has the worst state that it depends on. */

/** @type {Record<string, (a: number, b: number) => number | boolean>} */
const operators = {
  "|": (a, b) => a !== 0 || b !== 0,
  "^": (a, b) => (a !== 0) !== (b !== 0),
  "&": (a, b) => a !== 0 && b !== 0,
  "lt": (a, b) => a < b,
  "gt": (a, b) => a > b,
  "le": (a, b) => a <= b,
  "ge": (a, b) => a >= b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => b === 0 ? NaN : a / b,
  "ratio": (a, b) => a / b,
  "%": (a, b) => Math.max(Math.abs(a), Math.abs(b)) < 2 ** 63 ? Math.trunc(a) % Math.trunc(b) : NaN,
  "min": Math.min,
  "max": Math.max,
};

/** @param {string} operator @param {number} a @param {number} b */
function apply(operator, a, b) {
  if (operator === "ratio" && b === 0) {
    return 0;
  }
  return isNaN(a) || isNaN(b) ? NaN : Number(operators[operator](a, b));
}

/**
 * True for the 0 of "0 & x" and the 1 of "1 | x".
 * @param {string} operator
 * @param {Graded} side
 */
function decides(operator, side) {
  return !isNaN(side.value) && operator === (side.value === 0 ? "&" : "|");
}

/** @param {import("./data.js").Formula} formula @param {Graded[]} operands */
export function evaluate(formula, operands) {
  /** @type {Graded[]} A metric that is named twice is worked out once. */
  const known = [];

  /** @param {number} ifTrue @param {number} ifFalse @param {number} test @returns {Graded} */
  function choose(ifTrue, ifFalse, test) {
    const condition = visit(test);
    if (isNaN(condition.value) && formula.nodes[test][0] !== "n") {
      return condition;
    }
    const taken = visit(condition.value !== 0 ? ifTrue : ifFalse);
    return { value: taken.value, state: Math.max(taken.state, condition.state) };
  }

  /** @param {string} operator @param {number} left @param {number} right @returns {Graded} */
  function combine(operator, left, right) {
    const a = visit(left), b = visit(right);
    const decisive = [a, b].find(side => decides(operator, side));
    if (decisive) {
      return { value: Number(operator === "|"), state: decisive.state };
    }
    return { value: apply(operator, a.value, b.value), state: Math.max(a.state, b.state) };
  }

  /** @param {number} index @returns {Graded} */
  function visit(index) {
    const [operator, left, right, test] = formula.nodes[index];
    switch (operator) {
      case "n":
        return { value: left === null ? NaN : left, state: IDLE };
      case "o":
        return operands[left];
      case "m":
        known[index] = known[index] || visit(left);
        return known[index];
      case "neg": {
        const { value, state } = visit(left);
        return { value: -value, state };
      }
      case "if":
        return choose(left, right, test);
      default:
        return combine(operator, left, right);
    }
  }

  return visit(formula.root);
}
