"""Tests the specimens as kernels are usually tested, for comparison with `ulpfuzz selftest`.

Usage: python3 tools/usual_practice.py PROGRAM [DEVICE]

That is a few fixed shapes, normal values, and the default tolerances of PyTorch's assert_close
against a reference that is rounded to the dtype. ulpfuzz only calls the kernels here. That flatters
the practice: a crash at a fence, and poison in an output, count as found too.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

SHAPES = ("4x8", "32x128", "7x1000", "16x1023", "8x4096")
POOLS = ("2x3x8x8 kernel=2 stride=2", "4x16x32x32 kernel=3 stride=2 padding=1")
NAMED_SHAPES = {
    "matmul": ("4x8,8x4", "64x128,128x32", "7x1000,1000x33"),
    "attention": ("2x4x64x32", "2x4x64x32 causal=1", "1x8x128x64,1x2x128x64"),
    "conv2d": ("2x3x8x8,4x3x3x3 padding=1", "2x16x32x32,8x16x3x3 stride=2 dilation=2"),
    **dict.fromkeys(("avg_pool2d", "max_pool2d", "avg_pool2d_grad"), POOLS),
}
RELATIVE = {"f16": 1e-3, "f32": 1.3e-6}
ABSOLUTE = 1e-5


def is_close(folder: Path, dtype: str) -> bool:
    if not (folder / "out.npy").exists():  # The call failed.
        return False
    got = np.load(folder / "out.npy")
    expected = np.load(folder / "out_exact.npy").astype(got.dtype)
    return bool(np.allclose(got.astype("f8"), expected.astype("f8"), RELATIVE[dtype], ABSOLUTE))


def failing_targets(words: list[str], targets: list[dict[str, Any]]) -> set[str]:
    cases = [
        (one, dtype, shape)
        for one in targets
        for dtype in one["dtypes"]
        for shape in NAMED_SHAPES.get(one["op"], SHAPES)
    ]
    findings = [
        {"id": str(i), "target": one["name"], "case": f"{one['op']} {dtype} {shape} seed=1"}
        for i, (one, dtype, shape) in enumerate(cases)
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.json").write_text(
            json.dumps({"format": 1, "run": {}, "findings": findings})
        )
        replay = [words[0], "replay", *words[1:], "--report", "cases.json", "--dump", "."]
        done = subprocess.run(replay, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1) or "Skipped" in done.stdout:
            sys.exit(done.stdout + done.stderr)
        return {
            one["name"]
            for i, (one, dtype, _) in enumerate(cases)
            if not is_close(Path(folder, str(i)), dtype)
        }


def main(program: str, device: str = "auto") -> None:
    words = [str(Path(program).absolute()), "--plugin", "specimens", "--device", device]
    targets = json.loads(subprocess.check_output([words[0], "list", "--json", *words[1:]]))[
        "targets"
    ]
    failing = failing_targets(words, targets)
    specimens = {one["name"] for one in targets if "specimen" in one["tags"]}
    print(f"found {len(failing & specimens)} of {len(specimens)}:", *sorted(failing & specimens))
    print("missed:", *sorted(specimens - failing))
    print("false alarms:", *sorted(failing - specimens))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
