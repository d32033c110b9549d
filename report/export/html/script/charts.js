// The section with a chart for each event and metric.
import { chartOf, toneOf } from "./chart.js";
import { columns, explorer, hasValue, wholeRun } from "./data.js";
import { button, element, hint, refill, section } from "./dom.js";
import { extentOf, figureOf } from "./figures.js";
import { describeFigure, drawnUnit } from "./format.js";
import { makePlot } from "./gestures.js";
import { chosenRow, rowOfAll } from "./rows.js";
import { change, onChange, view } from "./view.js";

const CHARTS_AT_FIRST = 8, CHART_HEIGHT = 52;

/** @param {import("./data.js").Column} column */
function makeChart(column) {
  const title = button(column.name, () => change({ column }), { title: "Sort by this" });
  const figures = element("span", { class: "figures" });
  const plot = makePlot(`${column.name} over time`, "chart");
  const caption =
    element("figcaption", {}, title, element("small", {}, drawnUnit(column)), figures);
  const made = element("figure", {}, caption, plot.element);

  /** @param {import("./rows.js").Row | null} chosen */
  function update(chosen) {
    const extent = extentOf(view.span);
    title.setAttribute("aria-pressed", String(column === view.column));
    figures.replaceChildren(...[...chosen ? [chosen] : [], rowOfAll()].map(row => {
      const figure = figureOf(column, row, extent);
      const text = describeFigure(figure, column.unit);
      const tone = figure ? toneOf(figure.state) : "";
      return element("span", { class: tone }, chosen ? `${row.label}: ${text}` : text);
    }));
    plot.show(chartOf(column, chosen, view.span, CHART_HEIGHT));
  }

  return { column, element: made, update };
}

/** The one that the page opens with comes first, and those with nothing to draw last. */
function inChartOrder() {
  const extent = extentOf(wholeRun);
  const rank = (/** @type {import("./data.js").Column} */ column) => {
    const figure = figureOf(column, rowOfAll(), extent);
    if (column === columns[explorer.firstColumn]) {
      return 0;
    }
    return figure && hasValue(figure.state) && figure.value !== 0 ? 1 : 2;
  };
  return columns.map(column => ({ column, own: rank(column) })).sort((a, b) => a.own - b.own)
    .map(({ column }) => column);
}

/** @param {string} tone @param {string} text */
export const swatch = (tone, text) =>
  element("span", { class: "swatch", style: `--tone:var(--${tone})` }, text);

export function chartsSection() {
  const order = inChartOrder();
  const list = element("div"), more = hint();
  /** @type {ReturnType<typeof makeChart>[]} */
  const charts = [];
  let wanted = CHARTS_AT_FIRST;

  function update() {
    for (const column of [...order.slice(0, wanted), view.column]) {
      if (!charts.some(chart => chart.column === column)) {
        charts.push(makeChart(column));
        list.append(charts[charts.length - 1].element);
      }
    }
    const chosen = chosenRow();
    charts.forEach(chart => chart.update(chosen));
    const showMore = () => {
      wanted += 3 * CHARTS_AT_FIRST;
      update();
    };
    const left = order.length - charts.length;
    refill(more, left ? [button("More charts", showMore), ` ${left} are not shown.`] : []);
  }

  onChange(update);
  return section("charts", "Over time", list, more, hint(
    swatch("exact", "exact"), swatch("estimate", "estimated, with its 95% margin as a band"),
    swatch("doubt", "partial or lagged"), swatch("ghost", "the total, behind a chosen row"),
    "Each figure on the right is for the whole window."));
}
