"""The metrics of the order of the scores, whatever the threshold."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from cutline._measures.metric import ROUNDING, Metric
from cutline._tally.batch import Array, dot
from cutline._tally.curve import Curve

_TINY = np.finfo(float).tiny
_KS_BANDS = 256
# From weights of (class, band) to resamples of them, as (resample, class, band).
Resample = Callable[[Array], Array]


@dataclass(frozen=True, kw_only=True, eq=False)
class RankingMetric(Metric, ABC):
    """A metric that is put together from stretches of the curve. Its traits shape its interval."""

    family: ClassVar[str] = "ranking"
    needs_positives: ClassVar[bool] = True
    needs_negatives: ClassVar[bool] = True
    # Whether every pair or every positive adds a little, so that it never acts like a count of a few rows.
    is_smooth: ClassVar[bool] = False
    # Whether it is 1 less the share of pairs in the wrong order, which DeLong's methods are for.
    counts_pairs: ClassVar[bool] = False
    # Whether one heavy negative at the top would lower it much.
    reads_precision: ClassVar[bool] = False
    # Whether its variance falls to 0 as it nears 1.
    settles_at_one: ClassVar[bool] = True
    # How many times the bias of a proportion it can be too high, in a class of few rows.
    small_class_bias: ClassVar[float] = 1

    @abstractmethod
    def part(self, curve: Curve) -> float:
        """What one stretch contributes."""

    @abstractmethod
    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        """The value, from every stretch's part and the weight of each class."""

    @abstractmethod
    def gradient(self, curve: Curve) -> Array:
        """The derivative by the weight in each (class, cell) of a whole curve."""

    def size(self, sizes: Array, weights: Array) -> float:
        """The effective rows that it rests on, from each class's effective size and weight."""
        return float(sizes.min())

    def in_units(self, unit: float, total: float) -> "RankingMetric":
        """The metric for weights that were divided by `unit`, and then add up to `total`."""
        return self

    def gradients(self, curve: Curve, sizes: Array, weights: Array) -> list[Array]:
        """Every gradient that these rows could be read as giving. Intervals take the most cautious."""
        return [self.gradient(curve)]

    def optimism(self, weights: Array, resample: Resample) -> float:
        """How much noise raises it on average, from the weights of (class, cell)."""
        return 0.0

    def self_credit(self, curve: Curve, unit: float) -> float:
        """How much it gains from counting each positive, of weight `unit`, towards its own precision."""
        return 0.0

    def caveat(self, weight: float) -> str | None:
        """What a reader should know of its value on rows of this total weight."""
        return None

    def value(self, curve: Curve) -> float:
        """The value on a whole curve."""
        return self.whole([self.part(curve)], curve.negatives, curve.positives)


class RocAuc(RankingMetric):
    is_smooth = counts_pairs = True

    def part(self, curve: Curve) -> float:
        """Twice the weight of the pairs that are in the wrong order, a tie counting half."""
        below = dot(curve.hits, curve.fp)
        return below + (below if curve.fp_before is curve.fp else dot(curve.hits, curve.fp_before))

    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        pairs = 2 * negatives * positives
        return (pairs - sum(parts)) / pairs

    def gradient(self, curve: Curve) -> Array:
        auc = self.value(curve)
        positives_above = (curve.tp - curve.hits / 2) / curve.positives
        negatives_below = 1 - (curve.fp + curve.fp_before) / (2 * curve.negatives)
        return (np.array([positives_above, negatives_below]) - auc) / [[curve.negatives], [curve.positives]]


class Gini(RocAuc):
    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        return 2 * ROC_AUC.whole(parts, negatives, positives) - 1

    def gradient(self, curve: Curve) -> Array:
        return 2 * ROC_AUC.gradient(curve)


class AveragePrecision(RankingMetric):
    needs_negatives, is_smooth, reads_precision = False, True, True
    # Each positive counts itself as a hit.
    small_class_bias = 3

    def part(self, curve: Curve) -> float:
        return dot(curve.hits, curve.tp / curve.flagged)

    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        return sum(parts) / positives

    def gradient(self, curve: Curve) -> Array:
        precision, dilution = curve.tp / curve.flagged, curve.hits / curve.flagged
        # A row changes the precision of every positive at or below it.
        lost, gained = (np.cumsum((dilution * each)[::-1])[::-1] for each in (precision, 1 - precision))
        return np.array([-lost, precision + gained - self.value(curve)]) / curve.positives

    def self_credit(self, curve: Curve, unit: float) -> float:
        flagged = curve.flagged
        return dot(curve.hits, curve.fp / flagged * unit / np.maximum(flagged, unit)) / curve.positives

    def size(self, sizes: Array, weights: Array) -> float:
        return float(sizes[1])


