"""`replay --emit` and `--sanitize`. What is emitted is run, where ulpfuzz cannot be imported."""

import re
import shlex
import shutil
import sys

import pytest

PYTHON = f"{shlex.quote(sys.executable)} -I"

# Between them, these have every pattern, and every dtype of floats.
GRADIENT = "layer_norm_grad f32 70x3x67 weight.dtype=bf16 mean.dtype=f64 rstd.dtype=f8e4m3"
PATTERNS = [
    f"{GRADIENT} dy.dtype=f16 x.values=cancelling(9,4) x.order=2,0,1 weight.values=uniform(-3,5) "
    "mean.values=wide(-1074,9,0) rstd.values=normal(1,200) dy.values=bits dy.along=2..4:-inf "
    "dy.at=-1:nan dy.step=0,-1,2 seed=5",
    f"{GRADIENT} dy.dtype=f8e5m2 x.values=sparse(3,1,9,-0) weight.values=bits(0x7f70) x.offset=3 "
    "mean.values=choice(0.1,-inf,nan) rstd.values=[0.001,1e9,-3] dy.values=wide(-20,17,-1)",
    "add i8 99 b.dtype=i64 a.values=integers(-200,200) b.values=bits b.at=3:-7",
    "add i8 99 b.dtype=i64 b.values=nudged(0x1p60,-5)",
]

# Each fails with a digest of its inputs' bits, which a reproducer has to repeat.
DIGEST_IN_PYTHON = """
    import hashlib
    import ulpfuzz

    OTHERS = {"weight": "bf16", "mean": "f64", "rstd": "f8e4m3"}

    def fail(*inputs):
        stored = b"".join(x.tobytes() for x in inputs)
        raise ValueError("digest " + hashlib.sha1(stored).hexdigest())

    @ulpfuzz.target("layer_norm_grad", framework="numpy", strides=True, negative_strides=True,
                    offsets=True, mixes=[("f32", OTHERS | {"dy": dy}) for dy in ("f16", "f8e5m2")])
    def digest(x, weight, mean, rstd, dy):
        fail(x, weight, mean, rstd, dy)

    @ulpfuzz.target("add", framework="numpy", name="digest", mixes=[("i8", {"b": "i64"})])
    def add(a, b):
        fail(a, b)
"""
DIGEST_IN_CPP = """
    #include <ulpfuzz/plugin.hpp>
    using enum ulpfuzz::Dtype;

    void fail(const ulpfuzz::Call& call, int inputs) {
      constexpr int widths[] = {8, 4, 2, 2, 1, 1, 1, 1, 4, 8};
      std::uint64_t digest = 0;
      for (int k = 0; k < inputs; ++k) {
        const ulpfuzz::Tensor x = call.input(k);
        const int width = widths[int(x.dtype())];
        for (std::int64_t i = 0; i < x.size(); ++i) {
          const char* bytes = x.data<char>();
          for (int axis = 0; axis < x.rank(); ++axis) {
            bytes += i / x.size(axis + 1, x.rank()) % x.extent(axis) * x.stride(axis) * width;
          }
          for (int b = 0; b < width; ++b) digest = digest * 1000003 + bytes[b];
        }
      }
      throw std::runtime_error("digest " + std::to_string(digest));
    }
    ulpfuzz::Mix mix(ulpfuzz::Dtype dy) {
      return {f32, {{"weight", bf16}, {"mean", f64}, {"rstd", f8e4m3}, {"dy", dy}}};
    }
    const ulpfuzz::Target gradient(
        {.name = "layer_norm_grad/digest", .mixes = {mix(f16), mix(f8e5m2)},
         .domain = {.strides = true, .negative_strides = true, .offsets = true}},
        [](const ulpfuzz::Call& call) { fail(call, 5); });
    const ulpfuzz::Target add({.name = "add/digest", .mixes = {{i8, {{"b", i64}}}}},
                              [](const ulpfuzz::Call& call) { fail(call, 2); });
"""

