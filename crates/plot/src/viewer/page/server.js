// Requests to the server, and the tasks that make them. `answers.rs` describes each answer.

import { state, ui } from "./state.js";

/** Fetches an answer. Parameters that are empty are left out, and lists get commas. */
export async function ask(name, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  const response = await fetch(`${name}?${new URLSearchParams(given)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The parameters that choose the numbers to show. */
export function quantityParameters() {
  return { variable: ui.variable.value, component: ui.component.value, step: ui.step.value };
}

/**
 * Wraps an asynchronous function so that only one call of it runs at a time.
 *
 * Of the calls that come meanwhile only the last is made, so a drag never builds up a queue of
 * requests. The page is marked as busy until it ends, and an error is shown below the canvas.
 */
export function task(work) {
  let nextArguments = null;
  let isRunning = false;
  return async (...args) => {
    nextArguments = args;
    if (isRunning) return;
    isRunning = true;
    countBusyTasks(+1);
    while (nextArguments) {
      const current = nextArguments;
      nextArguments = null;
      try {
        await work(...current);
      } catch (error) {
        ui.problem.textContent = error.message;
      }
    }
    isRunning = false;
    countBusyTasks(-1);
  };
}

function countBusyTasks(change) {
  state.busyTasks += change;
  document.body.ariaBusy = String(state.busyTasks > 0);
}
