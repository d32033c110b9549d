// What a pointer, a finger and the keys do on a plot. All plots share one cursor and one readout.
import { spanOf } from "./data.js";
import { clamp, element } from "./dom.js";
import { formatSpan } from "./format.js";
import { describeNotes } from "./notes.js";
import { Plot } from "./plot.js";
import { goBack, onChange, select, zoom } from "./view.js";

export const GESTURES = "Drag across any chart to select a window. With a chart in focus: " +
  "← → move, Shift extends, Enter selects, + − zoom, Esc goes back; ↑ ↓ change the lane.";

export const readout = element("div", { id: "readout", role: "status", hidden: "" });

/** @type {Plot[]} */
const plots = [];

/** Where the cursor is, and where a selection began if one is being made. */
const hand = { bin: 0, lane: 0, anchor: /** @type {number | null} */ (null) };

function selected() {
  const { anchor, bin } = hand;
  return anchor === null ? null : { first: Math.min(anchor, bin), end: Math.max(anchor, bin) + 1 };
}

function letGo() {
  hand.anchor = null;
  readout.hidden = true;
  for (const plot of plots) {
    plot.cursor.hidden = plot.selection.hidden = true;
  }
}

/**
 * Below the cursor, or above it if there is no room.
 * @param {Plot} plot
 */
function placeReadout(plot) {
  const GAP = 8;
  const at = plot.cursor.getBoundingClientRect(), own = readout.getBoundingClientRect();
  const room = document.documentElement.clientWidth - own.width - GAP;
  const fitsBelow = at.bottom + 3 * GAP + own.height < innerHeight;
  readout.style.left = `${clamp(at.left - own.width / 2, GAP, room)}px`;
  readout.style.top = `${fitsBelow ? at.bottom + 2 * GAP : at.top - own.height - 2 * GAP}px`;
}

/** @param {Plot} plot @param {{bin: number, lane: number}} where */
function moveTo(plot, where) {
  const { span, lanes, describe } = plot.picture;
  if (!lanes) {
    return;
  }
  hand.bin = clamp(where.bin, span.first, span.end - 1);
  hand.lane = clamp(where.lane, 0, lanes - 1);
  const selection = selected();
  for (const other of plots) {
    other.cover(other.cursor, spanOf(hand.bin), other === plot ? hand.lane : undefined);
    other.cover(other.selection, selection);
  }
  const lines = selection ? [] : [...describe(hand.bin, hand.lane), ...describeNotes(hand.bin)];
  readout.replaceChildren(
    element("b", {}, formatSpan(selection || spanOf(hand.bin))),
    ...lines.map(line => element("div", {}, line)));
  readout.hidden = false;
  placeReadout(plot);
}

/**
 * Takes the selection, or else the lane, or else with a key the bin.
 * @param {Plot} plot
 * @param {boolean} isByKey
 */
function accept(plot, isByKey) {
  // The cursor may have been on another plot, or in a wider window.
  moveTo(plot, hand);
  const selection = selected(), { choose, lanes } = plot.picture;
  hand.anchor = null;
  if (selection) {
    letGo();
    select(selection);
  } else if (choose && lanes) {
    choose(hand.lane);
    moveTo(plot, hand);
  } else if (isByKey) {
    select(spanOf(hand.bin));
  }
}

/** @param {Plot} plot */
function followPointer(plot) {
  const SHORTEST_DRAG = 5;
  /** @type {{x: number, bin: number} | null} */
  let press = null;
  plot.area.addEventListener("pointerdown", event => {
    if (event.button === 0) {
      hand.anchor = null;
      moveTo(plot, plot.locate(event));
      press = { x: event.clientX, bin: hand.bin };
      plot.area.setPointerCapture(event.pointerId);
    }
  });
  plot.area.addEventListener("pointermove", event => {
    if (press && Math.abs(event.clientX - press.x) >= SHORTEST_DRAG) {
      hand.anchor = press.bin;
    }
    moveTo(plot, plot.locate(event));
  });
  plot.area.addEventListener("pointerup", () => {
    if (press) {
      accept(plot, false);
    }
    press = null;
  });
  // The browser has taken a swipe for scrolling.
  plot.area.addEventListener("pointercancel", () => {
    press = null;
    letGo();
  });
  plot.area.addEventListener("pointerleave", event => event.pointerType === "touch" || letGo());
  plot.area.addEventListener("keydown", event => {
    press = event.key === "Escape" ? null : press;
  });
}

/**
 * False if the key means nothing here.
 * @param {Plot} plot
 * @param {KeyboardEvent} event
 */
function takeKey(plot, event) {
  /** @type {Record<string, number | undefined>} */
  const steps = {
    ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity,
  };
  const step = steps[event.key];
  if (step) {
    const anchor = hand.anchor === null ? hand.bin : hand.anchor;
    hand.anchor = event.shiftKey ? anchor : null;
    moveTo(plot, { bin: hand.bin + step, lane: hand.lane });
  } else if (["ArrowUp", "ArrowDown"].includes(event.key) && plot.picture.lanes > 1) {
    moveTo(plot, { bin: hand.bin, lane: hand.lane + (event.key === "ArrowUp" ? -1 : 1) });
  } else if (event.key === "Enter") {
    accept(plot, true);
  } else if (["+", "=", "-"].includes(event.key)) {
    zoom(event.key === "-" ? 2 : 0.5, hand.bin);
  } else if (event.key === "Escape" && hand.anchor !== null) {
    hand.anchor = null;
    moveTo(plot, hand);
  } else if (event.key === "Escape") {
    goBack();
  } else {
    return false;
  }
  return true;
}

/** @param {string} name @param {string} kind */
export function makePlot(name, kind) {
  const plot = new Plot(name, kind);
  plots.push(plot);
  followPointer(plot);
  plot.area.addEventListener("keydown", event => {
    if (!event.ctrlKey && !event.altKey && !event.metaKey && takeKey(plot, event)) {
      event.preventDefault();
    }
  });
  plot.area.addEventListener("keyup", event => event.key === "Tab" && moveTo(plot, hand));
  plot.area.addEventListener("keydown", event => event.key === "Tab" && letGo());
  return plot;
}

onChange(letGo);
addEventListener("scroll", () => {
  const focused = plots.find(plot => plot.area === document.activeElement && !plot.cursor.hidden);
  if (focused) {
    placeReadout(focused);
  } else {
    letGo();
  }
});
