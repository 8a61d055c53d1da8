"""Means over the rows, with their intervals: the losses, and accuracy among several classes."""

from collections.abc import Callable

import numpy as np

from cutline._inference.cells import UNSEEN_ROWS, proportion
from cutline._inference.estimate import Influence, Interval, Measurement
from cutline._inference.formulas import gamma_interval, modified_wilson
from cutline._inference.variance import centred, moments, variance
from cutline._measures.metric import Metric
from cutline._measures.probability import Loss
from cutline._tally.batch import Array, Batch, channel
from cutline._tally.binary import BinaryProblem, Design, whole
from cutline._tally.rows import Rows
from cutline._tally.sorting import Sides
from cutline._tally.view import View


class Mean(Measurement):
    """The weighted mean of `of_rows`, from its (5, class) moments."""

    def __init__(
        self,
        metric: Metric,
        rows: Rows | None,
        design: Design,
        of_rows: Callable[[Batch], Array],
        sums: Array,
    ) -> None:
        self.metric, self._rows, self._design, self._of_rows, self._sums = metric, rows, design, of_rows, sums
        self._weight = float(sums[0].sum())
        self.value = min(float(sums[1].sum()) / self._weight, metric.high)

    @classmethod
    def from_rows(
        cls, metric: Metric, rows: Rows, design: Design, of_rows: Callable[[Batch], Array]
    ) -> "Mean":
        sums = rows.add_up(lambda batch: moments(of_rows(batch).astype(float, copy=False), batch))
        return cls(metric, rows, design, of_rows, sums[:, None])

    @classmethod
    def from_problem(cls, metric: Loss, problem: BinaryProblem) -> "Mean":
        view = problem.view

        def of_sides(sides: Sides) -> Array:
            losses = (_loss(metric, view, side["score"], label) for label, side in enumerate(sides))
            return np.array(list(map(moments, losses, sides))).T

        def of_rows(batch: Batch) -> Array:
            seen = view(batch)
            return np.where(seen["truth"], *(_loss(metric, view, seen["score"], label) for label in (1, 0)))

        if metric.name not in problem.memo:
            problem.memo[metric.name] = problem.ranking.add_up(of_sides)
        return cls(metric, problem.rows, problem.design, of_rows, problem.memo[metric.name])

    def _size(self) -> float:
        """The effective rows, if all weighed as much as those of the heavier class."""
        if self._design.clustered:
            batch = whole(self._rows)
            totals = np.bincount(batch["cluster"], channel(batch, "weight"))
            return self._weight**2 / float(np.square(totals).sum())
        present = self._sums[:, self._sums[0] > 0]
        return self._weight / float((present[2] / present[0]).max())

    def _variance(self) -> float:
        if self._design.clustered:
            return variance(self._rows, self._design, self._of_rows) / self._weight**2
        return centred(self._sums, self._design.prevalence is not None) / self._weight**2

    def interval(self, level: float, seed: int) -> Interval:
        size = self._size()
        if isinstance(self.metric, Loss):
            low, high = gamma_interval(self.value, self._variance(), self.metric.surprise(size) / size, level)
            # The Brier score of two classes counts one of them, and so stops at 1.
            is_halved = self._sums.shape[1] == 2
            return low, min(high, self.metric.high / (1 + is_halved)), "gamma"
        method = "modified-wilson" if self._design.is_plain else "score"
        return *modified_wilson(self.value, size, level, self._variance()), method

    def textbook(self, level: float, method: str) -> Interval:
        successes = float(self._sums[1].sum())
        return *proportion(successes, self._weight - successes, level, method), method

    def slope(self) -> Influence:
        of_rows, weight, size = self._of_rows, self._weight, self._size()
        step = self.metric.surprise(size) if isinstance(self.metric, Loss) else UNSEEN_ROWS
        successes = of_rows if self.metric.name == "accuracy" else None
        return Influence(lambda batch: of_rows(batch) / weight, step / size, successes)


def _loss(metric: Loss, view: View, keys: Array, label: int) -> Array:
    """Reversed, a score is the probability of the negative class."""
    return metric.event_losses(view.keys(keys).astype(float, copy=False), bool(label) != view.reverse)
