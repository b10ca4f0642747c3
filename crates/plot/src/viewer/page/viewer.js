// The viewer's script. Each module imports only from those that are listed below it.
//
//   controls.js, pointer.js   turn what the user does into changes of the state
//   updates.js                fetches what the state calls for
//   draw.js                   draws the state on the canvas
//   view.js                   the geometry of panning and zooming
//   server.js, format.js      requests, and numbers as text
//   state.js                  all that the page remembers
//
// The server knows each file by name, so a new module needs a line in `site.rs`.
//
// Whatever comes from a file must enter the page as text, by `textContent`, `Option` or `fillText`,
// and never as markup.

import { listenToControls, loadDataset } from "./controls.js";
import { listenToCanvas } from "./pointer.js";

listenToControls();
listenToCanvas();
loadDataset();
