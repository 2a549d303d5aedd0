"""Hopper's own instructions, and faults that only compute-sanitizer sees."""

import shutil

import pytest
from conftest import ROOT

PLUGIN = f"--plugin {ROOT}/harness/tests/plugins/gpu_only.cu"

pytestmark = pytest.mark.gpu


def test_wgmma_runs_with_the_default_flags(gpu):
    capability = gpu.shell("nvidia-smi --query-gpu=compute_cap --format=csv,noheader", 0)
    if not capability.startswith("9.0"):
        pytest.skip("only Hopper has wgmma")
    gpu(f"run sqrt/wgmma {PLUGIN} --cases 10", 0)


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
@pytest.mark.parametrize(
    ("target", "tool", "code", "message"),
    [
        ("sound", "racecheck", 0, "racecheck shows no error"),
        ("race", "racecheck", 1, "FAILED: racecheck shows"),
        ("double_free", "memcheck", 1, "FAILED: memcheck shows 1 error(s)"),
        ("stray_shared", "memcheck", 1, "FAILED: memcheck shows 128 error(s)"),
    ],
)
def test_every_error_of_the_sanitizer_counts(gpu, target, tool, code, message):
    assert message in gpu(f"replay sqrt/{target} 'sqrt f32 64' {PLUGIN} --sanitize={tool}", code)
