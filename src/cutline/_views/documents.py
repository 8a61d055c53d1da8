"""Results as plain data: the JSON document, which is also all that the views read."""

import math
import statistics
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._analysis.confusion import ClassConfusion, Confusion, in_user_units
from cutline._analysis.findings import findings
from cutline._analysis.verdict import Check, outcome
from cutline._analysis.weak_slices import below_whole
from cutline._inference.estimate import Estimate
from cutline._measures.classes import Average
from cutline._measures.registry import FIXED, lookup
from cutline._measures.threshold import ThresholdMetric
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


def held_metrics(analysis: Analysis, asked: Sequence[str], detail: str = "full") -> list[str]:
    """The usual metrics, those that were asked for, and those that chose the threshold."""
    choice, usual = analysis.choice, analysis.usual
    chosen = [*choice.at_least, *choice.at_most, choice.maximize or choice.minimize] if choice else []
    usual = [name for name in usual if detail != "summary" or name in IN_SUMMARY]
    wanted = [lookup(name).name for name in (*asked, *chosen) if name and name != "threshold"]
    return list(dict.fromkeys([*usual, *wanted]))


def document(
    subject: Analysis | ComparisonAnalysis, asked: Sequence[str] = (), detail: str = "full"
) -> Document:
    """The document, or for a "report" or a "summary" only as much of it as they show."""
    if isinstance(subject, Analysis):
        return of_evaluation(subject, asked, detail)
    headlines = {model: subject.headline(model) for model in subject.challengers}
    # A short document holds few metrics for each slice, and the headline must be among them.
    asked = asked if detail == "full" else [*asked, *headlines.values()]
    models = {name: of_evaluation(analysis, asked, detail) for name, analysis in subject.models.items()}
    differences = []
    for model, headline in headlines.items():
        shared = [name for name in models[model]["metrics"] if name in models[subject.reference]["metrics"]]
        differences.append(
            {
                "model": model,
                "against": subject.reference,
                "metrics": {name: of_estimate(subject.difference(name, model)) for name in shared},
                "headline": headline,
                "conclusion": subject.conclusion(model),
            }
        )
    return {"format": FORMAT, "models": models, "differences": differences}


def verdict_document(checks: Sequence[Check]) -> Document:
    entries = [vars(check) | {"estimate": of_estimate(check.estimate)} for check in checks]
    return {"format": FORMAT, "verdict": outcome(checks), "checks": entries}


def of_evaluation(analysis: Analysis, asked: Sequence[str], detail: str) -> Document:
    context, design = analysis.context, analysis.design
    names = held_metrics(analysis, asked, detail)
    metrics = _metrics(analysis, names)
    return {
        **_sizes(analysis),
        **(
            _of_two(analysis, detail)
            if isinstance(analysis, BinaryAnalysis)
            else _of_several(analysis, metrics)
        ),
        "columns": deepcopy(dict(context.columns)),
        "weighted": design.is_weighted,
        "clustered": design.clustered,
        "confusion": _confusion(analysis.confusion),
        "metrics": metrics,
        "per_class": _per_class(analysis, detail),
        "baseline": _baseline(analysis.baseline, held_metrics(analysis.baseline, names, detail)),
        "findings": [dict(vars(finding)) for finding in findings(analysis)],
        "choice": analysis.choice and asdict(analysis.choice),
        "slices": [_slice(analysis, key, asked, detail) for key in analysis.slices],
        "folds": {name: _over_folds(analysis, name) for name in names} if analysis.folds else None,
    }


def _over_folds(analysis: Analysis, name: str) -> Document:
    values = [fold.measure(lookup(name)).value for fold in analysis.folds]
    has_spread = len(values) > 1 and all(map(math.isfinite, values))
    return {
        "values": list(map(plain, values)),
        "mean": plain(sum(values) / len(values)),
        "std": statistics.stdev(values) if has_spread else None,
    }


def _sizes(analysis: Analysis) -> Document:
    return {
        "format": FORMAT,
        "task": analysis.task,
        "rows": analysis.size,
        "dropped_rows": analysis.context.dropped_rows,
        "positive": analysis.positive,
        "positives": analysis.positives,
    }


