"""Follows docs/tutorial.md, with the files, commands and output that the page itself shows."""

import os
import re

from conftest import BUILD, ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text()
BLOCK = re.compile(r"^(?:Save this as `(\S+)`:\n\n)?```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*?)(?: +# exit (\d))?\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# These figures depend on NumPy's exp, which differs between processors.
ERROR_FIGURES = re.compile(r"grew from [\d.]+ to [\d.]+ units|slack = \d+")


def without_error_figures(text):
    return ERROR_FIGURES.sub(lambda found: re.sub(r"[\d.]+", "N", found[0]), text)


def pattern_of(shown):
    """`...` alone stands for any lines, and within a line for any text."""
    return "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in without_error_figures(shown).splitlines()
    )


def test_the_tutorial_runs_as_it_is_written(cpu):
    environment = {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    commands_run = 0
    for name, language, text in BLOCK.findall(PAGE):
        if name:
            cpu.write(name, text)
        elif language == "console":
            for command, code, shown in COMMAND.findall(text):
                output = cpu.shell(f"exec 2>&1; {command}", int(code or 0), **environment)
                matches = re.fullmatch(pattern_of(shown), without_error_figures(output))
                assert matches, f"$ {command}\n{output}\nbut the tutorial shows:\n{shown}"
                commands_run += 1
    assert commands_run == PAGE.count("\n$ ") > 0
