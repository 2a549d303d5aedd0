"""PyTorch's own ops in the plugins `torch` and `torch_compile`, and the table that lists them."""

import json
import sys

import pytest
from conftest import ROOT

TABLE = ROOT / "python/ulpfuzz/adapters/torch_ops.jsonl"
# docs/pytorch.md has these faults of PyTorch's, which show on mild values too.
FAULTY = {"torch_nll_loss_grad", "torch_pad_circular", "torch_max_pool3d_grad"}
# The gradient of a maximum of rounded sums has no bound, so a few cases may give no verdict.
BLIND = {"torch_linalg_matrix_norm_grad", "torch_linalg_norm_subgradients_at_zero_grad"}


def rows_of(path):
    return {row["name"]: row for row in map(json.loads, path.read_text().splitlines())}


def test_pytorch_agrees_with_the_trace_of_each_op_forward_and_backward(cpu):
    cpu.write(
        "mild.py",
        """
        from ulpfuzz.adapters._torch_ops import declare_own_ops

        declare_own_ops("mild", None, values=(0.25, 0.875), max_elements=1 << 10)
        """,
    )
    rows = rows_of(TABLE)
    gradients = {f"{name}_grad" for name, row in rows.items() if row["backward"]}
    assert len(gradients) > 300
    ops = {*rows, *gradients} - FAULTY - BLIND
    cpu(f"run {' '.join(ops)} --plugin mild.py --dtype f32,i32 --cases 3 --seed 1 --large off", 0)
    assert {one["target"] for one in cpu.report()["results"] if one["cases"]} == {
        f"{op}/mild" for op in ops
    }


def test_the_table_is_what_its_script_writes(cpu):
    entries = "gather cat nn.functional.conv1d nn.functional.layer_norm '*.binary_cross_entropy'"
    script = f"{sys.executable} {ROOT}/tools/torch_table/write.py --table new.jsonl"
    output = cpu.shell(f"{script} {entries} permute lgamma", 0)
    assert "permute: left out: it returns a view" in output
    assert "lgamma: left out: prims.lgamma.default cannot be traced" in output
    written = rows_of(cpu.folder / "new.jsonl")
    assert len(written) == 5
    assert written == {name: rows_of(TABLE)[name] for name in written}


def test_a_fault_has_a_reproducer_and_a_call_that_pytorch_refuses_is_none(cpu):
    case = "torch_soft_margin_loss_grad f32 1 x.values=[-90] target.values=[1]"
    cpu(f"replay torch_soft_margin_loss_grad/torch '{case}' --plugin torch --emit bug.py", 1)
    assert "functional.soft_margin_loss(x, target" in (cpu.folder / "bug.py").read_text()
    assert "dx[0]: got nan" in cpu.shell(f"{sys.executable} bug.py", 1)

    cpu.write("a.cases", "torch_avg_pool3d f32 1x1x1x1x1 ceil_mode=1\ntorch_sum_to_size f32 5x1x5")
    cpu("run torch_avg_pool3d torch_sum_to_size --plugin torch --cases-from a.cases", 3)
    reasons = " ".join(s["detail"] for one in cpu.report()["results"] for s in one["skipped"])
    assert "PyTorch does not take it" in reasons
    assert "PyTorch returns a view" in reasons


def test_the_compiled_targets_run_what_the_compiler_made(cpu):
    cpu.write(
        "miscompiled.py",
        """
        import torch
        import ulpfuzz.adapters.torch_compile

        def backend(graph, _inputs):
            return (lambda *x: [one * 2 for one in graph(*x)]) if "exp" in graph.code else graph

        torch.compiler.set_stance(force_backend=backend)
        """,
    )
    cases = ["exp", "sin", "torch_exp2", "torch_exp2_grad", "torch_mish", "torch_mish_grad"]
    findings = [{"target": f"{op}/torch_compile", "case": f"{op} f32 5"} for op in cases]
    cpu.write("cases.json", json.dumps({"format": 1, "run": {}, "findings": findings}))
    cpu("replay --report cases.json --plugin miscompiled.py", 1)
    verdicts = {one["target"].partition("/")[0]: one["verdict"] for one in cpu.report()["results"]}
    assert verdicts == {op: "fail" if "exp" in op else "pass" for op in cases}


@pytest.mark.gpu
@pytest.mark.parametrize("plugin", ["torch", "torch_compile"])
def test_a_case_past_two_to_the_32_is_judged(gpu, plugin):
    case = "torch_hardtanh_grad f16 4194305x1024"
    gpu(f"replay torch_hardtanh_grad/{plugin} '{case}' --plugin {plugin}", 0)
    assert gpu.result()["elements_checked"] > 2**32
