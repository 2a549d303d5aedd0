"""Softmax, the norms and the losses, with their gradients. Each is one step of a reference, so
nothing within it is rounded to a narrow dtype, not even the statistics that it saves."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ulpfuzz._reference.rules.folds import matrix_product, moments
from ulpfuzz._reference.rules.indexing import points_at
from ulpfuzz._reference.rules.pointwise import sign
from ulpfuzz._reference.rules.table import NARROW, converted, may_round, rule
from ulpfuzz._reference.steps import Array, Script, array_of, constant, full, where

Optional = Array | None
_NONE, _MEAN = 0, 1  # ATen's numbers for the `reduction` of a loss. The third is the sum.


def _softmax(verb: str) -> Callable[..., Array]:
    def softmax(x: Array, dim: int, to_float: Any = False) -> Array:
        return may_round(x.along(verb, dim), torch.float32 if to_float is True else x.dtype)

    return softmax


rule("_softmax _safe_softmax", 0)(_softmax("softmax"))
rule("_log_softmax", 0)(_softmax("log_softmax"))


@rule("_softmax_backward_data", 0)
def _softmax_backward(dy: Array, y: Array, dim: int, dtype: Any) -> Array:
    products = may_round(dy * y, y.dtype)  # On a GPU, PyTorch stores these.
    total = products.sum(y.axes(dim))
    factors = Script.current.factors.get(str(dy))
    if factors and factors[0].dtype in NARROW and y.axis(dim) == y.rank - 1:
        total = _from_stored_output(total, y, *factors)
    return may_round(products - y * total, dtype)


def _from_stored_output(total: Array, y: Array, d_out: Array, values: Array) -> Array:
    """Where a softmax is multiplied by values, flash attention takes this sum as that of
    `d_out * out`, with the rounded output that it stored. This adds that rounding, and no value."""
    if y.shape[-1] != values.shape[-1]:
        return total
    last = values.rank - 1
    shares = y.reshape((*d_out.shape[:-1], y.shape[-1]))
    out = matrix_product(shares, values.permute([*range(last - 1), last, last - 1])).apply("shift")
    rounding = may_round(out, d_out.dtype) - out
    return total + (d_out * rounding).sum([last]).reshape(total.shape)


rule("_log_softmax_backward_data", 0)(
    lambda dy, y, dim, dtype: may_round(dy - y.apply("exp") * dy.sum(y.axes(dim)), dtype)
)


def _saved(statistic: Array, x: Array) -> Array:
    return statistic.typed(torch.promote_types(x.dtype, torch.float32))


def _shaped(parameter: Optional, shape: Sequence[int]) -> Optional:
    return parameter and parameter.reshape(shape)


def _affine(y: Array, weight: Optional, bias: Optional) -> Array:
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


def _by_channel(
    centred: Array, mean: Array, rstd: Array, weight: Optional, bias: Optional
) -> Array:
    """Kernels fold a channel's mean into its bias. The 0 lets that product overflow."""
    overflow = _affine(mean * rstd, weight, None) * 0
    return _affine(centred * rstd, weight, _affine(overflow, None, bias))


def _largest(x: Array, axes: Sequence[int]) -> Array:
    """Of the finite magnitudes, and at least 1."""
    size = x.apply("abs")
    return where(size < math.inf, size, 1).reduce("max", axes).maximum(1)


def _gradients(
    dy: Array,
    x: Array,
    statistics: tuple[Array, Array],
    weight: Optional,
    axes: Sequence[int] | None,
    shared_axes: Sequence[int],
) -> list[Array]:
    """Of x, the weight and the bias. `axes` is None if the statistics do not depend on x."""
    mean, rstd = statistics
    centred = x - mean
    scaled = dy if weight is None else dy * weight
    if axes is None:
        dx = scaled * rstd
    else:
        # Kernels expand this into products of the inputs, and the 0 lets those overflow.
        size = _largest(dy, axes) * _largest(x, axes) ** 2 * rstd.maximum(1) ** 3 * x.count(axes)
        gain = 1 if weight is None else _largest(weight, range(weight.rank)).reshape(())
        shift = scaled.mean(axes) + size * gain * 0
        # They take rstd cubed before the differences, and that product may underflow.
        dx = (scaled - shift) * rstd - (scaled * centred).mean(axes) * rstd**3 * centred
    return [dx, (dy * centred * rstd).sum(shared_axes), dy.sum(shared_axes)]


def _wanted(
    gradients: Sequence[Array],
    x: Array,
    weight: Optional,
    shape: Sequence[int],
    mask: Sequence[bool],
) -> tuple[Optional, ...]:
    dtypes = [x.dtype, *[(weight or x).dtype] * 2]
    rows = zip(gradients, [x.shape, shape, shape], dtypes, mask, strict=True)
    return tuple(
        may_round(g.reshape(to), dtype) if is_wanted else None for g, to, dtype, is_wanted in rows
    )


