// How a result's errors are spread: their histogram, and against length and input.

const NO_SAMPLE = "No element's error was sampled.";
const ALL_EXACT = "Every element that was judged is exact.";
const LAST_BIN = 25;

/** @type {(bin: number) => number} */
const topOfBin = (bin) => 2 ** (bin - 4);

/** @type {(ulp: number) => string} */
const spellEdge = (ulp) => {
  if (ulp < 1) {
    return `1/${1 / ulp}`;
  }
  return ulp < 1e4 ? String(ulp) : `2^${Math.log2(ulp)}`;
};

/** @type {(bin: number) => string} */
function nameOfBin(bin) {
  if (bin === 0 || bin === LAST_BIN) {
    return bin === 0 ? "exact" : `over ${spellEdge(topOfBin(bin - 1))} ULP`;
  }
  return `up to ${spellEdge(topOfBin(bin))} ULP`;
}

/**
 * Bin i is drawn from i to i + 1, so the tick at its right edge is its upper bound.
 * @type {(ulp: number) => number}
 */
function placeAmongBins(ulp) {
  if (ulp <= topOfBin(1)) {
    return ulp === 0 ? 0.5 : 1 + ulp / topOfBin(1);
  }
  return Math.min(5 + Math.log2(ulp), LAST_BIN + 0.5);
}

/** @type {(result: Result) => HTMLElement} */
function histogramPlot({ histogram, maxUlp, checked }) {
  const title = "ULP histogram";
  const total = histogram.reduce((sum, count) => sum + count, 0);
  if (total === 0) {
    return emptyFigure("histogram", title, NO_SAMPLE);
  }
  const bins = Math.max(histogram.length, Math.ceil(placeAmongBins(maxUlp)), 6);
  const ticks = [[0.5, "exact"]];
  for (let bin = 1; bin < Math.min(bins, LAST_BIN); ++bin) {
    if (bins < 12 || bin % 4 === 0) {
      ticks.push([bin + 1, spellEdge(topOfBin(bin))]);
    }
  }
  const chart = new Chart(linearScale(0, bins, ticks), "error, ULP",
    logScale([0, 1, ...histogram], spellShort), "sampled elements");
  histogram.forEach((count, bin) => {
    if (count > 0) {
      chart.bar(bin, bin + 1, count, "", `${nameOfBin(bin)}: ${spellCount(count)}`);
    }
  });
  chart.marker(placeAmongBins(maxUlp), `max ${spell(maxUlp)} ULP`);
  return figure("histogram", title, chart.svg,
    `A sample of ${spellCount(total)}; the maximum is of all ${spellCount(checked)} judged.`);
}

/** @type {(result: Result) => HTMLElement} */
function lengthPlot({ byLength, combines, maxUlp }) {
  const title = "Error against length";
  if (byLength.length === 0 || maxUlp === 0) {
    return emptyFigure("length", title, byLength.length === 0 ? NO_SAMPLE : ALL_EXACT);
  }
  const differs = ([, , , curve, own]) => own > 0 && Math.abs(own / curve - 1) > 0.1;
  const others = byLength.filter(differs);
  const heights = byLength.flatMap(([, units, , curve]) => [units, curve]);
  const chart = new Chart(logScale(byLength.map(([length]) => length), spellShort),
    combines ? "length: terms behind the element" : "length: elements of the output",
    logScale([...heights, ...others.map((point) => point[4])]), "units used");
  chart.limit(byLength.map(([length, , , curve]) => [length, curve]), "budget");
  others.forEach(([length, , , , own]) => chart.allowance(length, own));
  for (const [length, units, used] of byLength) {
    chart.dot(length, units, used > 1 ? "over" : "",
      `length ${spellCount(length)}: ${spell(units)} units, ${spell(used)} of its budget`);
  }
  return figure("length", title, chart.svg, [
    "The worst sampled element for each power of two; red is over budget.",
    combines ? "" : "The op combines no terms, so n is 1 at any length.",
    others.length > 0 ? "Dashes: what steps, ulps or a cap allowed that element." : "",
  ].join(" "));
}

/** @type {(result: Result) => HTMLElement} */
function inputPlot({ byInput, maxUlp }) {
  const title = "Error against input";
  if (byInput.length === 0 || maxUlp === 0) {
    return emptyFigure("input", title, byInput.length === 0 ? NO_SAMPLE : ALL_EXACT);
  }
  const allowed = byInput
    .map(([value, ulp, used]) => [value, ulp / used])
    .filter(([, ulp]) => ulp > 0 && ulp < Infinity);
  // An error of a thousandth of a ULP is as good as none, and would take up most of the axis.
  const shown = (ulp) => (ulp < 1e-3 ? 0 : ulp);
  const chart = new Chart(signedLogScale(byInput.map(([value]) => value)),
    "first input, or exact result if shapes differ",
    logScale([0.5, ...[...byInput, ...allowed].map(([, ulp]) => shown(ulp))]), "error, ULP");
  allowed.forEach(([value, ulp]) => chart.allowance(value, shown(ulp)));
  for (const [value, ulp, used] of byInput) {
    chart.dot(value, shown(ulp), used > 1 ? "over" : "",
      `at ${spell(value)}: ${spell(ulp)} ULP, ${spell(used)} of its budget`, 2.8);
  }
  return figure("input", title, chart.svg,
    "The worst sampled element for each range of values. Dashes: the ULP it was allowed.");
}
