"""Tensors of each framework, on the devices that it has."""

from pathlib import Path

import pytest

PLUGINS = Path(__file__).parent / "plugins"


def on(device, framework):
    return pytest.param(device, framework, marks=[pytest.mark.gpu] if device == "gpu" else [])


EVERYWHERE = [
    *(on("cpu", name) for name in ("numpy", "torch", "jax")),
    *(on("gpu", name) for name in ("torch", "cupy", "jax")),
]


@pytest.mark.parametrize(("device", "framework"), EVERYWHERE)
def test_every_dtype_and_layout_crosses_both_ways_with_no_copy(request, device, framework):
    program = request.getfixturevalue(device)
    plugin = f"--plugin {PLUGINS}/crossing.py --seed 1 --large off"
    program(f"run cumsum/itself {plugin} --cases 250", 0, FRAMEWORK=framework)
    results = program.report()["results"]
    assert len(results) >= 8
    assert all(result["cases"] >= 10 and result["unfenced_cases"] == 0 for result in results)
    program(f"run add/by_dlpack {plugin} --cases 10", 0, FRAMEWORK=framework)
    assert program.result()["cases"] == 10


def test_pytorch_asking_for_too_much_is_a_finding_and_a_gpu_kernel_is_skipped_on_the_cpu(cpu):
    cpu.write(
        "mine.py",
        """
        import torch, ulpfuzz
        ulpfuzz.target("exp", framework="torch", name="greedy")(lambda x: torch.empty(1 << 58))
        ulpfuzz.target("exp", framework="torch", name="gpu", device="cuda")(torch.exp)
        """,
    )
    assert "more than the device's whole memory" in cpu("run --plugin mine.py --cases 2", 1)
    assert cpu.report()["results"][0]["skipped"][0]["reason"] == "built for another device"


def test_torch_compile_never_falls_back_to_eager_code(cpu):
    cpu.write(
        "mine.py",
        """
        import torch, ulpfuzz

        @ulpfuzz.target("exp", framework="torch", max_shapes=16)
        @torch.compile(backend="eager", dynamic=False)
        def mine(x):
            return x.exp() if torch.compiler.is_compiling() else x
        """,
    )
    cpu("run --plugin mine.py --cases 16 --seed 1", 0)


def test_a_floating_point_mode_from_the_import_holds_in_calls(cpu):
    cpu.write(
        "mine.py",
        """
        import torch, ulpfuzz
        torch.set_flush_denormal(True)
        ulpfuzz.target("mul", framework="torch")(torch.mul)
        """,
    )
    output = cpu("replay mul/mul mul f32 1 a.values=[0x1p-126] b.values=[0.5] --plugin mine.py", 1)
    assert "is 0 but should be 5.877" in output


def test_jax_has_x64_only_where_a_case_needs_it(cpu):
    cpu.write(
        "mine.py",
        """
        import jax.numpy as jnp, ulpfuzz

        @ulpfuzz.target("add", framework="jax", dtypes="f32,f64", max_shapes=1)
        def mine(a, b):
            return jnp.zeros(()) + a + b
        """,
    )
    cpu.configure('[[budget]]\ntarget = "add"\nsubnormals = "flush"')
    cpu("run --plugin mine.py --cases 9 --seed 1", 0)


@pytest.mark.gpu
@pytest.mark.parametrize("framework", ["torch", "cupy"])
@pytest.mark.parametrize(
    ("kind", "code", "message"),
    [
        ("none", 0, "Passes"),
        ("stream", 1, "its output still changed after the call's stream was done"),
        ("short", 1, "unwritten: 1 of 11 elements"),
        ("past", 1, "outside an allocation of 44 bytes were written; the first lies 0 bytes past"),
        ("wrap", 1, "out_of_bounds"),
        ("memory", 1, "more than the device's whole memory"),
    ],
)
def test_allocated_outputs_are_poisoned_and_fenced(gpu, framework, kind, code, message):
    case = f"sqrt f32 11 variant=kind:{kind}"
    output = gpu(f"replay sqrt/{framework} {case} --plugin {PLUGINS}/on_gpu.py", code)
    assert message in output
    assert "unfenced" not in output


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("sqrt/torch sqrt f32 11 variant=kind:host", 1, "out is on cpu, but should be on cuda:0"),
        ("sqrt/torch sqrt f32 11 --unfenced", 0, "The output was unfenced"),
        ("sqrt/cupy sqrt f32 11 --unfenced", 0, "The output was unfenced"),
        ("sqrt/torch sqrt f32 11 variant=kind:memory --unfenced", 1, "the device's whole memory"),
    ],
)
def test_other_devices_and_allocators(gpu, words, code, message):
    assert message in gpu(f"replay {words} --plugin {PLUGINS}/on_gpu.py", code)
