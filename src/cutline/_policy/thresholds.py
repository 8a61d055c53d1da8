"""A threshold away from the rows that it was set on: as text, and applied to new scores."""

import math
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._tally.batch import Array
from cutline._tally.view import View


def shortest_decimal(threshold: float, unflagged: float | None, reverse: bool = False) -> str:
    """The shortest number from a threshold down to, but not at, the nearest score that it leaves."""
    if isinstance(threshold, int) or math.isinf(threshold):
        return str(threshold)
    sign = -1 if reverse else 1
    top, bottom = sign * threshold, -math.inf if unflagged is None else sign * unflagged
    rounded = (Context(digits, ROUND_FLOOR).plus(Decimal(repr(top))) for digits in range(1, 18))
    shortest = 0.0 if bottom < 0 <= top else next(each for each in map(float, rounded) if each > bottom)
    return repr(sign * shortest + 0.0).removesuffix(".0")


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


def new_scores(given: Any, columns: int | None = None) -> Array:
    """One column of scores, or so many columns, with none missing."""
    given = given.detach() if hasattr(given, "detach") else given
    try:
        scores = given.astype(float).filled(np.nan) if np.ma.is_masked(given) else np.asarray(given)
        if scores.dtype.kind in "cmM":
            raise TypeError(f"their type is {scores.dtype}")
        scores = scores if scores.dtype.kind in "fiu" else scores.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("bad-argument", f"The scores to predict from must be numbers: {error}.") from None
    if columns is None and scores.shape[1:] == (1,):
        scores = scores[:, 0]
    if scores.shape[1:] != (() if columns is None else (columns,)):
        wanted = "one column" if columns is None else f"{columns} columns"
        raise InputError(
            "bad-shape", f"The scores to predict from need {wanted}, and have shape {scores.shape}."
        )
    if (missing := np.isnan(scores)).any():
        raise InputError(
            "missing-values",
            f"{missing.sum():,} of the scores to predict from are missing, the first at index "
            f"{np.argwhere(np.atleast_1d(missing))[0, 0]}.",
        )
    return scores


def flags(scores: Array, threshold: float | None, reverse: bool) -> Array:
    """Which scores a threshold flags, compared exactly whatever their type."""
    view = View(0, scores.dtype, reverse=reverse)
    key = None if threshold is None else view.cutoff(threshold)
    return np.zeros(scores.shape, bool) if key is None else np.asarray(view.keys(scores) >= key)
