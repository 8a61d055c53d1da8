"""Checked rows and the user's settings become one evaluation for each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._measures.registry import FIXED, lookup
from cutline._measures.threshold import AtThreshold
from cutline._results import arguments
from cutline._results.binary import BinaryEvaluation
from cutline._results.context import Context, Intervals
from cutline._results.evaluation import Evaluation, refusal
from cutline._results.several import SeveralEvaluation
from cutline._sources.request import Dataset
from cutline._tally.batch import channel
from cutline._tally.binary import Binary, Design
from cutline._tally.classes import with_best_column
from cutline._tally.point import Rule
from cutline._tally.rows import MemoryRows, Rows
from cutline._tally.view import View, reweigh

_PROPORTIONS = [metric.name for metric in FIXED if isinstance(metric, AtThreshold) and metric.rate]
# Each textbook method, and the metrics that have it.
TEXTBOOK = {"delong": ["roc_auc"], "wilson": _PROPORTIONS, "clopper-pearson": _PROPORTIONS}


@dataclass(frozen=True)
class Settings:
    """The arguments that are not about the rows, checked before any are read."""

    intervals: Intervals
    thresholds: Mapping[str, float]
    lower_is_positive: bool = False
    prevalence: float | None = None
    class_names: Any = None
    # The order of a list of `class_names`, where it is not that of the sorted labels.
    classes: Sequence[Any] | None = None


def intervals(level: float | None, method: str | Mapping[str, str] | None, seed: int) -> Intervals:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise arguments.bad_argument("seed", f"must be a whole number from 0, and not {seed!r}.")
    if method is not None and not isinstance(method, str | Mapping):
        raise arguments.bad_argument(
            "interval_method", "maps metrics to methods, as in {'roc_auc': 'delong'}."
        )
    if isinstance(method, str):
        method = dict.fromkeys(TEXTBOOK.get(method.lower(), ["recall"]), method)
    methods = {
        lookup(name).name: str(each).lower().replace("_", "-") for name, each in (method or {}).items()
    }
    for name, each in methods.items():
        if name not in TEXTBOOK.get(each, ()):
            raise arguments.bad_argument(
                "interval_method",
                f"cannot be {each!r} for {name}. There is delong for roc_auc, and wilson or "
                "clopper-pearson for a proportion such as recall.",
            )
    level = None if level is None else arguments.share("interval_level", level, high=0.9999)
    return Intervals(level, methods, int(seed))


def evaluations(dataset: Dataset, settings: Settings, kept: bool = True) -> dict[str, Evaluation]:
    """Each model's evaluation. Those that are `kept` hold nothing that the caller could change."""
    design, rows, names = _design(dataset, settings), dataset.rows, _names(dataset, settings)
    # With one model's scores and nothing else, the sorted scores are all there is to keep.
    only_ranked = dataset.task == "binary" and len(dataset.models) == 1 and isinstance(rows, MemoryRows)
    only_ranked &= not (
        dataset.by or design.clustered or design.weighted or dataset.models[0].has_predictions
    )
    if isinstance(rows, MemoryRows) and not only_ranked and (kept or dataset.task != "binary"):
        rows = rows.owned()
    if design.prevalence is not None:
        rows = _at_prevalence(rows, design.prevalence)
    for index, model in enumerate(dataset.models):
        if dataset.task == "multiclass" and not model.has_predictions:
            rows = rows.derive(partial(with_best_column, index, settings.lower_is_positive))
    found: dict[str, Evaluation] = {}
    for index, model in enumerate(dataset.models):
        context = Context(
            dataset.task,
            dataset.classes,
            names,
            model.scores,
            model.has_predictions,
            settings.intervals,
            {**dataset.columns, **model.columns, **({"by": list(dataset.by)} if dataset.by else {})},
            dataset.costs,
            dataset.by,
            dataset.slices,
            dataset.dropped_rows,
            dataset.paths,
            dataset.findings,
        )
        dtype = model.scores.dtype if model.scores else np.dtype(float)
        view = View(index, dtype, reverse=settings.lower_is_positive)
        problem = Binary(rows, view, design, model.scores is not None)
        kind = BinaryEvaluation if dataset.task == "binary" else SeveralEvaluation
        answers = _answers(context, view, settings.thresholds.get(model.name))
        found[model.name] = kind.of(context, problem.without_rows() if only_ranked else problem, *answers)
    return found


def _answers(context: Context, view: View, threshold: float | None) -> tuple[float | None, Rule | None]:
    """The threshold to start at, and the rule that goes with it."""
    if threshold is not None and context.task == "multiclass":
        raise arguments.bad_argument("threshold", "has no meaning with several classes: the best score wins.")
    if threshold is not None and context.scores is None:
        raise refusal("set a threshold", "scores")
    if threshold is None and (context.has_predictions or context.task == "multiclass"):
        return None, Rule(predicted=True)
    if threshold is None and not context.has_probabilities:
        return None, None
    threshold = 0.5 if threshold is None else threshold
    return threshold, Rule(view.cutoff(threshold))


def _design(dataset: Dataset, settings: Settings) -> Design:
    if dataset.task != "binary" and (dataset.costs or settings.prevalence):
        what = "Costs need" if dataset.costs else "prevalence (--prevalence) needs"
        raise InputError("unsupported", f"{what} two classes, and this data is {dataset.task}.")
    design = Design(
        dataset.weight_unit or 1.0, dataset.weight_unit is not None, dataset.clustered, settings.prevalence
    )
    if settings.intervals.methods and not design.is_plain:
        raise InputError(
            "unsupported",
            "A textbook interval would ignore the weights, the prevalence or the clusters. Leave out "
            "interval_method (--interval-method) for one that follows them.",
        )
    if dataset.costs is None:
        return design
    fp_cost, fn_cost = dataset.costs
    if isinstance(fp_cost, str) or isinstance(fn_cost, str):
        return replace(design, prices=(1.0, 1.0), row_costs=True)
    return replace(design, prices=(fp_cost, fn_cost))


def _at_prevalence(rows: Rows, share: float) -> Rows:
    negatives, positives = rows.add_up(lambda batch: np.bincount(batch["truth"], channel(batch, "weight"), 2))
    if not negatives or not positives:
        raise arguments.bad_argument("prevalence", "needs rows of both classes, and there is only one.")
    return rows.derive(partial(reweigh, (float(positives / negatives * (1 - share) / share), 1.0)))


def _names(dataset: Dataset, settings: Settings) -> tuple[str, ...]:
    """What to call each class."""
    classes, given = dataset.classes, settings.class_names
    if given is None:
        given = {}
    elif not isinstance(given, Mapping):
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(classes):
            raise arguments.bad_argument(
                "class_names", f"needs a name for each of the {len(classes)} classes."
            )
        order: Any = classes
        if dataset.task == "binary" and None not in classes:
            order = sorted(classes, key=lambda label: (isinstance(label, str), label))
            order = order if settings.classes is None else settings.classes
        given = dict(zip(order, given, strict=True))
    by_text = {str(label): label for label in classes} | {str(label).lower(): label for label in classes}
    names = {}
    for key, name in given.items():
        if key not in classes and str(key) not in by_text:
            raise arguments.bad_argument("class_names", f"names {key!r}, which is none of the classes.")
        names[key if key in classes else by_text[str(key)]] = str(name)
    rest = f"not {names.get(classes[-1], classes[-1])}"
    return tuple(names.get(label, rest if label is None else str(label)) for label in classes)
