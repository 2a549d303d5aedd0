"""Runs the built program as a user does. ULPFUZZ_BUILD names another folder than build/."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("ULPFUZZ_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "ulpfuzz"


class Ulpfuzz:
    """The program, in a folder of its own."""

    def __init__(self, folder, device):
        self.folder = folder
        self.device = device
        # Emulated, the few cases of a million elements would take most of a run's time.
        self.quickly = "--large off --max-memory 2M" if device == "cpu" else "--large off"

    def command(self, words):
        words = shlex.split(words)
        return [str(PROGRAM), words[0], "--device", self.device, *words[1:]]

    def plugin(self, name):
        return f"--plugin {BUILD}/lib/tests/{name}.{self.device}.so"

    def __call__(self, words, code, **environment):
        return self.shell(shlex.join(self.command(words)), code, **environment)

    def shell(self, command, code, **environment):
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            check=False,
        )
        output = done.stdout + done.stderr
        assert done.returncode == code, output
        return output

    def report(self, out="ulpfuzz-out"):
        return json.loads((self.folder / out / "report.json").read_text())

    def result(self):
        (result,) = self.report()["results"]
        return result

    def finding(self):
        (finding,) = self.report()["findings"]
        return finding

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def configure(self, text):
        self.write("ulpfuzz.toml", text)


def too_large(result):
    return sum(s["count"] for s in result["skipped"] if s["reason"] == "does not fit in memory")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each worker compiles its framework
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or PyTorch spins on the core of another test
    os.environ["ULPFUZZ_PYTHON"] = sys.executable
    os.environ["ULPFUZZ_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def why_no_gpu():
    done = subprocess.run(
        [PROGRAM, "list", "--device", "cuda"], capture_output=True, text=True, check=False
    )
    assert done.returncode in (0, 3), done.stderr
    return done.stderr.strip() if done.returncode else None


@pytest.fixture
def cpu(tmp_path):
    return Ulpfuzz(tmp_path, "cpu")


@pytest.fixture
def gpu(tmp_path, why_no_gpu):
    if why_no_gpu:
        pytest.skip(why_no_gpu)
    return Ulpfuzz(tmp_path, "cuda")


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def either(request):
    return request.getfixturevalue(request.param)
