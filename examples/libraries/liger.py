"""Liger-Kernel's Triton kernels, forward and backward. They need `pip install liger-kernel`."""

import functools

import torch
from liger_kernel.transformers import functional as kernels
from torch import Tensor
from torch.nn import functional

import ulpfuzz

liger = functools.partial(
    ulpfuzz.target,
    framework="torch",
    name="liger",
    dtypes=["bf16", "f32"],
    backward=True,
    values="ordinary",
)
ONE_BLOCK = {"n": range(1, 65537)}  # Liger refuses a longer row where one block has to hold it.
EPS = [1e-6, 1e-5]


def unit_rms(x: Tensor, eps: float) -> Tensor:
    x = x.float()
    return x * (x.square().mean(-1, keepdim=True) + eps).rsqrt()


@ulpfuzz.reference(x="rows n", weight="n", eps=EPS)
def llama_rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return unit_rms(x, eps).to(x.dtype) * weight


liger(llama_rms_norm, dims=ONE_BLOCK, overwrites=["dy"])(kernels.liger_rms_norm)


@ulpfuzz.reference(x="rows n", weight="n", eps=EPS)
def gemma_rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return (unit_rms(x, eps) * (1 + weight.float())).to(x.dtype)


@liger(gemma_rms_norm, dims=ONE_BLOCK)
def gemma_kernel(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return kernels.liger_rms_norm(x, weight, eps, 1.0, "gemma", in_place=False)


@ulpfuzz.reference(x="rows n", residual="rows n", weight="n", eps=EPS)
def residual_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> list[Tensor]:
    total = x + residual
    return [llama_rms_norm(total, weight, eps), total]


liger(residual_rms_norm, dims=ONE_BLOCK, overwrites=["dy"])(kernels.liger_fused_add_rms_norm)


@ulpfuzz.reference(x="rows n", weight="n", bias="n", eps=EPS)
def row_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return functional.layer_norm(x, weight.shape, weight, bias, eps)


liger(row_norm, dims=ONE_BLOCK)(kernels.liger_layer_norm)


@ulpfuzz.reference(x="b groups*c n", weight="groups*c", bias="groups*c", groups=[2, 1, 8], eps=EPS)
def group_norm(x: Tensor, weight: Tensor, bias: Tensor, groups: int, eps: float) -> Tensor:
    return functional.group_norm(x, groups, weight, bias, eps)


@liger(group_norm, max_shapes=8)
def group_kernel(x: Tensor, weight: Tensor, bias: Tensor, groups: int, eps: float) -> Tensor:
    return kernels.liger_group_norm(x, weight, bias, x.shape[1], groups, eps)


@ulpfuzz.reference(x="rows n", weight="3", bias="", eps=EPS)
def poly_norm(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    terms = (weight[i].float() * unit_rms(x.float() ** (3 - i), eps) for i in range(3))
    return sum(terms, bias.float()).to(x.dtype)


liger(poly_norm, dims=ONE_BLOCK, overwrites=["dy"])(kernels.liger_poly_norm)


@ulpfuzz.reference(x="rows n", alpha="1", gamma="n", beta="n")
def dynamic_tanh(x: Tensor, alpha: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return gamma * (alpha * x).tanh() + beta


liger(dynamic_tanh, max_shapes=4)(kernels.liger_dyt)


@ulpfuzz.reference(gate="rows n", up="rows n")
def gated_silu(gate: Tensor, up: Tensor) -> Tensor:
    return functional.silu(gate) * up


liger(gated_silu, dims=ONE_BLOCK, overwrites=["gate", "up"])(kernels.liger_swiglu)


@ulpfuzz.reference(gate="rows n", up="rows n")
def gated_gelu(gate: Tensor, up: Tensor) -> Tensor:
    return functional.gelu(gate, approximate="tanh") * up


liger(gated_gelu, dims=ONE_BLOCK, overwrites=["gate", "up"])(kernels.liger_geglu)


@ulpfuzz.reference(x="rows n")
def squared_relu(x: Tensor) -> Tensor:
    return x.relu().square()


liger(squared_relu, dims=ONE_BLOCK)(kernels.liger_relu_squared)


@ulpfuzz.reference(x="rows n")
def row_softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


liger(row_softmax, dims=ONE_BLOCK)(kernels.liger_softmax)


@ulpfuzz.reference(q="b heads t 2*half", k="b kv t 2*half", cos="t half", sin="t half")
def rotary(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    halves = (one.chunk(2, -1) for one in (q, k))
    return [torch.cat([a * cos - b * sin, b * cos + a * sin], -1) for a, b in halves]


HEADS = {"heads": range(1, 65), "kv": range(1, 9), "half": [16, 32, 48, 64]}


@liger(rotary, backward=["q", "k"], dims=HEADS, max_shapes=8, overwrites=["q", "k", "dy", "dout1"])
def rotary_kernel(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return kernels.liger_rope(q, k, cos.repeat(1, 1, 2), sin.repeat(1, 1, 2))


LABELS = "rows: index(n) or -100"


@ulpfuzz.reference(logits="rows n", labels=LABELS, label_smoothing=[0.0, 0.1])
def summed_loss(logits: Tensor, labels: Tensor, label_smoothing: float) -> Tensor:
    return functional.cross_entropy(
        logits, labels, reduction="sum", label_smoothing=label_smoothing
    )


liger(summed_loss, overwrites=["logits"])(
    functools.partial(kernels.liger_cross_entropy, reduction="sum")
)


@ulpfuzz.reference(logits="rows n", labels=LABELS, softcap=[30.0, 5.0])
def capped_loss(logits: Tensor, labels: Tensor, softcap: float) -> Tensor:
    capped = (logits / softcap).tanh() * softcap
    return functional.cross_entropy(capped, labels, reduction="none")


liger(capped_loss, overwrites=["logits"])(
    functools.partial(kernels.liger_cross_entropy, reduction="none")
)


@ulpfuzz.reference(x="rows d", weight="n d", labels=LABELS)
def projected_loss(x: Tensor, weight: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy((x @ weight.T).float(), labels, reduction="sum")


liger(projected_loss)(functools.partial(kernels.liger_fused_linear_cross_entropy, reduction="sum"))


@ulpfuzz.reference(log_q="rows n", p="rows n: probability")
def kl_divergence(log_q: Tensor, p: Tensor) -> Tensor:
    return functional.kl_div(log_q, p, reduction="none").float().sum() / len(p)


liger(kl_divergence, backward=["log_q"])(
    functools.partial(kernels.liger_kl_div, reduction="batchmean")
)


@ulpfuzz.reference(p="rows n: probability", q="rows n: probability")
def total_variation(p: Tensor, q: Tensor) -> Tensor:
    return (p - q).abs().float().mean() / 2


liger(total_variation, backward=["p"])(kernels.liger_tvd)
