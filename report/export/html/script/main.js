// Puts the sections that the recording can fill among those that rep wrote.
import { chartsSection } from "./charts.js";
import { allTrials, bins, explorer, rankingNamed, rankings } from "./data.js";
import { element, hint, onRestyle } from "./dom.js";
import { GESTURES, readout } from "./gestures.js";
import { heatLanes, heatSection } from "./heat.js";
import { phasesSection } from "./phases.js";
import { rankingSection } from "./ranking.js";
import { timelineSection } from "./timeline.js";
import { toolbar } from "./toolbar.js";
import { followWindowInTopdown } from "./topdown.js";
import { addTrialsSection } from "./trials.js";
import { change } from "./view.js";

function makeExplorer() {
  // A run that is shorter than an interval has nothing to draw or to select.
  const hasHistory = bins.length > 1;
  const pair = element("div", { class: "pair" }, ...rankings.length ? [rankingSection()] : []);
  const made = element("div", { id: "explorer" }, pair);
  if (hasHistory) {
    made.prepend(toolbar(), hint(GESTURES));
    pair.append(chartsSection());
  } else {
    const advice = "There is only one interval, so no chart over time; rec -I records finer ones.";
    made.prepend(element("p", { class: "scope" }, `${explorer.scope} ${advice}`));
  }
  if (explorer.notes.length) {
    made.append(phasesSection());
  }
  const topdown = document.getElementById("topdown");
  if (topdown && explorer.topdown.length) {
    made.append(topdown);
    followWindowInTopdown(topdown);
  }
  const lanes = rankingNamed("host") || rankingNamed("CPU");
  if (hasHistory && lanes && heatLanes(lanes).length) {
    made.append(heatSection(lanes));
  }
  const processes = rankingNamed("process");
  if (processes && processes.rows.some(facts => facts.born !== undefined)) {
    made.append(timelineSection());
  }
  return made;
}

if (allTrials.length) {
  addTrialsSection(document.querySelectorAll("main > section")[0]);
}
if (bins.length) {
  document.querySelectorAll("#summary")[0].before(makeExplorer());
  document.body.append(readout);
  onRestyle(() => change({}));
  change({});
}
