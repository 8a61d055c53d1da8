"""The exact search for a threshold: every distinct score is a candidate, and so is flagging nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cutline._inference.draws import resampled
from cutline._measures.metric import ROUNDING
from cutline._measures.threshold import ThresholdMetric
from cutline._tally.batch import COST, COUNT, WEIGHT, Array, Key
from cutline._tally.binary import BinaryProblem, Design
from cutline._tally.block import Block, distinct
from cutline._tally.table import FP, TP, cells_of_bands

_RESAMPLED_STOPS = 1000


@dataclass(frozen=True)
class Candidates:
    """Thresholds, strictest first, with the (cell, candidate) sums that each gives."""

    design: Design
    keys: Array
    count: Array
    weight: Array
    cost: Array

    @classmethod
    def from_block(cls, block: Block, design: Design) -> "Candidates":
        keys = block.distinct()
        count = _cells(block.reached(keys, COUNT), block.total[:, COUNT])

        def summed(which: int) -> Array:
            # An empty cell is exactly 0, however the running sums were rounded.
            return np.where(count > 0, _cells(block.reached(keys, which), block.total[:, which]), 0)

        weight = summed(WEIGHT) if design.is_weighted else count
        return cls(design, keys, count, weight, summed(COST) if design.row_costs else weight)

    @classmethod
    def from_keys(cls, problem: BinaryProblem, keys: Array) -> "Candidates":
        """Flagging nothing, under a key that means nothing, and then these descending keys."""
        bands = problem.bands(keys)
        return cls.from_bands(problem.design, keys, *(bands[:, which] for which in (COUNT, WEIGHT, COST)))

    @classmethod
    def from_bands(cls, design: Design, keys: Array, *bands: Array) -> "Candidates":
        return cls(design, np.concatenate([np.zeros(1, keys.dtype), keys]), *map(cells_of_bands, bands))

    @property
    def flagged(self) -> Array:
        """The observations that each flags."""
        return np.asarray(self.count[FP] + self.count[TP])

    def values(self, metric: ThresholdMetric) -> Array:
        cells = self.cost if metric.priced else self.weight
        return metric.value(cells * metric.factors(self.design)[:, None] if metric.is_total else cells)

    def take(self, which: Array | list[int]) -> "Candidates":
        return Candidates(self.design, *(each[..., which] for each in self._arrays()))

    def joined(self, others: Sequence["Candidates"]) -> "Candidates":
        parts = zip(*(each._arrays() for each in (self, *others)), strict=True)
        return Candidates(self.design, *(np.concatenate(part, axis=-1) for part in parts))

    def _arrays(self) -> tuple[Array, ...]:
        return self.keys, self.count, self.weight, self.cost


Condition = Callable[[Candidates], Array]


@dataclass(frozen=True)
class Bound:
    """A condition on one metric. An undefined value meets no bound."""

    metric: ThresholdMetric
    at_least: bool
    value: float

    def __call__(self, candidates: Candidates) -> Array:
        values, slack = candidates.values(self.metric), _slack(self.value, self.metric)
        return values >= self.value - slack if self.at_least else values <= self.value + slack

    def __str__(self) -> str:
        return f"{self.metric.name} of at {'least' if self.at_least else 'most'} {self.value:,.15g}"


@dataclass(frozen=True)
class Goal:
    """A metric to make highest or lowest, or with none, the strictest or the loosest threshold."""

    metric: ThresholdMetric | None
    highest: bool

    def merit(self, candidates: Candidates) -> Array:
        values = -candidates.flagged if self.metric is None else candidates.values(self.metric)
        return values if self.highest else -values


def search(problem: BinaryProblem, conditions: Sequence[Condition], goal: Goal) -> Candidates | None:
    """The best threshold, as one candidate, or None if none meets the conditions."""
    design = problem.design

    def best_of(candidates: Candidates) -> Candidates:
        return candidates.take(_best(candidates, _allowed(candidates, conditions), goal))

    leaders = problem.ranking.ranges(lambda block: best_of(Candidates.from_block(block, design)))
    best = best_of(flagging_nothing(problem).joined(list(leaders)))
    return best if len(best.keys) else None


def flagging_nothing(problem: BinaryProblem) -> Candidates:
    """The one candidate that lies above every score."""
    bands = (problem.ranking.total[:, [which]] for which in (COUNT, WEIGHT, COST))
    return Candidates.from_bands(problem.design, np.empty(0, problem.view.dtype), *bands)


def optimism(
    problem: BinaryProblem, conditions: Sequence[Condition], goal: Goal, chosen: Key | None, seed: int
) -> float:
    """How much higher the goal's metric is, on average, on rows that its threshold was chosen on."""
    assert goal.metric is not None
    stops = problem.stops(_RESAMPLED_STOPS)
    keys = stops if chosen is None else distinct(np.append(stops, chosen))[::-1]
    bands, actual = problem.bands(keys), Candidates.from_keys(problem, keys)
    # A guarantee's windows are in the rows' own counts, so they stay as they are.
    bounds = [each for each in conditions if isinstance(each, Bound)]
    windows = _allowed(actual, [each for each in conditions if not isinstance(each, Bound)])
    weight, truth, gaps = bands[:, WEIGHT], actual.values(goal.metric), []
    for drawn in resampled(weight, problem.margins, seed):
        if problem.design.prevalence is not None and drawn.any(axis=1).all():
            drawn *= (weight.sum(axis=1) / drawn.sum(axis=1))[:, None]
        cost = drawn * bands[:, COST] / np.where(weight > 0, weight, 1)
        again = Candidates.from_bands(problem.design, keys, drawn, drawn, cost)
        for best in _best(again, windows & _allowed(again, bounds), goal):
            gap = float(again.take([best]).values(goal.metric)[0]) - float(truth[best])
            gaps.append(0.0 if abs(gap) <= _slack(float(truth[best]), goal.metric) else gap)
    finite = [gap for gap in gaps if np.isfinite(gap)]
    mean = sum(finite) / len(finite) if finite else 0.0
    return max(mean, 0.0) if goal.highest else min(mean, 0.0)


def _cells(reached: Array, total: Array) -> Array:
    passed = np.maximum(total[:, None] - reached, 0)
    return np.array([passed[0], reached[0], passed[1], reached[1]])


def _allowed(candidates: Candidates, conditions: Sequence[Condition]) -> Array:
    allowed = np.ones(len(candidates.keys), bool)
    for condition in conditions:
        allowed &= condition(candidates)
    return allowed


def _best(candidates: Candidates, allowed: Array, goal: Goal) -> list[int]:
    """Of the equally good, the strictest that no other beats: the fewest false alarms, then the most hits."""
    merit = goal.merit(candidates)
    allowed = allowed & ~np.isnan(merit)
    if not allowed.any():
        return []
    top = merit.max(where=allowed, initial=-np.inf)
    tied = np.flatnonzero(allowed & (merit >= top - (_slack(top, goal.metric) if goal.metric else 0)))
    false_alarms = candidates.count[FP, tied]
    return [int(tied[false_alarms.searchsorted(false_alarms[0], "right") - 1])]


def _slack(value: float, metric: ThresholdMetric) -> float:
    # A metric that can be negative is a difference, whose rounding does not shrink with it.
    return ROUNDING * max(abs(value), 1e-3 if metric.low < 0 else 0) if np.isfinite(value) else 0.0
