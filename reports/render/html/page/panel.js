// The panel of plots and details that opens under a result's row.

/** @type {(data: PlotData, result: Result) => HTMLElement} */
function resultPanel(data, result) {
  const isEmpty = (plot) => plot.querySelector(".empty") !== null;
  const plots = [
    histogramPlot(result), lengthPlot(result), inputPlot(result), errorMapPlot(result.map),
    timePlot(data, result), rivalsPlot(data, result),
  ].sort((a, b) => isEmpty(a) - isEmpty(b));
  const term = (name, value) =>
    (value ? [make("dt", {}, name), make("dd", { class: "case" }, value)] : []);
  const [place, ...values] = result.worstElement.trimEnd().split("\n");
  const element = place &&
    make("details", {}, make("summary", {}, place), make("pre", {}, values.join("\n")));
  return make("div", { class: "panel" },
    make("div", { class: "plots" }, ...plots),
    make("dl", {}, ...term("Budget", result.budget), ...term("Worst case", result.worstCase),
      ...term("Worst element", element)));
}
