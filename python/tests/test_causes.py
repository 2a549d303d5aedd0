"""Faults that resemble one another are told apart, and a known one hides no other."""

from pathlib import Path

import pytest
from test_diagnosis import causes

FAULTY = f"--plugin {Path(__file__).parent / 'plugins/faulty.py'}"


def know(cpu, target, cause):
    cpu.configure(f"[[known]]\ntarget = '{target}'\ncause = '{cause}'\nreason = 'old'\n")


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("half_shares", "softmax f32 4x300", "reduced_precision"),
        ("half_reciprocal", "mean f32 4x301 values=uniform(1,2)", "unknown"),
        ("half_total", "mean f16 99x7 values=uniform(1,2)", "reduced_precision"),
        ("stalling", "sum f16 5000 values=integers(1,3) x.step=0", "narrow_accumulator"),
        ("stalling", "sum f16 9880 values=uniform(87,91) along=-1:-inf", "narrow_accumulator"),
        ("stalling", "sum f16 3 values=[56448,12000,-21040]", "narrow_accumulator"),
        ("half_mean", "mean f16 2 values=[-31488,-57696]", "narrow_accumulator"),
        ("half_mean_of_floats", "mean f32 2049 values=constant(1)", "narrow_accumulator"),
        ("half_sum_of_squares", "rms_norm f32 2 x.values=[3,400]", "narrow_accumulator"),
        ("half_squares", "var f16 300x4", "reduced_precision"),
        ("miscounted_halves", "mean f16 256 values=uniform(1,2)", "logic"),
        ("within_tiles", "var f32 894 values=constant(1) along=893:2", "logic"),
        ("rounded_sum", "sum f32 1 values=[0.1]", "reduced_precision"),
        ("half_total_of_squares", "rms_norm f16 99x7", "reduced_precision"),
        ("half_variance_and_floor", "var f32 1 values=constant(1)", "logic"),
        ("half_sum", "softmax f32 65520 values=constant(1)", "narrow_accumulator"),
        ("half_total_of_powers", "logsumexp f16 65520 values=constant(1)", "value_overflow"),
        ("half_total_of_powers", "logsumexp f16 99x3", "reduced_precision"),
        ("padded_count", "mean f32 334 values=wide(-149,127,0)", "tail"),
        ("padded_variance", "layer_norm f32 3x100 x.values=normal(5,1)", "tail"),
        ("never_rescaled", "logsumexp f32 8x300 values=normal(0,4)", "logic"),
        ("first_term", "expm1 f32 1 values=[9e-5]", "unknown"),
        ("one_plus", "softplus f32 1 values=[-95]", "cancellation"),
        ("by_reciprocal", "div f32 1 a.values=[0x1p-120] b.values=[0x1p-140]", "value_overflow"),
        ("tf32_operands", "div f32 1 a.values=[0x1p-120] b.values=[0x1p-140]", "reduced_precision"),
        ("flushed_shares", "softmax f32 2 values=[3,-90]", "flush_to_zero"),
        ("flushed_terms", "sum f32 3 values=constant(1e-40)", "flush_to_zero"),
        ("small_table", "sum f32 5000", "unknown"),
    ],
)
def test_a_fault_is_not_taken_for_its_like(cpu, name, line, cause):
    cpu(f"replay {line.split()[0]}/{name} '{line}' {FAULTY} --diagnose", 1)
    assert causes(cpu) == [cause]


@pytest.mark.parametrize(
    ("specimen", "seed"),
    [
        ("sum/half_partials", 117),
        ("argmax/positive_identity", 58),
        ("mul/tf32", 10),
        ("sum/missing_barrier", 54),
        ("cumsum/f16_accumulator", 253),
    ],
)
def test_a_specimen_keeps_its_cause_with_an_awkward_first_failure(cpu, specimen, seed):
    output = cpu(f"selftest {specimen} --plugin specimens --seed {seed}", 0)
    assert "0 left unknown, 0 wrong" in output


