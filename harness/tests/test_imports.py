"""`--cases-from`. The samples are written here, in the forms that Paddle's files have."""

import json

import pytest

F = "paddle.nn.functional."


def tensor(*shape, dtype="float32"):
    return f'Tensor({list(shape)},"{dtype}")'


X = tensor(2, 3, 4)
IMAGES = tensor(1, 2, 6, 6)
LABELS = tensor(2, 4, dtype="int64")
HEADS = tensor(1, 3, 2, 4)
INTEGERS = tensor(7, dtype="int32")

# Each call, a target, and words of the case that the target must get.
MAPPED = [
    (f"paddle.Tensor.exp_({X}, )", "exp/vector", "exp f32 2x3x4 inplace=x"),
    (f"paddle.sqrt({X})", "sqrt/vector", "values=uniform(0,1)"),
    (f"{F}gelu({X}, True, None, )", "gelu_tanh/vector", "2x3x4 values=uniform(-0.5,0.5)"),
    (f"paddle.Tensor.__rsub__({X}, 2.5, )", "sub/vector", "scalar,2x3x4 a.values=constant(2.5)"),
    (f"paddle.sum({X}, list[1,-1,], keepdim=True, )", "sum/tuned", "2x12 axis=1"),
    (f"paddle.sum({X}, list[1,-1,], keepdim=True, )", "sum/wave", "2x3x4 axis=1,2"),
    (f"paddle.amax(x={X}, axis=None, )", "max/wave", "axis=0,1,2"),
    (f"paddle.var({X}, tuple(0,2,), False, False, )", "var/wave", "axis=0,2"),
    (f"paddle.argmax({X}, )", "argmax/wave", "24 axis=0"),
    (f"paddle.cumsum({X}, axis=-3, )", "cumsum/wave", "2x3x4 axis=0"),
    (f"paddle.logcumsumexp({X}, )", "logcumsumexp_grad/wave", "24 axis=0"),
    (f"{F}softmax({X}, 1)", "softmax_grad/wave", "2x3x4 axis=1"),
    (
        f"{F}layer_norm({X}, tuple(3,4,), epsilon=0.5, )",
        "layer_norm/tuned",
        "2x12 eps=0.5 weight.values=constant(1) bias.values=constant(0)",
    ),
    (
        f'{F}cross_entropy({X}, {LABELS}, reduction="none", axis=1, use_softmax=False, )',
        "prob_cross_entropy/gather",
        "2x4x3 x.order=0,2,1",
    ),
    (f"paddle.matmul({X}, {tensor(5, 4)}, False, True, )", "matmul/tiled", "2x3x4,4x5 b.order=1,0"),
    (f"paddle.matmul({X}, {tensor(4)}, )", "matmul/tiled", "2x3x4,4x1"),
    (
        f"{F}scaled_dot_product_attention({HEADS}, {HEADS}, {HEADS}, is_causal=True)",
        "attention/online",
        "causal=1 q.order=0,2,1,3 out.order=0,2,1,3",
    ),
    (
        f'{F}avg_pool2d({tensor(1, 4, 6, 3)}, 2, None, 1, True, data_format="NHWC")',
        "avg_pool2d_grad/direct",
        "1x3x4x6 stride=2,2 padding=1,1 count_padding=0 x.order=0,2,3,1 dy.order=0,2,3,1",
    ),
    (f'{F}max_pool2d({IMAGES}, 3, 1, "SAME")', "max_pool2d/direct", "kernel=3,3 padding=1,1"),
    (f"{F}adaptive_avg_pool2d({IMAGES}, list[2,3,])", "avg_pool2d/direct", "kernel=3,2 stride=3,2"),
    (
        f"{F}conv2d({IMAGES}, {tensor(4, 1, 3, 3)}, None, 2, list[1,1,0,0,], groups=2, )",
        "conv2d/direct",
        "1x2x6x6,4x1x3x3 stride=2,2 padding=1,0 groups=2",
    ),
    (f"paddle.cast({X}, Dtype(bfloat16), )", "cast/direct", "out.dtype=bf16"),
    (f"paddle.transpose({X}, list[1,-1,0,], )", "transpose/tiled", "perm=1,2,0"),
    (f"paddle.gather({X}, {tensor(7, 1, dtype='int64')}, 1)", "gather/direct", "2x3x4,7 axis=1"),
    ('paddle.arange(1, 8, 2, dtype="int32", )', "arange/direct", "i32 4 delta.values=constant(2)"),
]

