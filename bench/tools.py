"""Synthetic scores, a stopwatch and a table."""

import math
import subprocess
import sys
import time

import numpy as np

SHARES = {"rare": 0.0017, "balanced": 0.5}
_PATIENCE = 3.0


def scored(rows, share, seed=0):
    """Labels, and probabilities that are all but certain to be distinct."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < SHARES[share]).astype(np.int64)
    logits = 2 * (rng.normal(size=rows) + 2 * truth) - 2 + math.log(SHARES[share] / (1 - SHARES[share]))
    return truth, 1 / (1 + np.exp(-logits))


def timed(work):
    """The shortest time of as many runs as fit in a few seconds, and the result."""
    best, began = math.inf, time.perf_counter()
    while time.perf_counter() - began < _PATIENCE:
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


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
