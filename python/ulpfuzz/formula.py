"""The steps of a formula that NumPy has no function for."""

from ulpfuzz._trace import Array, apply, axis_word, reduction, step, term

__all__ = [
    "Array",
    "arange",
    "erf",
    "gelu",
    "gelu_tanh",
    "log_softmax",
    "logsumexp",
    "merge_last",
    "relu",
    "rsqrt",
    "scatter_add",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "split_last",
    "topk",
    "uniform_like",
]


def rsqrt(x: Array | float) -> Array:
    return apply("rsqrt", x)


def erf(x: Array | float) -> Array:
    return apply("erf", x)


def relu(x: Array) -> Array:
    return apply("relu", x)


def sigmoid(x: Array) -> Array:
    return apply("sigmoid", x)


def silu(x: Array) -> Array:
    return apply("silu", x)


def softplus(x: Array) -> Array:
    return apply("softplus", x)


def gelu(x: Array) -> Array:
    return apply("gelu", x)


def gelu_tanh(x: Array) -> Array:
    return apply("gelu_tanh", x)


def softmax(x: Array, axis: object = -1) -> Array:
    return step("softmax", term(x), axis_word(axis))


def log_softmax(x: Array, axis: object = -1) -> Array:
    return step("log_softmax", term(x), axis_word(axis))


def logsumexp(x: Array, axis: object = -1, *, keepdims: bool = False) -> Array:
    return reduction("logsumexp", x, axis, keepdims)


def arange(length: Array | int) -> Array:
    """0, 1, 2 and so on, for a length such as `x.shape[-1]`."""
    return apply("arange", length)


def split_last(x: Array, size: int) -> Array:
    """Makes two axes of the last, of which the second has `size` elements."""
    return step("split_last", term(x), size)


def merge_last(x: Array) -> Array:
    """Makes one axis of the last two. The last has a fixed length."""
    return apply("merge_last", x)


def topk(x: Array, k: int, axis: object = -1) -> tuple[Array, Array]:
    """The k largest values, largest first, and their indices. Ties may come in any order."""
    words = term(x), axis_word(axis), term(k), "falling", "sorted"
    return step("sort", *words), step("argsort", *words)


def scatter_add(x: Array, indices: Array, length: Array | int, axis: object = -1) -> Array:
    """For each of `length` positions along an axis, the sum of x where `indices` names it. The two
    have one rank, and broadcast."""
    return step("scatter", term(x), term(indices), axis_word(axis), term(length))


def uniform_like(x: Array) -> Array:
    """Noise from 0 to 1 that the kernel draws. The op has to return it, or a mask made from it."""
    return apply("uniform_like", x)