FAULTY = """
    import numpy as np
    import ulpfuzz

    NARROW = np.float16

    def unused():
        pass

    @ulpfuzz.target("cumsum", framework="numpy", dtypes=["f16"])
    def narrow(x, axis):
        return np.cumsum(x, axis, dtype=NARROW).astype(x.dtype)

    @ulpfuzz.target("sqrt", framework="numpy", variants={"slip": ["skips", "strays", "changes"]})
    def slips(x, out, slip):
        end = -1 if slip == "skips" else None
        np.sqrt(x[:end], out=out[:end])
        if slip == "strays":
            np.lib.stride_tricks.as_strided(out, (out.size + 1,))[-1] = 0
        if slip == "changes":
            x[0] = 0

    for op in ("sin", "cos"):
        ulpfuzz.target(op, framework="numpy", name="looped")(lambda x: np.tan(x))
"""

KERNEL = """
    #include <ulpfuzz/kernel.hpp>

    __global__ void add_up(const float* x, float* out) {
      float sum = x[threadIdx.x];
      for (int lanes = 16; lanes > 1; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
      __syncthreads();
      if (threadIdx.x == 0) *out = sum;
    }
    const ulpfuzz::Target mine({.name = "sum/mine", .dtypes = {ulpfuzz::Dtype::f32}},
                               [](const ulpfuzz::Call& call) {
      ulpfuzz::launch(call, {1, 32}, add_up, call.input().data<float>(),
                      call.output().data<float>());
    });
"""


SLIPS = """
    #include <ulpfuzz/plugin.hpp>
    using ulpfuzz::Call, ulpfuzz::Dtype;

    const ulpfuzz::Target changes({.name = "sqrt/changes", .dtypes = {Dtype::f32}},
                                  [](const Call& call) {
      *call.output().data<float>() = 2;
      *call.input().data<float>() = 0;
    });
    const ulpfuzz::Target varies(
        {.name = "sqrt/varies", .dtypes = {Dtype::f32}, .budget = {.deterministic = true}},
        [](const Call& call) {
      static int calls = 0;
      *call.output().data<float>() = ++calls % 2 ? 2 : 0x1.000002p1f;
    });
    const ulpfuzz::Target off({.name = "add/off", .dtypes = {Dtype::i32}},
                              [](const Call& call) { *call.output().data<int>() = -7; });
"""


def emit(program, words, name):
    """Gives the output, in which that of the reproducer follows that of the replay."""
    output = program(f"replay {words} --emit {name}", 1)
    assert f"Wrote {name}. It fails too" in output
    return output


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("case", PATTERNS)
@pytest.mark.parametrize(
    ("ending", "source"), [("py", DIGEST_IN_PYTHON), ("cpp", DIGEST_IN_CPP)], ids=["py", "cpp"]
)
def test_a_reproducer_rebuilds_the_same_bits(cpu, tmp_path_factory, case, ending, source):
    plugin = tmp_path_factory.getbasetemp() / f"digest.{ending}"  # So that it is compiled once.
    cpu.write(plugin, source.replace("\n    ", "\n"))
    cpu.folder = plugin.parent
    words = f"{case.split()[0]}/digest '{case}' --plugin {plugin} --cxx-flags=-O0"
    digests = re.findall(r"digest (\w{12,})", emit(cpu, words, f"bug.{ending}"))
    assert len(digests) >= 2
    assert len(set(digests)) == 1


def test_a_script_fails_until_the_fault_is_fixed(cpu):
    cpu.write("mine.py", FAULTY.partition("    for op in")[0])
    emit(cpu, "cumsum/narrow 'cumsum f16 4096 values=constant(1)' --plugin mine.py", "bug.py")
    (cpu.folder / "mine.py").unlink()
    script = cpu.folder / "bug.py"
    assert "ulpfuzz" not in script.read_text()
    assert "unused" not in script.read_text()
    assert "out[4095]: got 2048.0, exact 4096.0" in cpu.shell(f"{PYTHON} bug.py", 1)
    edit(script, "NARROW = np.float16", "NARROW = np.float32")
    cpu.shell(f"{PYTHON} bug.py", 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sqrt/slips 'sqrt f32 5 variant=slip:strays'", "written outside the elements of out"),
        ("sqrt/slips 'sqrt f32 5 variant=slip:changes'", "an input has changed"),
        ("sin/looped 'sin f32 1 values=[1]'", "out[0]: got 1.557"),
    ],
)
def test_a_script_shows_each_symptom(cpu, words, message):
    cpu.write("mine.py", FAULTY)
    assert message in emit(cpu, f"{words} --plugin mine.py", "bug.py").partition("fails too")[2]


