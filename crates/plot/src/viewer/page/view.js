// Where a plane lies on the canvas, and how it is panned and zoomed.
//
// A *position* is in the units of its axis. A *pixel* is a CSS pixel of the canvas, counted from
// its upper left corner. The *frame* is the part of the canvas within the margins.

import { ui } from "./state.js";

/** The room around the frame, for the axes and the colour bar. */
const MARGIN = { left: 80, right: 150, top: 20, bottom: 56 };
const MIN_FRAME_SIDE = 50;
/** Zooming in stops where the frame has about this many cells. */
const MIN_CELLS_IN_FRAME = 3;
/** Zooming out stops where the frame is about this many times the size of the data. */
const MAX_FRAME_OVER_DATA = 2;

export function frameSize() {
  return {
    width: Math.max(ui.canvas.clientWidth - MARGIN.left - MARGIN.right, MIN_FRAME_SIDE),
    height: Math.max(ui.canvas.clientHeight - MARGIN.top - MARGIN.bottom, MIN_FRAME_SIDE),
  };
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** The two directions on the canvas. `sign` is that of a pixel's change as a position grows. */
const ACROSS = { side: "width", margin: MARGIN.left, sign: +1 };
const UP = { side: "height", margin: MARGIN.top, sign: -1 };

/** An axis of the variable, laid along one direction of the canvas. */
class ShownAxis {
  constructor(variable, dimension, direction) {
    this.dimension = dimension;
    /** The server's description: `name`, `units`, `low`, `high` and `cells`. */
    this.axis = variable.axes[dimension];
    this.direction = direction;
    /** The position in the middle of the frame. */
    this.middle = 0;
    this.unitsPerPixel = 1;
  }

  get dataLength() {
    return this.axis.high - this.axis.low;
  }

  framePixels(frame = frameSize()) {
    return frame[this.direction.side];
  }

  get middlePixel() {
    return this.direction.margin + this.framePixels() / 2;
  }

  toPixel(position) {
    const offset = (position - this.middle) / this.unitsPerPixel;
    return this.middlePixel + this.direction.sign * offset;
  }

  toPosition(pixel) {
    const offset = this.direction.sign * (pixel - this.middlePixel);
    return this.middle + offset * this.unitsPerPixel;
  }

  /** The positions that are both in the frame and in the data. */
  visible(frame = frameSize()) {
    const half = (this.framePixels(frame) * this.unitsPerPixel) / 2;
    return {
      low: Math.max(this.axis.low, this.middle - half),
      high: Math.min(this.axis.high, this.middle + half),
    };
  }

  visiblePixels(frame = frameSize()) {
    const { low, high } = this.visible(frame);
    return (high - low) / this.unitsPerPixel;
  }

  /** Moves the middle of the frame to a position, or as near as the data reach. */
  centreOn(position) {
    this.middle = clamp(position, this.axis.low, this.axis.high);
  }

  /** Shows `factor` times as much, and keeps what is at `pixel` in its place. */
  zoom(factor, pixel) {
    const fixed = this.toPosition(pixel);
    this.centreOn(fixed + (this.middle - fixed) * factor);
    this.unitsPerPixel *= factor;
  }

  /** Whether a zoom by `factor` would leave this axis beyond the limit that it moves towards. */
  isPastLimitAfter(factor) {
    const frameOverData = (factor * this.unitsPerPixel * this.framePixels()) / this.dataLength;
    if (factor < 1) return frameOverData * this.axis.cells < MIN_CELLS_IN_FRAME;
    return frameOverData > MAX_FRAME_OVER_DATA;
  }
}

/** The part of a plane that is in the frame. */
export class View {
  constructor(variable, acrossDimension, upDimension) {
    this.across = new ShownAxis(variable, acrossDimension, ACROSS);
    this.up = new ShownAxis(variable, upDimension, UP);
    this.both = [this.across, this.up];
    this.showAll();
  }

  get dimensions() {
    return this.both.map((shown) => shown.dimension);
  }

  get middle() {
    return { across: this.across.middle, up: this.up.middle };
  }

  /** Fits the whole plane in the frame. Axes that have the same units get the same scale. */
  showAll() {
    for (const shown of this.both) {
      shown.middle = (shown.axis.low + shown.axis.high) / 2;
      shown.unitsPerPixel = shown.dataLength / shown.framePixels();
    }
    if (this.across.axis.units === this.up.axis.units) {
      const coarser = Math.max(this.across.unitsPerPixel, this.up.unitsPerPixel);
      for (const shown of this.both) shown.unitsPerPixel = coarser;
    }
  }

  /** Moves the plane by `shift` pixels from where it was when the view had `startMiddle`. */
  pan(startMiddle, shift) {
    this.across.centreOn(startMiddle.across - shift.x * this.across.unitsPerPixel);
    this.up.centreOn(startMiddle.up + shift.y * this.up.unitsPerPixel);
  }

  /** Shows `factor` times as much around a pixel. Returns false if a limit forbids that. */
  zoom(factor, pixel) {
    if (this.both.every((shown) => shown.isPastLimitAfter(factor))) return false;
    this.across.zoom(factor, pixel.x);
    this.up.zoom(factor, pixel.y);
    return true;
  }

  /** Makes what was visible in `oldFrame` as large as the present frame allows. */
  fitAfterResize(oldFrame) {
    const factors = this.both.map((shown) => shown.visiblePixels(oldFrame) / shown.framePixels());
    for (const shown of this.both) shown.unitsPerPixel *= Math.max(...factors);
  }

  /** The pixels of an interval across and an interval up. */
  rectangle(across, up) {
    const x = this.across.toPixel(across.low);
    const y = this.up.toPixel(up.high);
    const width = this.across.toPixel(across.high) - x;
    const height = this.up.toPixel(up.low) - y;
    return { x, y, width, height };
  }

  /** A copy of a position on every axis, moved to a pixel. It is null if that has no data. */
  positionAt(pixel, position) {
    const moved = [...position];
    moved[this.across.dimension] = this.across.toPosition(pixel.x);
    moved[this.up.dimension] = this.up.toPosition(pixel.y);
    const isVisible = (shown) => {
      const { low, high } = shown.visible();
      return low < moved[shown.dimension] && moved[shown.dimension] < high;
    };
    return this.both.every(isVisible) ? moved : null;
  }
}
