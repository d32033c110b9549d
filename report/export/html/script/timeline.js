// The timeline: when each process and thread lived, and how long it ran, waited and was blocked.
import { swatch } from "./charts.js";
import { binsOf, columns, drawnTimes, inputs, rankingNamed, timesOf } from "./data.js";
import { button, colour, element, hint, refill, section } from "./dom.js";
import { extentOf, extentOfBin, figureOfInput, magnitude } from "./figures.js";
import { describeFigure, formatCount, formatLength, formatTime } from "./format.js";
import { makePlot } from "./gestures.js";
import { matchesSearch, rowsOf, sortRows } from "./rows.js";
import { isChosen, onChange, toggleChosen, view } from "./view.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{row: Row, process: number, born: number, exited: number, args: string}} Life
 */

const PROCESSES_AT_FIRST = 20, MOST_LANES = 800, LANE_HEIGHT = 18;
const LAG_WARNING = " Some threads were only sampled, so they may have run earlier than is drawn.";

/** The clocks that the recording has, from the bottom of a lane up. */
const laneClocks = ["running", "waiting", "blocked"]
  .map(role => ({ role, input: inputs.findIndex(input => input.role === role) }))
  .filter(clock => clock.input >= 0);

/** The rows are picked by an event, since a ratio is highest for those that did least. */
function pickingColumn() {
  const events = columns.filter(column => !column.formula);
  const clock = events.find(column => inputs[column.input].role === "running");
  return view.column.formula ? clock || events[0] || view.column : view.column;
}

/**
 * Those that lived in the window, largest first.
 * @param {string} name
 * @returns {Life[]}
 */
function livesOf(name) {
  const ranking = rankingNamed(name);
  const { start, end } = timesOf(view.span);
  return sortRows(ranking ? rowsOf(ranking).rows : [], pickingColumn()).flatMap(row => {
    const { process, born, exited = Infinity, args = "" } = row.facts || { names: [] };
    const hasLived = process !== undefined && born !== undefined && born < end && exited >= start;
    return hasLived ? [{ row, process, born, exited, args }] : [];
  });
}

/**
 * Each of the largest processes, in order of birth, with its largest threads if it has several.
 * @param {number} most
 */
function pickLanes(most) {
  /** @type {Map<number, Life[]>} */
  const threadsOf = new Map();
  for (const thread of livesOf("thread")) {
    threadsOf.set(thread.process, threadsOf.get(thread.process) || []);
    /** @type {Life[]} */ (threadsOf.get(thread.process)).push(thread);
  }
  const byBirth = (/** @type {Life} */ a, /** @type {Life} */ b) => a.born - b.born;
  const found = livesOf("process").flatMap(process => {
    const all = threadsOf.get(process.process) || [];
    const threads = matchesSearch(process.row) ? all : all.filter(one => matchesSearch(one.row));
    const isFound = matchesSearch(process.row) || threads.length > 0;
    return isFound ? [{ process, threads: all.length > 1 ? threads : [] }] : [];
  });
  const picked = found.slice(0, most).sort((a, b) => byBirth(a.process, b.process));
  // A few processes leave room for more of their threads.
  const mostThreads = Math.max(Math.floor(2 * most / picked.length), 3);
  const lanes = picked.flatMap(({ process, threads }) =>
    [process, ...threads.slice(0, mostThreads).sort(byBirth)]);
  const all = found.reduce((sum, { threads }) => sum + 1 + threads.length, 0);
  return { lanes: lanes.slice(0, MOST_LANES), all };
}

