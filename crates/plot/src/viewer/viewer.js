// Whatever comes from a file enters the page as text: by textContent, Option or fillText.

const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((own) => [own.id, own]));
const pen = ui.canvas.getContext("2d");
const MARGIN = { left: 80, right: 150, top: 20, bottom: 56 };

let dataset;
let variable;
/** A position on every axis of the variable. */
let at = [];
/** The axis across and the one up, or none where the server draws the whole plot. */
let shown = [];
/** The middle of the frame, and the length of a pixel, along those two. */
let view;
let slice;
/** The scale stays as it is while the view moves. */
let heldScale;
let chosen;

async function ask(page, query) {
  const given = Object.entries(query ?? {}).filter(([, value]) => (value ?? "") !== "");
  const response = await fetch(`${page}?${new URLSearchParams(given)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function decoded(source) {
  const image = new Image();
  image.src = source;
  await image.decode();
  return image;
}

let running = 0;

/** Runs one call at a time. Of those that come meanwhile, only the last is made. */
function latest(work) {
  let waiting = null;
  let isRunning = false;
  return async (...given) => {
    waiting = given;
    if (isRunning) return;
    isRunning = true;
    document.body.ariaBusy = ++running > 0;
    while (waiting) {
      const next = waiting;
      waiting = null;
      await work(...next).catch((cause) => (ui.problem.textContent = cause.message));
    }
    isRunning = false;
    document.body.ariaBusy = --running > 0;
  };
}

const show = (control, isShown) => (control.closest("label").hidden = !isShown);
const short = (number, digits = 4) => {
  if (typeof number !== "number") return number;
  const isPlain = number === 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e6);
  return isPlain ? String(+number.toPrecision(digits)) : number.toExponential(digits - 1);
};
const position = ({ name, units }, value) => `${name} = ${short(value)} ${units === "index" ? "" : units}`;
const quantity = () => ({ variable: ui.variable.value, component: ui.component.value, step: ui.step.value });

function frame() {
  const { left, right, top, bottom } = MARGIN;
  const size = [ui.canvas.clientWidth - left - right, ui.canvas.clientHeight - top - bottom];
  return { left, top, size: size.map((side) => Math.max(side, 50)) };
}

/** From a position along a shown axis to the canvas, and back. */
function toPixel(way, value) {
  const { left, top, size } = frame();
  const offset = (value - view.middle[way]) / view.pixel[way];
  return way ? top + size[1] / 2 - offset : left + size[0] / 2 + offset;
}

function toPosition(way, pixel) {
  return view.middle[way] + (pixel - toPixel(way, view.middle[way])) * view.pixel[way] * (way ? -1 : 1);
}

/** The part of each shown axis that is both in the frame and in the data. */
function visible(size = frame().size) {
  return shown.map((axis, way) => {
    const half = (size[way] * view.pixel[way]) / 2;
    const { low, high } = variable.axes[axis];
    return [Math.max(low, view.middle[way] - half), Math.min(high, view.middle[way] + half)];
  });
}

function showAll() {
  const axes = shown.map((axis) => variable.axes[axis]);
  let pixel = axes.map(({ low, high }, way) => (high - low) / frame().size[way]);
  if (axes[0]?.units === axes[1]?.units) pixel = pixel.map(() => Math.max(...pixel));
  view = { middle: axes.map(({ low, high }) => (low + high) / 2), pixel };
}

function text(words, x, y, align = "center", turn = 0) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(turn);
  Object.assign(pen, { textAlign: align, textBaseline: "middle", font: "14px system-ui, sans-serif" });
  pen.fillText(words, 0, 0);
  pen.restore();
}

function drawAxis(way, [low, high], edge) {
  const least = (way ? 40 : 60) * view.pixel[way];
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((own) => own * decade >= least);
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const [pixel, words] = [toPixel(way, count * step), String(+(count * step).toPrecision(12))];
    pen.fillRect(...(way ? [edge - 5, pixel, 5, 1] : [pixel, edge, 1, 5]));
    text(words, ...(way ? [edge - 8, pixel, "right"] : [pixel, edge + 16]));
  }
  const { name, units } = variable.axes[shown[way]];
  const middle = toPixel(way, (low + high) / 2);
  text(units ? `${name} (${units})` : name, ...(way ? [edge - 62, middle, "center", -Math.PI / 2] : [middle, edge + 40]));
}

function draw() {
  const { clientWidth, clientHeight } = ui.canvas;
  [ui.canvas.width, ui.canvas.height] = [clientWidth, clientHeight].map((own) => own * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (!slice) return;
  if (!slice.window) return pen.drawImage(slice.image, 0, 0, clientWidth, clientHeight);
  const box = ([[left, right], [bottom, top]]) => {
    const [x, y] = [toPixel(0, left), toPixel(1, top)];
    return [x, y, toPixel(0, right) - x, toPixel(1, bottom) - y];
  };
  const [x, y, width, height] = box(visible());
  pen.save();
  pen.rect(x, y, width, height);
  pen.clip();
  pen.imageSmoothingEnabled = false;
  pen.drawImage(slice.image, ...box(slice.window));
  if (chosen) {
    pen.beginPath();
    pen.arc(...shown.map((axis, way) => toPixel(way, chosen[axis])), 6, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#ff3b6b", lineWidth: 3 }).stroke();
  }
  pen.restore();
  pen.strokeRect(x, y, width, height);
  visible().forEach((limits, way) => drawAxis(way, limits, way ? x : y + height));

  const [bar, length] = [x + width + 16, Math.max(height, 240)];
  const top = y + (height - length) / 2;
  pen.drawImage(slice.barImage, bar, top, 18, length);
  for (const [fraction, words] of slice.ticks) {
    pen.fillRect(bar + 18, top + length * (1 - fraction), 4, 1);
    text(words, bar + 25, top + length * (1 - fraction), "left");
  }
  text(slice.label, bar + 112, top + length / 2, "center", -Math.PI / 2);
}

const fetchSlice = latest(async () => {
  const [axes, scale] = [shown, { scale: ui.scale.value, min: ui.min.value.trim(), max: ui.max.value.trim() }];
  const query = { ...quantity(), ...scale, ...heldScale, map: ui.map.value };
  const device = (lengths) => lengths.map((own) => Math.ceil(own * devicePixelRatio));
  const pixels = visible().map(([low, high], way) => (high - low) / view.pixel[way]);
  const request = shown.length
    ? ask("slice", { ...query, at, shown, window: visible().flat(), pixels: device(pixels) })
    : ask("plot", { ...query, hemisphere: ui.hemisphere.value, pixels: device([ui.canvas.clientWidth, ui.canvas.clientHeight]) });
  // An old picture must never stand under new settings.
  let answer = null;
  try {
    answer = await request;
    answer.image = await decoded(answer.picture);
    answer.barImage = answer.bar && (await decoded(answer.bar));
    ui.problem.textContent = "";
  } finally {
    slice = axes === shown ? answer : null;
    [ui.min.placeholder, ui.max.placeholder] = [answer?.min, answer?.max].map((own) => short(own, 3) ?? "");
    draw();
  }
});

function refit() {
  heldScale = null;
  ui.readout.textContent = "";
  fetchSlice();
}

function moved() {
  const within = (value, { low, high }) => Math.min(Math.max(value, low), high);
  view.middle = shown.map((axis, way) => within(view.middle[way], variable.axes[axis]));
  heldScale ??= slice && { scale: slice.scale, min: slice.min, max: slice.max };
  draw();
  fetchSlice();
}

const fetchValue = latest(async (place) => {
  if (!place) return void (ui.readout.textContent = "");
  const { value, index, cell } = await ask("value", { ...quantity(), at: place });
  const where = shown.map((axis) => position(variable.axes[axis], place[axis]).trim());
  const which = cell ? `cell ${cell}` : `[${index.join(", ")}]`;
  ui.readout.textContent = `${slice?.label} = ${short(value, 7)} at ${where.join(", ")}, ${which}`;
});

const fetchVdf = latest(async () => {
  if (!chosen) return;
  const side = Math.ceil(ui.side.clientWidth * devicePixelRatio);
  const query = { population: ui.population.value, along: ui.along.value, pixels: [side, Math.ceil(0.85 * side)] };
  try {
    ui.vdf.src = (await ask("vdf", { ...quantity(), ...query, at: chosen })).picture;
  } catch (cause) {
    ui.vdf.removeAttribute("src");
    throw cause;
  }
});

function slider(axis, number) {
  const [label, output, input] = ["label", "output", "input"].map((tag) => document.createElement(tag));
  const width = (axis.high - axis.low) / axis.cells;
  const cell = Math.min(Math.floor((at[number] - axis.low) / width + 1e-9), axis.cells - 1);
  Object.assign(input, { type: "range", min: 0, max: axis.cells - 1, value: cell });
  const update = () => (output.textContent = position(axis, (at[number] = axis.low + (+input.value + 0.5) * width)));
  input.oninput = () => (update(), refit());
  update();
  label.append(output, input);
  return label;
}

function choosePlane(keepsView) {
  shown = ui.plane.value ? ui.plane.value.split(",").map(Number) : [];
  const isFixed = (axis, number) => shown.length && axis.cells > 1 && !shown.includes(number);
  ui.positions.replaceChildren(...variable.axes.flatMap((...own) => (isFixed(...own) ? [slider(...own)] : [])));
  if (!keepsView) showAll();
  slice = null;
  refit();
}

const chooseVariable = latest(async () => {
  const [before, plane, component] = [variable, ui.plane.value, ui.component.value];
  slice = null;
  draw();
  variable = await ask("variable", { ...quantity(), component: null });
  const { axes, components, spatial, ionosphere } = variable;
  const isSame = JSON.stringify(before?.axes) === JSON.stringify(axes);
  if (!isSame) {
    at = axes.map(({ low, high }) => (spatial && low < 0 && high > 0 ? 0 : (low + high) / 2));
    choose(null);
  }
  const parts = components === 3 ? ["x", "y", "z"] : [...Array(components).keys()].map(String);
  ui.component.replaceChildren(...(components > 1 ? ["magnitude", ...parts] : []).map((own) => new Option(own)));
  if (components > 1 && parts.includes(component)) ui.component.value = component;
  const free = [...axes.keys()].filter((axis) => axes[axis].cells > 1);
  if (!spatial) free.reverse();
  const planes = free.flatMap((a, first) => free.slice(first + 1).map((b) => [a, b]));
  ui.plane.replaceChildren(...planes.map((own) => new Option(own.map((axis) => axes[axis].name).join(" – "), own)));
  if (isSame) ui.plane.value = plane;
  show(ui.component, components > 1);
  show(ui.plane, planes.length > 1);
  show(ui.hemisphere, ionosphere);
  const click = spatial && dataset.populations.length ? " Click for the nearest distribution." : "";
  ui.hint.textContent = planes.length ? `Drag to pan, and scroll to zoom.${click}` : "";
  choosePlane(isSame);
});

function chooseStep() {
  ui.time.textContent = dataset.times ? `t = ${short(dataset.times[ui.step.value], 6)} s` : "";
}

function choose(place) {
  chosen = place;
  ui.side.hidden = !place;
  draw();
  fetchVdf();
}

/** The position on every axis that is under the pointer, if that is over the data. */
function under({ offsetX, offsetY }) {
  const place = [...at];
  const inside = visible().map(([low, high], way) => {
    const value = (place[shown[way]] = toPosition(way, [offsetX, offsetY][way]));
    return low < value && value < high;
  });
  return slice?.window && inside.every(Boolean) ? place : null;
}

let drag;
ui.canvas.onpointerdown = ({ offsetX, offsetY, pointerId }) => {
  drag = shown.length ? { from: [offsetX, offsetY], middle: view.middle } : null;
  ui.canvas.setPointerCapture(pointerId);
};
ui.canvas.onpointermove = (event) => {
  if (!drag) return variable && fetchValue(under(event));
  const shift = [drag.from[0] - event.offsetX, event.offsetY - drag.from[1]];
  drag.hasMoved ||= Math.hypot(...shift) > 3;
  if (!drag.hasMoved) return;
  view.middle = drag.middle.map((own, way) => own + shift[way] * view.pixel[way]);
  moved();
};
ui.canvas.onpointerup = (event) => {
  const isClick = drag && !drag.hasMoved && variable.spatial && dataset.populations.length;
  if (isClick && under(event)) choose(under(event));
  drag = null;
};
ui.canvas.onpointerleave = () => fetchValue(null);
ui.canvas.onwheel = (event) => {
  event.preventDefault();
  if (!shown.length) return;
  const wanted = 2 ** Math.max(-0.5, Math.min(0.5, event.deltaY / (event.deltaMode ? 6 : 240)));
  // From a few cells in the frame, to the data in a part of it.
  const spans = shown.map((axis, way) => {
    const { low, high, cells } = variable.axes[axis];
    const part = (wanted * view.pixel[way] * frame().size[way]) / (high - low);
    return { part, cells: part * cells };
  });
  if (wanted < 1 ? spans.every((own) => own.cells < 3) : spans.every((own) => own.part > 2)) return;
  const fixed = [event.offsetX, event.offsetY].map((pixel, way) => toPosition(way, pixel));
  view.middle = view.middle.map((own, way) => fixed[way] + (own - fixed[way]) * wanted);
  view.pixel = view.pixel.map((own) => own * wanted);
  moved();
};

// What was visible stays so, as large as it can be.
let framed = frame().size;
new ResizeObserver(() => {
  const [before, after] = [framed, (framed = frame().size)];
  if (!view) return;
  const spans = visible(before).map(([low, high], way) => (high - low) / view.pixel[way] / after[way]);
  view.pixel = view.pixel.map((own) => own * Math.max(...spans));
  moved();
}).observe(ui.canvas);

ui.variable.onchange = () => ((ui.min.value = ui.max.value = ""), chooseVariable());
ui.plane.onchange = () => choosePlane(false);
ui.step.oninput = () => (chooseStep(), refit(), fetchVdf());
ui.reset.onclick = () => (showAll(), refit());
ui.close.onclick = () => choose(null);
for (const name of ["component", "hemisphere", "scale", "map", "min", "max"]) ui[name].onchange = refit;
for (const name of ["population", "along"]) ui[name].onchange = () => fetchVdf();

latest(async () => {
  dataset = await ask("dataset");
  document.title = ui.name.textContent = dataset.name;
  const options = (names) => names.map((name) => new Option(name, name));
  for (const [label, names] of Object.entries({ Stored: dataset.variables, Derived: dataset.derived })) {
    const group = Object.assign(document.createElement("optgroup"), { label });
    group.append(...options(names));
    if (names.length) ui.variable.append(group);
  }
  ui.variable.value = dataset.first;
  ui.scale.append(...options(dataset.scales));
  ui.map.append(...options(dataset.maps));
  ui.population.append(...options(dataset.populations));
  ui.step.max = (dataset.times?.length ?? 1) - 1;
  show(ui.step, dataset.times);
  chooseStep();
  await chooseVariable();
})();
