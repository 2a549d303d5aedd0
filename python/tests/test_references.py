"""Ops that are defined by a PyTorch function or module."""

import re
import sys
import textwrap

import pytest
from conftest import BUILD, ROOT

ATEN = f"--plugin {ROOT}/python/tests/plugins/aten.py"
HEAD = "import torch\nfrom torch.nn import functional\nimport ulpfuzz\n"
BRIEFLY = "--plugin mine.py --cases 20 --seed 1 --large off"


def write(cpu, text):
    cpu.write("mine.py", HEAD + textwrap.dedent(text))


def verdicts(cpu):
    return {f"{one['target']} {one['dtype']}": one["verdict"] for one in cpu.report()["results"]}


def test_pytorch_passes_each_family_of_ops_against_its_own_trace(cpu):
    cpu(f"run {ATEN} --cases 8 --seed 1 --large off", 0)
    results = cpu.report()["results"]
    assert len(results) > 150
    assert all(result["sharp_cases"] for result in results if result["target"] != "places/itself")


def test_a_reference_states_its_own_precision(cpu):
    write(
        cpu,
        """
        def eager(x, y):
            return (x * y + x).cumsum(-1)

        def fused(x, y):
            return (x.float() * y + x).cumsum(-1).to(x.dtype)

        def narrow_sum(x, y):
            total, sums = 0, []
            for column in (x * y + x).unbind(-1):
                sums.append(total := total + column)
            return torch.stack(sums, -1)

        for reference in (eager, fused):
            op = ulpfuzz.reference(f"as_{reference.__name__}", x="r n", y="r n")(reference)
            for kernel in (eager, fused, narrow_sum):
                ulpfuzz.target(op, framework="torch", dtypes="bf16")(kernel)
        """,
    )
    cpu.write("a.cases", "as_eager bf16 2x900 values=uniform(0,1)\nas_fused bf16 40x9\n")
    cpu("run --plugin mine.py --cases-from a.cases", 1)
    failed = {finding["target"] for finding in cpu.report()["findings"]}
    assert failed == {"as_eager/narrow_sum", "as_fused/narrow_sum", "as_fused/eager"}


def test_gradients_that_are_wrong_severed_or_need_a_contiguous_dy_are_found(cpu):
    write(
        cpu,
        """
        @ulpfuzz.reference(x="r n", weight="n", unused="n")
        def scaled(x, weight, unused):
            return x.tanh() * weight

        class Flat(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                return x.clone()

            @staticmethod
            def backward(context, dy):
                return dy.as_strided(dy.shape, (dy.shape[1], 1)) if dy.T.is_contiguous() else dy

        declare = ulpfuzz.target(scaled, framework="torch", backward=True, values="ordinary")
        declare(scaled)

        @declare
        def severed(x, weight, unused):
            return x.tanh() * weight.detach()

        @declare
        def flat(x, weight, unused):
            return Flat.apply(x.tanh() * weight)

        @declare
        def steep(x, weight, unused):
            return (x.tanh() + (x - x.detach()) / 1000) * weight
        """,
    )
    cpu("run --plugin mine.py --cases 60 --seed 1 --large off --max-memory 1M", 1)
    findings = {finding["target"]: finding for finding in cpu.report()["findings"]}
    assert set(findings) == {f"scaled_grad/{name}" for name in ("severed", "flat", "steep")}
    assert "there is no gradient dweight" in findings["scaled_grad/severed"]["evidence"]
    assert "dy.order=" in findings["scaled_grad/flat"]["case"]
    assert findings["scaled_grad/steep"]["element"]["output"] == "dx"

    cpu.shell(findings["scaled_grad/steep"]["replay"] + " --emit bug.py", 1)
    assert "dx[" in cpu.shell(f"{sys.executable} bug.py", 1)
    cpu.write("mine.py", (cpu.folder / "mine.py").read_text().replace("/ 1000", "* 0"))
    cpu.shell(f"{sys.executable} bug.py", 0)


def test_flash_attention_passes_against_attention_that_is_written_out(cpu):
    write(
        cpu,
        """
        @ulpfuzz.reference(q="t d", k="s d", v="s d")
        def eager(q, k, v):
            return (q @ k.T).softmax(-1, dtype=torch.float32).to(q.dtype) @ v

        class Flash(torch.autograd.Function):
            @staticmethod
            def forward(context, q, k, v):
                shares = (q.float() @ k.float().T).softmax(-1)
                out = (shares @ v.float()).to(q.dtype)
                context.save_for_backward(q, k, v, out, shares)
                return out

            @staticmethod
            def backward(context, dy):
                q, k, v, out, shares, dy = (one.float() for one in (*context.saved_tensors, dy))
                d_scores = shares * (dy @ v.T - (dy * out).sum(-1, keepdim=True))
                return d_scores @ k, d_scores.T @ q, shares.T @ dy

        ulpfuzz.target(eager, framework="torch", dtypes="bf16", backward=True)(Flash.apply)
        """,
    )
    constant = "q.values=constant(1) k.values=constant(1)"
    cpu.write("a.cases", "".join(f"eager_grad bf16 900x{d},2x{d} {constant}\n" for d in (3, 64)))
    cpu("run eager_grad --plugin mine.py --cases-from a.cases", 0)


