// Works out the top-down table again for the selected window. For the whole run it is rep's own.
import { SCALED, columns, explorer, isWhole } from "./data.js";
import { element } from "./dom.js";
import { extentOf, figureOf, magnitude, passesThreshold } from "./figures.js";
import { formatSpan } from "./format.js";
import { barCell, figureCell } from "./ranking.js";
import { chosenRow, rowOfAll } from "./rows.js";
import { onChange, view } from "./view.js";

/**
 * @typedef {object} Share
 * @property {import("./data.js").Column} column
 * @property {number} depth
 * @property {string} tree
 * @property {import("./figures.js").Figure | null} figure
 */

/** @param {Share[]} shares @param {Share | undefined} parent */
function childrenOf(shares, parent) {
  if (!parent) {
    return shares.filter(share => share.depth === 1);
  }
  const later = shares.slice(shares.indexOf(parent) + 1);
  const end = later.findIndex(share => share.depth <= parent.depth);
  return later.slice(0, end < 0 ? later.length : end)
    .filter(share => share.depth === parent.depth + 1);
}

/**
 * Follows the largest share down one tree, as report/output/insights.c does.
 * @param {Share[]} shares
 */
function findBottleneck(shares) {
  const size = (/** @type {Share} */ share) => magnitude(share.figure);
  const margin = (/** @type {Share} */ { figure }) =>
    figure && figure.state === SCALED ? figure.margin() : 0;
  /** @type {Share | undefined} */
  let last;
  let verdict = "";
  for (;;) {
    // Retiring is the useful work.
    const [largest, second] = childrenOf(shares, last)
      .filter(share => size(share) > 0 && !share.column.name.includes("retiring"))
      .sort((a, b) => size(b) - size(a));
    if (!largest) {
      return { share: last, verdict: verdict || "bottleneck" };
    }
    if (!verdict && second && size(largest) - size(second) < margin(largest) + margin(second)) {
      verdict =
        `bottleneck? The margins cannot tell ${largest.column.name} from ${second.column.name}`;
    }
    last = largest;
  }
}

/** @param {import("./rows.js").Row} row */
function topdownLines(row) {
  const extent = extentOf(view.span);
  const shares = explorer.topdown.map(({ column, depth, tree }) =>
    ({ column: columns[column], depth, tree, figure: figureOf(columns[column], row, extent) }));
  return [...new Set(shares.map(share => share.tree))].flatMap(tree => {
    const own = shares.filter(share => share.tree === tree);
    const bottleneck = findBottleneck(own);
    return own.map(share => {
      const isBottleneck = share === bottleneck.share;
      const remark = passesThreshold(share.column, row, extent) ? "past its threshold" : "";
      return element(
        "tr", { class: isBottleneck ? "notable" : "" },
        element("td", { style: `--depth:${share.depth - 1}` }, share.column.name),
        figureCell(share.figure), barCell(magnitude(share.figure) / 100),
        element("td", {}, isBottleneck ? bottleneck.verdict : remark));
    });
  });
}

/**
 * @param {Element} made  The section that rep wrote.
 */
export function followWindowInTopdown(made) {
  const [title] = made.getElementsByTagName("h2"), [body] = made.getElementsByTagName("tbody");
  const ofWholeRun = [...body.children];
  onChange(() => {
    const row = chosenRow();
    if (isWhole(view.span) && !row) {
      title.textContent = explorer.scope ? "Top-down, as a mean of all trials" : "Top-down";
      body.replaceChildren(...ofWholeRun);
    } else {
      title.textContent = `Top-down${row ? ` of ${row.label}` : ""}, ${formatSpan(view.span)}`;
      body.replaceChildren(...topdownLines(row || rowOfAll()));
    }
  });
}