# What Paddle 3.3 does where one might expect otherwise, and its other spellings. Each call, and
# words of the case that it must become.
AS_IN_PADDLE = [
    (f"paddle.softmax({X})", "softmax f32 2x3x4 axis=0"),
    (f"paddle.Tensor.softmax({IMAGES})", "softmax f32 1x2x6x6 axis=1"),
    (f"paddle.softmax(input={tensor(2, 3, 5)}, dim=-1)", "softmax f32 2x3x5 axis=2"),
    (f"{F}softmax({tensor(2, 3, 6)})", "softmax f32 2x3x6 axis=2"),
    (f"paddle.cumsum({INTEGERS})", "cumsum i32 7 out.dtype=i64"),
    (f"paddle.cumsum({INTEGERS}, dim=0, dtype=type(numpy.int32))", "cumsum i32 7"),
    (f"paddle.Tensor.cumsum_({tensor(8, dtype='int32')})", "cumsum i32 8 inplace=x"),
    (f"paddle.sum({tensor(9, dtype='int8')})", "sum i8 9"),
    (
        f"paddle.Tensor.__add__({INTEGERS}, 1.0)",
        "add f32 7,scalar a.values=integers(-65535,65534) b.values=constant(1)",
    ),
    (f"paddle.Tensor.__add__({INTEGERS}, 2)", "add i32 7,scalar b.values=constant(2)"),
    (f"paddle.divide({X}, {X})", "div f32 a.values=uniform(0.5,1.5) b.values=uniform(0.5,1.5)"),
    (f"paddle.Tensor.__rdiv__({INTEGERS}, 3)", "div f32 scalar,7 b.values=integers(1,65534)"),
    (f"paddle.Tensor.__mul__({X}, -math.inf)", "mul f32 b.values=constant(-inf)"),
    (f"paddle.sub(input={X}, other={tensor(4)}, alpha=1)", "sub f32 2x3x4,4"),
    (f"paddle.cast({INTEGERS}, type(numpy.float32))", "cast i32 7 out.dtype=f32"),
    (f"paddle.Tensor.astype({X}, type(int))", "cast f32 out.dtype=i64"),
    (f"paddle.mm(input={tensor(2, 3)}, mat2={tensor(3, 5)})", "matmul f32 2x3,3x5"),
    (f"{F}linear({tensor(2, 3)}, weight={tensor(3, 6)})", "matmul f32 2x3,3x6"),
    (f"{F}rms_norm({X}, list[3,4,], {tensor(3, 4)}, 0.25)", "rms_norm f32 2x12 eps=0.25"),
    (
        f"paddle.incubate.nn.functional.fused_rms_norm({X}, {tensor(4)}, None, 0.5, 2)",
        "rms_norm f32 2x3x4 eps=0.5",
    ),
    (
        f"paddle.incubate.nn.functional.fused_rms_norm_ext({X}, scale={tensor(4)})",
        "rms_norm f32 2x3x4 eps=1e-05",
    ),
    (f'{F}gelu({X}, approximate="tanh")', "gelu_tanh f32 2x3x4"),
    (f'{F}gelu({IMAGES}, "none")', "gelu f32 1x2x6x6"),
    (f"{F}silu({X}, inplace=True)", "silu f32 inplace=x"),
    (
        f"{F}scaled_dot_product_attention({HEADS}, {HEADS}, {HEADS}, scale=0.125)",
        "attention f32 scale=0.125",
    ),
    (f"paddle.logsumexp(input={X}, dim=1)", "logsumexp f32 2x3x4 axis=1"),
    ("paddle.arange(0, 6, 2)", "arange i64 3"),
    ("paddle.arange(0, 1, 0.25)", "arange f32 4"),
]

