"""The slices that do clearly worse than the rest."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cutline._analysis.analysis import Analysis, once
from cutline._analysis.binary import BinaryAnalysis, is_of_the_top_rows
from cutline._inference.estimate import Estimate, normal_quantile
from cutline._measures.metric import Metric
from cutline._measures.registry import lookup
from cutline._measures.threshold import ThresholdMetric

_USUALLY_WATCHED = {
    "binary": ("recall", "precision", "roc_auc"),
    "multiclass": ("accuracy",),
    "multilabel": ("f1_micro",),
}


def watched(whole: Analysis, asked: Sequence[str] = ()) -> tuple[str, ...]:
    """The metrics that were asked for or that bounded the threshold, or with none the usual ones."""
    choice = whole.choice if whole.task == "binary" else None  # Several labels meet theirs one by one.
    wanted = map(lookup, [*asked, *([*choice.at_least, *choice.at_most] if choice else [])])
    names = [each.name for each in wanted if _says_weak(each)]
    return tuple(
        dict.fromkeys(names or [name for name in _USUALLY_WATCHED[whole.task] if name in whole.usual])
    )


def _says_weak(metric: Metric) -> bool:
    """Whether a slice can be worse in this metric. Some follow its size, and fewer alerts are no better."""
    return metric.target is None and not (
        metric.is_total or metric.name == "alert_rate" or is_of_the_top_rows(metric)
    )


def weak_slices(whole: Analysis, asked: Sequence[str] = ()) -> dict[Any, list[str]]:
    """The watched metrics in which each slice is clearly worse than the other slices together.

    The risk is shared among all slices and metrics, so that looking at many finds no more by chance.
    """
    return _weak_slices(whole, watched(whole, asked)) if whole.context.slices.keys else {}


@once
def _weak_slices(whole: Analysis, names: tuple[str, ...]) -> dict[Any, list[str]]:
    found: dict[Any, list[str]] = {}
    if whole.context.intervals.level is not None:
        for name in names:
            for key in _weak_in(whole, lookup(name), whole.context.intervals.level, len(names)):
                found.setdefault(key, []).append(name)
    return {key: found[key] for key in whole.slices if key in found}


def _weak_in(whole: Analysis, metric: Metric, level: float, metrics: int) -> Iterator[Any]:
    """Each slice whose gap to the mean of the others is past both their margins, joined in quadrature."""
    sign, strict = 1 if metric.higher_is_better else -1, 1 - (1 - level) / (len(whole.slices) * metrics)
    parts = {key: part for key, part in whole.slices.items() if math.isfinite(part.value(metric.name))}
    values = np.array([part.value(metric.name) for part in parts.values()])
    weights, others_margins = np.array([_weight(part, metric) for part in parts.values()]), None
    for at, (key, part) in enumerate(parts.items()):
        shares = np.where(np.arange(len(parts)) == at, 0, weights)
        if not shares.any():
            continue
        shares /= shares.sum()
        gap = sign * (float((shares * values).sum()) - values[at])
        # The plain interval is quicker, and rules out most.
        if gap <= 0 or gap <= _margin(part.estimate(metric.name), sign):
            continue
        own = _margin(part.measure(metric).estimate(strict, whole.context.intervals.seed), sign)
        if gap > own and others_margins is None:
            others_margins = np.array([_margin(each.estimate(metric.name), -sign) for each in parts.values()])
            others_margins *= normal_quantile(strict) / normal_quantile(level)
        if others_margins is not None and gap > math.hypot(own, *(shares * others_margins)[shares > 0]):
            yield key


def _margin(found: Estimate, side: int) -> float:
    """How far the interval reaches from the value: up for a side of 1, and down for -1."""
    end = found.high if side > 0 else found.low
    return math.inf if end is None else abs(end - found.value)


def _weight(part: Analysis, metric: Metric) -> float:
    """What a slice counts for among the others. For a proportion their mean is then that of their rows."""
    one = part if isinstance(part, BinaryAnalysis) else part.per_class[0]
    assert isinstance(one, BinaryAnalysis)
    if one is part and isinstance(metric, ThresholdMetric) and metric.rate and one.point:
        return float(one.point.table.mass()[metric.rate.successes + metric.rate.failures].sum())
    # What sets the classes against each other is as sure as the smaller class makes it.
    is_contrast = one is part and metric.family != "probability"
    return float(one.margins.mass().sum()) * (
        one.positive_share * (1 - one.positive_share) if is_contrast else 1
    )
