// Phases and the recorder's notes, which every plot shows.
import { bins, explorer } from "./data.js";
import { colour } from "./dom.js";
import { formatTime } from "./format.js";

export const phases = explorer.notes.flatMap(({ time, end, text }) =>
  end === undefined ? [] : [{ time, end, text }]).sort((a, b) => a.time - b.time);
export const remarks = explorer.notes.filter(note => note.end === undefined);

/** The height of the strip above a plot that holds the names of phases. */
export const NOTES_HEIGHT = phases.length ? 15 : 4;

/** @param {import("./plot.js").Surface} surface */
export function drawNotes({ pen, x, width, height }) {
  pen.fillStyle = colour("phase");
  // The phases of several files overlap.
  let lastName = -Infinity;
  for (const phase of phases) {
    const left = Math.max(x(phase.time), 0), right = Math.min(x(phase.end), width);
    pen.fillRect(Math.round(x(phase.time)), -NOTES_HEIGHT, 1, NOTES_HEIGHT + height);
    const nameEnd = left + pen.measureText(phase.text).width + 6;
    if (left >= lastName && nameEnd < right) {
      pen.fillText(phase.text, left + 4, -4);
      lastName = nameEnd;
    }
  }
  pen.fillStyle = colour("doubt");
  for (const note of remarks) {
    pen.beginPath();
    pen.moveTo(x(note.time) - 3, -2);
    pen.lineTo(x(note.time) + 3, -2);
    pen.lineTo(x(note.time), 3);
    pen.fill();
  }
}

/**
 * Lines for a readout.
 * @param {number} bin
 */
export function describeNotes(bin) {
  const MOST = 4;
  const { start, end } = bins[bin];
  const lines = [
    ...phases.filter(phase => phase.time < end && phase.end > start)
      .map(phase => `Phase ${phase.text}, from ${formatTime(phase.time)}`),
    ...remarks.filter(note => note.time >= start && note.time <= end)
      .map(note => `At ${formatTime(note.time)} ${note.text}`),
  ];
  return lines.length > MOST ? [...lines.slice(0, MOST), `and ${lines.length - MOST} more`] : lines;
}
