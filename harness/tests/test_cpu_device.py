"""The same kernels with no GPU, at both wave widths."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT, too_large

SPECIMENS = "--plugin specimens"
WARPS = ROOT / "harness/tests/plugins/warps.cu"


def test_built_in_kernels_pass_in_waves_of_64(cpu):
    cpu(f"run '*/wave' --wave 64 --dtype f32,bf16,i8 --cases 30 --seed 1 {cpu.quickly}", 0)
    results = cpu.report()["results"]
    assert {result["cases"] + too_large(result) for result in results} == {30}
    assert sum(map(too_large, results)) <= len(results)
    assert "emulating 64-wide waves" in cpu.report()["run"]["device_name"]
    assert "no GPU timing" in (cpu.folder / "ulpfuzz-out/report.html").read_text()


def test_a_fault_of_wide_waves_replays_at_that_width_alone(cpu):
    cpu(f"run sum/wave_of_32 {SPECIMENS} --cases 30 --seed 1", 0)
    cpu(f"run sum/wave_of_32 {SPECIMENS} --cases 30 --seed 1 --wave 64", 1)
    assert "Fails again" in cpu("replay --report ulpfuzz-out/report.json", 1)
    cpu.shell(cpu.report()["findings"][0]["replay"], 1)


def test_a_race_that_wide_blocks_always_lose_is_still_one_finding(cpu):
    cpu(f"run cumsum/unsynchronised {cpu.plugin('misbehaving')} --seed 2 --cases 100", 1)
    assert [finding["cause"] for finding in cpu.report()["findings"]] == ["race"]


def test_a_missing_barrier_fails_the_same_way_in_every_replay(cpu):
    cpu(f"run sum/shared_reuse {SPECIMENS} --cases 30 --seed 1", 1)
    finding = cpu.report()["findings"][0]
    for jobs in (1, 2, 5):
        replayed = cpu.shell(f"{finding['replay']} --jobs {jobs}", 1)
        assert finding["evidence"].splitlines()[-1] in replayed


def test_a_build_for_other_waves_is_skipped_and_a_gpu_has_only_32(cpu):
    output = cpu(f"run maximum/sound --wave 64 {cpu.plugin('misbehaving')}", 3)
    assert "its waves are 32 wide, and --wave is 64" in output
    assert "use --device cpu" in cpu("run --wave 64 --device cuda", 2)
    assert "unknown width" in cpu("run --wave 16", 2)


def test_a_users_kernel_has_cudas_names_at_both_widths(either):
    run = f"run --plugin {ROOT}/harness/tests/plugins/intrinsics.cu --cases 40 --seed 1 --large off"
    either(run, 0)
    if either.device == "cpu":
        either(f"{run} --wave 64", 0)
    assert {result["cases"] for result in either.report()["results"]} == {40}


def test_kernels_get_the_verdicts_of_a_gpu(either):
    def replay(target, case, code):
        return either(f"replay sum/{target} 'sum f32 {case}' --plugin {WARPS}", code)

    sound = "sum/group_masks sum/big_shared sum/big_local sum/shared_atomic sum/in_turn"
    assert "compiling" in either(f"run {sound} --plugin {WARPS} --cases 20 --seed 1", 0)
    assert [result["cases"] for result in either.report()["results"]] == [20] * 5
    subnormal = "32 values=constant(1e-40)"
    assert "compiling" not in replay("shared_atomic", subnormal, 0)
    assert "is 0 but should be 3." in replay("global_atomic", subnormal, 1)
    replay("global_atomic", "32 values=constant(1)", 0)
    replay("lost_update", "40x32 values=constant(1)", 1)
    if either.device == "cuda":
        return

    def line_of(code):
        lines = WARPS.read_text().splitlines()
        return next(i for i, line in enumerate(lines, 1) if code in line)

    replay("shift", "31", 0)
    assert (
        f"warps.cu:{line_of('1U << active')}: shifting a 32-bit integer by 32 is undefined in C++"
        in replay("shift", "32", 1)
    )
    assert f"warps.cu:{line_of('shares[threadIdx.x]')}: this access is past the end" in replay(
        "short_array", "32", 1
    )


def test_a_kernel_with_other_code_for_the_host_is_skipped_unless_that_is_wanted(cpu):
    cpu.write(
        "mine.cu", f'#include "{ROOT}/examples/softmax.cu"\n#if __CUDA_ARCH__ > 530\n#endif\n'
    )
    assert "mine.cu tests __CUDA_ARCH__" in cpu("run --plugin mine.cu --cases 3", 3)
    cpu("run --plugin mine.cu --cases 3 -D ULPFUZZ_HOST_BRANCHES", 0)


def test_a_misaligned_vector_is_a_fault_on_either_device(either):
    assert "misaligned address" in either(f"replay sum/misaligned_row sum f32 2x9 {SPECIMENS}", 1)
    either(f"replay sum/misaligned_row sum f32 2x8 {SPECIMENS}", 0)


def test_the_oracle_alone_gives_what_a_gpu_kernel_should(cpu):
    plugin = f"--plugin {BUILD}/lib/builtin.cuda.so"
    output = cpu(f"replay cumsum/wave cumsum f16 3 values=[1,2048,1] {plugin} --oracle-only", 3)
    assert "x = 1, 2048, 1\n    exact out = 1, 2049, 2050\n" in output
    output = cpu(f"replay sum/wave sum i8 20x3 values=[100] {plugin} --oracle-only --dump .", 3)
    assert "exact out = 44, 44," in output
    assert np.load(cpu.folder / "out_exact.npy").tolist() == [44] * 20
    assert not (cpu.folder / "out.npy").exists()


def test_what_cannot_fit_is_refused_before_the_oracle_starts(cpu):
    assert "limit is 1.00 TiB" in cpu(f"replay exp/vector exp f64 {2**48} --oracle-only", 3)
    broadcast = f"add f16 {2**19}x1,1x{2**19} --oracle-only --dump dump"
    if shutil.disk_usage(cpu.folder).free > 2**41:
        pytest.skip("this disk has room for the dump")
    assert "the dump needs at least 2.00 TiB" in cpu(f"replay add/vector {broadcast}", 2)
    assert not list((cpu.folder / "dump").iterdir())


@pytest.mark.gpu
def test_basic_arithmetic_has_the_same_bits_on_both_devices(cpu, gpu):
    files = [
        next(ROOT.glob(f"kernels/*/{name}.cu"))
        for name in ("binary", "unary", "reductions", "scans", "losses")
    ]
    flags = f"-I {ROOT} --nvcc-flags=--fmad=false"
    builds = [
        subprocess.Popen(
            gpu.command(f"list --plugin {file} {flags}"), cwd=gpu.folder, stdout=subprocess.DEVNULL
        )
        for file in files
    ]
    assert [build.wait() for build in builds] == [0] * len(files)
    targets = [
        f"{op}/vector"
        for op in ("add", "sub", "mul", "div", "maximum", "sqrt", "cross_entropy_grad")
    ]
    targets += ["sum/wave", "max/wave", "cumsum/wave"]
    findings = [
        {"target": target, "case": f"{target.split('/')[0]} {dtype} {shape} values={values}"}
        for target in targets
        for dtype in ("f64", "f32", "f16", "bf16", "f8e4m3", "f8e5m2")
        for shape in ("37x1001", "2x70001")
        for values in (["uniform(0,1)"] if "grad" in target else ["normal(0,1)", "bits"])
    ]
    for i, finding in enumerate(findings):
        finding["id"] = str(i)
    cpu.write("cases.json", json.dumps({"format": 1, "run": {}, "findings": findings}))
    plugins = " ".join(f"--plugin {file}" for file in files)
    gpu(f"replay --report cases.json --dump gpu {plugins} {flags}", 0)
    cpu("replay --report cases.json --dump cpu --plugin builtin", 0)
    for finding in findings:
        outputs = [
            np.load(cpu.folder / side / finding["id"] / "out.npy") for side in ("cpu", "gpu")
        ]
        # The devices differ in the sign and payload of a NaN.
        first, second = (np.where(np.isnan(one), np.nan, one).tobytes() for one in outputs)
        assert first == second, finding