class KolmogorovSmirnov(RankingMetric):
    def part(self, curve: Curve) -> float:
        ahead = curve.tp * curve.negatives - curve.fp * curve.positives
        behind = curve.fp_before * curve.positives - (curve.tp - curve.hits) * curve.negatives
        return float(max(ahead.max(initial=0), behind.max(initial=0)))

    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        return max(parts) / (negatives * positives)

    def gradient(self, curve: Curve) -> Array:
        fpr, tpr = curve.fp / curve.negatives, curve.tp / curve.positives
        best = _widest(tpr - fpr)
        flagged = np.arange(len(tpr)) <= best
        slopes = np.array([(fpr[best] - flagged) / curve.negatives, (flagged - tpr[best]) / curve.positives])
        return slopes if tpr[best] >= fpr[best] else -slopes

    def optimism(self, weights: Array, resample: Resample) -> float:
        """It is a maximum, so each resample picks a gap that is wider than it truly is."""
        bands = np.round(_rates(weights).sum(axis=0) / 2 * _KS_BANDS, 6).astype(int)
        weights = np.add.reduceat(weights, np.unique(bands, return_index=True)[1], axis=1)
        actual, gaps = np.diff(_rates(weights), axis=0)[0], np.diff(_rates(resample(weights)), axis=1)[:, 0]
        best = _widest(gaps)
        picked = gaps[np.arange(len(gaps)), best]
        return max(float(np.mean(np.abs(picked) - np.sign(picked) * actual[best])), 0)


@dataclass(frozen=True, kw_only=True, eq=False)
class PartialAuc(RankingMetric):
    limit: float

    def part(self, curve: Curve) -> float:
        return dot(curve.hits, self._room(curve))

    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        return self.low + (1 - self.low) * sum(parts) / positives

    def gradient(self, curve: Curve) -> Array:
        edge, area = self.limit * curve.negatives, self.part(curve) / curve.positives
        own = np.maximum(curve.fp - curve.fp_before, _TINY)
        # Positives right at the edge are inside it, whichever way the sums were rounded.
        inside = np.clip(edge * (1 + ROUNDING) - curve.fp_before, 0, own) / own
        caught = dot(curve.hits, inside)
        # A negative moves the edge out, and pushes the positives below it towards that edge.
        pushed = caught - np.cumsum(curve.hits * inside) + curve.hits * inside**2 / 2
        by_negative = (self.limit * caught - pushed) / (edge * curve.positives) - area / curve.negatives
        return (1 - self.low) * np.array([by_negative, (self._room(curve) - area) / curve.positives])

    def size(self, sizes: Array, weights: Array) -> float:
        # A negative that falls in the range takes, on average, half of what one at the very top would.
        return float(min(min(2 * self.limit, 1) * sizes[0], sizes[1]))

    def _room(self, curve: Curve) -> Array:
        """The share of the range that lies below each group's positives, which are spread through a tie."""
        edge, own = self.limit * curve.negatives, curve.fp - curve.fp_before
        left = np.maximum(edge - curve.fp_before, 0)
        inside = np.minimum(left, own)
        share = np.divide(inside, own, out=np.ones(len(own)), where=own > 0)
        return np.asarray(share * (left - inside / 2) / edge)


@dataclass(frozen=True, kw_only=True, eq=False)
class TopPrecision(RankingMetric):
    needs_positives = needs_negatives = False
    # A top can be short of positives, or of room for them.
    reads_precision, settles_at_one = True, False

    # The weight of the top, or with `is_share` its share of all the weight.
    top: float
    is_share: bool = False
    # The share of positives at the edge is read from the edge to this multiple of it.
    window: float = 0.5

    def part(self, curve: Curve) -> float:
        return dot(curve.hits, _share_in_top(curve, self.top))

    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        return sum(parts) / min(self.top, negatives + positives)

    def gradient(self, curve: Curve) -> Array:
        return self._gained(curve) / min(self.top, curve.negatives + curve.positives)

    def size(self, sizes: Array, weights: Array) -> float:
        return float(min(self.top, weights.sum()) / (weights[sizes > 0] / sizes[sizes > 0]).max())

    def in_units(self, unit: float, total: float) -> "TopPrecision":
        return replace(self, top=self.top * total if self.is_share else self.top / unit, is_share=False)

    def caveat(self, weight: float) -> str | None:
        return "There are fewer rows than that, so the top is all of them." if self.top > weight else None

    def gradients(self, curve: Curve, sizes: Array, weights: Array) -> list[Array]:
        """A good model's positives end abruptly, so read both sides of the edge, as far as it may wander."""
        wander = min(2 / math.sqrt(TopPrecision.size(self, sizes, weights)), 0.5)
        windows = [1 - wander, 1 + wander] if self.top * (1 + wander) < weights.sum() else [1 - wander]
        return [replace(self, window=window).gradient(curve) for window in windows]

    def _gained(self, curve: Curve) -> Array:
        """The hits that a row adds to the top, less those of the row that it pushes out."""
        near = min(self.top, curve.negatives + curve.positives)
        far = near * self.window
        at_edge = dot(curve.hits, _share_in_top(curve, far) - _share_in_top(curve, near)) / (far - near)
        return np.outer([-at_edge, 1 - at_edge], _share_in_top(curve, self.top))


