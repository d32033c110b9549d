// The bar that stays in view: the selected window, ways to move it, and the whole run around it.
import { chartOf } from "./chart.js";
import { bins, explorer, isWhole, timesOf, wholeRun } from "./data.js";
import { button, colour, element, refill } from "./dom.js";
import { drawnUnit, formatSpan } from "./format.js";
import { makePlot } from "./gestures.js";
import { chosenRow } from "./rows.js";
import { change, goBack, onChange, pan, select, view, zoom } from "./view.js";

const OVERVIEW_HEIGHT = 36;

/** @param {import("./plot.js").Surface} surface */
function shadeOutsideWindow({ pen, x, width, height }) {
  const { start, end } = timesOf(view.span);
  pen.globalAlpha = 0.7;
  pen.fillStyle = colour("paper");
  pen.fillRect(0, -1, x(start), height + 1);
  pen.fillRect(x(end), -1, width, height + 1);
  pen.globalAlpha = 1;
  pen.strokeStyle = colour("ink");
  pen.strokeRect(x(start), -1, x(end) - x(start), height + 1);
}

function buttons() {
  const { span, earlier, chosen } = view;
  /** @type {[string, string, () => void, boolean][]} */
  const all = [
    ["Back", "Back to the last window", goBack, earlier.length > 0],
    ["Whole run", "Whole run", () => select(wholeRun), !isWhole(span)],
    ["−", "Zoom out", () => zoom(2), !isWhole(span)],
    ["+", "Zoom in", () => zoom(0.5), span.end - span.first > 1],
    ["‹", "Earlier", () => pan(-1), span.first > 0],
    ["›", "Later", () => pan(1), span.end < bins.length],
  ];
  // One that is disabled outright would drop the focus.
  const made = all.map(([text, name, action, isUseful]) =>
    button(text, action, { "aria-label": name, title: name, "aria-disabled": String(!isUseful) }));
  const row = chosen && chosenRow();
  if (row) {
    const attributes = { "aria-label": `Let go of ${row.label}`, "aria-pressed": "true" };
    made.push(button(`${row.label} ✕`, () => change({ chosen: null }), attributes));
  }
  return made;
}

export function toolbar() {
  const when = element("b", { id: "window", "aria-live": "polite" });
  const subject = element("span", { class: "hint" });
  const controls = element("div", { class: "controls" });
  const overview = makePlot("The whole run", "overview");

  onChange(() => {
    const { span, column } = view;
    when.textContent = formatSpan(span);
    subject.textContent = `${column.name}, ${drawnUnit(column)}`.replace(/, $/, "");
    refill(controls, buttons());
    const picture = chartOf(column, chosenRow(), wholeRun, OVERVIEW_HEIGHT);
    overview.show({
      ...picture,
      paint(surface) {
        picture.paint(surface);
        if (!isWhole(span)) {
          shadeOutsideWindow(surface);
        }
      },
    });
  });
  const scope = explorer.scope ? [element("span", { class: "scope" }, explorer.scope)] : [];
  return element(
    "div", { id: "toolbar" },
    element("div", { class: "line" }, when, ...scope, subject, controls), overview.element);
}
