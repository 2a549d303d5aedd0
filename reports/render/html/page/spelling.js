// Numbers as short text.

/** @type {(value: number) => string} */
function spell(value) {
  if (!Number.isFinite(value)) {
    return value < 0 ? "-∞" : "∞";
  }
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-3 && size < 1e4)) {
    return String(Number(value.toPrecision(3)));
  }
  return value.toExponential(2).replace(/\.?0*e\+?/, "e");
}

/** @type {(count: number) => string} */
const spellCount = (count) => count.toLocaleString("en-US");

/** @type {(value: number, units: string[], first: number) => string} */
function spellInUnits(value, units, first) {
  const thousands = Math.floor(Math.log10(value / first) / 3 + 1e-4);
  const step = Math.min(Math.max(thousands, 0), units.length - 1);
  return `${spell(value / first / 1000 ** step)}${units[step]}`;
}

/** @type {(seconds: number) => string} */
const spellTime = (seconds) => spellInUnits(seconds, [" ns", " µs", " ms", " s"], 1e-9);

/** @type {(bytes: number) => string} */
const spellBytes = (bytes) => spellInUnits(bytes, [" B", " kB", " MB", " GB", " TB"], 1);

/** @type {(count: number) => string} */
const spellShort = (count) => spellInUnits(count, ["", "k", "M", "G", "T"], 1);
