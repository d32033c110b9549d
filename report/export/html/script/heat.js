// The heat map: the column that is sorted by, for each CPU or host and each bin of the window.
import { describeBin } from "./chart.js";
import { binsOf } from "./data.js";
import { clamp, colour, element, hint, section } from "./dom.js";
import { pointOf } from "./figures.js";
import { drawnUnit, formatCount, formatValue } from "./format.js";
import { makePlot } from "./gestures.js";
import { edgesOf, isSliver } from "./plot.js";
import { rowsOf } from "./rows.js";
import { onChange, toggleChosen, view } from "./view.js";

/** @typedef {import("./rows.js").Row} Row */

const MAP_HEIGHT = 400, LABEL_HEIGHT = 14;

/** From cold to hot. Each is lighter than the last, so they can be told apart without hue. */
const heatStops = [[30, 34, 84], [36, 104, 150], [44, 168, 140], [170, 210, 80], [255, 236, 90]];

/**
 * @param {number} heat  From 0 to 1.
 */
function heatColour(heat) {
  const at = clamp(heat, 0, 1) * (heatStops.length - 1);
  const low = heatStops[Math.floor(at)], high = heatStops[Math.ceil(at)];
  return `rgb(${low.map((part, index) => Math.round(part + (high[index] - part) * (at % 1)))})`;
}

/** @param {Row} row */
const socketOf = row => row.facts && row.facts.socket !== undefined ? row.facts.socket : -1;

/** @param {Row} row */
const cpuOf = row => row.facts && row.facts.cpu !== undefined ? row.facts.cpu : -1;

/** @param {import("./data.js").Ranking} ranking */
export function heatLanes(ranking) {
  return rowsOf(ranking).rows
    .filter(row => ranking.name !== "CPU" || cpuOf(row) >= 0)
    .sort((a, b) => socketOf(a) - socketOf(b) || cpuOf(a) - cpuOf(b));
}

/** @param {Row} row */
const laneName = row => socketOf(row) < 0 ? row.label : `S${socketOf(row)} ${row.label}`;

/**
 * From the least to the most, so that busy CPUs differ; but never so narrow as to blow up noise.
 * @param {number[][]} values  By lane and bin.
 */
function heatRange(values) {
  const { first, end } = view.span;
  const endsInSliver = isSliver(end - 1) && end - first > 1;
  const counted = values.flatMap(lane => endsInSliver ? lane.slice(0, -1) : lane).filter(isFinite);
  const high = counted.reduce((a, b) => Math.max(a, b), -Infinity);
  const least = counted.reduce((a, b) => Math.min(a, b), Infinity);
  return { low: Math.min(least, high - Math.abs(high) / 50), high };
}

/** @param {{low: number, high: number}} range */
function heatKey({ low, high }) {
  if (!isFinite(high)) {
    return [`${view.column.name} has no value here.`];
  }
  const gradient = heatStops.map((_, index) => heatColour(index / (heatStops.length - 1)));
  return [
    `${view.column.name}: ${formatValue(low)} `,
    element("span", { class: "gradient", style: `background:linear-gradient(90deg,${gradient})` }),
    ` ${formatValue(high)} ${drawnUnit(view.column)}`,
  ];
}

/** @param {import("./data.js").Ranking} ranking */
export function heatSection(ranking) {
  const plot = makePlot(`Heat map of ${ranking.plural}`, "heat");
  const key = element("p", { class: "key" });
  const lanes = heatLanes(ranking);
  const laneHeight = clamp(Math.floor(MAP_HEIGHT / lanes.length), 2, 18);
  const labelStep = 2 ** Math.max(Math.ceil(Math.log2(LABEL_HEIGHT / laneHeight)), 0);

  onChange(() => {
    const { span, column } = view;
    const values = lanes.map(row => binsOf(span).map(bin => {
      const point = pointOf(column, row, bin);
      return point ? point.value : NaN;
    }));
    const { low, high } = heatRange(values);
    key.replaceChildren(...heatKey({ low, high }));
    plot.show({
      span,
      height: lanes.length * laneHeight,
      lanes: lanes.length,
      labels: lanes.map((row, lane) => ({ y: (lane + 0.5) * laneHeight, content: laneName(row) }))
        .filter((_, lane) => lane % labelStep === 0),
      paint(surface) {
        const { pen } = surface;
        const edges = binsOf(span).map(bin => edgesOf(surface, bin));
        values.forEach((own, lane) => own.forEach((value, index) => {
          if (!isNaN(value)) {
            pen.fillStyle = heatColour((value - low) / (high - low || 1));
            pen.fillRect(edges[index].left, lane * laneHeight, edges[index].width, laneHeight);
          }
        }));
        pen.fillStyle = colour("paper");
        lanes.forEach((row, lane) => {
          if (lane && socketOf(row) !== socketOf(lanes[lane - 1])) {
            pen.fillRect(0, lane * laneHeight - 0.5, surface.width, 1);
          }
        });
      },
      describe: (bin, lane) =>
        [describeBin(column, { ...lanes[lane], label: laneName(lanes[lane]) }, bin)],
      choose: lane => toggleChosen(lanes[lane]),
    });
  });
  const missing = `${formatCount(ranking.merged)} more ${ranking.plural} had no room in the page.`;
  return section(
    "heat", `Each ${ranking.name}`, key, plot.element, ...ranking.merged ? [hint(missing)] : []);
}