# No built-in target sums i32 into i64 as it scans.
WIDE_CUMSUM = """
    import numpy as np
    import ulpfuzz

    @ulpfuzz.target("cumsum", framework="numpy", dtypes=[], mixes=[("i32", {"out": "i64"})])
    def wide(x, axis):
        return np.cumsum(x, axis, dtype=np.int64)
    """

UNMAPPED = [
    (f"paddle.roll({X}, shifts=1, )", "no op for paddle.roll"),
    (f"paddle.sparse.sum({X}, )", "no op for paddle.sparse.sum"),
    (f"paddle.exp({tensor(3, dtype='complex64')}, )", "no dtype complex64"),
    (f"paddle.exp({tensor(3, dtype='int32')}, )", "not defined for i32"),
    (f"paddle.var({X}, )", "n - 1"),
    (f"paddle.add({X}, {X}, alpha=2)", "alpha other than 1"),
    (f"paddle.sum({X}, axis=0, dim=1)", "axis is given twice"),
    (f"paddle.gather({X}, index={tensor(2, 1, dtype='int64')}, dim=0)", "dim=0"),
    (f'{F}gelu({X}, "erf")', "approximate=erf"),
    (f"paddle.incubate.nn.functional.fused_rms_norm({X}, None, None, 1, quant_scale=2)", "quant"),
    (f"paddle.cumsum({X}, 0, reverse=True)", "reverse=True"),
    (f"paddle.cumsum({X}, 0, 'float16')", "converts x to f16"),
    (f"paddle.sum({X}, {tensor(1, dtype='int64')}, )", "axis=a tensor"),
    (f"paddle.mean({X}, 3)", "no such axis"),
    (f"paddle.add({X}, {tensor(4, dtype='float64')})", "does not promote"),
    (f"{F}softplus({X}, 2)", "beta=1"),
    (f"{F}avg_pool2d({IMAGES}, 3, 2, ceil_mode=True)", "ceil_mode"),
    (f"{F}avg_pool2d({IMAGES}, 2, divisor_override=3)", "divisor_override=3"),
    (f"{F}avg_pool2d({IMAGES}, 2, 0)", "stride should be"),
    (f'{F}max_pool2d({IMAGES}, 2, 1, "SAME")', "alike on both sides"),
    (f"{F}conv2d({IMAGES}, {tensor(4, 2, 3, 3)}, {tensor(4)})", "bias=a tensor"),
    (f"{F}cross_entropy({X}, {LABELS}, axis=1)", "mean of the rows"),
    (f"paddle.cumsum({tensor(2**32, 2**32)}, )", "2^48"),
    (f"paddle.exp({tensor(2**63 - 1)}, )", "2^48"),
    (f"paddle.exp({tensor(-1)}, )", "extent -1"),
    (f"paddle.exp({X}", "expected ',' or ')'"),
    ("paddle.exp(" + "[" * 10**5, "fewer brackets"),
]


def config(op, shape, dtype="float32", **others):
    def parameter(value):
        if isinstance(value, tuple):
            return {"type": "Variable", "dtype": dtype, "shape": str([*value]).replace(",", "L,")}
        return {"type": "string" if value is None else type(value).__name__, "value": str(value)}

    values = {"x": shape, **others}
    return {"op": op, "param_info": {name: parameter(value) for name, value in values.items()}}


def timed(cpu, text, words="", code=0):
    """What `bench` ran, since its report names every case."""
    (cpu.folder / "cases").write_bytes(text.encode())
    cpu(f"bench {words} --cases-from cases --sample-time 1ms", code)
    return [(one["target"], one["case"]) for one in cpu.report().get("benchmarks", [])]


def unmapped(cpu):
    return [(one["place"], one["reason"]) for one in cpu.report().get("unmapped", [])]


