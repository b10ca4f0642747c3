// What the state means for one variable: which component, which plane, and where that lies.
//
// The state may ask for what this variable lacks, such as the z component of a scalar. The scene
// then takes the default, and the controls show that.

import { cellAt, centreOf, describePosition } from "./axis.js";
import { clamp } from "./numbers.js";

/** The choices that depend on the dataset alone, as parameters of a request. */
export function layerOf(state, dataset) {
  return {
    variable: state.variable || dataset.first,
    show: dataset.source ? state.show : "store",
    step: clamp(state.step, 0, (dataset.time?.cells ?? 1) - 1),
  };
}

export function populationOf(state, dataset) {
  return chosenOrFirst(state.population, dataset.populations);
}

export class Scene {
  /** `dataset` and `variable` are the server's answers of those names. */
  constructor(state, dataset, variable) {
    this.dataset = dataset;
    this.axes = variable.axes;
    /** For the ionosphere, the degrees from the pole to the rim. Otherwise null. */
    this.rim = variable.rim;

    this.components = componentNames(variable.components);
    /** The parameters that choose the numbers. */
    this.layer = {
      ...layerOf(state, dataset),
      component: chosenOrFirst(state.component, this.components),
    };

    this.planes = variable.planes.map((plane) => this.nameOfPlane(plane));
    this.plane = chosenOrFirst(state.plane, this.planes);
    /** The dimension across and the one up. A graph has only the first, a single value none. */
    this.shown = variable.planes[this.planes.indexOf(this.plane)] ?? [];
    this.isSingleValue = this.shown.length === 0;
    /** The dimensions along which the plane can be moved. */
    this.movable = [...this.axes.keys()].filter(
      (dimension) => this.axes[dimension].cells > 1 && !this.shown.includes(dimension),
    );
    /** The centre of a cell on every axis. Only those of axes that are not shown count. */
    this.positions = this.axes.map((axis) => {
      const position = state.at.get(axis.name) ?? axis.home;
      return centreOf(axis, cellAt(axis, position));
    });

    this.hasDistributions = variable.spatial && dataset.populations.length > 0;
  }

  nameOfPlane(dimensions) {
    return dimensions.map((dimension) => this.axes[dimension].name).join("-");
  }

  /** The input, the time, and where the plane lies. */
  get title() {
    const { name, source, time } = this.dataset;
    const path = this.layer.show === "source" ? source : name;
    const parts = [withoutFolder(path)];
    if (time) parts.push(describePosition(time, centreOf(time, this.layer.step)));
    for (const dimension of this.movable) {
      parts.push(describePosition(this.axes[dimension], this.positions[dimension]));
    }
    return parts.join(", ");
  }

  hasQuantityOf(other) {
    return ["variable", "component", "show"].every((key) => this.layer[key] === other.layer[key]);
  }

  /** Converts a position on every axis of space to metres. */
  toMetres(position) {
    return position.map((coordinate, dimension) => coordinate * this.axes[dimension].unitSize);
  }

  fromMetres(point) {
    return point.map((metres, dimension) => metres / this.axes[dimension].unitSize);
  }

  /** Whether the plane passes through a box, which has an interval of metres for each axis. */
  cuts(sides) {
    const point = this.toMetres(this.positions);
    const isWithin = (dimension) =>
      sides[dimension].low <= point[dimension] && point[dimension] <= sides[dimension].high;
    return this.movable.every(isWithin);
  }
}

/** The name of a series has spaces, and only the folder of its first word is left out. */
function withoutFolder(path) {
  return path.replace(/^\S*\/(?=[^/])/, "");
}

function chosenOrFirst(chosen, names) {
  return names.includes(chosen) ? chosen : (names[0] ?? "");
}

function componentNames(count) {
  if (count === 1) return [];
  if (count === 3) return ["magnitude", "x", "y", "z"];
  return ["magnitude", ...Array.from({ length: count }, (_, index) => String(index))];
}
