// Draws the timelines and the heat map. Names from a recording are only ever set as text.
/* global Dygraph */
"use strict";

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {string} unit
 * @property {(number | null)[]} values
 * @property {string} estimated  "1" for each value that is not exact.
 * @property {number} cpu  In the heat map only, as is socket.
 * @property {string} socket
 */
/** @typedef {{edges: number[], lines: Line[]}} Grid */

const EXACT_COLOR = "#2563b8";
const ESTIMATE_COLOR = "#b4530a";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 */
function add(parent, tag, text = "", className = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  element.className = className;
  return parent.appendChild(element);
}

/** @param {string} id @param {string} title */
function addSection(id, title) {
  const section = add(document.getElementsByTagName("main")[0], "section", "", "wide");
  section.id = id;
  add(section, "h2", title);
  return section;
}

/** @param {number} value */
function short(value) {
  const size = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(value)) / 3)));
  return Number((value / 1000 ** size).toPrecision(4)) + ["", "k", "M", "G", "T"][size];
}

/**
 * Each bin is a level from its start to its end, in the exact series or in the estimated one.
 * @param {number[]} edges @param {Line} line
 */
function points(edges, line) {
  return line.values.flatMap((value, bin) => {
    const pair = line.estimated[bin] === "1" ? [null, value] : [value, null];
    return [[edges[bin], ...pair], [edges[bin + 1], ...pair]];
  });
}

/** @param {Grid} grid */
function drawTimelines(grid) {
  const section = addSection("timelines", "Over time");
  add(section, "p", "Drag to zoom, double-click to reset. Dashed orange is an estimate.", "hint");
  const container = add(section, "div", "", "charts");
  const holders = grid.lines.map((line) => {
    const cell = add(container, "div");
    add(cell, "h3", line.unit ? `${line.name} (${line.unit})` : line.name);
    return add(cell, "div", "", "chart");
  });
  /** @param {number} value */
  const seconds = (value) => `${Number(value.toPrecision(7))} s`;
  /** @type {Dygraph[]} */
  const charts = grid.lines.map((line, index) => new Dygraph(holders[index], points(grid.edges, line), {
    labels: ["time", "exact", "estimate"],
    series: { exact: { color: EXACT_COLOR }, estimate: { color: ESTIMATE_COLOR, strokePattern: [4, 2] } },
    axes: {
      x: { axisLabelFormatter: seconds, valueFormatter: seconds, pixelsPerLabel: 60 },
      y: { axisLabelFormatter: short, valueFormatter: short, axisLabelWidth: 44 },
    },
    gridLineColor: "#dde2ea",
    axisLineColor: "#aab3c0",
    includeZero: true,
    fillGraph: true,
    strokeWidth: 1.5,
    /** @param {number} from @param {number} to */
    zoomCallback: (from, to) => charts.forEach((chart) => chart.updateOptions({ dateWindow: [from, to] })),
  }));
}

/** @param {HTMLElement} parent @param {number[]} edges @param {Line[]} lines @param {number} peak */
function drawSocket(parent, edges, lines, peak) {
  const canvas = add(parent, "canvas", "", "heat");
  const height = Math.max(3, Math.min(18, Math.floor(200 / lines.length)));
  const span = edges[edges.length - 1] - edges[0];
  canvas.width = canvas.clientWidth;
  canvas.height = height * lines.length;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const x = edges.map((edge) => Math.round(((edge - edges[0]) / span) * canvas.width));
  lines.forEach((line, row) => line.values.forEach((value, bin) => {
    pen.fillStyle = line.estimated[bin] === "1" ? ESTIMATE_COLOR : EXACT_COLOR;
    pen.globalAlpha = value === null ? 0 : 0.05 + (0.95 * value) / (peak || 1);
    pen.fillRect(x[bin], row * height, x[bin + 1] - x[bin], height - (height > 4 ? 1 : 0));
  }));
  pen.globalAlpha = 1;
  pen.font = "10px sans-serif";
  pen.strokeStyle = "white";
  pen.fillStyle = "black";
  pen.lineWidth = 3;
  lines.filter(() => height >= 12).forEach((line, row) => {
    pen.strokeText(`CPU ${line.cpu}`, 3, (row + 0.5) * height + 3);
    pen.fillText(`CPU ${line.cpu}`, 3, (row + 0.5) * height + 3);
  });
  const readout = add(parent, "p", "", "hint");
  canvas.onmousemove = (event) => {
    const line = lines[Math.floor((event.offsetY / canvas.clientHeight) * lines.length)];
    const bin = x.findIndex((edge) => edge > (event.offsetX / canvas.clientWidth) * canvas.width) - 1;
    const value = line && bin >= 0 ? line.values[bin] : null;
    readout.textContent = value === null ? "" : `CPU ${line.cpu} at ${edges[bin].toFixed(3)} s: ${short(value)} ${line.unit}`;
  };
}

/** @param {Grid} grid */
function drawHeatMap(grid) {
  const section = addSection("heat", "By CPU");
  const chooser = add(section, "select");
  new Set(grid.lines.map((line) => line.name)).forEach((name) => add(chooser, "option", name));
  const maps = add(section, "div");
  const draw = () => {
    const lines = grid.lines.filter((line) => line.name === chooser.selectedOptions[0].textContent);
    const peak = Math.max(...lines.map((line) => Math.max(...line.values.map(Number))));
    const end = grid.edges[grid.edges.length - 1];
    maps.textContent = "";
    add(maps, "p", `A row for each CPU, from ${grid.edges[0].toFixed(1)} s to ${end.toFixed(1)} s. ` +
      `The darkest is ${short(peak)} ${lines[0].unit}; orange is an estimate.`, "hint");
    new Set(lines.map((line) => line.socket)).forEach((socket) => {
      const own = lines.filter((line) => line.socket === socket);
      add(maps, "h3", `${socket.replace(/^S/, "Socket ") || "All"}: ${own.length} CPUs`);
      drawSocket(maps, grid.edges, own, peak);
    });
  };
  chooser.onchange = draw;
  draw();
}

/** @type {{timelines: Grid, heat: Grid}} */
const data = JSON.parse(String(document.querySelectorAll("#data")[0].textContent));
if (data.heat.lines.length) {
  drawHeatMap(data.heat);
}
if (data.timelines.lines.length) {
  drawTimelines(data.timelines);
}
