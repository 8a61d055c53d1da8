"""The one metric that only triage has."""

from dataclasses import dataclass
from typing import ClassVar

from cutline._measures.metric import Metric


@dataclass(frozen=True, eq=False)
class TriageMetric(Metric):
    """A metric of a policy that sends some rows to review."""

    family: ClassVar[str] = "triage"


REVIEW_RATE = TriageMetric(
    "review_rate", "Review rate", "The share of rows that triage sends to review.", higher_is_better=False
)
