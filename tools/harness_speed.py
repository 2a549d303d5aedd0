"""Times ulpfuzz's checking beside the usual practice, on one machine, and holds it to its goals.

The practice is PyTorch, with a reference in f64 and assert_close in chunks, all on the device. It
prints a table as Markdown. Exit 1 means that a goal was missed; `--device cpu` runs anywhere, and
has no goals.
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import Run, run

WIDTH = 1024
GPU_ROWS = 2098176  # Just past 2^31 elements.
CPU_ROWS = 4096
CHUNK_ROWS = 1 << 17
SMALL_ELEMENTS = 4096


@dataclass(frozen=True)
class Row:
    what: str
    figure: str
    goal: str = ""
    is_met: bool = True


def small_shapes(count: int) -> list[tuple[int, int]]:
    widths = random.Random(1).choices(range(32, 1025), k=count)
    return [(round(SMALL_ELEMENTS / width), width) for width in widths]


def practice_large(device: str, rows: int) -> float:
    """The seconds that it takes to check one f16 softmax."""
    import torch

    x = torch.randn(rows, WIDTH, dtype=torch.float16, device=device)
    y = torch.softmax(x, 1)
    for _ in ("to warm up", "timed"):
        start = time.monotonic()
        for given, got in zip(x.split(CHUNK_ROWS), y.split(CHUNK_ROWS), strict=True):
            torch.testing.assert_close(got, torch.softmax(given.double(), 1).half())
    return time.monotonic() - start


def practice_small(device: str, count: int) -> float:
    """Cases a second, after a tenth as many to warm up."""
    import torch

    def seconds_for(shapes: list[tuple[int, int]]) -> float:
        start = time.monotonic()
        for shape in shapes:
            x = torch.randn(shape, device=device)
            exact = torch.softmax(x.double(), 1)
            torch.testing.assert_close(torch.softmax(x, 1), exact.float())
        return time.monotonic() - start

    seconds_for(small_shapes(count // 10))
    return count / seconds_for(small_shapes(count))


def apart(practice: Callable[[str, int], float], device: str, size: int) -> float:
    """In a process of its own, since a child's peak memory counts from that of its parent."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(practice, (device, size))