def test_only_the_gradients_that_are_asked_for_are_required(cpu):
    write(
        cpu,
        """
        def rotated(x, cos):
            return x * cos

        def kernel(x, cos):
            return x * cos.detach()

        marked = torch.ones(2, 3, requires_grad=True), torch.ones(3)
        first = ulpfuzz.reference("marked", example=marked)(rotated)
        ulpfuzz.target(first, framework="torch", backward=True)(kernel)
        second = ulpfuzz.reference("named", x="r n", cos="n")(rotated)
        ulpfuzz.target(second, framework="torch", backward=["x"])(kernel)
        """,
    )
    assert "no gradient was asked for by cos" in cpu(f"run *_grad {BRIEFLY}", 0)
    assert [list(one["sharp_cases"]) for one in cpu.report()["results"]] == [["dx"], ["dx"]]


def test_backward_works_on_formulas_and_built_in_ops_in_pytorch_and_jax(cpu):
    write(
        cpu,
        """
        import jax
        from ulpfuzz.formula import silu

        @ulpfuzz.op(x="... n", bias="n", gain=[2, 0.5])
        def biased(x, bias, gain):
            return silu(x + bias) * gain

        OPTIONS = {"backward": True, "values": (-8, 8), "max_elements": 4096}

        @ulpfuzz.target(biased, framework="torch", **OPTIONS)
        def eager(x, bias, gain):
            return functional.silu(x + bias) * gain

        FLUSHES = {"subnormals": "flush"}

        @ulpfuzz.target(biased, framework="jax", max_shapes=2, budget=FLUSHES, **OPTIONS)
        def traced(x, bias, gain):
            return jax.nn.silu(x + bias) * gain

        @ulpfuzz.target(biased, framework="jax", max_shapes=2, budget=FLUSHES, **OPTIONS)
        def stopped(x, bias, gain):
            return jax.nn.silu(x + jax.lax.stop_gradient(bias)) * gain

        @ulpfuzz.target("softmax", framework="torch", **OPTIONS)
        def own(x, axis):
            return x.softmax(axis)

        @ulpfuzz.target("tanh", framework="torch", name="own", **OPTIONS)
        def tanh(x):
            return x.tanh()
        """,
    )
    cpu(f"run {BRIEFLY}", 1)
    results = verdicts(cpu)
    assert {"softmax_vjp/own f32", "tanh_grad/own f32", "biased_grad/traced f32"} < set(results)
    assert [name for name in results if results[name] != "pass"] == ["biased_grad/stopped f32"]


def test_operands_are_inferred_from_an_example_and_a_module(cpu):
    write(
        cpu,
        """
        def gated(x, weight, scale, mode="tanh"):
            a, b = functional.linear(x, weight).chunk(2, -1)
            return functional.gelu(a, approximate=mode) * b * scale

        ulpfuzz.reference(example=(torch.ones(3, 16), torch.ones(10, 16), 0.5))(gated)

        block = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.Dropout(), torch.nn.Tanh())
        op = ulpfuzz.reference("block", example=(torch.ones(5, 8),))(block)
        ulpfuzz.target(op, framework="torch", name="same", values="ordinary")(block)
        class Causal(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("mask", torch.ones(4, 4).tril())

            def forward(self, x):
                return x * self.mask.cuda()

        op = ulpfuzz.reference(x="b 4 4")(Causal())
        ulpfuzz.target(op, framework="torch", name="tril", values="finite")(lambda x: x.tril())
        assert gated(torch.ones(1, 2), torch.ones(2, 2), 1).shape == (1, 1)
        """,
    )
    listed = cpu("list --plugin mine.py", 0)
    assert re.search(r"x\[a,b\]; weight\[2\*c,b\]; out\[a,c\]", listed)
    assert re.search(r"input\[a,8\]; layer_0_weight\[4,8\]; layer_0_bias\[4\]", listed)
    assert "evaluation mode" in cpu(f"run {BRIEFLY}", 0)


