"""Results as plain data: the JSON document, which is also all that the views read."""

import math
import statistics
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from cutline._inference.estimate import Estimate
from cutline._measures.classes import Average
from cutline._measures.registry import FIXED, lookup
from cutline._measures.threshold import ThresholdMetric
from cutline._results.binary import BinaryEvaluation
from cutline._results.confusion import ClassConfusion, Confusion, in_user_units
from cutline._results.evaluation import Evaluation
from cutline._tally.table import FN, FP, TN, TP
from cutline._views.outline import IN_SLICES, IN_SUMMARY

FORMAT = 1
Document = dict[str, Any]

_REPORTED = ("precision", "recall", "f1")
_LARGEST_MATRIX = 100
_AVERAGES = [metric for metric in FIXED if isinstance(metric, Average)]


def plain(value: Any) -> Any:
    """A value for strict JSON, which has no NaN and no infinity."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def of_estimate(estimate: Estimate) -> Document:
    return {name: plain(value) for name, value in vars(estimate).items()}


def held_metrics(ev: Evaluation, asked: Sequence[str], detail: str = "full") -> list[str]:
    """The usual metrics, those that were asked for, and those that chose the threshold."""
    choice, usual = ev.choice, ev._usual()
    chosen = [*choice.at_least, *choice.at_most, choice.maximize or choice.minimize] if choice else []
    usual = [name for name in usual if detail != "summary" or name in IN_SUMMARY]
    wanted = [lookup(name).name for name in (*asked, *chosen) if name and name != "threshold"]
    return list(dict.fromkeys([*usual, *wanted]))


def of_evaluation(ev: Evaluation, asked: Sequence[str], detail: str) -> Document:
    context, design = ev._context, ev._design
    names = held_metrics(ev, asked, detail)
    metrics = _metrics(ev, names)
    return {
        **_sizes(ev),
        **(_of_two(ev, detail) if isinstance(ev, BinaryEvaluation) else _of_several(ev, metrics)),
        "columns": deepcopy(dict(context.columns)),
        "weighted": design.is_weighted,
        "clustered": design.clustered,
        "confusion": _confusion(ev.confusion),
        "metrics": metrics,
        "per_class": _per_class(ev, detail),
        "baseline": _baseline(ev.baseline, held_metrics(ev.baseline, names, detail)),
        "findings": [dict(vars(finding)) for finding in ev.findings],
        "choice": ev.choice and asdict(ev.choice),
        "slices": [_slice(ev, key, asked, detail) for key in ev.slices],
        "folds": {name: _over_folds(ev, name) for name in names} if ev.folds else None,
    }


def _over_folds(ev: Evaluation, name: str) -> Document:
    values = [fold._measure(lookup(name)).value for fold in ev.folds]
    has_spread = len(values) > 1 and all(map(math.isfinite, values))
    return {
        "values": list(map(plain, values)),
        "mean": plain(sum(values) / len(values)),
        "std": statistics.stdev(values) if has_spread else None,
    }


def _sizes(ev: Evaluation) -> Document:
    return {
        "format": FORMAT,
        "task": ev.task,
        "rows": ev.rows,
        "dropped_rows": ev.dropped_rows,
        "positive": ev.positive,
        "positives": ev.positives,
    }


def _metrics(ev: Evaluation, names: Iterable[str]) -> Document:
    return {name: of_estimate(ev.metric(name)) for name in names}


def _lesser_metrics(ev: Evaluation, names: Iterable[str], detail: str) -> Document:
    """Those that a summary shows without intervals, which would take seconds for thousands of classes."""
    if detail != "summary":
        return _metrics(ev, names)
    return {name: of_estimate(ev._measure(lookup(name)).estimate(None)) for name in names}


def _of_two(ev: BinaryEvaluation, detail: str) -> Document:
    negative, positive = ev._context.names
    averages = [each.name for each in _AVERAGES if isinstance(each.base, ThresholdMetric) and ev._point]
    bins = ev._bins if ev._context.has_probabilities and detail != "summary" else None
    return {
        "negative": ev.classes[0],
        "class_names": {"positive": positive, "negative": negative},
        "prevalence": ev._design.prevalence,
        "lower_is_positive": ev._problem.view.reverse,
        "threshold": plain(ev.threshold),
        "threshold_text": ev._threshold_text,
        "flags_nothing": ev.flags_nothing,
        "averages": _lesser_metrics(ev, averages, detail),
        "costs": _costs(ev),
        "calibration": bins and [vars(each) | {"observed": of_estimate(each.observed)} for each in bins],
    }


def _of_several(ev: Evaluation, metrics: Document) -> Document:
    return {
        "negative": None,
        "classes": list(ev.classes),
        "class_names": dict(zip(map(str, ev.classes), ev._context.names, strict=True)),
        "threshold": plain(ev.threshold),
        "flags_nothing": False,
        "averages": {each.name: dict(metrics[each.name]) for each in _AVERAGES if each.name in metrics},
        "costs": None,
        "calibration": None,
    }


def _confusion(table: Confusion | ClassConfusion | None) -> Document | None:
    if not isinstance(table, ClassConfusion):
        return None if table is None else {cell: plain(total) for cell, total in vars(table).items()}
    cells = table.cells.items()
    return {
        "cells": [
            {"truth": row, "predicted": column, "count": plain(total)} for (row, column), total in cells
        ],
        "matrix": table.matrix.tolist() if len(table.classes) <= _LARGEST_MATRIX else None,
    }


def class_metrics(whole: Evaluation, part: Evaluation) -> list[str]:
    """What the classification report holds for one class."""
    wanted = _REPORTED if whole.task == "binary" else (*_REPORTED, "roc_auc", "average_precision")
    usual = part._usual()
    return [name for name in wanted if name in usual]


def _per_class(ev: Evaluation, detail: str) -> Document:
    entries = {}
    for label, name, part in zip(ev.classes, ev._context.names, ev._per_class, strict=True):
        assert isinstance(part, BinaryEvaluation)
        entries[name if label is None else str(label)] = {
            "name": name,
            "support": plain(in_user_units(part._margins.mass()[[FN, TP]].sum(), part._design).item()),
            "confusion": _confusion(part.confusion),
            "metrics": _lesser_metrics(part, class_metrics(ev, part), detail),
        }
    return entries


def _baseline(baseline: Evaluation, names: Sequence[str]) -> Document:
    table, answer = baseline.confusion, None
    if isinstance(table, Confusion):
        answer = baseline._context.names[not baseline.flags_nothing]
    elif table is not None:
        answer = baseline._context.names[baseline.classes.index(next(iter(table.cells))[1])]
    return {"predicts": answer, "confusion": _confusion(table), "metrics": _metrics(baseline, names)}


def _costs(ev: BinaryEvaluation) -> Document | None:
    cost = lookup("cost")
    if ev._context.costs is None or not isinstance(cost, ThresholdMetric):
        return None
    cells = ev._margins.mass(priced=True) * cost.factors(ev._design)
    nothing, everything = float(cells[[FN, TP]].sum()), float(cells[[TN, FP]].sum())
    ours = ev._measure(cost).value
    return {
        "fp_cost": ev._context.costs[0],
        "fn_cost": ev._context.costs[1],
        "flag_nothing": plain(nothing),
        "flag_everything": plain(everything),
        "saving_over_nothing": plain(nothing - ours),
        "saving_over_everything": plain(everything - ours),
    }


def _slice(whole: Evaluation, key: Any, asked: Sequence[str], detail: str) -> Document:
    part, by = whole.slices[key], whole._context.by
    own = {"by": dict(zip(by, key if len(by) > 1 else [key], strict=True))}
    if detail == "full":
        body = of_evaluation(part, asked, detail)
    else:
        names = [name for name in held_metrics(part, asked) if name in IN_SLICES or name in asked]
        body = _sizes(part) | {"metrics": _metrics(part, names)}
    return body | own | {"below_whole": list(whole._below_whole.get(key, ()))}
