// A plot of every trial for each event and metric, in the order in which the trials ran.
import { EXACT, allTrials, stateNames } from "./data.js";
import { button, colour, element, hint, onRestyle, refill, section, startDrawing } from "./dom.js";

/** @typedef {import("./data.js").Trials} Trials */

const PLOTS_AT_FIRST = 6, TRIALS_HEIGHT = 120, SIDE_TONES = 6, PADDING = 8;

/** @param {number} side */
const sideTone = side => `side${side % SIDE_TONES}`;

/** @param {Trials} trials */
function extremesOf({ sides }) {
  const ends = sides.map(side => ({
    side,
    least: side.values.reduce((a, b) => Math.min(a, b)),
    most: side.values.reduce((a, b) => Math.max(a, b)),
  }));
  const lowest = ends.reduce((a, b) => b.least < a.least ? b : a);
  const highest = ends.reduce((a, b) => b.most > a.most ? b : a);
  return {
    low: lowest.least, lowText: lowest.side.leastText,
    high: highest.most, highText: highest.side.mostText,
  };
}

/**
 * Sides differ in shape as well as in colour.
 * @param {HTMLCanvasElement} canvas
 * @param {Trials} trials
 */
function drawTrials(canvas, trials) {
  const { pen, width } = startDrawing(canvas, TRIALS_HEIGHT);
  const { low, high } = extremesOf(trials);
  const count = Math.max(...trials.sides.map(side => side.values.length));
  const y = (/** @type {number} */ value) =>
    PADDING + (TRIALS_HEIGHT - 2 * PADDING) * (high > low ? (high - value) / (high - low) : 0.5);
  const radius = count > 100 ? 1.5 : 3;
  trials.sides.forEach((side, index) => {
    const offset = (index + 1) / (trials.sides.length + 1);
    pen.fillStyle = colour(sideTone(index));
    pen.fillRect(0, Math.round(y(side.mean)), width, 1);
    side.values.forEach((value, trial) => {
      const x = width * (trial + offset) / count;
      pen.beginPath();
      if (index % 2) {
        pen.rect(x - radius, y(value) - radius, 2 * radius, 2 * radius);
      } else {
        pen.arc(x, y(value), radius, 0, 2 * Math.PI);
      }
      pen.fill();
    });
  });
}

/** @param {Trials} trials */
function makeTrialPlot(trials) {
  const { lowText, highText } = extremesOf(trials);
  const summary = `${trials.name} in each trial, from ${lowText} to ${highText}`;
  const canvas = element("canvas", { role: "img", "aria-label": summary });
  const labels = element(
    "div", { class: "labels" }, element("div", { style: `top:${PADDING}px` }, highText),
    element("div", { style: `top:${TRIALS_HEIGHT - PADDING}px` }, lowText));
  const key = trials.sides.map(({ side, values, meanText, state }, index) => {
    const doubt = state > EXACT ? ` (${stateNames[state]})` : "";
    const text = `${side ? `${side}: ` : ""}mean ${meanText}${doubt} of ${values.length}`;
    const shape = index % 2 ? "swatch" : "swatch round";
    return element("div", { class: shape, style: `--tone:var(--${sideTone(index)})` }, text);
  });
  const made = element(
    "figure", {}, element("h3", {}, trials.name),
    element("div", { class: "plot trials" }, labels, element("div", { class: "area" }, canvas)),
    element("figcaption", {}, ...key));
  return { element: made, draw: () => drawTrials(canvas, trials) };
}

/**
 * @param {Element} next  Canvases have a width only once they are in the page.
 */
export function addTrialsSection(next) {
  const grid = element("div", { class: "grid" }), more = hint();
  /** @type {ReturnType<typeof makeTrialPlot>[]} */
  const made = [];
  const redraw = () => made.forEach(plot => plot.draw());

  /** @param {number} count */
  function showFirst(count) {
    made.push(...allTrials.slice(made.length, count).map(makeTrialPlot));
    grid.replaceChildren(...made.map(plot => plot.element));
    const showAll = button(`All ${allTrials.length} plots`, () => showFirst(Infinity));
    refill(more, [
      ...made.length < allTrials.length ? [showAll, " "] : [],
      "Trials run from left to right, and a line is their mean. The axes do not start at 0.",
    ]);
    redraw();
  }

  next.before(section("trials", "Every trial", grid, more));
  onRestyle(redraw);
  showFirst(PLOTS_AT_FIRST);
}
