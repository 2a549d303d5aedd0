"""Targets for runs that are broken off. SIGNAL_AT="KILL 5" signals the supervisor in call 5,
and "FULL 5" leaves it no room in any file."""

import itertools
import os
import resource
import signal
import time

import numpy as np

import ulpfuzz

np.seterr(all="ignore")
calls = itertools.count(1)
name, _, moment = os.environ.get("SIGNAL_AT", "").partition(" ")


def sabotage():
    time.sleep(float(os.environ.get("DELAY", "0")))
    if not name or next(calls) != int(moment):
        return
    if name == "FULL":
        resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (8192, 8192))
        return
    os.kill(os.getppid(), signal.Signals["SIG" + name])
    os.kill(os.getpid(), signal.Signals["SIG" + name])  # A job scheduler signals both.


small = ulpfuzz.target("sqrt", framework="numpy", dtypes=["f32"], max_elements=64, max_rank=1)


@small
def sound(x):
    sabotage()
    return np.sqrt(x)


@small
def tail(x):
    sabotage()
    out = np.sqrt(x)
    out.reshape(-1)[x.size - x.size % 4 :] = 7
    return out


@small
def moody(x):
    sabotage()
    return np.sqrt(x) + np.float32(os.environ.get("MOOD", "0"))
