// The texts around the canvas: the value under the pointer, notes on the picture, and any problem.

import { describePosition } from "./axis.js";
import { retry } from "./content.js";
import { showText, ui } from "./elements.js";
import { formatEnds, formatNumber } from "./numbers.js";
import { Outage } from "./server.js";

/** A 32-bit float has about so many. */
const VALUE_DIGITS = 7;
const MINUTES_PER_DAY = 24 * 60;

ui.retry.onclick = retry;

export function showFooter(content) {
  const { reading, readingError, problem } = content;
  showText(ui.readout, reading ? describeReading(reading) : (readingError?.message ?? ""));
  showText(ui.details, reading ? detailsOf(reading).join(" ") : "");
  showText(ui.notes, content.picture ? notesOn(content).join(" ") : "");
  showText(ui.problem, problem?.message ?? "");
  ui.retry.hidden = !(problem instanceof Outage);
  ui.alert.hidden = !problem;
}

/** The server sends a text for what is missing or not finite. Counts and IDs keep all digits. */
function formatValue(value) {
  if (typeof value !== "number") return value;
  const isCount = Number.isInteger(value) && Math.abs(value) < 2 ** 32;
  return isCount ? String(value) : formatNumber(value, VALUE_DIGITS);
}

function describeReading({ label, value, position, place, scene }) {
  const parts = scene.rim === null ? placeOnAxes(scene, position) : placeOnCap(position);
  const where = parts.length > 0 ? ` at ${parts.join(", ")} (${place})` : "";
  return `${label} = ${formatValue(value)}${where}`;
}

function placeOnAxes({ axes, shown, movable }, position) {
  const describe = (dimension) => describePosition(axes[dimension], position[dimension]);
  return [...shown, ...movable].map(describe);
}

/** `polar_cap.rs` defines the plane of a polar cap. */
function placeOnCap([dawnward, sunward, hemisphere]) {
  const latitude = hemisphere * (90 - Math.hypot(dawnward, sunward));
  const turnsFromNoon = Math.atan2(-dawnward, sunward) / (2 * Math.PI);
  const minutes = Math.round((0.5 + turnsFromNoon) * MINUTES_PER_DAY) % MINUTES_PER_DAY;
  const clock = [Math.floor(minutes / 60), minutes % 60];
  const localTime = clock.map((part) => String(part).padStart(2, "0")).join(":");
  return [`latitude = ${latitude.toFixed(2)}°`, `MLT = ${localTime}`];
}

function detailsOf({ staggered, compared }) {
  const sentences = [];
  if (staggered) {
    const stored = formatValue(staggered.value);
    sentences.push(`That is at the cell's centre. Stored on its ${staggered.on}: ${stored}.`);
  }
  if (compared) {
    const { store, source } = compared;
    const both = `Store: ${formatValue(store)}, source: ${formatValue(source)}`;
    const areNumbers = typeof store === "number" && typeof source === "number";
    sentences.push(areNumbers ? `${both}, error: ${formatNumber(store - source, 3)}.` : `${both}.`);
  }
  return sentences;
}

function notesOn({ picture, marks }) {
  const { extremes, scale } = picture;
  if (!extremes) return ["All values in view are missing."];
  const sentences = [`In view: ${formatEnds(extremes.low, extremes.high).join(" to ")}.`];
  if (scale.scale === "log" && extremes.low <= 0) {
    sentences.push("The log scale leaves out values that are not positive.");
  }
  if (marks && !marks.centres) sentences.push("Zoom in to see which cells have a distribution.");
  return sentences;
}
