"""Logistic regression of the truth on terms of the score, by Newton's method on sums that add over parts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cutline._tally.batch import Array, Batch, filled
from cutline._tally.ranking import Ranking
from cutline._tally.sorting import Sides

# From keys to the terms, as (term, row), and an offset. A row whose terms are all 0 is left out.
Terms = Callable[[Array], tuple[Array, Array | float]]

_MOST_STEPS = 100


@dataclass(frozen=True)
class Fit:
    """The coefficients of `terms`, and the inverse of their information."""

    terms: Terms
    coefficients: Array
    inverse: Array

    def probability(self, keys: Array) -> Array:
        """The fitted probability of a positive."""
        terms, offset = self.terms(keys)
        return expit(np.einsum("t,tr->r", self.coefficients, terms) + offset)

    def influence(self, keys: Array, truth: Array | bool) -> Array:
        """The derivative of the last coefficient by the weight of each row."""
        leverage = np.einsum("t,tr->r", self.inverse[-1], self.terms(keys)[0])
        return np.asarray(leverage * (truth - self.probability(keys)))


def fit(ranking: Ranking, terms: Terms, start: Array) -> Fit | None:
    """The most likely coefficients, or None if there are none. Each step is one pass over the scores."""
    coefficients, step, best = start, np.zeros(len(start)), -np.inf
    for _ in range(_MOST_STEPS):
        trial = coefficients + step
        sums = ranking.add_up(lambda sides, trial=trial: _sums(terms, trial, sides))  # type: ignore[misc]
        likelihood, slope, information = sums[0, 0], sums[0, 1:], sums[1:, 1:]
        if likelihood < best - 1e-10 * abs(best):
            step = step / 2
            continue
        if np.linalg.matrix_rank(information) < len(start):
            return None
        coefficients, best, inverse = trial, likelihood, np.linalg.inv(information)
        step = inverse @ slope
        # The next step would be about the square of this one.
        if (np.abs(step) <= 1e-6 * (1 + np.abs(coefficients))).all():
            return Fit(terms, coefficients + step, inverse)
        step *= min(1, 10 * (1 + np.abs(coefficients).max()) / np.abs(step).max())
    return None


def expit(log_odds: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def _sums(terms: Terms, coefficients: Array, sides: Sides) -> Array:
    """The log likelihood in the corner, its slope along the top, and the information in the rest."""
    return np.asarray(
        sum(_class_sums(terms, coefficients, *each) for each in zip(sides, (-1, 1), strict=True))
    )


def _class_sums(terms: Terms, coefficients: Array, side: Batch, sign: int) -> Array:
    (own, offset), weight = terms(side["score"]), filled(side, "weight")
    margin = sign * (np.einsum("t,tr->r", coefficients, own) + offset)
    wrong, sums = expit(-margin), np.zeros((len(own) + 1, len(own) + 1))
    sums[0, 0] = -np.einsum("r,r->", weight, np.logaddexp(0, -margin))
    sums[0, 1:] = sign * np.einsum("tr,r->t", own, weight * wrong)
    sums[1:, 1:] = np.einsum("sr,tr->st", own * (weight * wrong * expit(margin)), own)
    return sums
