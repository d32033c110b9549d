// A canvas over time, with an axis, notes and labels: for charts, the heat map and the timeline.
import { binAt, bins, drawnTimes, timesOf } from "./data.js";
import { clamp, colour, element, startDrawing } from "./dom.js";
import { clockAt, formatTime, usesClock } from "./format.js";
import { NOTES_HEIGHT, drawNotes } from "./notes.js";

/**
 * @typedef {import("./data.js").Span} Span
 *
 * @typedef {object} Surface  Its origin is the top left corner of the body.
 * @property {CanvasRenderingContext2D} pen
 * @property {number} width
 * @property {number} height
 * @property {(time: number) => number} x
 *
 * @typedef {object} Picture
 * @property {Span} span
 * @property {number} height  Of the body, which the lanes share equally.
 * @property {number} lanes
 * @property {{y: number, content: Node | string}[]} labels  By their middles.
 * @property {(surface: Surface) => void} paint
 * @property {(bin: number, lane: number) => string[]} describe
 * @property {(lane: number) => void} [choose]
 */

const AXIS_HEIGHT = 16, NARROWEST_TICK = 84;

/**
 * A round number of nanoseconds.
 * @param {number} least
 */
function roundStep(least) {
  const seconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
  const onClock = seconds.map(step => step * 1e9).find(step => step >= least);
  if (usesClock && least > 0.5e9) {
    return onClock || Math.ceil(least / 864e11) * 864e11;
  }
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/** @param {Surface} surface @param {Span} span */
function drawAxis({ pen, x, width, height }, span) {
  const { start, end } = timesOf(span);
  const step = roundStep(Math.max((end - start) * NARROWEST_TICK / width, 1));
  const shown = usesClock ? clockAt(start) % 864e5 * 1e6 : start;
  pen.fillStyle = colour("faint");
  pen.fillRect(0, height, width, 1);
  for (let time = start + (step - shown % step) % step; time <= end; time += step) {
    const text = formatTime(time, step), size = pen.measureText(text).width;
    pen.fillRect(Math.min(Math.round(x(time)), width - 1), height, 1, 4);
    pen.fillText(text, clamp(x(time) - size / 2, 0, width - size), height + AXIS_HEIGHT - 2);
  }
}

/**
 * The columns of pixels that a bin covers. Neighbours meet with no seam.
 * @param {Surface} surface
 * @param {number} bin
 */
export function edgesOf({ x }, bin) {
  const { start, end } = drawnTimes(bin);
  const [left, right] = [start, end].map(time => Math.round(x(time)));
  return { left, width: Math.max(right - left, 1) };
}

/**
 * A run ends with a sliver of a bin, whose rates should not set a scale.
 * @param {number} bin
 */
export function isSliver(bin) {
  const length = (/** @type {number} */ index) => bins[index].end - bins[index].start;
  return bin > 0 && bin === bins.length - 1 && length(bin) < length(bin - 1) / 4;
}

export class Plot {
  /**
   * @param {string} name  For those who cannot see it.
   * @param {string} kind  Its class.
   */
  constructor(name, kind) {
    this.canvas = element("canvas");
    this.cursor = element("div", { class: "cursor", hidden: "" });
    this.selection = element("div", { class: "selection", hidden: "" });
    this.labels = element("div", { class: "labels" });
    this.area = element(
      "div",
      { class: "area", tabindex: "0", role: "application", "aria-label": name },
      this.canvas, this.selection, this.cursor);
    this.element = element("div", { class: `plot ${kind}` }, this.labels, this.area);
    /** @type {Picture} */
    this.picture = {
      span: { first: 0, end: 1 }, height: 0, lanes: 1, labels: [], paint() {}, describe: () => [],
    };
  }

  /** Where a time is, from 0 at the left to 1 at the right. */
  scale() {
    const { start, end } = timesOf(this.picture.span);
    return (/** @type {number} */ time) => (time - start) / (end - start || 1);
  }

  /** @param {Picture} picture */
  show(picture) {
    this.picture = picture;
    const { pen, width } = startDrawing(this.canvas, NOTES_HEIGHT + picture.height + AXIS_HEIGHT);
    const scale = this.scale();
    /** @type {Surface} */
    const surface = { pen, width, height: picture.height, x: time => scale(time) * width };
    pen.translate(0, NOTES_HEIGHT);
    picture.paint(surface);
    drawNotes(surface);
    drawAxis(surface, picture.span);
    this.labels.replaceChildren(...picture.labels.map(({ y, content }) =>
      element("div", { style: `top:${NOTES_HEIGHT + y}px` }, content)));
  }

  /**
   * The bin and the lane under a pointer, or the nearest.
   * @param {PointerEvent} event
   */
  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    const { span, height, lanes } = this.picture;
    const { start, end } = timesOf(span);
    const time = start + (end - start) * (event.clientX - box.left) / box.width;
    const lane = Math.floor((event.clientY - box.top - NOTES_HEIGHT) / height * lanes);
    return { bin: clamp(binAt(time), span.first, span.end - 1), lane: clamp(lane, 0, lanes - 1) };
  }

  /**
   * Lays the cursor or the selection over some bins, or hides it.
   * @param {HTMLElement} cover
   * @param {Span | null} span
   * @param {number} [lane]  Without one, it covers them all.
   */
  cover(cover, span, lane) {
    const { span: shown, height, lanes } = this.picture;
    cover.hidden = !span || span.first < shown.first || span.end > shown.end;
    if (!span) {
      return;
    }
    const scale = this.scale(), { start, end } = timesOf(span);
    Object.assign(cover.style, {
      left: `${100 * scale(start)}%`,
      width: `${100 * (scale(end) - scale(start))}%`,
      top: `${NOTES_HEIGHT + (lane || 0) * height / lanes}px`,
      height: `${lane === undefined ? height : height / lanes}px`,
    });
  }
}