/** @param {import("./plot.js").Surface} surface @param {Life} life @param {number} top */
function drawLife({ pen, x, width }, life, top) {
  const height = LANE_HEIGHT - 4;
  const left = Math.max(x(life.born), 0);
  pen.fillStyle = colour("life");
  pen.fillRect(left, top, Math.max(Math.min(x(life.exited), width) - left, 1), height);
  const tones = laneClocks.map(clock => colour(clock.role));
  for (const bin of binsOf(view.span)) {
    const drawn = drawnTimes(bin);
    const start = Math.max(drawn.start, life.born), end = Math.min(drawn.end, life.exited);
    if (start >= end) {
      continue;
    }
    const times = laneClocks.map(({ input }) => {
      const figure = figureOfInput(input, life.row, extentOfBin(bin));
      return Math.max(magnitude(figure), 0) / inputs[input].scale;
    });
    // Threads that run at once have more time between them than has passed.
    const whole = Math.max(times.reduce((sum, time) => sum + time, 0), end - start);
    const [from, to] = [x(start), x(end)].map(Math.round);
    let bottom = top + height;
    times.forEach((time, index) => {
      // A thread that ran at all must show.
      const size = time && Math.max(height * time / whole, index ? 0 : 1);
      bottom -= size;
      pen.fillStyle = tones[index];
      pen.fillRect(from, bottom, Math.max(to - from, 1), size);
    });
  }
}

/** @param {Life} life @param {import("./figures.js").Extent} extent */
function describeClocks(life, extent) {
  return laneClocks.map(({ role, input }) => {
    const figure = figureOfInput(input, life.row, extent);
    if (!figure) {
      return `${role} 0`;
    }
    const value = figure.value / inputs[input].scale / 1e6;
    return `${role} ${describeFigure({ ...figure, count: undefined, value }, "ms")}`;
  }).join(", ");
}

/** @param {Life} life @param {number} bin */
function describeLife(life, bin) {
  const { row, born, exited, args } = life;
  const birth = born > 0 ? `Born at ${formatTime(born)}` : "There from the start";
  const lifetime = born > 0 ? `, after ${formatLength(exited - born)}` : "";
  const exit = isFinite(exited) ? `exited at ${formatTime(exited)}${lifetime}` : "not seen to exit";
  const clocks = laneClocks.length ? [
    `In this bin: ${describeClocks(life, extentOfBin(bin))}`,
    `In the window: ${describeClocks(life, extentOf(view.span))}`,
  ] : [];
  return [`${row.ranking.name} ${row.label} ${args}`.trim(), `${birth}; ${exit}`, ...clocks];
}

/** @param {Life} life */
function lifeLabel({ row }) {
  const classes = `${row.ranking.name}${isChosen(row) ? " chosen" : ""}`;
  const synopsis = row.facts && row.facts.synopsis || "";
  return element("span", { class: classes }, row.label, element("small", {}, ` ${synopsis}`));
}

export function timelineSection() {
  const plot = makePlot("Timeline of processes and threads", "timeline");
  const more = hint();
  let most = PROCESSES_AT_FIRST;

  function update() {
    const { lanes, all } = pickLanes(most);
    plot.element.hidden = !lanes.length;
    plot.show({
      span: view.span,
      height: lanes.length * LANE_HEIGHT,
      lanes: lanes.length,
      labels: lanes.map((life, lane) =>
        ({ y: (lane + 0.5) * LANE_HEIGHT, content: lifeLabel(life) })),
      paint: surface =>
        lanes.forEach((life, lane) => drawLife(surface, life, lane * LANE_HEIGHT + 2)),
      describe: (bin, lane) => describeLife(lanes[lane], bin),
      choose: lane => toggleChosen(lanes[lane].row),
    });
    const showMore = () => {
      most *= 3;
      update();
    };
    const isMerged = ["process", "thread"].map(rankingNamed).some(one => one && one.merged);
    const which = lanes.length < all ? `, with the most ${pickingColumn().name}` : "";
    refill(more, [
      ...lanes.length < Math.min(all, MOST_LANES) ? [button("More lanes", showMore), " "] : [],
      `${formatCount(lanes.length)} of ${formatCount(all)} that lived in this window`,
      `${view.search ? " and match the search" : ""}${which}, in order of birth.`,
      isMerged ? " Those that were merged are not among them." : "",
      lanes.some(({ row }) => row.ranking.mayLag) ? LAG_WARNING : "",
    ]);
  }

  onChange(update);
  const names = { running: "running", waiting: "waiting for a CPU", blocked: "blocked" };
  const key = Object.entries(names).filter(([role]) => laneClocks.some(one => one.role === role))
    .map(([role, text]) => swatch(role, text));
  return section(
    "threads", "Processes and threads",
    element("p", { class: "key" }, swatch("life", "alive"), ...key), plot.element, more);
}
