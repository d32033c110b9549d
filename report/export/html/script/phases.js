// The list of phases and notes, each of which selects its time.
import { binAt, bins, spanOf } from "./data.js";
import { button, element, hint, section } from "./dom.js";
import { formatLength, formatTime } from "./format.js";
import { phases, remarks } from "./notes.js";
import { select } from "./view.js";

/**
 * The number of the edge between bins that is nearest.
 * @param {number} time
 */
function edgeNear(time) {
  const index = binAt(time), { start, end } = bins[index];
  return time - start < end - time ? index : index + 1;
}

export function phasesSection() {
  const ofPhases = phases.map(({ time, end, text }) => element(
    "li", {}, button(text, () => select({ first: edgeNear(time), end: edgeNear(end) })),
    ` from ${formatTime(time)}, for ${formatLength(end - time)}`));
  const ofRemarks = remarks.map(({ time, text }) => element(
    "li", {}, button(formatTime(time), () => select(spanOf(binAt(time)))), ` ${text}`));
  const made = section("phases", "Phases and notes");
  if (phases.length) {
    made.append(element("ul", { class: "phases" }, ...ofPhases), hint(
      "A phase selects the bins nearest to it. The ranking by region has its exact counts."));
  }
  if (remarks.length) {
    const summary = element("summary", {}, `Notes, marked ▾ on the charts: ${remarks.length}`);
    made.append(element("details", {}, summary, element("ul", {}, ...ofRemarks)));
  }
  return made;
}
