"""The `ulpfuzz` command: the program, told to run Python plugins in this interpreter."""

import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn


def program() -> Path:
    """It is in the package if that came from a wheel, and otherwise beside its `python` folder."""
    package = Path(__file__).absolute().parent
    for home in (package, package.parent.parent):
        if (home / "ulpfuzz").is_file():
            return home / "ulpfuzz"
    raise FileNotFoundError(f"{package} is the source of ulpfuzz; install it with `pip install .`")


def spelling() -> str:
    """How printed commands name the program, so that they come back to this interpreter."""
    script = Path(sys.executable).with_name("ulpfuzz")
    if program().parent != Path(__file__).absolute().parent or not script.exists():
        return str(program())
    return "ulpfuzz" if shutil.which("ulpfuzz") == str(script) else str(script)


def environment() -> dict[str, str]:
    return {"ULPFUZZ_PYTHON": sys.executable, **os.environ}


def main() -> NoReturn:
    typed = sys.argv[0]
    if Path(typed).name != "ulpfuzz":
        typed = spelling()
    elif shutil.which("ulpfuzz") == typed:
        typed = "ulpfuzz"
    os.execve(program(), [typed, *sys.argv[1:]], environment())
