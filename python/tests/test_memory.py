"""Whose memory a result lies in, and what lies around it."""

import sys

import pytest
from conftest import BUILD
from test_targets import REPLAY, RUN, declare

PERSISTENT = "return np.exp(x, out=buffers.setdefault(x.shape, np.empty_like(x)))"
ONE_TERM = "replay cumsum/mine 'cumsum f32 3x1 axis=1' --plugin mine.py"


def test_one_buffer_for_every_call_is_found_unless_it_is_declared(cpu):
    declare(cpu, PERSISTENT, before="buffers = {}")
    cpu(f"{RUN} --cases 20", 1)
    assert cpu.finding()["symptom"] == "aliased"
    assert "reuses_outputs=True" in cpu.finding()["evidence"]
    assert cpu.result()["elements_checked"] > 0
    cpu.shell(cpu.finding()["replay"], 1)
    declare(cpu, PERSISTENT, "reuses_outputs=True", before="buffers = {}")
    cpu(f"{RUN} --cases 20", 0)


def test_two_buffers_in_turn_are_found(cpu):
    before = "import itertools\nturns = itertools.cycle(np.empty((2, 3, 5), 'f4'))"
    declare(cpu, "return np.exp(x, out=next(turns))", before=before)
    assert "aliased" in cpu(REPLAY, 1)


def test_an_allocator_that_hands_out_freed_memory_again_is_no_alias(cpu):
    declare(cpu, "return np.exp(x)")
    cpu(f"{RUN} --cases 20 --unfenced", 0)


def test_an_alias_hides_no_wrong_value(cpu):
    declare(cpu, PERSISTENT.replace("exp", "expm1"), before="buffers = {}")
    cpu(REPLAY, 1)
    assert cpu.finding()["symptom"] == "inaccurate"


def test_a_view_of_an_input_is_found_unless_it_is_declared(cpu):
    declare(cpu, "return x[...]", "", "cumsum", "x, axis")
    assert "out is a view of the input x" in cpu(ONE_TERM, 1)
    assert cpu.finding()["symptom"] == "aliased"
    declare(cpu, "return x[...]", "overwrites=['x']", "cumsum", "x, axis")
    cpu(ONE_TERM, 0)


def test_a_view_passes_where_pytorch_makes_one(cpu):
    cpu.write(
        "mine.py",
        """
        import ulpfuzz

        @ulpfuzz.op(x="... n")
        def and_double(x):
            return {"out": x + x, "same": x[..., ::-1]}

        @ulpfuzz.op(x="... n")
        def times_one(x):
            return x * 1.0 + (x - x)

        def target(op, function, **settings):
            ulpfuzz.target(op, framework="numpy", name="mine", **settings)(function)

        target("transpose", lambda x, perm: x.transpose(perm))
        target("cast", lambda x, dtype: x, mixes=[("f32", {"out": "f32"})])
        target(and_double, lambda x: (x + x, x[..., ::-1]))
        target(times_one, lambda x: x)
        """,
    )
    lines = ["transpose f32 3x4", "cast f32 3 out.dtype=f32", "and_double f32 3", "times_one f32 3"]
    cpu.write("few.cases", "\n".join(lines))
    cpu("run --plugin mine.py --cases-from few.cases", 1)
    assert [result["cases"] for result in cpu.report()["results"]] == [1] * 4
    assert (cpu.finding()["target"], cpu.finding()["symptom"]) == ("times_one/mine", "aliased")


@pytest.mark.parametrize("command", ["replay add/mine", "bench --sample-time 10ms --case"])
def test_only_the_inputs_that_are_named_may_be_overwritten(cpu, command):
    words = f"{command} 'add f32 3x5' --plugin mine.py"
    declare(cpu, "return np.add(a, b, out=b)", "overwrites=['b']", "add", "a, b")
    cpu(words, 0)
    declare(cpu, "return np.add(a, b, out=a)", "overwrites=['b']", "add", "a, b")
    cpu(words, 1)
    assert cpu.finding()["symptom"] == "input_modified"


PAST_THE_END = "r = np.exp(x); ctypes.memset(r.ctypes.data + r.nbytes, 0, 4); return r"


@pytest.mark.parametrize(
    ("count", "body", "symptom", "evidence"),
    [
        (9, "r = np.empty_like(x); r[:-1] = np.exp(x[:-1]); return r", "unwritten", "1 of 9"),
        (9, PAST_THE_END, "out_of_bounds", "outside an allocation of 36 bytes"),
        (128, PAST_THE_END, "out_of_bounds", "0 bytes past the end of an allocation of 512"),
        (9, f"[np.ones(2) for _ in range(999)]; {PAST_THE_END}", "out_of_bounds", "36 bytes"),
    ],
)
def test_what_numpy_allocates_is_poisoned_and_fenced(cpu, count, body, symptom, evidence):
    declare(cpu, body)
    cpu(f"replay exp/mine exp f32 {count} --plugin mine.py", 1)
    assert cpu.finding()["symptom"] == symptom
    assert evidence in cpu.finding()["evidence"]


def test_numpy_works_as_usual_on_fenced_memory(cpu):
    body = """
        grown = np.arange(5.0)
        grown.resize(5000, refcheck=False)
        assert grown.sum() == 10 and not np.zeros(999).any()
        assert np.empty(3, object).tolist() == [None] * 3
        assert np.ones(1 << 20).sum() == 1 << 20  # More than --max-memory.
        kept.append(np.full(3, len(kept)))
        assert all((array == i).all() for i, array in enumerate(kept))
        return np.exp(x)
    """
    declare(cpu, body, "max_elements=999", before="kept = []")
    cpu(f"{RUN} --cases 9 --max-memory 2M", 0)
    assert (cpu.result()["cases"], cpu.result()["unfenced_cases"]) == (9, 0)


def test_dlpack_carries_results_that_are_read_only_or_need_gradients(cpu):
    cpu.write(
        "mine.py",
        """
        import numpy as np, ulpfuzz

        class OfPaddle3:
            def __init__(self, array, needs_gradients):
                self.array, self.needs_gradients = array, needs_gradients
            def detach(self):
                return OfPaddle3(self.array, False)
            def __dlpack__(self, stream=None):
                assert not self.needs_gradients
                return self.array.__dlpack__()

        @ulpfuzz.target("sqrt", framework="dlpack", min_rank=1)
        def needs_gradients(x):
            return OfPaddle3(np.sqrt(np.from_dlpack(x)), True)

        @ulpfuzz.target("sqrt", framework="dlpack", min_rank=1)
        def read_only(x):
            result = np.sqrt(np.from_dlpack(x))
            result.flags.writeable = False
            return result
        """,
    )
    cpu(f"{RUN} --cases 5", 0)
    assert [result["cases"] for result in cpu.report()["results"]] == [5, 5]


def test_jax_makes_a_result_on_the_chosen_device(cpu):
    """Two host devices stand for two GPUs."""
    cpu.write(
        "second.py",
        """
        import jax.numpy as jnp
        from ulpfuzz import _frameworks, _setting
        from ulpfuzz._frameworks.base import Call

        binding = _frameworks.get("jax", _setting.Setting("cpu:1", fenced=True))
        with binding.calling(Call("arange/jax", [], [], stream=0)):
            print("device", jnp.arange(3).device.id)
        """,
    )
    environment = {
        "PYTHONPATH": str(BUILD / "python"),
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": "--xla_force_host_platform_device_count=2",
    }
    assert "device 1" in cpu.shell(f"{sys.executable} second.py", 0, **environment)
