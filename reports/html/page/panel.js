// What opens under a result's row.

/** @type {(data: PlotData, result: Result) => HTMLElement} */
function resultPanel(data, result) {
  const plots = make("div", { class: "plots" },
    histogramPlot(result), lengthPlot(result), inputPlot(result), errorMapPlot(result.map),
    timePlot(data, result), rivalsPlot(data, result));
  const facts = [
    ["Budget", result.budget],
    ["Worst case", result.worstCase],
    ["Worst element", result.worstElement.trimEnd()],
  ].filter(([, text]) => text);
  const terms = facts.flatMap(([name, text]) =>
    [make("dt", {}, name), make("dd", { class: "case" }, text)]);
  return make("div", { class: "panel" }, plots, make("dl", {}, ...terms));
}
