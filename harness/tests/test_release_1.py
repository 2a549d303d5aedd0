"""What users stored with release 1 still opens. release-1/README.md describes the files."""

import os
import shutil

from conftest import PROGRAM, ROOT

STORED = ROOT / "harness/tests/release-1"


def test_the_commands_of_release_1_give_the_same_exit_codes(cpu):
    shutil.copytree(STORED, cpu.folder, dirs_exist_ok=True)
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    *lines, resume = (STORED / "commands.txt").read_text().splitlines()
    for line in lines:
        code, command = line.split(" ", 1)
        cpu.shell(command, int(code), PATH=path)

    # Only the version that began a run can resume it.
    assert "the version of ulpfuzz: was 0.1.0" in cpu.shell(resume.split(" ", 1)[1], 2, PATH=path)
    for file in (cpu.folder / "killed").iterdir():
        assert file.read_bytes() == (STORED / "killed" / file.name).read_bytes()
