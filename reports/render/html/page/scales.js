// Axes: where a value lies, from 0 to 1, and which values get a label.

/**
 * @typedef {object} Scale
 * @property {(value: number) => number} place
 * @property {[number, string][]} ticks Where two would collide, the earlier one is kept.
 */

/** @type {(low: number, high: number, ticks: [number, string][]) => Scale} */
const linearScale = (low, high, ticks) => ({
  place: (value) => (value - low) / (high - low),
  ticks,
});

/**
 * From 0 to a round number, in round steps.
 * @type {(high: number, label: (value: number) => string) => Scale}
 */
function roundScale(high, label) {
  const power = 10 ** Math.floor(Math.log10(high / 4));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 5 >= high);
  const steps = Math.ceil(high / step);
  const ticks = Array.from({ length: steps + 1 }, (_, i) => [i * step, label(i * step)]);
  return linearScale(0, steps * step, ticks);
}

/**
 * Whole decades. Zero and infinity, if they are among the values, get a lane at either end.
 * @type {(values: number[], label?: (value: number) => string) => Scale}
 */
function logScale(values, label = spell) {
  const lane = 0.1;
  const exponents = values.filter((value) => value > 0 && value < Infinity).map(Math.log10);
  const low = Math.floor(exponents.length > 0 ? Math.min(...exponents) : 0);
  const high = Math.max(Math.ceil(Math.max(...exponents)), low + 1);
  const start = values.some((value) => value <= 0) ? lane : 0;
  const end = values.includes(Infinity) ? 1 - lane : 1;
  const ticks = [...(start > 0 ? [[0, "0"]] : []), ...(end < 1 ? [[Infinity, "∞"]] : [])];
  const step = Math.ceil((high - low) / 6);
  for (let exponent = Math.ceil(low / step) * step; exponent <= high; exponent += step) {
    ticks.push([10 ** exponent, label(10 ** exponent)]);
  }
  const place = (value) => {
    if (value <= 0 || value === Infinity) {
      return value <= 0 ? 0 : 1;
    }
    return start + ((end - start) * (Math.log10(value) - low)) / (high - low);
  };
  return { place, ticks };
}

/**
 * Logarithmic on either side of 0. Inputs span hundreds of binades and most lie near 1, so the
 * further a binade is from 1, the narrower it is drawn.
 * @type {(values: number[]) => Scale}
 */
function signedLogScale(values) {
  const bend = (value) => Math.asinh(Math.log2(Math.abs(value)) / 4);
  const bent = [0.1, 10, ...values].filter((value) => value !== 0).map(bend);
  const least = Math.min(...bent) - 0.6;
  const signed = (value) => (value === 0 ? 0 : Math.sign(value) * (bend(value) - least));
  const reach = [0, 10, ...values].map(signed);
  const low = Math.min(...reach) - 0.3;
  const high = Math.max(...reach) + 0.3;
  const ticks = [1, 100, 0.01, 1e30, 1e9, 1e-9, 10]
    .filter((size) => bend(size) > least + 0.3)
    .flatMap((size) => [size, -size])
    .filter((value) => signed(value) >= low && signed(value) <= high);
  return {
    place: (value) => (signed(value) - low) / (high - low),
    ticks: [0, ...ticks].map((value) => [value, spell(value)]),
  };
}
