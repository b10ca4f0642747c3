// The cells and positions of an axis, as `AxisAnswer` in `answers/choices.rs` describes it.
//
// Cells are numbered from the low end. They are equal, unless the axis lists their `centres`.

import { clamp, formatResolved } from "./numbers.js";

/** The fraction of a cell by which rounding may put a position on the wrong side of a face. */
const SLACK = 1e-9;
const POSITION_DIGITS = 6;

export function lengthOf({ low, high }) {
  return high - low;
}

export function middleOf({ low, high }) {
  return (low + high) / 2;
}

export function centreOf(axis, cell) {
  return axis.centres?.[cell] ?? axis.low + (lengthOf(axis) * (cell + 0.5)) / axis.cells;
}

/** The cell that holds a position, or else the one that is nearest to it. */
export function cellAt(axis, position) {
  const last = axis.cells - 1;
  if (!axis.centres) {
    const cells = ((position - axis.low) / lengthOf(axis)) * axis.cells;
    return clamp(Math.floor(cells + SLACK), 0, last);
  }
  let low = 0;
  let high = last;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const upperFace = (axis.centres[middle] + axis.centres[middle + 1]) / 2;
    if (position < upperFace) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The distance from a cell's centre to that of its nearer neighbour. */
export function spacingAt(axis, cell) {
  if (!axis.centres || axis.cells === 1) return lengthOf(axis) / axis.cells;
  const below = axis.centres[cell - 1] ?? -Infinity;
  const above = axis.centres[cell + 1] ?? Infinity;
  return Math.min(axis.centres[cell] - below, above - axis.centres[cell]);
}

/** Such as `z = 0.5 km`, `time = 2001-02-03` or `level = #3`, with digits to tell cells apart. */
export function describePosition(axis, position) {
  const cell = cellAt(axis, position);
  if (axis.labels) return `${axis.name} = ${axis.labels[cell]}`;
  if (axis.units === "index") return `${axis.name} = #${cell}`;
  const number = formatResolved(position, spacingAt(axis, cell) / 10, POSITION_DIGITS);
  return `${axis.name} = ${number} ${axis.units}`.trim();
}

/** Such as `z (km)`. Dates need no units. */
export function titleOf(axis) {
  return axis.units && !axis.labels ? `${axis.name} (${axis.units})` : axis.name;
}
