"""The examples that test kernel libraries. Only the tests on a GPU need those libraries."""

import importlib.util
import json

import pytest
from conftest import ROOT

EXAMPLES = ROOT / "examples/libraries"


def test_each_reference_is_traced_forward_and_backward(cpu):
    cpu.write(
        "without_libraries.py",
        """
        import sys, types

        class Anything(types.ModuleType):
            def __call__(self, *arguments, **keywords):
                raise NotImplementedError

            def __getattr__(self, name):
                if name.startswith("__") or name == "named_parameters":
                    raise AttributeError(name)
                return Anything(name)

        names = "liger_kernel.transformers fla torchao.kernel torchao.quantization"
        for name in [*names.split(), "torchao.prototype.mx_formats.mx_tensor"]:
            sys.modules[name] = Anything(name)

        import liger, linear_attention, quantisation
        """,
    )
    listing = cpu("list --json --plugin without_libraries.py", 0, PYTHONPATH=str(EXAMPLES))
    names = [one["name"] for one in json.loads(listing)["targets"]]
    endings = ("/liger", "_grad/liger", "/fla", "_grad/fla", "/torchao")
    assert [sum(name.endswith(one) for name in names) for one in endings] == [34, 17, 8, 4, 4]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("package", "example", "target"),
    [
        ("liger_kernel", "liger", "gated_silu*"),
        ("fla", "linear_attention", "hgrn*"),
        ("torchao", "quantisation", "from_fp8_tiles"),
    ],
)
def test_a_sound_kernel_of_each_library_passes(gpu, package, example, target):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    gpu(f"run '{target}' --plugin {EXAMPLES}/{example}.py --cases 20 --seed 1 --large off", 0)
