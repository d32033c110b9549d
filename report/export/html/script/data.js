// What rep has put into the page. Times are nanoseconds on the clock of --time.

/**
 * @typedef {object} Bin
 * @property {number} start
 * @property {number} end
 * @property {number} counted  For how long counting was on.
 * @property {number} [overhang]  Not in that: the time that it shares with its neighbours.
 * @property {number} [cut]  What --time must say for a window to end here; absent for "the end".
 * @property {number} [clock]  The local time of its end, in milliseconds, as if that were UTC.
 *
 * @typedef {object} Input  An event whose counts the page holds.
 * @property {number} scale
 * @property {"running" | "waiting" | "blocked" | ""} role
 * @property {boolean} isLevel  A snapshot, which does not add up over time.
 * @property {boolean} isOfTrees  It was counted for whole trees of tasks only.
 *
 * @typedef {object} Operand
 * @property {"number" | "duration" | "entries" | "size" | "inputs" | "nowhere"} from
 * @property {number[]} inputs
 * @property {number | null} number  The number, a factor for the inputs, or which size.
 *
 * @typedef {object} Formula
 * @property {[string, number, number, number][]} nodes  An operator and its arguments.
 * @property {number} root
 * @property {Operand[]} operands
 *
 * @typedef {object} Column  An event, which has an input, or a metric, which has a formula.
 * @property {string} name
 * @property {string} unit
 * @property {number} input
 * @property {Formula} [formula]
 * @property {Formula} [threshold]
 * @property {number} scale
 * @property {boolean} usesEvents
 * @property {Record<number, number | undefined>} margins  rep's own, for the total, by bin.
 *
 * @typedef {object} Facts  Of a row.
 * @property {[number, string][]} names  Each with the bin from which it holds.
 * @property {number} [process]  The same for a process and for its threads.
 * @property {number} [born]
 * @property {number} [exited]
 * @property {string} [args]
 * @property {string} [synopsis]
 * @property {string} [host]
 * @property {number} [cpu]
 * @property {number} [socket]
 * @property {number[]} [sizes]  Such as #num_cpus.
 *
 * @typedef {object} Ranking
 * @property {string} name
 * @property {string} plural
 * @property {string} command
 * @property {string[]} remarks
 * @property {Facts[]} rows
 * @property {number} merged  How many more rows are only in the rest.
 * @property {string[]} doubts  By input: "1" for each bin in which any row may lack counts.
 * @property {boolean} mayLag  A row can lag in a bin in which it has no record.
 * @property {number} width  The amounts in a record.
 * @property {number} records
 * @property {string} strands  In base 64; see ranking.h.
 *
 * @typedef {object} Note
 * @property {number} time
 * @property {number} [end]  Only a phase has one.
 * @property {string} text
 *
 * @typedef {object} Explorer
 * @property {Bin[]} bins
 * @property {number} firstCut
 * @property {boolean} showsClock
 * @property {string} scope  Which trial it shows, if there are several.
 * @property {Input[]} inputs
 * @property {Column[]} columns
 * @property {number} firstColumn
 * @property {{column: number, depth: number, tree: string}[]} topdown
 * @property {Ranking[]} rankings  The first has one row, the total.
 * @property {number[]} renamings  The bins in which a new name takes a thread across the filter.
 * @property {Note[]} notes
 *
 * @typedef {object} Side  The trials of one command, for one event or metric.
 * @property {string} side
 * @property {number[]} values
 * @property {number} mean
 * @property {number} state
 * @property {string} meanText
 * @property {string} leastText
 * @property {string} mostText
 *
 * @typedef {{name: string, sides: Side[]}} Trials
 * @typedef {{first: number, end: number}} Span  The bins from first up to end.
 */

/** @type {{explorer?: Explorer, trials?: Trials[]}} */
const page = JSON.parse(document.querySelectorAll("#data")[0].textContent || "");

export const allTrials = page.trials || [];

/** @type {Explorer} */
export const explorer = page.explorer || {
  bins: [], firstCut: 0, showsClock: false, scope: "", inputs: [], columns: [], firstColumn: 0,
  topdown: [], rankings: [], renamings: [], notes: [],
};

export const { bins, inputs, columns } = explorer;
export const [totals, ...rankings] = explorer.rankings;

/** @type {Span} */
export const wholeRun = { first: 0, end: bins.length };

/** As enum state: from best to worst. */
export const stateNames =
  ["idle", "exact", "scaled", "lagged", "partial", "undefined", "not counted", "not supported"];
export const [IDLE, EXACT, SCALED, LAGGED, PARTIAL, UNDEFINED, NOT_COUNTED] = stateNames.keys();

/** @param {number} state */
export const hasValue = state => state <= PARTIAL;

/** @param {Span} span */
export const isWhole = span => span.first === 0 && span.end === bins.length;

/** @param {number} bin @returns {Span} */
export const spanOf = bin => ({ first: bin, end: bin + 1 });

/** @param {Span} span */
export const binsOf = span =>
  Array.from({ length: span.end - span.first }, (_, index) => span.first + index);

/**
 * The bins of several files can overlap a little.
 * @param {Span} span
 */
export function timesOf(span) {
  const own = bins.slice(span.first, span.end);
  const start = Math.min(...own.map(bin => bin.start));
  const end = Math.max(...own.map(bin => bin.end));
  const off = own.reduce(
    (sum, bin) => sum + bin.end - bin.start - bin.counted - (bin.overhang || 0), 0);
  return { start, end, counted: end - start - off };
}

/**
 * Where a bin is drawn. Files do not tick together, so their sum overlaps its neighbours: each has
 * counted for about the time between the cuts. With one file the cuts are the bin's own ends.
 * @param {number} bin
 */
export function drawnTimes(bin) {
  const { start, end, cut = NaN } = bins[bin];
  const lastCut = bin ? Number(bins[bin - 1].cut) : start;
  const isNearCuts = Math.max(Math.abs(start - lastCut), Math.abs(end - cut)) <= (end - start) / 2;
  return isNearCuts && bin + 1 < bins.length ? { start: lastCut, end: cut } : { start, end };
}

/**
 * The bin that holds a time, or else the nearest.
 * @param {number} time
 */
export function binAt(time) {
  const index = bins.findIndex(bin => time < bin.end);
  return index < 0 ? bins.length - 1 : index;
}

/** @param {string} name */
export const rankingNamed = name => rankings.find(ranking => ranking.name === name);
