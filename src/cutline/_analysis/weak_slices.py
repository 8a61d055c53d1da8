"""The slices that fall clearly below the whole."""

from typing import Any

from cutline._analysis.analysis import Analysis, once
from cutline._measures.registry import lookup

_WATCHED = {
    "binary": ("recall", "precision", "roc_auc"),
    "multiclass": ("accuracy",),
    "multilabel": ("f1_micro",),
}


@once
def below_whole(whole: Analysis) -> dict[Any, list[str]]:
    """The metrics in which each slice's interval lies under the whole's value.

    The risk is shared among all slices and metrics, so that looking at many finds no more by chance.
    """
    intervals = whole.context.intervals
    if intervals.level is None or len(whole.slices) < 2:
        return {}
    watched = [lookup(name) for name in _WATCHED[whole.task] if name in whole.usual]
    level = 1 - (1 - intervals.level) / max(len(whole.slices) * len(watched), 1)
    found: dict[Any, list[str]] = {}
    for metric in watched:
        overall = whole.measure(metric).value
        for key, part in whole.slices.items():
            own = part.measure(metric)
            # The plain interval is quicker, and rules out most.
            if own.value < overall and all(
                (high := own.estimate(each, intervals.seed).high) is not None and high < overall
                for each in (intervals.level, level)
            ):
                found.setdefault(key, []).append(metric.name)
    return found
