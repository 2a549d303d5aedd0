// Where in one output the errors lie.

/**
 * The share of wrong elements in each part, or if none is wrong the budget used there.
 * @type {(map: ErrorMap, wide?: boolean) => HTMLElement}
 */
function errorMapPlot({ elements, wrong, used, line }, wide = false) {
  const title = "Where the errors lie";
  if (elements === 0 || wrong.length === 0) {
    return emptyFigure("map", title, "No output was mapped.");
  }
  const anyWrong = wrong.some((count) => count > 0);
  const startOf = (part) => Math.ceil((part * elements) / wrong.length);
  const sizeOf = (part) => startOf(part + 1) - startOf(part);
  const heights = anyWrong ? wrong.map((count, part) => (100 * count) / sizeOf(part)) : used;
  const top = Math.max(...heights.filter(Number.isFinite), anyWrong ? 0 : 0.01);
  const indices = roundScale(elements, spellShort).ticks
    .filter(([index]) => Number.isInteger(index) && index <= elements);
  const chart = new Chart(linearScale(0, elements, indices), "row-major index in the output",
    roundScale(top, (height) => `${spell(height)}${anyWrong ? "%" : ""}`),
    anyWrong ? "wrong elements" : "budget used", wide);
  heights.forEach((height, part) => {
    if (height > 0) {
      const range = `${spellCount(startOf(part))} to ${spellCount(startOf(part + 1) - 1)}`;
      chart.bar(startOf(part), startOf(part + 1), Math.min(height, top), anyWrong ? "over" : "",
        `${range}: ${spellCount(wrong[part])} wrong, up to ${spell(used[part])} of the budget`);
    }
  });
  const crossings = [31, 32].filter((bits) => 2 ** bits <= elements);
  crossings.forEach((bits) => chart.marker(2 ** bits, `2^${bits}`));
  return figure("map", title, chart.svg, [
    anyWrong ? "Every wrong element is counted." : "None is wrong: the worst sampled in each part.",
    ["The output ends before 2^31.", "The output ends before 2^32.", ""][crossings.length],
    `Case: ${line}`,
  ].join(" "));
}
