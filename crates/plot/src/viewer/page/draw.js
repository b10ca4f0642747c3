// Draws the state on the canvas. Lengths are in CSS pixels.

import { formatPlain } from "./format.js";
import { state, ui } from "./state.js";

const context = ui.canvas.getContext("2d");

const FONT = "14px system-ui, sans-serif";
const UPRIGHT = { rotation: -Math.PI / 2 };
const TICK_LENGTH = 5;
/** For each axis: the least room for a tick, and how far from the plane its texts stand. */
const BOTTOM_AXIS = { minTickSpacing: 60, tickLabelDistance: 16, labelDistance: 40 };
const LEFT_AXIS = { minTickSpacing: 40, tickLabelDistance: 8, labelDistance: 62 };
/** The colour bar stands `gap` from the plane. The distances of texts are from its left side. */
const BAR = {
  gap: 16,
  width: 18,
  minHeight: 240,
  tickLength: 4,
  tickLabelDistance: 25,
  labelDistance: 112,
};
/** The ring around the position that was clicked. */
const RING = { radius: 6, lineWidth: 3, colour: "#ff3b6b" };

export function draw() {
  const { clientWidth, clientHeight } = ui.canvas;
  // Setting the size also clears the canvas and resets its context.
  ui.canvas.width = clientWidth * devicePixelRatio;
  ui.canvas.height = clientHeight * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);

  const { picture, view } = state;
  if (!picture) return;
  if (!view) {
    context.drawImage(picture.image, 0, 0, clientWidth, clientHeight);
    return;
  }
  const box = view.rectangle(view.across.visible(), view.up.visible());
  drawPlane(picture, view, box);
  context.strokeRect(box.x, box.y, box.width, box.height);
  drawBottomAxis(view.across, box.y + box.height);
  drawLeftAxis(view.up, box.x);
  drawColourBar(picture, box);
}

/** Draws the picture where it belongs in the present view, which may have moved since it came. */
function drawPlane(picture, view, box) {
  const [across, up] = picture.window.map(([low, high]) => ({ low, high }));
  const target = view.rectangle(across, up);
  context.save();
  context.rect(box.x, box.y, box.width, box.height);
  context.clip();
  // Each pixel of the picture is a cell, whose edges should stay sharp.
  context.imageSmoothingEnabled = false;
  context.drawImage(picture.image, target.x, target.y, target.width, target.height);
  if (state.clicked) drawRing(view, state.clicked);
  context.restore();
}

function drawRing(view, position) {
  const x = view.across.toPixel(position[view.across.dimension]);
  const y = view.up.toPixel(position[view.up.dimension]);
  context.beginPath();
  context.arc(x, y, RING.radius, 0, 2 * Math.PI);
  context.strokeStyle = RING.colour;
  context.lineWidth = RING.lineWidth;
  context.stroke();
}

function drawBottomAxis(shown, y) {
  for (const { pixel, label } of ticks(shown, BOTTOM_AXIS.minTickSpacing)) {
    context.fillRect(pixel, y, 1, TICK_LENGTH);
    drawText(label, pixel, y + BOTTOM_AXIS.tickLabelDistance);
  }
  drawText(axisLabel(shown.axis), visibleMiddle(shown), y + BOTTOM_AXIS.labelDistance);
}

function drawLeftAxis(shown, x) {
  for (const { pixel, label } of ticks(shown, LEFT_AXIS.minTickSpacing)) {
    context.fillRect(x - TICK_LENGTH, pixel, TICK_LENGTH, 1);
    drawText(label, x - LEFT_AXIS.tickLabelDistance, pixel, { align: "right" });
  }
  drawText(axisLabel(shown.axis), x - LEFT_AXIS.labelDistance, visibleMiddle(shown), UPRIGHT);
}

/** The visible multiples of the smallest round step that is at least `minSpacing` pixels. */
function ticks(shown, minSpacing) {
  const minStep = minSpacing * shown.unitsPerPixel;
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= minStep);
  const { low, high } = shown.visible();
  const found = [];
  for (let multiple = Math.ceil(low / step); multiple * step <= high; multiple++) {
    const position = multiple * step;
    // Twelve digits hide the rounding error of the product.
    found.push({ pixel: shown.toPixel(position), label: formatPlain(position, 12) });
  }
  return found;
}

function axisLabel({ name, units }) {
  return units ? `${name} (${units})` : name;
}

/** The pixel in the middle of what is visible of an axis. */
function visibleMiddle(shown) {
  const { low, high } = shown.visible();
  return shown.toPixel((low + high) / 2);
}

function drawColourBar(picture, box) {
  const left = box.x + box.width + BAR.gap;
  const height = Math.max(box.height, BAR.minHeight);
  const top = box.y + (box.height - height) / 2;
  context.drawImage(picture.barImage, left, top, BAR.width, height);
  for (const [fraction, label] of picture.ticks) {
    const y = top + height * (1 - fraction);
    context.fillRect(left + BAR.width, y, BAR.tickLength, 1);
    drawText(label, left + BAR.tickLabelDistance, y, { align: "left" });
  }
  drawText(picture.label, left + BAR.labelDistance, top + height / 2, UPRIGHT);
}

function drawText(text, x, y, { align = "center", rotation = 0 } = {}) {
  context.save();
  context.translate(x, y);
  context.rotate(rotation);
  context.font = FONT;
  context.textAlign = align;
  context.textBaseline = "middle";
  context.fillText(text, 0, 0);
  context.restore();
}
