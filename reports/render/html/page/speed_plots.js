// Time against size, and speed against error among the targets of one op.

/** @typedef {{name: string, own: boolean, failed: boolean, error: number, rate: number}} Rival */

const CPU_CAVEAT = "CPU times of emulated kernels: no GPU timings.";

/** @type {(target: string) => string} */
const opOf = (target) => target.split("/")[0];

/** @type {(data: PlotData, result: Result) => Benchmark[]} */
const benchmarksOf = (data, { target, dtype }) =>
  data.benchmarks.filter((one) => one.target === target && one.dtype === dtype && one.seconds > 0);

/** @type {(device: Device) => [number, string]} */
function bandwidthOf({ cpu, peak, copy }) {
  if (peak > 0 && !cpu) {
    return [peak, `peak, ${spellBytes(peak)}/s`];
  }
  return [copy, `${cpu ? "host " : ""}copy, ${spellBytes(copy)}/s`];
}

/** @type {(data: PlotData, result: Result) => HTMLElement} */
function timePlot(data, result) {
  const { cpu } = data.device;
  const title = cpu ? "CPU time against size" : "Time against size";
  const benchmarks = benchmarksOf(data, result);
  // Reports of earlier releases give no bytes.
  const inBytes = benchmarks.length > 0 || result.bySize.every(([, bytes]) => bytes > 0);
  const points = (benchmarks.length > 0
    ? benchmarks.map((one) => [one.bytes, one.seconds, one.verdict === "fail"])
    : result.bySize.map(([elements, bytes, seconds]) => [inBytes ? bytes : elements, seconds]))
    .filter(([size, seconds]) => size > 0 && seconds > 0)
    .sort((a, b) => a[0] - b[0]);
  if (points.length === 0) {
    return emptyFigure("time", title, "No case passed and was timed.");
  }
  const [rate, rateName] = inBytes ? bandwidthOf(data.device) : [0, ""];
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const times = points.map(([, seconds]) => seconds);
  // Small cases take a launch's time whatever their size, far above what bandwidth would allow.
  const from = Math.min(Math.max(first, (Math.min(...times) / 10) * rate), last / 4);
  const limit = rate > 0 ? [from, last].map((bytes) => [bytes, bytes / rate]) : [];
  const spellSize = inBytes ? spellBytes : spellShort;
  const chart = new Chart(logScale([...points, ...limit].map(([size]) => size), spellSize),
    inBytes ? "bytes read and written" : "elements",
    logScale([...points, ...limit].map(([, seconds]) => seconds), spellTime),
    cpu ? "CPU time" : "GPU time");
  chart.line(points, "trace");
  for (const [size, seconds, failed] of points) {
    chart.dot(size, seconds, failed ? "over" : "",
      `${spellSize(size)} in ${spellTime(seconds)}: ${spellSize(size / seconds)}/s`);
  }
  if (rate > 0) {
    chart.line(limit, "limit");
    chart.text(chart.right, chart.top - 7, `- - ${rateName}`, "end", "label of-limit");
  }
  return figure("time", title, chart.svg, [
    benchmarks.length > 0
      ? "The median of each benchmark."
      : "The best passing case for each power of four, timed with its launch.",
    cpu ? CPU_CAVEAT : "",
    rate > 0 ? "" : "No bandwidth limit is known.",
  ].join(" "));
}

/** @type {(data: PlotData, result: Result) => [Rival[], string]} */
function benchmarkedRivals(data, result) {
  const { line } = benchmarksOf(data, result).reduce((a, b) => (b.bytes > a.bytes ? b : a));
  const rivals = data.benchmarks
    .filter((one) => one.line === line && one.seconds > 0 && one.verdict !== "skipped")
    .map((one) => ({
      name: `${one.target} ${one.variant}`.trim(),
      own: one.target === result.target,
      failed: one.verdict === "fail",
      error: one.maxUlp,
      rate: one.bytes / one.seconds,
    }));
  return [rivals, `Benchmarks of ${line}.`];
}

/**
 * Rates depend on size, so this compares them at the largest size that the most targets share.
 * @type {(data: PlotData, result: Result) => [Rival[], string]}
 */
function fuzzedRivals(data, result) {
  const powerOf = ([elements]) => Math.floor(Math.log2(elements) / 2);
  const peers = data.results.filter(({ target, dtype }) =>
    opOf(target) === opOf(result.target) && dtype === result.dtype);
  let best = [[], ""];
  for (const power of result.bySize.map(powerOf)) {
    const rivals = peers.flatMap((peer) => peer.bySize
      .filter((timing) => powerOf(timing) === power && timing[1] > 0 && timing[2] > 0)
      .map(([, bytes, seconds]) => ({
        name: peer.target,
        own: peer === result,
        failed: peer.failed,
        error: peer.maxUnits,
        rate: bytes / seconds,
      })));
    if (rivals.length >= best[0].length) {
      const range = `${spellShort(4 ** power)} to ${spellShort(4 ** (power + 1))}`;
      best = [rivals, `Each target's best passing case of ${range} elements, and its worst error.`];
    }
  }
  return best;
}

/** @type {(data: PlotData, result: Result) => HTMLElement} */
function rivalsPlot(data, result) {
  const { cpu } = data.device;
  const op = opOf(result.target);
  const title = `${cpu ? "CPU speed" : "Speed"} against error: ${op} ${result.dtype}`;
  const benchmarked = benchmarksOf(data, result).length > 0;
  const [rivals, source] = (benchmarked ? benchmarkedRivals : fuzzedRivals)(data, result);
  if (rivals.length < 2) {
    return emptyFigure("rivals", title, "No other target of this op was timed at a like size.");
  }
  const chart = new Chart(logScale([1, ...rivals.map(({ error }) => error)]),
    benchmarked ? "max error, ULP" : "max error, units used",
    roundScale(Math.max(...rivals.map(({ rate }) => rate)) * 1.05, (rate) => spell(rate / 1e9)),
    cpu ? "GB/s on the CPU" : "GB/s");
  rivals.sort((a, b) => a.own - b.own || b.failed - a.failed);
  for (const { name, own, failed, error, rate } of rivals) {
    chart.dot(error, rate, `${failed ? "over" : ""} ${own ? "chosen" : ""}`,
      `${name}: ${spellBytes(rate)}/s, error ${spell(error)}`, 4.2);
  }
  for (const { name, error, rate } of rivals.reverse()) {
    chart.label(chart.x(error), chart.y(rate), name.slice(op.length + 1));
  }
  return figure("rivals", title, chart.svg,
    `${source} Red ones fail; this one is ringed. ${cpu ? CPU_CAVEAT : ""}`);
}