def test_calls_become_the_cases_that_they_mean(cpu):
    cases = timed(cpu, "\n".join(call for call, _, _ in MAPPED))
    assert unmapped(cpu) == []
    for call, target, words in MAPPED:
        got = [line for name, line in cases if name == target]
        assert any(set(words.split()) <= set(line.split()) for line in got), (call, got)


def test_calls_mean_what_they_mean_in_paddle(cpu):
    cpu.write("wide.py", WIDE_CUMSUM)
    calls = "\n".join(call for call, _ in AS_IN_PADDLE)
    cases = {line for _, line in timed(cpu, calls, "--plugin builtin --plugin wide.py")}
    assert unmapped(cpu) == []
    for call, words in AS_IN_PADDLE:
        meant = [line for line in cases if set(words.split()) <= set(line.split())]
        assert any(("out.dtype" in line) == ("out.dtype" in words) for line in meant), call


def test_the_benchmark_implies_an_axis_for_logsumexp_and_calls_argmax_arg(cpu):
    text = json.dumps([config("logsumexp", (3, 4, 5)), config("arg", (-1, 3), axis=0)])
    assert dict(timed(cpu, text, "logsumexp/wave argmax/wave")) == {
        "logsumexp/wave": "logsumexp f32 3x4x5 axis=1 values=uniform(0,1) seed=0",
        "argmax/wave": "argmax f32 16x3 axis=0 values=uniform(0,1) seed=0",
    }


def test_calls_with_no_equivalent_are_listed_and_are_no_pass(cpu):
    cpu.write("calls.txt", "\n".join(call for call, _ in UNMAPPED))
    output = cpu("run --cases-from calls.txt", 3)
    for number, ((place, reason), (_, words)) in enumerate(
        zip(unmapped(cpu), UNMAPPED, strict=True), 1
    ):
        assert place == f"calls.txt:{number}"
        assert words in reason
        assert f"{place}: {reason}" in output
    assert timed(cpu, UNMAPPED[0][0], code=3) == []
    assert len(unmapped(cpu)) == 1


def test_configurations_follow_the_benchmark_and_are_placed_by_line(cpu):
    configs = [
        config("elementwise", (-1, 3, 2), y=(-1, 3), axis=0),
        config("reduce", (3, -1), axis=None, keepdim=False),
        config("cumsum", (3, 2), axis=0, exclusive=True),
        config("layer_norm", (2, 3, 4), epsilon=0.25),
        config(" activation ", (5,), "Float16 "),
        config("softmax", (5,)) | {"note": 'a "},{" within a string'},
    ]
    text = json.dumps(configs, indent=2)
    cases = dict(timed(cpu, text, "div/vector sum/tuned cumsum layer_norm tanh/vector"))
    assert cases == {
        "div/vector": "div f32 16x3x2,16x3x1 a.values=uniform(0,1) b.values=uniform(0,1) seed=0",
        "sum/tuned": "sum f32 48 axis=0 values=uniform(0,1) seed=0",
        "layer_norm/tuned": "layer_norm f32 2x12 eps=0.25 x.values=uniform(0,1) "
        "weight.values=constant(1) bias.values=constant(0) seed=0",
        "tanh/vector": "tanh f16 5 values=uniform(0,1) seed=0",
    }
    starts = [number for number, line in enumerate(text.split("\n"), 1) if line == "  {"]
    assert unmapped(cpu) == [
        (f"cases:{starts[2]}", "ulpfuzz has no equivalent of exclusive=True"),
        (f"cases:{starts[5]}", "no selected target is of softmax, softmax_grad"),
    ]


