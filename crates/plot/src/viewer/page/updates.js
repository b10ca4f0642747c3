// Fetches what the state calls for, and shows it: the picture, a cell's value, and a distribution.

import { draw } from "./draw.js";
import { formatNumber, formatPosition } from "./format.js";
import { ask, quantityParameters, task } from "./server.js";
import { state, ui } from "./state.js";

/** The height of a distribution's figure over its width. */
const DISTRIBUTION_SHAPE = 0.85;

/** Fetches a picture for changed settings, with a scale that fits its values. */
export function settingsChanged() {
  state.heldScale = null;
  ui.readout.textContent = "";
  updatePicture();
}

/** Redraws the old picture in the new view at once, and fetches one that has the same colours. */
export function viewMoved() {
  // A whole figure does not report its scale, so it has none to hold.
  if (!state.heldScale && state.picture?.scale) {
    const { scale, min, max } = state.picture;
    state.heldScale = { scale, min, max };
  }
  draw();
  updatePicture();
}

const updatePicture = task(async () => {
  const planeChoices = state.planeChoices;
  // After an error this stays null, since an old picture must never stand under new settings.
  let picture = null;
  try {
    picture = await withImages(await askForPicture());
    ui.problem.textContent = "";
  } finally {
    state.picture = planeChoices === state.planeChoices ? picture : null;
    ui.min.placeholder = formatNumber(picture?.min, 3) ?? "";
    ui.max.placeholder = formatNumber(picture?.max, 3) ?? "";
    draw();
  }
});

function askForPicture() {
  const parameters = {
    ...quantityParameters(),
    scale: ui.scale.value,
    min: ui.min.value.trim(),
    max: ui.max.value.trim(),
    ...state.heldScale,
    map: ui.map.value,
  };
  const { view } = state;
  if (!view) {
    const pixels = [ui.canvas.clientWidth, ui.canvas.clientHeight].map(toDevicePixels);
    return ask("plot", { ...parameters, hemisphere: ui.hemisphere.value, pixels });
  }
  const across = view.across.visible();
  const up = view.up.visible();
  return ask("slice", {
    ...parameters,
    at: state.position,
    shown: view.dimensions,
    window: [across.low, across.high, up.low, up.high],
    pixels: view.both.map((shown) => toDevicePixels(shown.visiblePixels())),
  });
}

function toDevicePixels(cssPixels) {
  return Math.ceil(cssPixels * devicePixelRatio);
}

/** Adds an answer's decoded images to it. A whole figure has no separate colour bar. */
async function withImages(answer) {
  const image = await decodeImage(answer.picture);
  const barImage = answer.bar ? await decodeImage(answer.bar) : null;
  return { ...answer, image, barImage };
}

async function decodeImage(url) {
  const image = new Image();
  image.src = url;
  await image.decode();
  return image;
}

/** Shows the value at a position below the canvas, or nothing for null. */
export const updateReadout = task(async (position) => {
  if (!position) {
    ui.readout.textContent = "";
    return;
  }
  const { value, index, cell } = await ask("value", { ...quantityParameters(), at: position });
  const shownAxes = state.view?.both ?? [];
  const where = shownAxes.map(({ axis, dimension }) => formatPosition(axis, position[dimension]));
  const which = cell ? `cell ${cell}` : `[${index.join(", ")}]`;
  const what = `${state.picture?.label} = ${formatNumber(value, 7)}`;
  ui.readout.textContent = `${what} at ${where.join(", ")}, ${which}`;
});

/** Opens the side panel with the distribution nearest to a position, or closes it for null. */
export function showDistributionAt(position) {
  state.clicked = position;
  ui.side.hidden = !position;
  draw();
  updateDistribution();
}

export const updateDistribution = task(async () => {
  if (!state.clicked) return;
  const width = toDevicePixels(ui.side.clientWidth);
  try {
    const answer = await ask("vdf", {
      ...quantityParameters(),
      population: ui.population.value,
      along: ui.along.value,
      pixels: [width, Math.ceil(DISTRIBUTION_SHAPE * width)],
      at: state.clicked,
    });
    ui.vdf.src = answer.picture;
  } catch (error) {
    ui.vdf.removeAttribute("src");
    throw error;
  }
});