class Benchmark:
    def __init__(self, program: str, device: str, rows: int | None, cases: int) -> None:
        self.program = program
        self.device = device
        self.rows = rows or (CPU_ROWS if device == "cpu" else GPU_ROWS)
        self.cases = cases

    def passing(self, *words: str) -> Run:
        done = run([self.program, *words, "--device", self.device])
        if done.code != 0:
            sys.exit(f"ulpfuzz {' '.join(words)} gave exit {done.code}; only a pass is timed")
        return done

    def checking(self, target: str, line: str) -> tuple[float, Run]:
        """The seconds of a whole case, less its two calls of the target."""
        done = self.passing("replay", target, line)
        (result,) = done.report["results"]
        if result["elements_checked"] != result["elements"]:
            sys.exit(f"not every element of '{line}' was judged")
        timings = result["timings"]
        return timings["total_seconds"] - 2 * timings["target_seconds"], done

    def softmax(self) -> Iterator[Row]:
        line = f"softmax f16 {self.rows}x{WIDTH}"
        seconds, done = self.checking("softmax/tuned", line)
        yield Row(line, f"{seconds:.2f} s; the whole command {done.seconds:.2f} s")
        usual = apart(practice_large, self.device, self.rows)
        figure = f"{usual:.3f} s, {usual / seconds:.2f} times as long"
        yield Row("The practice on the same", figure, "1 time", usual >= seconds)

    def large(self) -> Iterator[Row]:
        elements = self.rows * WIDTH
        shape = f"{self.rows}x{WIDTH}"
        cases = [("gelu/vector", shape), ("add/vector", shape), ("layer_norm/tuned", shape)]
        for target in ("sum/tuned", "cumsum/tuned"):
            cases += [(target, f"{shape} axis={axis}") for axis in (1, 0)]
            cases.append((target, str(elements)))
        goals = [
            (target, f"{dtype} {rest}", 0.7 if (target, dtype) == ("gelu/vector", "f32") else 1.5)
            for dtype in ("f16", "f32")
            for target, rest in cases
        ]
        for target, rest, goal in goals:
            yield self.rate(target, rest, elements, goal)
        for target in ("exp/vector", "sum/wave"):
            yield self.rate(target, f"f64 {self.rows // 16}x{WIDTH}", elements // 16, 0.1)

    def rate(self, target: str, rest: str, elements: int, goal: float) -> Row:
        line = f"{target.split('/')[0]} {rest}"
        rate = elements / self.checking(target, line)[0] / 1e9
        return Row(line, f"{rate:.3g} G elements/s", f"{goal}", rate >= goal)

    def products(self) -> Iterator[Row]:
        lines = ("matmul bf16 8192x8192,8192x8192", "conv2d bf16 256x64x56x56,64x64x3x3 padding=1")
        for target, line in zip(("matmul/cublas", "conv2d/direct"), lines, strict=True):
            if self.device != "cpu":  # There, they are sampled.
                seconds = self.checking(target, line)[0]
                yield Row(line, f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)

    def memory(self) -> Iterator[Row]:
        for power in () if self.device == "cpu" else (28, 31, 32):  # Its tensors are on the host.
            line = f"softmax f16 {(1 << power) // WIDTH}x{WIDTH}"
            peak = self.checking("softmax/tuned", line)[1].peak_mib
            yield Row(f"Host memory at 2^{power} elements", f"{peak:.0f} MiB", "512", peak < 512)

    def run_seconds(self, target: str, plugin: str, count: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            cases = Path(folder, "small.cases")
            shapes = enumerate(small_shapes(count))
            cases.write_text("".join(f"softmax f32 {m}x{n} seed={i}\n" for i, (m, n) in shapes))
            words = ["run", target, "--plugin", plugin, "--cases-from", str(cases)]
            report = self.passing(*words, "--dtype", "f32").report
        if report["results"][0]["cases"] != count:
            sys.exit(f"{target} did not run all of the {count} cases")
        return float(report["run"]["seconds"])

    def small_rate(self, target: str, plugin: str) -> float:
        """Cases a second. As in the practice, starting up and the first tenth are left out."""
        few = self.cases // 10
        seconds = -self.run_seconds(target, plugin, few)
        seconds += self.run_seconds(target, plugin, few + self.cases)
        if seconds <= 0:
            sys.exit(f"the cases of {target} took too little time to tell; give it more --cases")
        return self.cases / seconds

    def small(self) -> Iterator[Row]:
        plugins = {"softmax/tuned": "builtin", "softmax/torch": "torch"}
        rates = {target: self.small_rate(target, plugin) for target, plugin in plugins.items()}
        usual = apart(practice_small, self.device, self.cases // 3)
        yield Row(f"The practice, about {SMALL_ELEMENTS} elements", f"{usual:.0f} cases/s")
        for (target, rate), goal in zip(rates.items(), (10, 2), strict=True):
            figure = f"{rate:.0f} cases/s, {rate / usual:.2f} times as many"
            yield Row(f"{target} on the same", figure, f"{goal} times", rate >= goal * usual)


PARTS: dict[str, Callable[[Benchmark], Iterator[Row]]] = {
    "softmax": Benchmark.softmax,
    "large": Benchmark.large,
    "products": Benchmark.products,
    "memory": Benchmark.memory,
    "small": Benchmark.small,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/ulpfuzz")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, help=f"of {WIDTH} elements, in the large cases")
    parser.add_argument("--cases", type=int, default=15000, help="small ones")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")

    benchmark = Benchmark(options.program, options.device, options.rows, options.cases)
    has_goals = options.device != "cpu"
    print("| What | Measured | Goal |\n|---|---|---|")
    misses = 0
    for part in options.parts or PARTS:
        for row in PARTS[part](benchmark):
            goal = row.goal + ("" if row.is_met else ": missed") if has_goals else ""
            print(f"| {row.what} | {row.figure} | {goal} |", flush=True)
            misses += has_goals and not row.is_met
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