def test_a_finite_but_wrong_value_is_no_cure_for_nan(cpu):
    cpu.write("mine.py", FAULTY.partition("    for op in")[0])
    emit(cpu, "sqrt/slips 'sqrt f32 5 variant=slip:skips' --plugin mine.py", "bug.py")
    edit(cpu.folder / "bug.py", "    end = ", "    out[:] = 7\n    end = ")
    cpu.shell(f"{PYTHON} bug.py", 1)
    edit(cpu.folder / "bug.py", "end = -1", "end = None")
    cpu.shell(f"{PYTHON} bug.py", 0)


def test_an_adapter_becomes_the_library_call(cpu):
    cpu("replay cumsum/numpy 'cumsum f16 4096 values=constant(1)' --plugin numpy", 1)
    emit(cpu, "--report ulpfuzz-out/report.json", "bug.py")
    assert "np.cumsum(x, axis" in (cpu.folder / "bug.py").read_text()
    assert "ulpfuzz" not in (cpu.folder / "bug.py").read_text()


def test_a_kernel_fails_until_the_fault_is_fixed(either):
    either.write("mine.cu", KERNEL)
    words = "sum/mine 'sum f32 32 values=constant(1)' --plugin mine.cu --cxx-flags=-O0"
    assert "out[]: got 16, exact 32" in emit(either, words, "bug.cu")
    (either.folder / "mine.cu").unlink()
    source = either.folder / "bug.cu"
    assert "#include <ulpfuzz" not in source.read_text()
    edit(source, "lanes > 1", "lanes > 0")
    assert "got 32" in either.shell(re.search("// Run: (.*)", source.read_text())[1], 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sqrt/changes 'sqrt f32 1 values=[4]'", "x has changed"),
        ("sqrt/varies 'sqrt f32 1 values=[4]'", "two calls gave different bits"),
        ("add/off 'add i32 1 values=[4]'", "out[0]: got -7, exact 8"),
    ],
)
def test_a_program_shows_each_symptom(cpu, tmp_path_factory, words, message):
    plugin = tmp_path_factory.getbasetemp() / "slips.cpp"  # So that it is compiled once.
    cpu.write(plugin, SLIPS)
    cpu.folder = plugin.parent
    output = emit(cpu, f"{words} --plugin {plugin} --cxx-flags=-O0", "slip.cpp")
    assert message in output.partition("fails too")[2]
    assert "Stand-ins" in (cpu.folder / "slip.cpp").read_text()


def test_a_compiled_plugin_is_loaded(cpu):
    words = f"maximum/writes_past_end 'maximum f32 7' {cpu.plugin('misbehaving')} --cxx-flags=-O0"
    assert "written outside the elements of out" in emit(cpu, words, "bug.cu")


def test_nothing_is_written_without_a_fault_or_over_a_plugin(cpu):
    words = "replay exp/vector 'exp f32 3' --emit"
    assert "no fault to show" in cpu(f"{words} bug.cu", 0)
    assert not (cpu.folder / "bug.cu").exists()
    assert "ends in .cu" in cpu(f"{words} bug.py", 2)
    cpu.write("mine.py", FAULTY)
    assert "would be lost" in cpu(
        "replay sin/looped 'sin f32 1' --plugin mine.py --emit mine.py", 2
    )


def test_sanitize_says_what_it_lacks(cpu):
    words = "replay exp/vector 'exp f32 3' --sanitize"
    assert "needs compute-sanitizer" in cpu(words, 3, PATH="", CUDACXX="none")
    assert "racecheck" in cpu(f"{words}=races", 2)
    cpu.write("compute-sanitizer", "#!/bin/sh\n")
    (cpu.folder / "compute-sanitizer").chmod(0o755)
    assert "only what runs on a GPU" in cpu(words, 3, PATH=str(cpu.folder))


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
def test_the_sanitizer_names_the_kernel(gpu):
    words = f"'maximum f32 64' --sanitize {gpu.plugin('misbehaving')}"
    assert "Invalid __global__ write" in gpu(f"replay maximum/writes_past_end {words}", 1)
    assert "memcheck shows no error" in gpu(f"replay maximum/sound {words}", 0)