def test_an_underflow_on_the_way_is_no_flush(cpu):
    line = "softmax f32 2 values=[-190.3,-102.05]"
    cpu(f"replay softmax/no_shift '{line}' --plugin specimens --diagnose", 1)
    assert causes(cpu) != ["flush_to_zero"]


@pytest.mark.parametrize("target", ["softmax/half_sum", "rms_norm/half_sum_of_squares"])
def test_a_narrow_sum_of_inexact_terms_is_known_by_its_growth(cpu, target):
    cpu(f"replay {target} '{target.split('/')[0]} f32 4x300' {FAULTY} --diagnose", 1)
    finding = cpu.finding()
    assert finding["cause"] == "narrow_accumulator"
    assert finding["precision_bits"] in (10, 11)
    assert finding["error_growth"] >= 0.3


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("softmax/padded_with_zeros", ["tail"]),
        ("layer_norm/padded_variance", ["tail"]),
        ("sum/stalling", ["narrow_accumulator"]),
        ("mean/half_mean", ["narrow_accumulator"]),
        ("var/half_variance", ["narrow_accumulator"]),
        ("tanh/by_ratio", ["value_overflow"]),
        ("div/by_reciprocal", ["value_overflow"]),
    ],
)
def test_a_named_fault_has_no_unknown_twin(cpu, target, expected):
    cpu(f"run {target} {FAULTY} --seed 1 --cases 150 --corpus corpus", 1)
    assert causes(cpu) == expected
    (file,) = (cpu.folder / "corpus").glob("*.cases")
    stored = file.read_text()
    cpu(f"run {target} {FAULTY} --seed 1 --cases 150 --corpus corpus", 1)
    assert file.read_text() == stored


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("layer_norm/one_pass_and_unsigned", "cancellation"),
        ("var/one_pass_and_clipped", "cancellation"),
        ("mean/tf32_and_padded", "reduced_precision"),
        ("sum/stalling_and_nan", "narrow_accumulator"),
        ("mean/half_mean_and_nan", "narrow_accumulator"),
        ("matmul/tf32_and_rectified", "reduced_precision"),
    ],
)
def test_known_rounding_hides_no_wrong_formula(cpu, target, cause):
    know(cpu, target, cause)
    cpu(f"run {target} {FAULTY} --seed 1 --cases 200", 1)
    assert "wrong" in [one["severity"] for one in cpu.report()["findings"] if not one["known"]]
    assert ("tail" in causes(cpu)) == target.endswith("padded")


@pytest.mark.parametrize("values", ["[400]", "[-400]"])
def test_a_known_narrow_mean_excuses_only_sums_that_can_overflow(cpu, values):
    know(cpu, "mean", "narrow_accumulator")
    cpu(f"replay mean/half_mean_and_bounded 'mean f16 1 values={values}' {FAULTY}", 1)
    cpu(f"replay mean/half_mean 'mean f16 256 values=constant(299)' {FAULTY}", 0)


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("mul/tf32", "mul f32 1 a.values=[0x1.6p-143] b.values=[-inf]"),
        ("matmul/tf32", "matmul f32 1x1 a.values=[0x1.6p-143] b.values=[-inf]"),
        ("matmul/tf32", "matmul f32 9x28,28x5 a.values=wide(-149,-125,1) b.values=constant(inf)"),
    ],
)
def test_a_subnormal_that_rounds_to_zero_beside_an_infinity_is_no_second_fault(cpu, target, line):
    cpu.write("lines.cases", f"{line.split()[0]} f32 8x8 a.values=uniform(1,2)\n{line}\n")
    cpu(f"run {target} --plugin specimens --cases-from lines.cases --cases 1", 1)
    assert causes(cpu) == ["reduced_precision"]
    assert cpu.finding()["count"] >= 2
    cpu(f"replay {target} '{line}' --plugin specimens --diagnose", 1)
    assert causes(cpu) == ["reduced_precision"]


def test_known_rounding_excuses_only_the_subnormals_that_it_loses(cpu):
    know(cpu, "mul", "reduced_precision")
    replay = f"replay mul/tf32_and_nan {FAULTY}"
    cpu(f"{replay} 'mul f32 1 a.values=[0x1p-143] b.values=[inf]'", 1)
    cpu(f"{replay} 'mul f32 1 a.values=[0x1p-133] b.values=[inf]'", 1)
    cpu("replay mul/tf32 --plugin specimens 'mul f32 1 a.values=[0x1p-143] b.values=[inf]'", 0)