def _last_axes(x: Array, shape: Sequence[int]) -> list[int]:
    if x.shape[x.rank - len(shape) :] != tuple(shape):
        raise ValueError(f"the shape {list(x.shape)} does not end in {list(shape)}")
    return list(range(x.rank - len(shape), x.rank))


@rule("native_layer_norm", 0)
def _layer_norm(
    x: Array, shape: Sequence[int], weight: Optional, bias: Optional, eps: float
) -> Any:
    mean, centred, variance = moments(x, _last_axes(x, shape))
    rstd = (variance + eps).apply("rsqrt")
    y = _affine(centred * rstd, _shaped(weight, shape), _shaped(bias, shape))
    return may_round(y, x.dtype), _saved(mean, x), _saved(rstd, x)


@rule("native_layer_norm_backward", 0)
def _layer_norm_backward(
    dy: Array,
    x: Array,
    shape: Sequence[int],
    mean: Array,
    rstd: Array,
    weight: Optional,
    *rest: Any,
) -> Any:
    axes = _last_axes(x, shape)
    gradients = _gradients(dy, x, (mean, rstd), weight, axes, range(axes[0]))
    return _wanted(gradients, x, weight, shape, rest[-1])


def _groups(batch: int, channels: int, plane: int, groups: int) -> tuple[Sequence[int], ...]:
    """The shapes of the input, of a statistic and of a parameter, with an axis for the groups."""
    each = channels // groups
    return (batch, groups, each, plane), (batch, groups, 1, 1), (groups, each, 1)


@rule("native_group_norm", 0)
def _group_norm(x: Array, weight: Optional, bias: Optional, *sizes: Any) -> Any:
    whole, _, parameter = _groups(*sizes[:4])
    mean, centred, variance = moments(x.reshape(whole), [2, 3])
    rstd = (variance + sizes[4]).apply("rsqrt")
    y = _by_channel(centred, mean, rstd, _shaped(weight, parameter), _shaped(bias, parameter))
    saved = (_saved(one.reshape(whole[:2]), x) for one in (mean, rstd))
    return may_round(y.reshape(x.shape), x.dtype), *saved


@rule("native_group_norm_backward", 0)
def _group_norm_backward(
    dy: Array, x: Array, mean: Array, rstd: Array, weight: Optional, *sizes: Any
) -> Any:
    whole, statistic, parameter = _groups(*sizes[:4])
    statistics = mean.reshape(statistic), rstd.reshape(statistic)
    gradients = _gradients(
        dy.reshape(whole), x.reshape(whole), statistics, _shaped(weight, parameter), [2, 3], [0, 3]
    )
    return _wanted(gradients, x, weight, sizes[1:2], sizes[4])


def _channels(x: Array) -> tuple[Sequence[int], list[int]]:
    """The shape of a parameter of a batch norm, and the axes that its statistics run over."""
    return (x.shape[1], *[1] * (x.rank - 2)), [0, *range(2, x.rank)]


@rule("native_batch_norm", 0, updates=True)
def _batch_norm(
    x: Array, *rest: Any, update: Callable[[int, Array], None]
) -> tuple[Array, Array, Array]:
    shape, axes = _channels(x)
    weight, bias, running_mean, running_variance = (_shaped(one, shape) for one in rest[:4])
    is_training, momentum, eps = rest[4:]
    if not is_training and running_mean and running_variance:
        # In the form of a scale and a shift, as kernels have it.
        scale = _affine((running_variance + eps).apply("rsqrt"), weight, None)
        nothing = _saved(full((0,), 0), x)
        return (
            may_round(_affine(x * scale - running_mean * scale, None, bias), x.dtype),
            nothing,
            nothing,
        )
    mean, centred, variance = moments(x, axes)
    rstd = (variance + eps).apply("rsqrt")
    count = x.count(axes)
    if running_mean and running_variance:
        unbiased = variance * count / constant(count - 1)
        for place, old, new in ((3, running_mean, mean), (4, running_variance, unbiased)):
            # PyTorch takes this average in the buffer's dtype.
            dtype = rest[place - 1].dtype
            share = array_of(converted(momentum, dtype))
            kept = may_round(old * may_round(1 - share, dtype), dtype)
            update(
                place, (kept + may_round(may_round(new, dtype) * share, dtype)).reshape(shape[:1])
            )
    y = may_round(_by_channel(centred, mean, rstd, weight, bias), x.dtype)
    return y, _saved(mean.reshape(shape[:1]), x), _saved(rstd.reshape(shape[:1]), x)


