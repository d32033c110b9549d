// Reads the strands of a ranking, and adds up their counts. amount.h has the format and the rules.
import { IDLE, NOT_COUNTED, PARTIAL, SCALED, hasValue, inputs } from "./data.js";

/**
 * @typedef {import("./data.js").Ranking} Ranking
 *
 * @typedef {object} Amount
 * @property {bigint} count  A week of cycles is more than a double holds exactly.
 * @property {number} state
 * @property {boolean} hasMargin
 * @property {number} squaredMargins
 * @property {boolean} isPartOfTree
 *
 * @typedef {(Amount | undefined)[]} Sum  By input.
 *
 * @typedef {object} Store  The records of a ranking. But for the bins, an entry is an amount.
 * @property {number} width
 * @property {Uint16Array} recordBins
 * @property {Uint8Array} flags
 * @property {BigUint64Array} counts
 * @property {Float64Array} margins
 *
 * @typedef {object} Strand
 * @property {Store} store
 * @property {{bin: number, row: number}[]} tenures
 * @property {number} firstRecord
 * @property {number} endRecord
 */

/** The row of all that has none of its own. */
export const REST = -1;

const STATE_BITS = 7, IS_PRESENT = 8, HAS_COUNT = 16, HAS_MARGIN = 32, IS_PART_OF_TREE = 64;
const LARGEST_COUNT = 2n ** 64n - 1n;

class Cursor {
  /** @param {string} base64 */
  constructor(base64) {
    this.bytes = atob(base64);
    this.at = 0;
  }

  byte() {
    return this.bytes.charCodeAt(this.at++);
  }

  /**
   * Up to seven bytes are gathered in a double, which is much the faster.
   * @returns {bigint}
   */
  varint() {
    let value = 0;
    for (let weight = 1; weight < 2 ** 49; weight *= 128) {
      const byte = this.byte();
      value += (byte & 127) * weight;
      if (byte < 128) {
        return BigInt(value);
      }
    }
    return BigInt(value) + (this.varint() << 49n);
  }

  number() {
    return Number(this.varint());
  }
}

/** @param {Cursor} cursor @param {Store} store @param {number} record */
function readRecord(cursor, store, record) {
  store.recordBins[record] = cursor.number();
  for (let at = record * store.width; at < (record + 1) * store.width; at++) {
    store.flags[at] = cursor.byte();
    if (store.flags[at] & HAS_COUNT) {
      store.counts[at] = cursor.varint();
    }
    if (store.flags[at] & HAS_MARGIN) {
      store.margins[at] = cursor.number();
    }
  }
}

/** @param {Ranking} ranking */
function readStrands(ranking) {
  const { width, records } = ranking;
  const store = {
    width,
    recordBins: new Uint16Array(records),
    flags: new Uint8Array(records * width),
    counts: new BigUint64Array(records * width),
    margins: new Float64Array(records * width),
  };
  const cursor = new Cursor(ranking.strands);
  const strands = [];
  for (let record = 0; cursor.at < cursor.bytes.length;) {
    const tenures = Array.from(
      { length: cursor.number() }, () => ({ bin: cursor.number(), row: cursor.number() - 1 }));
    const strand = { store, tenures, firstRecord: record, endRecord: record + cursor.number() };
    while (record < strand.endRecord) {
      readRecord(cursor, store, record++);
    }
    strands.push(strand);
  }
  return strands;
}

/** @type {Map<Ranking, Strand[]>} */
const strandsRead = new Map();

/** @param {Ranking} ranking */
export function strandsOf(ranking) {
  const strands = strandsRead.get(ranking) || readStrands(ranking);
  strandsRead.set(ranking, strands);
  return strands;
}

/**
 * The row that it is in, for a window whose last bin is this.
 * @param {Strand} strand
 * @param {number} bin
 */
export function rowOfStrand(strand, bin) {
  return strand.tenures.reduce((row, tenure) => tenure.bin <= bin ? tenure.row : row, REST);
}

/** @param {number} a @param {number} b */
export function stateOfSum(a, b) {
  return hasValue(a) !== hasValue(b) && Math.min(a, b) !== IDLE ? PARTIAL : Math.max(a, b);
}

/** @param {Sum} sum @param {number} input @param {Store} store @param {number} record */
function addAmount(sum, input, store, record) {
  const at = record * store.width + input;
  const flags = store.flags[at], state = flags & STATE_BITS;
  if (!(flags & IS_PRESENT)) {
    return;
  }
  const amount = sum[input] ||
    { count: 0n, state: IDLE, hasMargin: false, squaredMargins: 0, isPartOfTree: false };
  sum[input] = amount;
  amount.state = stateOfSum(amount.state, state);
  amount.isPartOfTree = amount.isPartOfTree || (flags & IS_PART_OF_TREE) !== 0;
  if (flags & HAS_COUNT) {
    amount.count += store.counts[at];
  }
  if (amount.count > LARGEST_COUNT) {
    amount.state = NOT_COUNTED;
  }
  if (flags & HAS_MARGIN) {
    amount.hasMargin = true;
    amount.squaredMargins += store.margins[at] ** 2;
  } else if (state === SCALED) {
    amount.squaredMargins += Number(store.counts[at]) ** 2;
  }
}

/**
 * The strand's first record whose bin is not before this one.
 * @param {Strand} strand
 * @param {number} bin
 */
function findRecord(strand, bin) {
  let low = strand.firstRecord, high = strand.endRecord;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (strand.store.recordBins[middle] < bin) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/**
 * True if any event has an amount there. The record of a phase or a host may have only its time.
 * @param {Strand} strand
 * @param {import("./data.js").Span} span
 */
export function hasAmounts(strand, span) {
  const { flags, width } = strand.store;
  const [first, end] = [span.first, span.end].map(bin => findRecord(strand, bin) * width);
  return flags.subarray(first, end)
    .some((own, at) => own & IS_PRESENT && at % width < inputs.length);
}

/**
 * @param {Strand[]} strands
 * @param {import("./data.js").Span} span
 * @param {number[]} wanted  Inputs. Past those are a row's own time and entries, if it has them.
 */
export function addUp(strands, span, wanted) {
  /** @type {Sum} */
  const sum = [];
  for (const strand of strands) {
    const first = findRecord(strand, span.first), end = findRecord(strand, span.end);
    for (const input of wanted) {
      const isLevel = input < inputs.length && inputs[input].isLevel;
      for (let record = isLevel ? Math.max(end - 1, first) : first; record < end; record++) {
        addAmount(sum, input, strand.store, record);
      }
    }
  }
  return sum;
}
