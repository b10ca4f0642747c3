// Numbers and positions as text.

/** A number to so many significant digits. The server's "NaN" and "Infinity" stay as they are. */
export function formatNumber(number, digits = 4) {
  if (typeof number !== "number") return number;
  const magnitude = Math.abs(number);
  const needsExponent = magnitude !== 0 && (magnitude < 1e-3 || magnitude >= 1e6);
  return needsExponent ? number.toExponential(digits - 1) : formatPlain(number, digits);
}

/** A number to so many significant digits, without trailing zeros. */
export function formatPlain(number, digits) {
  return String(Number(number.toPrecision(digits)));
}

/** A position on an axis, such as `z = 0.5 km`. */
export function formatPosition(axis, position) {
  const units = axis.units === "index" ? "" : axis.units;
  return `${axis.name} = ${formatNumber(position)} ${units}`.trim();
}
