"""The slices that fall clearly below the whole."""

import math
from typing import Any

from cutline._measures.registry import lookup
from cutline._results.evaluation import Evaluation

_WATCHED = {
    "binary": ("recall", "precision", "roc_auc"),
    "multiclass": ("accuracy",),
    "multilabel": ("f1_micro",),
}


def below_whole(whole: Evaluation) -> dict[Any, list[str]]:
    """The metrics in which each slice's interval lies under the whole's value.

    The risk is shared among all slices and metrics, so that looking at many finds no more by chance.
    """
    intervals = whole._context.intervals
    if intervals.level is None or len(whole.slices) < 2:
        return {}
    watched = [lookup(name) for name in _WATCHED[whole.task] if name in whole._usual()]
    level = 1 - (1 - intervals.level) / max(len(whole.slices) * len(watched), 1)
    found: dict[Any, list[str]] = {}
    for metric in watched:
        overall = whole._measure(metric).value
        for key, part in whole.slices.items():
            own = part._measure(metric)
            # The plain interval is quicker, and rules out most.
            if own.value < overall and all(
                (own.estimate(each, intervals.seed).high or math.inf) < overall
                for each in (intervals.level, level)
            ):
                found.setdefault(key, []).append(metric.name)
    return found
