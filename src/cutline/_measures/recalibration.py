"""The metrics that say how probabilities are off. Each has a target, and no direction that is better."""

import math
from dataclasses import dataclass
from typing import ClassVar

from cutline._measures.metric import Metric


@dataclass(frozen=True, kw_only=True, eq=False)
class Recalibration(Metric):
    family: ClassVar[str] = "probability"

    low: float = -math.inf
    high: float = math.inf


SLOPE = Recalibration(
    "calibration_slope",
    "Calibration slope",
    "The logistic slope of the truth on the scores' log odds. 1 is right, and under 1 they are too extreme.",
    target=1,
)
INTERCEPT = Recalibration(
    "calibration_intercept",
    "Calibration intercept",
    "The shift in log odds that makes them right on the whole. 0 is right, and under 0 they are too high.",
    target=0,
)
OBSERVED_EXPECTED = Recalibration(
    "observed_expected",
    "Observed over expected",
    "The positives over the sum of the probabilities. 1 is right, and under 1 they are too high.",
    low=0,
    target=1,
)
METRICS = (SLOPE, INTERCEPT, OBSERVED_EXPECTED)
