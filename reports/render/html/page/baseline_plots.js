// Errors and times now against the baseline's. What did not change lies on the diagonal.

/** @type {(changes: Change[], measure: string, label: (value: number) => string) => SVGElement} */
function changeChart(changes, measure, label) {
  const values = changes.flatMap(({ before, now }) => [before, now]);
  const scale = logScale(values, label);
  const chart = new Chart(scale, `${measure} in the baseline`, scale, `${measure} now`);
  chart.segment(chart.left, chart.bottom, chart.right, chart.top, "limit");
  const worstLast = [...changes].sort((a, b) => a.worse - b.worse);
  for (const { name, before, now, worse, comparable } of worstLast) {
    const kind = worse ? "over" : "";
    chart.dot(before, now, comparable ? kind : "muted",
      `${name}: from ${label(before)} to ${label(now)}`);
  }
  for (const { name, before, now } of changes.filter(({ worse }) => worse)) {
    chart.label(chart.x(before), chart.y(now), name.split(" on ")[0]);
  }
  return chart.svg;
}

/** @type {(changes: Change[]) => HTMLElement} */
function errorChangePlot(changes) {
  const title = "Error against the baseline";
  if (changes.length === 0) {
    return emptyFigure("error-change", title, "No target and dtype was judged in both runs.");
  }
  return figure("error-change", title, changeChart(changes, "units used", spell),
    "A dot for each target and dtype. Red grew past the margin; grey ran other cases.");
}

/** @type {(baseline: Baseline, cpu: boolean) => HTMLElement} */
function timeChangePlot({ times, sameDevice }, cpu) {
  const measure = cpu ? "CPU time" : "GPU time";
  const title = `${measure} against the baseline`;
  if (times.length === 0) {
    return emptyFigure("time-change", title,
      sameDevice ? "No case was timed in both runs." : "The devices differ.");
  }
  return figure("time-change", title, changeChart(times, measure, spellTime),
    `A dot for each case. Red is slower past the margin and the noise. ${cpu ? CPU_CAVEAT : ""}`);
}
