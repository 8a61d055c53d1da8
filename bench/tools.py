"""Synthetic scores, a stopwatch and a table."""

import functools
import math
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np

SHARES = {"rare": 0.0017, "balanced": 0.5}
_PATIENCE = 1.5
# What the command line asked for.
options = SimpleNamespace(only=[], shrink=1, clock=time.perf_counter)


def wanted(case):
    """Whether a row is to be run."""
    return not options.only or any(text.lower() in case.lower() for text in options.only)


def sized(rows):
    return rows // options.shrink


def scored(rows, share, seed=0):
    """Labels, and probabilities that are all but certain to be distinct."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < SHARES[share]).astype(np.int64)
    logits = 2 * (rng.normal(size=rows) + 2 * truth) - 2 + math.log(SHARES[share] / (1 - SHARES[share]))
    return truth, 1 / (1 + np.exp(-logits))


def timed(work, patience=_PATIENCE):
    """The shortest time of as many runs as fit in a second or two, and the result."""
    best, began, runs = math.inf, time.perf_counter(), 0
    # A first run pays for imports, so a quick job gets another.
    while time.perf_counter() - began < patience * (2 if runs < 2 else 1):
        duration, result = timed_once(work)
        best, runs = min(best, duration), runs + 1
    return best, result


def in_turns(ours, theirs, turns=6):
    """`timed` for two jobs that alternate, so that a slow spell of the machine falls on both."""
    best = [(math.inf, None)] * 2
    for _ in range(turns):
        for side, work in enumerate((ours, theirs)):
            duration, result = timed(work, patience=0.2)
            best[side] = min(duration, best[side][0]), result
    return best


def timed_once(work):
    start = options.clock()
    result = work()
    return options.clock() - start, result


@functools.cache
def shared(rows, share):
    """`scored`, made once for all the rows of the benchmark that read it."""
    return scored(sized(rows), share)


def python(*arguments):
    """What a new process prints."""
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def check_equal(ours, theirs, within=1e-9):
    np.testing.assert_allclose(ours, theirs, rtol=within, atol=0)


def seconds(duration):
    return f"{duration:.3g} s" if duration >= 1 else f"{duration * 1000:.3g} ms"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"


def header(*names):
    print("", "| " + " | ".join(names) + " |", "|---" + "|--:" * (len(names) - 1) + "|", sep="\n")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
