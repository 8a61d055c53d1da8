"""Checked rows and the user's settings become one evaluation for each model."""

from dataclasses import replace
from functools import partial

import numpy as np

from cutline._errors import InputError
from cutline._results import arguments
from cutline._results.binary import BinaryEvaluation
from cutline._results.context import Context
from cutline._results.evaluation import Evaluation, refusal
from cutline._results.settings import Settings, display_names
from cutline._results.several import SeveralEvaluation
from cutline._sources.request import Dataset
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.batch import channel
from cutline._tally.binary import BinaryProblem, Design
from cutline._tally.classes import with_best_column
from cutline._tally.point import Rule
from cutline._tally.rows import Rows
from cutline._tally.view import View, reweigh


def evaluations(dataset: Dataset, settings: Settings, kept: bool = True) -> dict[str, Evaluation]:
    """Each model's evaluation. Those that are `kept` hold nothing that the caller could change."""
    design, rows, names = _design(dataset, settings), dataset.rows, display_names(dataset, settings)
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
            rows = rows.derive(partial(with_best_column, index, model.name in settings.lower_is_positive))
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
        view = View(index, dtype, reverse=model.name in settings.lower_is_positive)
        problem = BinaryProblem(rows, view, design, model.scores is not None)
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
