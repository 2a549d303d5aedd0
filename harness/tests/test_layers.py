"""The parts of the supervisor and of the worker include each other in one direction only.

The order is read from the tables in docs/architecture.md, so that page cannot go out of date.
"""

import re
from pathlib import Path

import pytest
from conftest import ROOT


def documented_order(program: str) -> list[str]:
    """The parts in the first column of the program's table, from the top layer down."""
    page = (ROOT / "docs/architecture.md").read_text()
    table = page.split(f"| In `harness/{program}/` |")[1].split("\n\n")[0]
    return re.findall(r"^\| `(\w+)", table, re.MULTILINE)


def part_of(path: Path) -> str:
    """The subfolder that a file is in, or else its name without the ending."""
    return Path(path.parts[0]).stem


def upward_includes(folder: Path, order: list[str]) -> list[str]:
    found = []
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        source = file.relative_to(folder)
        allowed = ["protocol", *order[order.index(part_of(source)) :]]
        for top, rest in re.findall(r'^#include "harness/(\w+)/(.+)"', file.read_text(), re.M):
            if (part_of(Path(rest)) if top == folder.name else top) not in allowed:
                found.append(f"{source} includes {top}/{rest}")
    return found


@pytest.mark.parametrize("program", ["supervisor", "worker"])
def test_no_include_points_up(program: str) -> None:
    folder, order = ROOT / "harness" / program, documented_order(program)
    assert {path.stem for path in folder.iterdir()} == set(order)
    assert upward_includes(folder, order) == []


def test_an_include_that_points_up_is_found(tmp_path: Path) -> None:
    folder = tmp_path / "worker"
    (folder / "low").mkdir(parents=True)
    (folder / "high.cpp").write_text('#include "harness/worker/low/a.hpp"\n')
    (folder / "low/a.hpp").write_text('#include "harness/worker/high.hpp"\n')
    assert upward_includes(folder, ["high", "low"]) == ["low/a.hpp includes worker/high.hpp"]