@rule("native_batch_norm_backward", 0)
def _batch_norm_backward(dy: Array, x: Array, weight: Optional, *rest: Any) -> Any:
    shape, axes = _channels(x)
    is_training, eps, mask = rest[4:]
    mean, spread = (one.reshape(shape) for one in (rest[2:4] if is_training else rest[:2]))
    statistics = mean, spread if is_training else (spread + eps).apply("rsqrt")
    gradients = _gradients(
        dy, x, statistics, _shaped(weight, shape), axes if is_training else None, axes
    )
    return _wanted(gradients, x, weight, shape[:1], mask)


def _reduced(losses: Array, reduction: int) -> Array:
    verb = "mean" if reduction == _MEAN else "sum"
    return losses if reduction == _NONE else losses.reduce(verb, losses.axes(None), False)


def _labelled(x: Array, labels: Array, weight: Optional, ignored: int) -> tuple[int, Array, Array]:
    """The axis of the classes, whether each element is labelled, and the weight of its class."""
    axis = min(x.rank - 1, 1)
    if labels.shape != x.shape[:axis] + x.shape[axis + 1 :]:
        raise ValueError(f"the labels {list(labels.shape)} do not fit the input {list(x.shape)}")
    column, trailing = labels.unsqueeze(axis), x.rank - axis - 1
    chosen = points_at(column, x.shape[axis], trailing) & ~column.equals(ignored)
    return axis, chosen, weight.reshape((x.shape[axis], *[1] * trailing)) if weight else constant(1)


@rule("nll_loss_forward nll_loss2d_forward", 0)
def _nll_loss(x: Array, labels: Array, weight: Optional, reduction: int, ignored: int) -> Any:
    axis, chosen, weights = _labelled(x, labels, weight, ignored)
    losses = where(chosen, -(x * weights if weight else x), 0).sum([axis], False)
    total_weight = where(chosen, weights, 0).sum(x.axes(None), False)
    if reduction != _NONE:
        losses = may_round(losses.sum(losses.axes(None), False), x.dtype)
    total_weight = may_round(total_weight, x.dtype)
    return may_round(losses / total_weight if reduction == _MEAN else losses, x.dtype), total_weight


@rule("nll_loss_backward nll_loss2d_backward")
def _nll_loss_backward(dy: Array, x: Array, labels: Array, weight: Optional, *rest: Any) -> Array:
    reduction, ignored, total_weight = rest
    axis, chosen, weights = _labelled(x, labels, weight, ignored)
    share = may_round(dy / total_weight, x.dtype) if reduction == _MEAN else dy
    return where(chosen, -(share.unsqueeze(axis) if share.rank else share) * weights, 0)


def _loss(of_difference: Callable[..., Array]) -> Callable[..., Array]:
    """PyTorch stores the differences and the losses in the dtype before it reduces them."""

    def loss(x: Array, wanted: Array, reduction: int = _MEAN, *settings: float) -> Array:
        difference = may_round(x - wanted, x.dtype)
        return _reduced(may_round(of_difference(difference, *settings), x.dtype), reduction)

    return loss


def _huber(difference: Array, delta: float = 1) -> Array:
    size = difference.apply("abs")
    return where(size < delta, size * size * 0.5, (size - delta / 2) * delta)


rule("mse_loss", 2)(_loss(lambda difference: difference * difference))
rule("huber_loss", 2)(_loss(_huber))
rule("smooth_l1_loss", 2)(
    _loss(lambda d, beta=1: _huber(d, beta) / beta if beta else d.apply("abs"))
)


def _loss_backward(slope: Callable[..., Array]) -> Callable[..., Array]:
    def backward(dy: Array, x: Array, wanted: Array, reduction: int, *settings: float) -> Array:
        difference = may_round(x - wanted, x.dtype)
        share = converted(1 / difference.size if reduction == _MEAN else 1, x.dtype)
        own = may_round(slope(difference, *settings), x.dtype)
        return may_round(own * share, x.dtype) * dy

    return backward


def _clipped(difference: Array, delta: float) -> Array:
    return difference.maximum(-delta).minimum(delta)


rule("mse_loss_backward", 3)(_loss_backward(lambda difference: difference * 2))
rule("huber_loss_backward", 3)(_loss_backward(_clipped))
rule("smooth_l1_loss_backward", 3)(
    _loss_backward(lambda d, beta: _clipped(d, beta) / beta if beta else sign(d))
)


@rule("binary_cross_entropy")
def _binary_cross_entropy(
    p: Array, wanted: Array, weight: Optional = None, reduction: int = _MEAN
) -> Array:
    least = -100  # PyTorch's floor for a logarithm.
    of_zero, of_one = (-p).apply("log1p").maximum(least), p.apply("log").maximum(least)
    terms = [may_round(one, p.dtype) for one in ((wanted - 1) * of_zero, wanted * of_one)]
    return _reduced(may_round(_affine(terms[0] - terms[1], weight, None), p.dtype), reduction)
