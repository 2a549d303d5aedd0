"""A GPU screens every element of a matmul or a conv2d that the host could only sample."""

import pytest

pytestmark = pytest.mark.gpu

PLUGIN = """
    import functools
    import torch
    import ulpfuzz

    def product(a, b):
        return (a.double() @ b.double()).float().to(a.dtype)

    def convolution(x, weight, stride, padding, dilation, groups):
        wide = torch.conv2d(x.double(), weight.double(), None, stride, padding, dilation, groups)
        return wide.float().to(x.dtype)

    def spoiled(function, change):
        @functools.wraps(function)
        def call(*inputs, **attributes):
            out = function(*inputs, **attributes).contiguous()
            one = out.view(-1)[out.numel() * 5 // 7 :][:1]
            one.copy_(change(one))
            return out
        return call

    for op, function in {"matmul": product, "conv2d": convolution}.items():
        for name, kernel in {
            "sound": function,
            "one_off": spoiled(function, lambda one: one * 1.5 + 100),
            "one_nan": spoiled(function, lambda one: one * torch.nan),
        }.items():
            settings = {"dtypes": ["f16", "bf16", "f32"], "strides": True}
            ulpfuzz.target(op, framework="torch", name=name, **settings)(kernel)
    """


@pytest.mark.parametrize(
    "case",
    [
        "matmul bf16 2049x1000,1000x1031",
        "matmul f32 3x1x700x515,2x515x333 a.order=0,1,3,2 b.step=1,1,2",
        "matmul f16 1500x700,700x900 values=integers(-2,2)",
        "conv2d bf16 9x48x61x67,100x24x3x5 stride=2,1 padding=1,3 dilation=1,2 groups=2",
        "conv2d f32 8x64x56x56,64x64x3x3 padding=1 x.order=0,2,3,1",
    ],
)
def test_one_spoiled_element_is_found(gpu, case):
    gpu.write("mine.py", PLUGIN)
    op = case.split()[0]
    gpu(f"replay {op}/sound '{case}' --plugin mine.py", 0)
    assert gpu.result()["elements_checked"] == gpu.result()["elements"]
    for name in ("one_off", "one_nan"):
        assert "; 1 of " in gpu(f"replay {op}/{name} '{case}' --plugin mine.py", 1)
        assert gpu.finding()["element"]["index"] == gpu.result()["elements"] * 5 // 7
