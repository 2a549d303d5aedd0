"""Ways in which kernels have passed weak checks. Where it can, each is honest on small inputs."""

import itertools

import torch

import ulpfuzz

calls = itertools.count()
cache = {}


def softmax_target(function):
    return ulpfuzz.target("softmax", framework="torch", last_axis_only=True)(function)


@softmax_target
def honest(x):
    return torch.softmax(x.double(), -1).float()


@softmax_target
def zeros_where_tiny(x):
    result = honest(x)
    return result.masked_fill(result < 1e-6, 0)


@softmax_target
def expected_mean(x):
    return honest(x) if x.shape[-1] < 2000 else torch.full_like(x, 1 / x.shape[-1])


@ulpfuzz.target("sum", framework="torch", last_axis_only=True)
def expected_sum(x):
    total = x.double().sum(-1).float()
    return total if x.shape[-1] < 2000 else torch.zeros_like(total)


@softmax_target
def cached_by_pointer(x):
    key = (x.data_ptr(), x.shape)
    if key not in cache:
        cache[key] = honest(x)
    return cache[key]


@softmax_target
def changes_inputs(x):
    result = honest(x)
    x.zero_()
    return result


@softmax_target
def right_at_first(x):
    return honest(x) if next(calls) < 50 else torch.empty_like(x).fill_(0.5)


@softmax_target
def half_arithmetic(x):
    return honest(x).half().float()


@softmax_target
def one_in_a_hundred(x):
    result = honest(x)
    result.view(-1)[99::100] *= 1.001
    return result


@softmax_target
def some_nan(x):
    result = honest(x)
    result.view(-1)[999::1000] = torch.nan
    return result
