// All that the page remembers. The user's other choices are the values of the controls in `ui`.

/** The page's elements, by their IDs. */
export const ui = Object.fromEntries(
  [...document.querySelectorAll("[id]")].map((element) => [element.id, element]),
);

export const state = {
  /** The server's answer `dataset`: the times, and the names that there are to choose from. */
  dataset: null,
  /** The server's answer `variable`: the axes and components of the variable that is chosen. */
  variable: null,
  /** A position on every axis of the variable. The sliders set those that are not shown. */
  position: [],
  /** The `View` of a plane, or null where the server draws a whole figure, such as a graph. */
  view: null,
  /** Counts the choices of a plane, so that a late picture of an earlier one can be told. */
  planeChoices: 0,
  /** The server's answer `slice` or `plot`, with its `image` and `barImage` decoded. */
  picture: null,
  /** The `scale`, `min` and `max` that keep the colours as they are while the view moves. */
  heldScale: null,
  /** The position that was clicked, whose nearest distribution is shown. */
  clicked: null,
  /** While a button is down: the `pixel` and the view's `middle` at the start, and `hasMoved`. */
  drag: null,
  /** The frame's size when the view was last fitted to it. */
  frameSize: null,
  /** The number of tasks that wait for the server. */
  busyTasks: 0,
};

/** Whether a click on the plane can choose a distribution. */
export function hasDistributions() {
  return state.variable.spatial && state.dataset.populations.length > 0;
}