def test_an_input_that_the_reference_updates_is_an_output(cpu):
    write(
        cpu,
        """
        @ulpfuzz.reference(x="r n", total="2 n")
        def tally(x, total):
            total[0] += x.sum(0)

        declare = ulpfuzz.target(tally, framework="torch", values="ordinary", max_elements=4096)
        declare(tally)

        @declare
        def forgets(x, total):
            pass

        @declare
        def spills(x, total):
            total += x.sum(0)
        """,
    )
    cpu(f"run {BRIEFLY}", 1)
    assert {one["target"] for one in cpu.report()["findings"]} == {"tally/forgets", "tally/spills"}


def test_an_optional_out_values_for_the_other_inputs_and_a_varying_count_of_results(cpu):
    write(
        cpu,
        """
        @ulpfuzz.reference(x="... n", y="... n", parts=[1, 2])
        def product(x, y, parts):
            return [x * y] * parts

        values = {"y": (1, 2), "*": (-2, -1)}

        @ulpfuzz.target(product, framework="torch", backward=True, values=values)
        def mine(x, y, parts, out=None):
            assert parts == 1 and x.max() < 0 < y.min()
            return torch.mul(x, y, out=out)
        """,
    )
    cpu(f"run {BRIEFLY}", 0)
    assert verdicts(cpu) == {"product/mine f32": "pass", "product_grad/mine f32": "pass"}


def test_a_cpp_target_can_name_a_reference(cpu):
    write(cpu, 'ulpfuzz.reference("twice", x="... n")(lambda x: 2 * x)')
    cpu.write(
        "kernel.cpp",
        """
        #include <ulpfuzz/plugin.hpp>

        void twice(const ulpfuzz::Call& call) {
          for (std::int64_t i = 0; i < call.input(0).size(); ++i) {
            call.output(0).data<float>()[i] = (i < 700 ? 2 : 3) * call.input(0).data<float>()[i];
          }
        }
        const ulpfuzz::Target own({.name = "twice/own", .dtypes = {ulpfuzz::Dtype::f32}}, twice);
        """,
    )
    cpu(f"run --plugin kernel.cpp {BRIEFLY}", 1)
    assert cpu.report()["findings"][0]["case"].startswith("twice f32 701 ")


def test_an_output_that_zeros_would_pass_has_no_verdict(cpu):
    write(
        cpu,
        """
        @ulpfuzz.reference(x="r n")
        def drowned(x):
            return (x.tanh() + 4096) - 4096

        ulpfuzz.target(drowned, framework="torch", dtypes="bf16", values="ordinary")(drowned)
        """,
    )
    assert "would have passed with zeros for out" in cpu(f"run {BRIEFLY}", 3)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("x if x.sum() > 0 else -x", "cannot branch or loop on the values of floats"),
        ("x + torch.rand_like(x)", "is random"),
        ("torch.fft.fft(x).real", "cannot be traced"),
        ("[x := x + 1 for _ in range(10**9)][-1]", "more than 20,000 steps"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_its_line(cpu, step, reason):
    write(cpu, f'@ulpfuzz.reference(x="... n")\ndef mine(x):\n    y = {step}\n    return y\n')
    message = cpu("list --plugin mine.py", 2)
    assert "mine.py:6: " in message
    assert reason in message


CHECKS = """
    import pytest
    import torch
    import ulpfuzz

    EXAMPLE = torch.randn(4, 32), torch.randn(32)


    def reference(x, weight):
        return (x * weight).relu()


    @ulpfuzz.target("exp", framework="torch")
    def bystander(x):
        return x * 0


    def test_sound():
        floor = 0
        report = ulpfuzz.check(
            lambda a, b: torch.threshold(b * a, floor, 0),
            reference=reference,
            example=EXAMPLE,
            backward=True,
            cases=15,
        )
        assert [result["cases"] for result in report["results"]] == [15, 15]


    def kernel(x, weight):
        y = reference(x, weight)
        y[..., 40:] = 0
        return y


    def test_faulty():
        options = ["--max-memory=1M"]
        ulpfuzz.check(kernel, reference=reference, example=EXAMPLE, cases=30, options=options)


    def test_mistakes():
        with pytest.raises(ulpfuzz.UsageError, match="needs example="):
            ulpfuzz.check(kernel, reference=reference)
    """


def test_check_takes_plain_functions_and_its_failure_replays(cpu):
    cpu.write("test_mine.py", CHECKS)
    output = cpu.shell(f"{sys.executable} -m pytest", 1, PYTHONPATH=str(BUILD / "python"))
    assert "1 failed, 2 passed" in output
    assert " f32 1x41 " in output
    replayed = cpu.shell(re.search("replay: (.*)", output)[1] + " --emit bug.py", 1)
    assert "It fails too:\nout[0, 40]: got 0.0" in replayed
