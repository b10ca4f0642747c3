// What happens on the canvas: pointing, dragging, clicking, scrolling and resizing.

import { hasDistributions, state, ui } from "./state.js";
import { showDistributionAt, updateReadout, viewMoved } from "./updates.js";
import { clamp, frameSize } from "./view.js";

/** A press is still a click if the pointer moves no more than this many pixels. */
const MAX_CLICK_DISTANCE = 3;
/** So much scrolling zooms by a factor of two. A browser reports it in pixels or in lines. */
const SCROLL_PER_DOUBLING = { pixels: 240, lines: 6 };
const MAX_DOUBLINGS_PER_EVENT = 0.5;

export function listenToCanvas() {
  ui.canvas.onpointerdown = press;
  ui.canvas.onpointermove = move;
  ui.canvas.onpointerup = release;
  ui.canvas.onpointerleave = () => updateReadout(null);
  ui.canvas.onwheel = scroll;
  state.frameSize = frameSize();
  new ResizeObserver(resize).observe(ui.canvas);
}

function pixelOf(event) {
  return { x: event.offsetX, y: event.offsetY };
}

/** The position on every axis that is under the pointer, or null if no cell is shown there. */
function positionUnder(event) {
  if (!state.view || !state.picture) return null;
  return state.view.positionAt(pixelOf(event), state.position);
}

function press(event) {
  const { view } = state;
  state.drag = view ? { pixel: pixelOf(event), middle: view.middle, hasMoved: false } : null;
  // A drag then goes on beyond the canvas.
  ui.canvas.setPointerCapture(event.pointerId);
}

function move(event) {
  const { drag, view } = state;
  if (!drag || !view) {
    updateReadout(positionUnder(event));
    return;
  }
  const pixel = pixelOf(event);
  const shift = { x: pixel.x - drag.pixel.x, y: pixel.y - drag.pixel.y };
  if (Math.hypot(shift.x, shift.y) > MAX_CLICK_DISTANCE) drag.hasMoved = true;
  if (drag.hasMoved) {
    view.pan(drag.middle, shift);
    viewMoved();
  }
}

function release(event) {
  const isClick = state.drag && !state.drag.hasMoved;
  state.drag = null;
  const position = positionUnder(event);
  if (isClick && position && hasDistributions()) showDistributionAt(position);
}

function scroll(event) {
  event.preventDefault();
  if (!state.view) return;
  const isInPixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL;
  const perDoubling = isInPixels ? SCROLL_PER_DOUBLING.pixels : SCROLL_PER_DOUBLING.lines;
  const wanted = event.deltaY / perDoubling;
  const doublings = clamp(wanted, -MAX_DOUBLINGS_PER_EVENT, MAX_DOUBLINGS_PER_EVENT);
  const hasZoomed = state.view.zoom(2 ** doublings, pixelOf(event));
  if (hasZoomed) viewMoved();
}

function resize() {
  const oldFrame = state.frameSize;
  state.frameSize = frameSize();
  if (!state.variable) return;
  state.view?.fitAfterResize(oldFrame);
  viewMoved();
}
