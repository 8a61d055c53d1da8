"""A threshold away from the rows that it was set on: as text, and applied to new scores."""

import math

import numpy as np

from cutline._tally.batch import Array
from cutline._tally.binary import BinaryProblem
from cutline._tally.view import View
from cutline._words import shortest_decimal


def short_cut(problem: BinaryProblem, cut: float | None, guarantee: str | None) -> str | None:
    """The shortest decimal that flags the same rows as a chosen cut, given its guarantee's method."""
    view = problem.view
    key = None if cut is None else view.cutoff(cut)
    # An approximate guarantee was tested at this very score.
    if cut is None or key is None or guarantee == "approximate":
        return None
    under = problem.key_under(key)
    return shortest_decimal(cut, None if under is None else view.threshold(under), view.reverse)


def complement(threshold: float | None, view: View) -> float | None:
    """The threshold that, facing the other way, flags the scores that this one leaves. None flags nothing."""
    outwards = 1 if view.reverse else -1
    if threshold is None:
        return -outwards * math.inf
    if threshold == outwards * math.inf:
        return None
    if view.dtype.kind != "f" and math.isfinite(threshold):
        return outwards * (math.floor(outwards * threshold) + 1)
    # A large integer may round to a float that is already beyond it.
    nearest = float(threshold)
    return (
        nearest if outwards * nearest > outwards * threshold else math.nextafter(nearest, outwards * math.inf)
    )


def flags(scores: Array, threshold: float | None, reverse: bool) -> Array:
    """Which scores a threshold flags, compared exactly whatever their type."""
    view = View(0, scores.dtype, reverse=reverse)
    key = None if threshold is None else view.cutoff(threshold)
    return np.zeros(scores.shape, bool) if key is None else np.asarray(view.keys(scores) >= key)
