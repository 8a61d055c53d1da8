"""The evaluation of three classes or more, or of several labels."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from cutline._errors import InputError
from cutline._inference.averages import AverageMeasurement, RankingAverage, ThresholdAverage
from cutline._inference.estimate import Measurement, joined
from cutline._inference.losses import Mean
from cutline._measures.classes import Average, TopAccuracy, average
from cutline._measures.metric import Metric
from cutline._measures.probability import Loss
from cutline._measures.registry import FIXED, lookup
from cutline._measures.threshold import ThresholdMetric
from cutline._results import arguments
from cutline._results.binary import BinaryEvaluation
from cutline._results.confusion import ClassConfusion, in_user_units
from cutline._results.context import Context
from cutline._results.evaluation import Evaluation, lacking, refusal
from cutline._results.thresholds import flags, new_scores
from cutline._sources.request import Scores
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.batch import CHANNELS, Array, Batch, length, masses
from cutline._tally.binary import BinaryProblem, Design
from cutline._tally.point import OneVsRest, Rule
from cutline._tally.rows import Rows
from cutline._tally.table import FN, TP
from cutline._tally.view import View
from cutline._views.words import some

# The binary metrics that several classes have under the same name, as the average that they then are.
_AS_AVERAGE = {"balanced_accuracy": ("recall", "macro"), "mcc": ("mcc", "micro"), "kappa": ("kappa", "micro")}
# Probabilities that were saved to two decimals still add up to 1 within this.
_ROUNDING = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class SeveralEvaluation(Evaluation):
    _several: OneVsRest

    @classmethod
    def of(
        cls, context: Context, problem: BinaryProblem, threshold: float | None, rule: Rule | None
    ) -> "SeveralEvaluation":
        several = OneVsRest.split(problem, len(context.classes), context.task == "multilabel", rule)
        return cls(context, threshold, None, several)

    @property
    def rows(self) -> int:
        return int(self._several.tables[0].count.sum())

    @property
    def confusion(self) -> ClassConfusion | None:
        if self._several.multilabel:
            return None
        pairs, classes = self._several.pairs, self.classes
        order = np.argsort(-pairs["weight"], kind="stable")
        truth, predicted = (
            pairs[name][order].tolist() for name in ("truth", f"pred{self._several.view.model}")
        )
        totals = in_user_units(pairs["weight"][order], self._design).tolist()
        cells = zip(truth, predicted, totals, strict=True)
        return ClassConfusion(
            classes, {(classes[row], classes[column]): total for row, column, total in cells}
        )

    @cached_property
    def baseline(self) -> "SeveralEvaluation":
        several = self._several
        shares = (several.cells[TP] + several.cells[FN]) / several.cells.sum(axis=0)
        if several.multilabel:
            rows, answer = several.rows, shares[:, None] > 0.5
        else:
            sums = np.array([table.sums[:3, [FN, TP]].sum(axis=1) for table in several.tables]).T
            truth, answer = np.flatnonzero(sums[0]), np.argmax(shares, keepdims=True)
            rows = MemoryRows({"truth": truth, **dict(zip(CHANNELS, sums[:, truth], strict=False))})
        rows = rows.derive(partial(_constant, answer, shares[:, None]))
        view = View(0, np.dtype(float))
        problem = BinaryProblem(rows, view, replace(self._design, clustered=False), several.has_scores)
        scores = Scores(view.dtype, shares.min(), shares.max()) if several.has_scores else None
        return self.of(self._context.of_baseline(scores), problem, None, Rule(predicted=True))

    def at(self, threshold: float) -> "SeveralEvaluation":
        if not self._several.multilabel:
            raise self._one_class_at_a_time("at")
        threshold = arguments.number("threshold", threshold)
        if not self._several.has_scores:
            raise refusal("set a threshold", "scores")
        rule = Rule(self._several.view.cutoff(threshold))
        return replace(self, threshold=threshold, _several=replace(self._several, rule=rule))

    def predict(self, scores: ArrayLike) -> Array:
        reverse = self._several.view.reverse
        if not self._several.multilabel:
            matrix = new_scores(scores, len(self.classes))
            labels = np.array(self.classes, object if len(set(map(type, self.classes))) > 1 else None)
            return np.asarray(labels[matrix.argmin(axis=1) if reverse else matrix.argmax(axis=1)])
        if self.threshold is None:
            raise InputError("needs-threshold", "There is no threshold to apply. Set one with .at.")
        return flags(scores, self.threshold, reverse, len(self.classes))

    @property
    def _rows(self) -> Rows:
        return self._several.rows

    @property
    def _design(self) -> Design:
        return self._several.design

    @cached_property
    def _per_class(self) -> list[BinaryEvaluation]:
        several = self._several
        return [
            BinaryEvaluation.of(self._context.of_class(index), problem, self.threshold, several.rule, table)
            for index, (problem, table) in enumerate(zip(several.problems, several.tables, strict=True))
        ]

    @cached_property
    def _is_distribution(self) -> bool:
        """Whether each row's scores are the probabilities of classes that exclude each other."""
        view = self._several.view
        if self._several.multilabel or view.reverse or not self._context.has_probabilities:
            return False
        errors = self._rows.map(lambda batch: np.abs(batch[f"score{view.model}"].sum(axis=0) - 1).max())
        return bool(max(errors) <= _ROUNDING)

    def _has(self, metric: Metric) -> bool:
        """Whether this task has the metric at all."""
        if self._several.multilabel:
            return metric.name == "accuracy" or (isinstance(metric, Average) and metric.kind != "ovo")
        return isinstance(metric, Average | Loss | TopAccuracy) or metric.name in ("accuracy", *_AS_AVERAGE)

    def _lacks(self, metric: Metric) -> str | None:
        if isinstance(metric.base if isinstance(metric, Average) else metric, ThresholdMetric):
            return "threshold" if self._several.rule is None else None
        if not self._several.has_scores:
            return "scores"
        return "distribution" if isinstance(metric, Loss) and not self._is_distribution else None

    def _measure(self, metric: Metric) -> Measurement:
        several, rows, design, view = self._several, self._rows, self._design, self._several.view
        if not self._has(metric):
            averages = [
                each.name for each in FIXED if self._has(each) and getattr(each, "base", None) is metric
            ]
            instead = f"use {', '.join(averages)}, or " if averages else ""
            raise InputError(
                "unsupported",
                f"{self.task.capitalize()} data has no {metric.name}: {instead}take one class "
                "against the rest from .per_class in Python.",
            )
        if (lack := self._lacks(metric)) is not None:
            return lacking(metric, lack)
        if isinstance(metric, Loss | TopAccuracy):
            class_losses = metric.class_losses
            return Mean.from_rows(
                metric,
                rows,
                design,
                lambda batch: class_losses(batch["truth"], view.keys(batch[f"score{view.model}"])),
            )
        if metric.name == "accuracy":
            return Mean.from_rows(metric, several.answers(), design, several.is_right())
        if isinstance(metric, Average):
            is_ranked = not isinstance(metric.base, ThresholdMetric)
            return self._noted(
                RankingAverage(metric, several) if is_ranked else ThresholdAverage(metric, metric, several)
            )
        name, kind = _AS_AVERAGE[metric.name]
        base = lookup(name)
        assert isinstance(base, ThresholdMetric)
        return self._noted(ThresholdAverage(metric, average(base, kind), several))

    def _noted(self, found: AverageMeasurement) -> AverageMeasurement:
        names = np.array(self._context.names, object)
        left_out, zeroed = names[found.left_out].tolist(), names[found.zeroed].tolist()
        found.note = joined(
            found.note,
            f"Left out for having no value: {some(left_out)}." if left_out else None,
            f"Counted as 0 for never being predicted: {some(zeroed)}." if zeroed else None,
        )
        return found

    def _usual(self) -> list[str]:
        return [metric.name for metric in FIXED if self._has(metric) and self._lacks(metric) is None]

    def _of_rows(self, rows: Rows, context: Context) -> "SeveralEvaluation":
        whole = self._several
        return self.of(
            context,
            BinaryProblem(rows, whole.view, whole.design, whole.has_scores),
            self.threshold,
            whole.rule,
        )


def _constant(answer: Array, scores: Array, batch: Batch) -> Batch:
    """The batch as a model that always gives this answer and these scores would have it."""
    return masses(batch) | {
        "truth": batch["truth"],
        "pred0": np.broadcast_to(answer, batch["truth"].shape),
        "score0": np.broadcast_to(scores, (len(scores), length(batch))),
    }
