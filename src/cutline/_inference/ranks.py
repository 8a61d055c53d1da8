"""The metrics of a ranking, with their intervals. The value is exact, and the variance is the tally's."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from cutline._inference.draws import resampled
from cutline._inference.estimate import Influence, Interval, Measurement, normal_quantile, undefined
from cutline._inference.formulas import modified_wilson, reach
from cutline._inference.variance import cell_moments, centred, variance
from cutline._measures.ranking import AVERAGE_PRECISION, KS, ROC_AUC, RankingMetric, TopPrecision, widest
from cutline._tally.batch import COUNT, SQUARE, WEIGHT, Array, Batch
from cutline._tally.binary import BinaryProblem
from cutline._tally.curve import Curve
from cutline._tally.ranking import Tally

# These two are nearly always wanted together, and share the pass that finds the curve.
_TOGETHER = (ROC_AUC, AVERAGE_PRECISION)
_KS_BANDS = 256
_BOUNDLESS = 1e9
# The same weights, added in two orders, differ by about this share at most.
_ORDER_ERROR = 1e-14


class RankingMeasurement(Measurement):
    metric: RankingMetric

    def __init__(self, metric: RankingMetric, problem: BinaryProblem) -> None:
        self.metric, self._problem = metric.in_units(problem.design.unit), problem
        negatives, positives = problem.ranking.total[:, WEIGHT].tolist()
        if (metric.needs_positives and not positives) or (metric.needs_negatives and not negatives):
            self.value = math.nan
            self.note = undefined(f"there are no {'negatives' if positives else 'positives'}")
            return
        self.value = min(max(self.metric.whole(self._parts(), negatives, positives), metric.low), metric.high)
        # A perfect ranking gives exactly 1. Only AUC is found by subtraction, and so has rounding near 0 too.
        near_zero = metric is ROC_AUC and self.value < _ORDER_ERROR
        if problem.design.is_weighted and (near_zero or 1 - self.value < _ORDER_ERROR):
            self.value = float(round(self.value))
        if isinstance(self.metric, TopPrecision) and self.metric.top > negatives + positives:
            self.note = "There are fewer rows than that, so the top is all of them."

    def _parts(self) -> list[float]:
        memo = self._problem.memo
        if self.metric.name not in memo:
            metrics = _TOGETHER if self.metric in _TOGETHER else (self.metric,)
            parts = self._problem.ranking.curves(lambda curve: [each.part(curve) for each in metrics])
            memo.update(zip([each.name for each in metrics], zip(*parts, strict=True), strict=True))
        return list(memo[self.metric.name])

    @cached_property
    def _tally(self) -> Tally:
        return self._problem.ranking.tally()

    @cached_property
    def _curve(self) -> Curve:
        return Curve.from_cells(self._tally.sums[:, WEIGHT])

    @property
    def size(self) -> float:
        """The effective number of rows that the value rests on."""
        margins = self._problem.margins
        return self.metric.size(margins.sizes(), margins.mass()[::2])

    def influence(self, scale: Array | float = 1.0) -> Callable[[Batch], Array]:
        """Each row's derivative, for the rows of the problem's view."""
        view, cells = self._problem.view, replace(self._tally, sums=np.empty(0))
        slopes = scale * self._gradient
        return lambda batch: slopes[
            (seen := view(batch))["truth"].view(np.uint8), cells.locate(seen["score"])
        ]

    def _variance(self, scale: Array | float = 1.0) -> float:
        problem = self._problem
        if problem.design.clustered:
            return variance(problem.rows, problem.design, self.influence(scale))
        return self._between_rows(scale * self._gradient)

    def _between_rows(self, gradient: Array) -> float:
        found = cell_moments(gradient, self._tally.sums[:, WEIGHT], self._tally.sums[:, SQUARE])
        return centred(found, self._problem.design.prevalence is not None)

    @cached_property
    def _gradient(self) -> Array:
        """Where there is a choice, the one that leaves the most doubt."""
        margins = self._problem.margins
        found = [
            each.gradient(self._curve) for each in self.metric.readings(margins.sizes(), margins.mass()[::2])
        ]
        return found[0] if len(found) == 1 else max(found, key=self._between_rows)

    def unseen_loss(self) -> float:
        """What a top-ranked negative would take off, where negatives stand for more than positives do."""
        negative, positive = map(float, self._problem.margins.unit_mass())
        if negative <= positive or not (
            self.metric is AVERAGE_PRECISION or isinstance(self.metric, TopPrecision)
        ):
            return 0.0
        curve = self._curve
        worse = replace(curve, fp=curve.fp + negative, fp_before=curve.fp_before + negative)
        return float(self.metric.of_curve(curve) - self.metric.of_curve(worse)) * (1 - positive / negative)

    def interval(self, level: float, seed: int) -> Interval:
        memo, key = self._problem.memo, f"{self.metric.name} {seed}"
        if key not in memo:
            memo[key] = self._variance(), self._ks_optimism(seed) if self.metric is KS else self.unseen_loss()
        spread, loss = memo[key]
        return *ends(self.metric, self.value, self.size, spread, loss, level), "score"

    def _ks_optimism(self, seed: int) -> float:
        """KS is a maximum, so noise raises it."""
        curve = self._curve
        progress = (curve.tp / curve.positives + curve.fp / curve.negatives) / 2
        bands = np.unique(np.round(progress * _KS_BANDS, 6).astype(int), return_index=True)[1]
        weights = np.add.reduceat(self._tally.sums[:, WEIGHT], bands, axis=1)
        reached = np.concatenate([weights[None], resampled(weights, self._problem.margins, seed)]).cumsum(
            axis=2
        )
        rates = reached / np.maximum(reached[..., -1:], np.finfo(float).tiny)
        actual, gaps = rates[0, 1] - rates[0, 0], rates[1:, 1] - rates[1:, 0]
        best = widest(gaps)
        picked = gaps[np.arange(len(gaps)), best]
        return max(float(np.mean(np.abs(picked) - np.sign(picked) * actual[best])), 0)

    def delong_scale(self) -> Array | None:
        """DeLong divides each class's squares by n - 1. None where a class has one row."""
        counts = self._problem.ranking.total[:, [COUNT]]
        return np.sqrt(counts / (counts - 1)) if counts.min() > 1 else None

    def textbook(self, level: float, method: str) -> Interval | None:
        scale = self.delong_scale()
        if scale is None:
            return None
        half = normal_quantile(level) * math.sqrt(self._variance(scale))
        if not half:
            self.note = "DeLong's interval has no width here, which understates the doubt."
        return self.value - half, self.value + half, method

    def slope(self) -> Influence:
        return Influence(
            self.influence(), math.hypot((1 - self.metric.low) / self.size, self.unseen_loss() / 2)
        )


def ends(
    metric: RankingMetric, value: float, size: float, spread: float, loss: float, level: float
) -> tuple[float, float]:
    """Wilson's interval with the metric's own variance. The lower end starts `loss` further down."""
    width, z = 1 - metric.low, normal_quantile(level)
    share, spread = (value - metric.low) / width, spread / width**2
    start = max(share - loss / width, 0)
    # A row that is ranked at random is on the wrong side of half of the other class.
    jump = start / size / (2 if metric is ROC_AUC else 1)
    low, high = start - reach(z, spread, jump, start), share + reach(z, spread, (1 - share) / size, 1 - share)
    if metric not in _TOGETHER:
        exact = modified_wilson(share, size, level, spread)
        low, high = min(low, exact[0]), max(high, exact[1])
    if isinstance(metric, TopPrecision):
        # A top can be short of positives, or of room for them, so its variance does not shrink towards 1.
        high = max(high, share + reach(z, spread, (1 - share) / size, _BOUNDLESS))
    return metric.low + width * low, metric.low + width * high
