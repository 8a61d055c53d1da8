"""A total that is made of others, such as the cost of mistakes plus that of reviews."""

import math
from collections.abc import Sequence

from cutline._inference.estimate import Interval, Measurement
from cutline._measures.metric import Metric


class Sum(Measurement):
    """Totals over different rows, each times its factor.

    Their margins add as squares. Where clusters may move them together, they add in full.
    """

    def __init__(
        self, metric: Metric, parts: Sequence[Measurement], factors: Sequence[float], clustered: bool
    ) -> None:
        self.metric, self._parts, self._clustered = metric, list(zip(parts, factors, strict=True)), clustered
        self.value = sum(part.value * factor for part, factor in self._parts)

    def interval(self, level: float, seed: int) -> Interval | None:
        margins = []
        for part, factor in self._parts:
            if (found := part.interval(level, seed)) is None:
                return None
            margins.append([factor * abs(end - part.value) for end in found[:2]])
        below, above = (
            sum(side) if self._clustered else math.hypot(*side) for side in zip(*margins, strict=True)
        )
        return self.value - below, self.value + above, "gamma-draws"
