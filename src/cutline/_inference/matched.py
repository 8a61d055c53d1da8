"""A threshold metric whose threshold was set, on the same rows, to hold another metric at a level."""

import math

import numpy as np

from cutline._inference.estimate import Influence, Measurement
from cutline._measures.threshold import ThresholdMetric
from cutline._tally.batch import COUNT, Array
from cutline._tally.point import OperatingPoint
from cutline._tally.table import CLASS_OF_CELL, TP


class Matched(Measurement):
    """A row also moves the value by moving the threshold, so that `held` stays where it was."""

    def __init__(self, measured: Measurement, held: Measurement, point: OperatingPoint) -> None:
        self.metric, self.value, self.note = measured.metric, measured.value, measured.note
        self._measured, self._held, self._point = measured, held, point

    def influence(self) -> Influence | None:
        own, held, near = self._measured.influence(), self._held.influence(), _rows_near(self._point)
        if own is None or held is None or not (moved := self._change(self._held, near)):
            return own
        exchange = self._change(self._measured, near) / moved
        step = max(own.step, abs(exchange) * held.step)
        return Influence(
            lambda batch: own.per_row(batch) - exchange * held.per_row(batch), step, scale=own.scale
        )

    def _change(self, measurement: Measurement, rows: Array) -> float:
        """How far a metric would move, to first order, if these rows went from passed to flagged."""
        metric = measurement.metric
        assert isinstance(metric, ThresholdMetric)
        # In the units of its influence.
        factors = metric.factors(self._point.problem.design)
        factors = factors / (factors.max() or 1)
        slope = metric.gradient(self._point.table.mass(metric.basis) * factors) * factors
        moved = slope * rows[CLASS_OF_CELL, metric.basis.channels]
        return float((moved[1::2] - moved[::2]).sum())


def _rows_near(point: OperatingPoint) -> Array:
    """The (class, channel) sums of the rows among the positives that are nearest the threshold."""
    ranking, caught = point.problem.ranking, point.table.count[TP]
    if not (positives := ranking.total[1, COUNT]):
        return np.asarray(ranking.total)
    reach = math.ceil(math.sqrt(min(caught, positives - caught) + 1))
    ranks = np.clip([caught - 1 - reach, caught + reach], 0, positives - 1)
    ends = ranking.scores_at([np.array([]), ranks])
    return np.asarray(point.problem.bands(ends[::-1])[:, :, len(ends) - 1])
