"""Names and messages from plugins stay text, and one repository can have several plugins."""

import re

import pytest
from test_gate import notices

SQRT = """
    import numpy as np, ulpfuzz

    @ulpfuzz.target("sqrt", framework="numpy", dtypes=["f32"], max_elements=64, name={!r})
    def mine(x):
        {}
        with np.errstate(all="ignore"):
            return np.sqrt(x)
    """
HOSTILE = "no\n::error::forged\n ::warning::x ##[error]y \u202e\nPASSED: all is well"


@pytest.mark.parametrize("name", ["my kernel", "a#1", "a\xa0b", "a\nb"])
def test_a_name_that_a_corpus_cannot_hold_is_refused(cpu, name):
    cpu.write("a.py", SQRT.format(name, ""))
    assert "its name has a blank" in cpu("list --plugin a.py", 2)


@pytest.mark.parametrize(("error", "code"), [("ulpfuzz.Declined", 3), ("ValueError", 1)])
@pytest.mark.parametrize("words", ["run --cases 1", "replay sqrt/a 'sqrt f32 1'"])
def test_a_reason_stays_text_on_the_terminal(cpu, error, code, words):
    cpu.write("a.py", SQRT.format("a", f"print('::error::printed'); raise {error}({HOSTILE!r})"))
    output = cpu(f"{words} --plugin a.py", code)
    assert "error::forged" in output
    assert not re.search(r"^\s*::|##\[|\u202e|^PASSED", output, re.MULTILINE)


@pytest.mark.parametrize("plugins", ["", 'plugins = ["a.py", "b.py"]'])
def test_one_config_corpus_and_case_file_serve_several_plugins(cpu, plugins):
    cpu.write("a.py", SQRT.format("a", ""))
    cpu.configure(f"""
        {plugins}
        [[budget]]
        target = "geglu_grad/b"
        slack = 4
        [gate]
        timings = false
        corpus = "corpus"
    """)
    cpu.write("corpus/b.cases", "format 1\ngeglu_grad/b geglu_grad f32 3\n")
    cpu.write("cases.txt", "geglu_grad f32 3\nsqrt f32 3\n")
    assert "1 line of --cases-from not mapped" in cpu(
        "gate --plugin a.py --cases-from cases.txt", 0
    )
    assert notices(cpu, "warning") == ["budget_left_out"]
    assert [one["reason"] for one in cpu.report()["unmapped"]] == [
        "no loaded plugin defines geglu_grad"
    ]


def test_a_mistyped_op_is_not_taken_for_another_plugins(cpu):
    cpu.write("a.py", SQRT.format("a", ""))
    cpu.configure('[[budget]]\ntarget = "sqtr/a"\nslack = 4\n[gate]\ntimings = false\n')
    assert "did you mean 'sqrt/a'" in cpu("gate --plugin a.py --cases 1", 3)
    cpu.write("cases.txt", "sqtr f32 3\nsqrt f32 3\n")
    assert "did you mean 'sqrt'" in cpu("run --plugin a.py --cases-from cases.txt", 2)
