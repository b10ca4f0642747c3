// The menus and sliders: what they offer, and what a change of each does.

import { draw } from "./draw.js";
import { formatNumber, formatPosition } from "./format.js";
import { ask, quantityParameters, task } from "./server.js";
import { hasDistributions, state, ui } from "./state.js";
import { settingsChanged, showDistributionAt, updateDistribution } from "./updates.js";
import { View } from "./view.js";

/** The fraction of a cell by which rounding may put a position on the wrong side of a face. */
const SLACK = 1e-9;

export function listenToControls() {
  ui.variable.onchange = () => {
    // Limits that suit one variable seldom suit another.
    ui.min.value = "";
    ui.max.value = "";
    loadVariable();
  };
  ui.plane.onchange = () => {
    state.view = viewOfChosenPlane();
    planeChanged();
  };
  ui.step.oninput = () => {
    showTime();
    settingsChanged();
    updateDistribution();
  };
  ui.reset.onclick = () => {
    state.view?.showAll();
    settingsChanged();
  };
  for (const control of [ui.component, ui.hemisphere, ui.scale, ui.map, ui.min, ui.max]) {
    control.onchange = settingsChanged;
  }
  for (const control of [ui.population, ui.along]) {
    control.onchange = () => updateDistribution();
  }
  ui.close.onclick = () => showDistributionAt(null);
}

/** Fills the controls that depend on the dataset alone, and then shows its first variable. */
export const loadDataset = task(async () => {
  const dataset = await ask("dataset");
  state.dataset = dataset;
  document.title = dataset.name;
  ui.name.textContent = dataset.name;
  addVariables("Stored", dataset.variables);
  addVariables("Derived", dataset.derived);
  ui.variable.value = dataset.first;
  ui.scale.append(...options(dataset.scales));
  ui.map.append(...options(dataset.maps));
  ui.population.append(...options(dataset.populations));
  ui.step.max = (dataset.times?.length ?? 1) - 1;
  setVisible(ui.step, dataset.times !== null);
  showTime();
  await loadVariable();
});

function addVariables(heading, names) {
  if (names.length === 0) return;
  const group = document.createElement("optgroup");
  group.label = heading;
  group.append(...options(names));
  ui.variable.append(group);
}

/** An option without a value takes its text with the spaces collapsed, so each is given one. */
function options(names) {
  return names.map((name) => new Option(name, name));
}

function setVisible(control, isVisible) {
  control.closest("label").hidden = !isVisible;
}

function showTime() {
  const { times } = state.dataset;
  ui.time.textContent = times ? `t = ${formatNumber(times[ui.step.value], 6)} s` : "";
}

/** Shows the chosen variable. If it has the axes of the last one, the plane and the view stay. */
const loadVariable = task(async () => {
  state.picture = null;
  draw();
  // The component that is chosen may be one that this variable lacks.
  const variable = await ask("variable", { ...quantityParameters(), component: null });
  const hasSameAxes = JSON.stringify(variable.axes) === JSON.stringify(state.variable?.axes);
  state.variable = variable;

  offerComponents(variable.components);
  setVisible(ui.hemisphere, variable.ionosphere);
  if (!hasSameAxes) {
    state.position = variable.axes.map((axis) => defaultPosition(axis, variable.spatial));
    showDistributionAt(null);
    offerPlanes(variable);
    state.view = viewOfChosenPlane();
  }
  showHint();
  planeChanged();
});

/** The origin if that is inside a space, and else the middle. */
function defaultPosition({ low, high }, isSpatial) {
  return isSpatial && low < 0 && high > 0 ? 0 : (low + high) / 2;
}

/** Fills the menu of components, and keeps the choice if the variable has that component. */
function offerComponents(count) {
  const chosen = ui.component.value;
  const isVector = count > 1;
  const numbers = Array.from({ length: count }, (_, index) => String(index));
  const components = count === 3 ? ["x", "y", "z"] : numbers;
  const names = isVector ? ["magnitude", ...components] : [];
  ui.component.replaceChildren(...options(names));
  if (names.includes(chosen)) ui.component.value = chosen;
  setVisible(ui.component, isVector);
}

/** Fills the menu of planes. Each value is the dimension across and the one up, such as `0,2`. */
function offerPlanes({ axes, spatial }) {
  const dimensions = [...axes.keys()].filter((dimension) => axes[dimension].cells > 1);
  // Space has x across, and any other array its last axis.
  if (!spatial) dimensions.reverse();
  const planes = [];
  for (const [index, across] of dimensions.entries()) {
    for (const up of dimensions.slice(index + 1)) {
      planes.push(new Option(`${axes[across].name} – ${axes[up].name}`, `${across},${up}`));
    }
  }
  ui.plane.replaceChildren(...planes);
  setVisible(ui.plane, planes.length > 1);
}

/** A view of all of the plane that is chosen, or null if the variable has no plane. */
function viewOfChosenPlane() {
  if (!ui.plane.value) return null;
  const [across, up] = ui.plane.value.split(",").map(Number);
  return new View(state.variable, across, up);
}

function showHint() {
  const click = hasDistributions() ? " Click for the nearest distribution." : "";
  ui.hint.textContent = state.view ? `Drag to pan, and scroll to zoom.${click}` : "";
}

function planeChanged() {
  state.planeChoices += 1;
  state.picture = null;
  ui.positions.replaceChildren(...sliderDimensions().map(makeSlider));
  settingsChanged();
}

/** The dimensions along which the plane can be moved. */
function sliderDimensions() {
  if (!state.view) return [];
  const { axes } = state.variable;
  const shown = state.view.dimensions;
  return [...axes.keys()].filter(
    (dimension) => axes[dimension].cells > 1 && !shown.includes(dimension),
  );
}

/** A labelled slider that moves the position along one dimension, from cell to cell. */
function makeSlider(dimension) {
  const axis = state.variable.axes[dimension];
  const cellWidth = (axis.high - axis.low) / axis.cells;
  const cell = Math.floor((state.position[dimension] - axis.low) / cellWidth + SLACK);

  const slider = document.createElement("input");
  slider.type = "range";
  slider.min = 0;
  slider.max = axis.cells - 1;
  slider.value = Math.min(cell, axis.cells - 1);
  const caption = document.createElement("output");

  const moveToChosenCell = () => {
    const centre = axis.low + (slider.valueAsNumber + 0.5) * cellWidth;
    state.position[dimension] = centre;
    caption.textContent = formatPosition(axis, centre);
  };
  moveToChosenCell();
  slider.oninput = () => {
    moveToChosenCell();
    settingsChanged();
  };

  const label = document.createElement("label");
  label.append(caption, slider);
  return label;
}