def test_a_gross_error_of_long_lines_does_not_shrink_into_known_rounding(cpu):
    know(cpu, "matmul", "reduced_precision")
    replay = f"replay matmul/tf32_and_rectified {FAULTY}"
    cpu(f"{replay} 'matmul f32 1x128,128x1 a.values=constant(1) b.values=constant(-1.1)'", 0)
    cpu(f"{replay} 'matmul f32 1x129,129x1 a.values=constant(1) b.values=constant(-1.1)'", 1)


@pytest.mark.parametrize("command", ["sweep {}", "replay {} 'tanh f16 2 values=[0x1p-20,2.5]'"])
def test_one_wrong_input_shows_beside_a_known_flush(cpu, command):
    know(cpu, "tanh", "flush_to_zero")
    cpu(f"replay tanh/flushed_with_a_hole 'tanh f16 2 values=[0x1p-20,2]' {FAULTY}", 0)
    cpu(f"{command.format('tanh/flushed_with_a_hole')} {FAULTY}", 1)
    assert [one["cause"] for one in cpu.report()["findings"] if not one["known"]] == ["logic"]


def test_stored_cases_that_look_alike_keep_their_own_causes(cpu):
    cpu(f"sweep tanh/flushed_with_a_hole {FAULTY} --corpus corpus", 1)
    cpu(f"run tanh/flushed_with_a_hole {FAULTY} --corpus corpus --cases 1 --seed 3", 1)
    assert causes(cpu) == ["flush_to_zero", "logic"]


KERNELS = """
    #include <ulpfuzz/kernel.hpp>

    __global__ void roots(const float* x, float* out, std::int64_t count) {
      const std::int64_t first = (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * 4;
      for (int i = 0; i < 4 && first < count; ++i) out[first + i] = sqrtf(x[first + i]);
    }
    const ulpfuzz::Target by_fours(
        {.name = "sqrt/by_fours", .dtypes = {ulpfuzz::Dtype::f32}}, [](const ulpfuzz::Call& call) {
          const std::int64_t count = call.input().size();
          ulpfuzz::launch(call, {dim3((count + 255) / 256), dim3(64)}, roots,
                          call.input().data<float>(), call.output().data<float>(), count);
        });

    __global__ void larger(const float* x, float* out) {
      __shared__ float seen[64];
      seen[threadIdx.x] = x[0];
      __syncthreads();
      if (threadIdx.x == 63) seen[63] = x[1];
      if (threadIdx.x == 0) *out = fmaxf(seen[0], seen[63]);
    }
    const ulpfuzz::Target racing(
        {.name = "max/racing", .dtypes = {ulpfuzz::Dtype::f32}}, [](const ulpfuzz::Call& call) {
          if (call.input().size() != 2) throw ulpfuzz::Declined("not a pair");
          ulpfuzz::launch(call, {dim3(1), dim3(64)}, larger, call.input().data<float>(),
                          call.output().data<float>());
        });
"""


def test_a_tail_that_shrinks_to_a_scalar_is_named_and_reproduced(cpu):
    cpu.write("mine.cu", KERNELS)
    cpu("replay sqrt/by_fours 'sqrt f32 1029' --plugin mine.cu --diagnose", 1)
    assert causes(cpu) == ["tail"]
    # What it writes past the output is the poison that it read past the input.
    assert "It fails too" in cpu.shell(cpu.finding()["replay"] + " --emit bug.cpp", 1)


def test_a_slight_error_of_a_maximum_can_be_a_race(cpu):
    cpu.write("mine.cu", KERNELS)
    cpu.write("lines.cases", "".join(f"max f32 2 values=[100,101] seed={n}\n" for n in range(8)))
    cpu("run max/racing --plugin mine.cu --cases-from lines.cases --cases 1", 1)
    assert causes(cpu) == ["race"]
