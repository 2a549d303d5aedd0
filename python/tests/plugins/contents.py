"""Targets that raise an error if an input breaks the contents that their op declares."""

import numpy as np

import ulpfuzz


def check(v, p, keep):
    assert (v > 0).all(), "a positive input is not"
    assert ((p >= 0) & (p <= 1)).all(), "a probability is not"
    assert (keep <= 1).all(), "a mask is not"


@ulpfuzz.op(v="... n: positive", p="... n: probability", keep="... n: mask")
def weighs(v, p, keep):
    return np.where(keep, v * p, 0).sum(-1)


@ulpfuzz.target(weighs, framework="numpy", dtypes=["f32", "f8e4m3"], max_elements=1 << 12)
def sound(v, p, keep):
    check(v, p, keep)
    return np.where(keep, v.astype(np.float32) * p.astype(np.float32), 0).sum(-1).astype(v.dtype)


@ulpfuzz.target(weighs, framework="numpy", dtypes=["f32"], max_elements=1 << 12)
def narrow(v, p, keep):
    """Diagnosis tries many values on this fault. A broken declaration leaves a file."""
    try:
        check(v, p, keep)
    except AssertionError:
        np.savez("broken", v=v, p=p, keep=keep)
    terms = np.where(keep, v * p, 0).astype(np.float16)
    return terms.cumsum(-1)[..., -1].astype(v.dtype)


@ulpfuzz.op(v="...: positive")
def roots(v):
    return np.sqrt(v)


@ulpfuzz.target(roots, framework="numpy", dtypes=["f16"], multiple_of=24)
def swept(v):
    assert (v > 0).all()
    return np.sqrt(v)