def test_dtype_retypes_configurations_and_selects_among_lines(cpu):
    cpu.write("a.json", json.dumps([config("exp", (9,)), config("exp", (9,), "float16")]))
    cpu.write("b.txt", "exp f32 7\nexp f16 5\n")
    cpu("run exp/fast --dtype f16,f64 --cases-from a.json --cases-from b.txt", 0)
    assert (cpu.result()["dtype"], cpu.result()["elements"]) == ("f16", 9 + 5)
    assert unmapped(cpu) == [
        *2 * [("a.json:1", "no selected target of exp takes f64")],
        ("b.txt:1", "it is f32, which --dtype leaves out"),
    ]
    cases = timed(cpu, "exp f32 7", "exp/fast --dtype f32,bf16")
    assert [line.split()[1] for _, line in cases] == ["f32", "bf16"]


LINES = """# Mine
format 1
exp f32 7  # for all

exp/vector exp f32 100
exp/vectr exp f32 3
paddle.exp(Tensor([20],"float32"), )  # a call
exp f32 7
"""


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", " \r\n\t"),
        LINES.replace("\n", "\r"),
        LINES.replace(" ", "\xa0 ").replace("f32", "FP32").replace("float32", "Float32"),
    ],
)
def test_lines_of_each_kind_are_read_however_they_were_saved(cpu, text):
    (cpu.folder / "cases").write_bytes(text.encode())
    cpu("run exp/vector exp/fast --dtype f32 --cases-from cases", 0)
    elements = {one["target"]: one["elements"] for one in cpu.report()["results"]}
    assert elements == {"exp/vector": 127, "exp/fast": 27}
    assert unmapped(cpu) == [
        ("cases:6", "exp/vectr is not among the selected targets; did you mean 'exp/vector'?")
    ]


def test_a_target_that_no_line_is_for_is_told_so(cpu):
    cpu.write("one.cases", "exp f32 7\n")
    cpu("run exp/vector log/vector --dtype f32 --cases-from one.cases", 0)
    skips = {r["target"]: [s["reason"] for s in r["skipped"]] for r in cpu.report()["results"]}
    assert skips == {"exp/vector": [], "log/vector": ["no imported case was for it"]}


def test_a_target_gets_its_own_mix_and_each_variant(cpu):
    cpu.write(
        "mine.py",
        """
        import ulpfuzz

        @ulpfuzz.target("maximum", framework="numpy", dtypes=[], mixes=[("f16", {"out": "f32"})],
                        variants={"block": [1, 2]})
        def mine(a, b, block):
            return (a.clip(b) + (block == 2)).astype("float32")
        """,
    )
    cpu.write("cases", "maximum f16 4\nmaximum f16 4 variant=block:3\n")
    cpu("run --plugin mine.py --cases-from cases", 1)
    assert cpu.result()["cases"] == 2
    assert {"out.dtype=f32", "variant=block:2"} <= set(cpu.finding()["first_case"].split())
    assert unmapped(cpu) == [
        ("cases:2", "no selected target of maximum takes f16 with the variant block:3")
    ]


def test_a_mix_that_a_call_implies_is_not_swapped_for_the_targets(cpu):
    cpu.write("cases", f"paddle.sum({tensor(5, dtype='int32')})")
    assert "does not take this mix" in cpu("run sum/wave --cases-from cases", 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"exp f32 3\nexpp f32 3\n", "cases:2: bad case at 'expp': unknown op"),
        (b"log/vector exp f32 3", "cases:1: the case is of exp"),
        (b"// Mine\n[]", "cases:1: this is no case line"),
        (b"format 2\n", "cases:1: this ulpfuzz reads format 1"),
        (b'[{"op": "exp",\n"param_info": {},\n}]', "cases:3: this is not valid JSON"),
        (b'[{"op": "exp", "param_info": {}},\n\n 7]', "cases:3: this is no entry of"),
        (b"[\n" * 10**4 + b"]" * 10**4, "cases:33: this is nested more deeply than 32"),
        ("exp f32 3".encode("utf-16"), "save it as UTF-8"),
        (b"# nothing\n", "cases holds no case"),
        (b"[ ]", "cases holds no case"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_stops_the_run_before_it_writes(cpu, data, message):
    (cpu.folder / "cases").write_bytes(data)
    assert message in cpu("run --cases-from cases", 2)
    assert not (cpu.folder / "ulpfuzz-out").exists()