class TopRecall(TopPrecision):
    needs_positives = True

    def whole(self, parts: Sequence[float], negatives: float, positives: float) -> float:
        return sum(parts) / positives

    def gradient(self, curve: Curve) -> Array:
        return np.asarray((self._gained(curve) - [[0], [self.value(curve)]]) / curve.positives)

    def size(self, sizes: Array, weights: Array) -> float:
        return float(sizes[1])


def _rates(weights: Array) -> Array:
    """The share of its class's weight down to each cell."""
    reached = weights.cumsum(axis=-1)
    return np.asarray(reached / np.maximum(reached[..., -1:], _TINY))


def _widest(gaps: Array) -> Array:
    """Where each row's gap is widest. Of those that are equal but for rounding, the first."""
    sizes = np.abs(gaps)
    return np.asarray((sizes >= sizes.max(axis=-1, keepdims=True) - ROUNDING).argmax(axis=-1))


def _share_in_top(curve: Curve, top: float) -> Array:
    own = np.maximum(curve.hits + (curve.fp - curve.fp_before), _TINY)
    return np.asarray(np.clip(top - (curve.tp - curve.hits + curve.fp_before), 0, own) / own)


def partial_auc(limit: float) -> PartialAuc:
    meaning = f"ROC AUC up to a false-positive rate of {limit:g}, rescaled so that guessing gives 0.5."
    name, low = f"partial_auc@{limit:.15g}", (1 - limit) / (2 - limit)
    return PartialAuc(name, f"Partial AUC to {limit:g}", meaning, low=low, limit=limit)


def top_precision(top: int) -> TopPrecision:
    meaning = f"The share of the top {top:,} rows that are positive."
    return TopPrecision(f"precision@{top}", f"Precision in the top {top:,}", meaning, top=top)


def top_recall(top: int) -> TopRecall:
    meaning = f"The share of positives that are in the top {top:,} rows."
    return TopRecall(f"recall@{top}", f"Recall in the top {top:,}", meaning, top=top)


def top_share(rate: str, percent: float) -> TopPrecision:
    """The "precision" or "recall" in a top that is this percentage of the rows."""
    kind, meaning = {
        "precision": (TopPrecision, f"The share of the top {percent:g}% of rows that are positive."),
        "recall": (TopRecall, f"The share of positives that are in the top {percent:g}% of rows."),
    }[rate]
    title = f"{rate.capitalize()} in the top {percent:g}%"
    return kind(f"{rate}@{percent:.15g}%", title, meaning, top=percent / 100, is_share=True)


ROC_AUC = RocAuc(
    name="roc_auc",
    title="ROC AUC",
    meaning="The chance that a positive is ranked above a negative. Guessing gives 0.5.",
    aliases=("auc", "auroc", "c_statistic"),
)
AVERAGE_PRECISION = AveragePrecision(
    name="average_precision",
    title="Average precision",
    meaning="Precision averaged over the positives as each is caught. Guessing gives the share of positives.",
    aliases=("ap", "auprc"),
)
KS = KolmogorovSmirnov(
    name="ks",
    title="Kolmogorov-Smirnov",
    meaning="The widest gap between recall and the false-positive rate at any threshold.",
)
GINI = Gini("gini", "Gini", "Twice ROC AUC, less 1. Guessing gives 0.", low=-1)
METRICS = (ROC_AUC, AVERAGE_PRECISION, KS)
# These are nearly always wanted together, so they share one pass over the curve.
HEADLINE = (ROC_AUC, AVERAGE_PRECISION)
