"""ulpfuzz.check, within a user's own pytest."""

import re
import sys

from conftest import BUILD

KERNELS = """
    import ulpfuzz
    from numpy import exp


    def declare(function):
        variants = {"k": range(3)}
        return ulpfuzz.target("exp", framework="numpy", name="tuned", variants=variants)(function)
"""
TESTS = """
    import numpy as np
    import pytest
    import ulpfuzz
    from kernels import declare, exp



    @ulpfuzz.target("exp", framework="numpy", dtypes=["f32", "f64"])
    def sound(x):
        return exp(x)


    @ulpfuzz.target("exp", framework="numpy")
    def broken(x):
        return exp(x) if x.size < 33 else exp(x) * np.float32(0.999)


    @ulpfuzz.target("exp", framework="numpy", accepts=lambda x: False)
    def shy(x):
        return x


    tuned = declare(lambda x, k: exp(x))


    def test_sound():
        (result,) = ulpfuzz.check(sound, cases=30, dtypes=[np.float32], out="kept")["results"]
        assert result["cases"] == 30


    def test_by_name():
        assert ulpfuzz.check("add/numpy", cases=5, dtypes="i8")["results"][0]["cases"] == 5


    def test_broken():
        ulpfuzz.check(broken, cases=30)


    def test_a_skip_is_no_pass():
        with pytest.raises(ulpfuzz.NoVerdict, match="exp/shy f32: declined by the target"):
            ulpfuzz.check("exp/s*", plugin=__file__, cases=5)
        with pytest.raises(ulpfuzz.NoVerdict):
            ulpfuzz.check(sound, device="cuda:99")
        with pytest.raises(ulpfuzz.NoVerdict, match="takes only"):
            ulpfuzz.check(sound, cases=5, dtypes="f16,f32")
        with pytest.raises(ulpfuzz.NoVerdict, match="k:2 ran no case"):
            ulpfuzz.check(tuned, cases=2)
        ulpfuzz.check(tuned, cases=3)


    def test_mistakes():
        @ulpfuzz.target("exp", framework="numpy")
        def sound(x):
            return exp(x)

        with pytest.raises(ulpfuzz.UsageError, match="top-level function"):
            ulpfuzz.check(sound)
        with pytest.raises(ulpfuzz.UsageError, match="is no target"):
            ulpfuzz.check(exp)
        with pytest.raises(ulpfuzz.UsageError, match="--cases"):
            ulpfuzz.check(broken, cases=0)
"""


def test_it_passes_the_sound_and_fails_with_the_shrunk_case(cpu):
    cpu.write("src/kernels.py", KERNELS)
    cpu.write("pytest.ini", "[pytest]\npythonpath = src")
    cpu.write("tests/test_mine.py", TESTS)
    output = cpu.shell(f"{sys.executable} -m pytest", 1, PYTHONPATH=str(BUILD / "python"))
    assert "1 failed, 4 passed" in output
    assert "case: exp f32 33 values=constant(1) seed=0" in output
    assert "subprocess.run" not in output
    assert cpu.report("kept")["run"]["complete"]
    assert "Fails again, inaccurate" in cpu.shell(
        "unset ULPFUZZ_PYTHON; " + re.search("replay: (.*)", output)[1], 1
    )


def test_a_script_must_guard_it(cpu):
    script = "import ulpfuzz, numpy\nf = lambda x: numpy.exp(x)\n"
    script += 'ulpfuzz.target("exp", framework="numpy", name="f")(f)\n'
    run = f"PYTHONPATH={BUILD}/python {sys.executable} script.py"
    cpu.write("script.py", script + "ulpfuzz.check(f, cases=5)")
    assert "under `if __name__" in cpu.shell(run, 1)
    cpu.write("script.py", script + "if __name__ == '__main__':\n    ulpfuzz.check(f, cases=5)")
    cpu.shell(run, 0)
