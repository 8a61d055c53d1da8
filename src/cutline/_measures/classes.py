"""The metrics of several classes: a binary metric of each against the rest, put together."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from cutline._measures.metric import Metric
from cutline._measures.probability import own_score
from cutline._measures.ranking import RankingMetric
from cutline._measures.threshold import Counts, ThresholdMetric
from cutline._tally.batch import Array

KINDS = {
    "macro": "averaged over the classes, each counting the same",
    "micro": "of all the classes' rows pooled together",
    "weighted": "averaged over the classes, each counting by its size",
    "ovo": "averaged over every pair of classes",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Average(Metric):
    """A binary metric, `base`, of each class against the rest, put together in one of the `KINDS`."""

    family: ClassVar[str] = "classes"

    base: ThresholdMetric | RankingMetric
    kind: str

    def summed(self) -> ThresholdMetric:
        """A threshold metric whose terms, added over the classes' tables, give this average."""
        base, kind = self.base, self.kind
        assert isinstance(base, ThresholdMetric)

        def terms(c: Counts) -> tuple[Array | float, ...]:
            if kind == "micro":
                return base.terms(c)
            numerator, denominator = base.terms(c)
            defined = np.asarray(denominator).real > 0
            # A class that occurs but is never predicted counts, with a precision of 0.
            value = np.where(defined, numerator / np.where(defined, denominator, 1), 0)
            share = c.positives if kind == "weighted" else 1.0 * (defined | (np.real(c.positives) > 0))
            return share * value, share

        return replace(base, name=self.name, terms=terms)

    def for_two_classes(self) -> ThresholdMetric:
        """The average as a metric of one table, which holds both classes' own."""
        summed = self.summed()

        def terms(c: Counts) -> tuple[Array | float, ...]:
            return tuple(a + b for a, b in zip(summed.terms(c), summed.terms(Counts(*c[::-1])), strict=True))

        return replace(summed, terms=terms)


@dataclass(frozen=True, kw_only=True, eq=False)
class TopAccuracy(Metric):
    family: ClassVar[str] = "classes"

    top: int

    def class_losses(self, truth: Array, keys: Array) -> Array:
        """Whether each row's class is among its top, a tie across the edge being shared in proportion."""
        own = own_score(truth, keys)
        return np.asarray(np.clip((self.top - (keys > own).sum(axis=0)) / (keys == own).sum(axis=0), 0, 1))


def average(base: ThresholdMetric | RankingMetric, kind: str) -> Average:
    title = f"{base.title}, {'one against one' if kind == 'ovo' else kind}"
    meaning = f"{base.title} {KINDS[kind]}."
    return Average(f"{base.name}_{kind}", title, meaning, low=base.low, base=base, kind=kind)


def top_accuracy(top: int) -> TopAccuracy:
    meaning = f"The share of rows whose true class is among their {top} highest scores."
    return TopAccuracy(f"top{top}_accuracy", f"Top-{top} accuracy", meaning, top=top)
