"""The rules of a call, as a C++ target meets them."""

import shlex

import pytest


def test_each_broken_rule_is_found_unless_the_target_declares_it(either):
    either(f"run {either.plugin('contracts')} --cases 60 --seed 1", 1)
    expected = {("add/spoils_b", "input_modified"), ("cummax/view", "aliased")}
    if either.device == "cuda":
        expected |= {
            ("add/default_stream", "default_stream"),
            ("add/default_stream_i32", "default_stream"),
            ("add/own_stream", "wrong_stream"),
        }
    report = either.report()
    assert {(one["target"], one["symptom"]) for one in report["findings"]} == expected
    (skipped,) = (
        one for one in report["results"] if one["elements_checked"] == 0 and one["skipped"]
    )
    assert (skipped["dtype"], skipped["skipped"][0]["detail"]) == ("f16", "it needs Pascal")


def test_a_refused_workspace_says_how_much_was_asked_for(either):
    words = f"replay maximum/asks_for_too_much maximum f32 5 {either.plugin('greedy')}"
    assert f"tried to allocate {5 << 48} bytes" in either(words, 1)


@pytest.mark.gpu
def test_a_gpu_with_few_addresses_gets_narrower_fences_and_says_how_wide(gpu):
    """The driver takes its addresses from the process's, so `ulimit -v` stands for WSL2's 1 TiB."""

    def replay(target, code):
        words = f"replay maximum/{target} maximum f32 1024 {gpu.plugin('misbehaving')}"
        gpu.shell(f"ulimit -v {1 << 30} && {shlex.join(gpu.command(words))}", code)

    replay("sound", 0)
    assert gpu.report()["run"]["device_name"].endswith(", with fences of 1.00 GiB")
    replay("writes_past_end", 1)
    assert gpu.finding()["symptom"] == "out_of_bounds"
