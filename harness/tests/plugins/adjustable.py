"""Sound targets that environment variables make worse, as a change to their source would."""

import os
import time

import numpy as np

import ulpfuzz

np.seterr(all="ignore")


def setting(name):
    return float(os.environ.get(name, "0"))


@ulpfuzz.target("sqrt", framework="numpy", dtypes=["f32", "f64"], max_elements=1 << 16)
def mine(x):
    if setting("DECLINE") and x.dtype == np.float64:
        raise ulpfuzz.Declined("no doubles today")
    if (setting("DECLINE_MOST") and x.size % 7) or (setting("DECLINE_TIMED") and x.size == 4096):
        raise ulpfuzz.Declined("not this size")
    if setting("DELAY") and x.size == 4096:
        time.sleep(setting("DELAY"))
    return np.sqrt(x) * x.dtype.type(1 + setting("ULPS") * np.finfo(x.dtype).eps)


@ulpfuzz.target("sum", framework="numpy", dtypes=["f32"], max_elements=1 << 16)
def serial(x, axis):
    return np.cumsum(x, axis).take(-1, axis)


@ulpfuzz.target("sum", framework="numpy", dtypes=["f32"], max_elements=1 << 16)
def wide(x, axis):
    return x.sum(axis, dtype=np.float64).astype(np.float32)
