"""ulpfuzz selftest"""

import re

import pytest
from conftest import ROOT


def totals(output):
    pattern = r"(\d+) specimens found, (\d+) missed, (\d+) not tried; (\d+) false alarms"
    return tuple(map(int, re.search(pattern, output).groups()))


def test_every_specimen_that_fits_the_cpu_is_found_and_no_sound_twin_is_blamed(cpu):
    output = cpu("selftest --plugin specimens --seed 1", 0)
    assert totals(output) == (43, 0, 11, 0)
    assert "Causes: 42 named, 1 rightly unknown, 0 left unknown, 0 wrong" in output
    assert "420 cases of sound kernels, 0 of them large and 0 past 2^32" in output
    manual = (ROOT / "docs/selftest.md").read_text()
    assert all(f"`{name}`" in manual for name in re.findall(r"^\w+/\w+", output, re.MULTILINE))


@pytest.mark.gpu
def test_every_specimen_is_found_on_a_gpu(gpu):
    assert totals(gpu("selftest --plugin specimens --seed 1 --quick", 0)) == (54, 0, 0, 0)


def test_a_miss_and_a_false_alarm_each_fail_it(cpu):
    cpu.configure('[[budget]]\ntarget = "sub/*"\nmax_ulp = 0\n')
    cpu("selftest sub/signed --seed 1", 0)
    assert "FALSE ALARM sub/signed" in cpu("selftest sub/signed --seed 1 --config ulpfuzz.toml", 1)
    cpu.configure('[[budget]]\ntarget = "sub/*"\nzeros = "unsigned"\n')
    missed = cpu(f"selftest sub/negative_zero --seed 1 --config ulpfuzz.toml {cpu.quickly}", 1)
    assert totals(missed)[:2] == (0, 1)
    assert totals(cpu("selftest mul/tf32 --dtype f16", 3)) == (0, 0, 1, 0)
    assert totals(cpu("selftest sum/wrong_stream", 3)) == (0, 0, 1, 0)


@pytest.mark.gpu
def test_late_inputs_show_a_wrong_stream_in_every_replay(gpu):
    for _ in range(3):
        gpu("replay sum/wrong_stream sum f32 3x5 --plugin specimens", 1)
    gpu("replay sum/split sum f32 3x5 --plugin specimens", 0)