def _metrics(analysis: Analysis, names: Iterable[str]) -> Document:
    return {name: of_estimate(analysis.estimate(name)) for name in names}


def _lesser_metrics(analysis: Analysis, names: Iterable[str], detail: str) -> Document:
    """Those that a summary shows without intervals, which would take seconds for thousands of classes."""
    if detail != "summary":
        return _metrics(analysis, names)
    return {name: of_estimate(analysis.measure(lookup(name)).estimate(None)) for name in names}


def _of_two(analysis: BinaryAnalysis, detail: str) -> Document:
    negative, positive = analysis.context.names
    averages = [each.name for each in _AVERAGES if isinstance(each.base, ThresholdMetric) and analysis.point]
    bins = analysis.calibration_bins if analysis.context.has_probabilities and detail != "summary" else None
    return {
        "negative": analysis.classes[0],
        "class_names": {"positive": positive, "negative": negative},
        "prevalence": analysis.design.prevalence,
        "lower_is_positive": analysis.problem.view.reverse,
        "threshold": plain(analysis.threshold),
        "threshold_text": analysis.threshold_text,
        "flags_nothing": analysis.flags_nothing,
        "averages": _lesser_metrics(analysis, averages, detail),
        "costs": _costs(analysis),
        "calibration": bins and [vars(each) | {"observed": of_estimate(each.observed)} for each in bins],
    }


def _of_several(analysis: Analysis, metrics: Document) -> Document:
    return {
        "negative": None,
        "classes": list(analysis.classes),
        "class_names": dict(zip(map(str, analysis.classes), analysis.context.names, strict=True)),
        "threshold": plain(analysis.threshold),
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


def class_metrics(whole: Analysis, part: Analysis) -> list[str]:
    """What the classification report holds for one class."""
    wanted = _REPORTED if whole.task == "binary" else (*_REPORTED, "roc_auc", "average_precision")
    usual = part.usual
    return [name for name in wanted if name in usual]


def _per_class(analysis: Analysis, detail: str) -> Document:
    entries = {}
    for label, name, part in zip(analysis.classes, analysis.context.names, analysis.per_class, strict=True):
        assert isinstance(part, BinaryAnalysis)
        entries[name if label is None else str(label)] = {
            "name": name,
            "support": plain(in_user_units(part.margins.mass()[[FN, TP]].sum(), part.design).item()),
            "confusion": _confusion(part.confusion),
            "metrics": _lesser_metrics(part, class_metrics(analysis, part), detail),
        }
    return entries


def _baseline(baseline: Analysis, names: Sequence[str]) -> Document:
    table, answer = baseline.confusion, None
    if isinstance(table, Confusion):
        answer = baseline.context.names[not baseline.flags_nothing]
    elif table is not None:
        answer = baseline.context.names[baseline.classes.index(next(iter(table.cells))[1])]
    return {"predicts": answer, "confusion": _confusion(table), "metrics": _metrics(baseline, names)}


def _costs(analysis: BinaryAnalysis) -> Document | None:
    cost = lookup("cost")
    if analysis.context.costs is None or not isinstance(cost, ThresholdMetric):
        return None
    cells = analysis.margins.mass(priced=True) * cost.factors(analysis.design)
    nothing, everything = float(cells[[FN, TP]].sum()), float(cells[[TN, FP]].sum())
    ours = analysis.measure(cost).value
    return {
        "fp_cost": analysis.context.costs[0],
        "fn_cost": analysis.context.costs[1],
        "flag_nothing": plain(nothing),
        "flag_everything": plain(everything),
        "saving_over_nothing": plain(nothing - ours),
        "saving_over_everything": plain(everything - ours),
    }


def _slice(whole: Analysis, key: Any, asked: Sequence[str], detail: str) -> Document:
    part, by = whole.slices[key], whole.context.slices.columns
    own = {"by": dict(zip(by, key if len(by) > 1 else [key], strict=True))}
    if detail == "full":
        body = of_evaluation(part, asked, detail)
    else:
        names = [name for name in held_metrics(part, asked) if name in IN_SLICES or name in asked]
        body = _sizes(part) | {"metrics": _metrics(part, names)}
    return body | own | {"below_whole": list(below_whole(whole).get(key, ()))}
