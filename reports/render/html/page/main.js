// Adds sorting, copy buttons and plots to the page. A plot is drawn when its row or card opens.

/**
 * What plot_data.cpp writes.
 * @typedef {{cpu: boolean, peak: number, copy: number}} Device Bytes a second; 0 if unknown.
 * @typedef {{elements: number, wrong: number[], used: number[], line: string}} ErrorMap
 * @typedef {{target: string, variant: string, dtype: string, line: string, bytes: number,
 *   seconds: number, maxUlp: number, verdict: string}} Benchmark
 * @typedef {{name: string, before: number, now: number, worse: boolean,
 *   comparable: boolean}} Change
 * @typedef {{sameDevice: boolean, errors: Change[], times: Change[]}} Baseline
 * @typedef {{device: Device, results: Result[], findings: ErrorMap[], benchmarks: Benchmark[],
 *   baseline: Baseline | null}} PlotData
 */

/**
 * @typedef {object} Result
 * @property {string} target
 * @property {string} dtype
 * @property {boolean} failed
 * @property {number} checked
 * @property {number} maxUlp
 * @property {number} maxUnits
 * @property {string} budget
 * @property {string} worstCase
 * @property {string} worstElement
 * @property {boolean} combines Its lengths count terms.
 * @property {number[]} histogram
 * @property {number[][]} byLength Length, units used, budget used, the units of the budget's curve,
 *   and those that this element was allowed, or 0 if its errors do not tell.
 * @property {number[][]} byInput Value, ULP and budget used.
 * @property {number[][]} bySize Elements, bytes and seconds.
 * @property {ErrorMap} map
 */

/** @type {(finding: HTMLDetailsElement, map: ErrorMap) => void} */
function mapWhenOpen(finding, map) {
  const place = finding.querySelector(".map");
  const draw = () => {
    if (finding.open && map.elements > 0 && !place.hasChildNodes()) {
      place.append(errorMapPlot(map, innerWidth > 700));
    }
  };
  finding.addEventListener("toggle", draw);
  draw();
}

/** @type {(data: PlotData) => void} */
function start(data) {
  document.querySelectorAll(".command").forEach(addCopyButton);
  for (const finding of document.querySelectorAll(".finding")) {
    mapWhenOpen(finding, data.findings[Number(finding.dataset.finding)]);
  }
  if (data.baseline) {
    document.getElementById("baseline").append(make("div", { class: "card plots" },
      errorChangePlot(data.baseline.errors), timeChangePlot(data.baseline, data.device.cpu)));
  }
  const element = document.querySelector("table.results");
  if (element) {
    const table = new ResultTable(element, (index) => resultPanel(data, data.results[index]));
    const first = table.rows.find((row) => data.results[row.dataset.result].checked > 0);
    if (first) {
      table.toggle(first);
    }
  }
}

start(JSON.parse(document.getElementById("plot-data").textContent));
