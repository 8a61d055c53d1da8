"""The evaluation of two classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from cutline._errors import InputError
from cutline._inference.calibration import Bin, Calibration
from cutline._inference.cells import ThresholdMeasurement, as_threshold_metric
from cutline._inference.estimate import Measurement
from cutline._inference.losses import Mean
from cutline._inference.ranks import RankingMeasurement
from cutline._measures.classes import Average
from cutline._measures.metric import ROUNDING, Metric
from cutline._measures.probability import CalibrationError, Loss
from cutline._measures.ranking import RankingMetric
from cutline._measures.registry import FIXED
from cutline._results import arguments
from cutline._results.choice import choose
from cutline._results.confusion import Confusion, in_user_units
from cutline._results.context import Context
from cutline._results.evaluation import Evaluation, lacking, refusal
from cutline._results.thresholds import flags, of_the_rest, shortest_decimal
from cutline._sources.request import Scores
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.batch import CHANNELS, COUNT, Array
from cutline._tally.binary import BinaryProblem, Design
from cutline._tally.point import OperatingPoint, Rule
from cutline._tally.rows import Rows
from cutline._tally.table import FP, TP, CellSums
from cutline._tally.view import View

if TYPE_CHECKING:
    import polars as pl

_RARE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class BinaryEvaluation(Evaluation):
    """With no `_point` the answers are not settled. `_optimism` is that of the metric that chose them."""

    _problem: BinaryProblem
    _point: OperatingPoint | None
    _optimism: tuple[str, float] | None = None

    @classmethod
    def of(
        cls,
        context: Context,
        problem: BinaryProblem,
        threshold: float | None,
        rule: Rule | None,
        table: CellSums | None = None,
    ) -> "BinaryEvaluation":
        return cls(
            context, threshold, None, problem, None if rule is None else OperatingPoint(problem, rule, table)
        )

    @cached_property
    def _margins(self) -> CellSums:
        """Any table has the classes' sizes, so take the one that costs least."""
        return self._point.table if self._point and self._point.rule.predicted else self._problem.margins

    @property
    def rows(self) -> int:
        return int(self._margins.count.sum())

    @property
    def positives(self) -> int:
        return int(self._margins.count[2:].sum())

    @property
    def _share(self) -> float:
        """The positives' share of the weight."""
        return float(self._margins.mass()[2:].sum() / self._margins.mass().sum())

    @property
    def _is_rare(self) -> bool:
        return 0 < self._share < _RARE * (1 - ROUNDING)

    @property
    def flags_nothing(self) -> bool:
        return self._point is not None and not self._point.table.count[[FP, TP]].any()

    @property
    def confusion(self) -> Confusion | None:
        if self._point is None:
            return None
        tn, fp, fn, tp = in_user_units(self._point.table.mass(), self._design).tolist()
        return Confusion(tp, fp, fn, tn)

    @cached_property
    def baseline(self) -> "BinaryEvaluation":
        sums = self._margins.sums.reshape(len(CHANNELS), 2, 2).sum(axis=2)
        truth, share = np.flatnonzero(sums[COUNT]), self._share
        batch = {
            "truth": truth.astype(bool),
            "score0": np.full(len(truth), share),
            "pred0": np.full(len(truth), share > 0.5),
            **dict(zip(CHANNELS, sums[:, truth], strict=True)),
        }
        view, has_scores = View(0, np.dtype(float)), self._problem.has_scores
        problem = BinaryProblem(MemoryRows(batch), view, replace(self._design, clustered=False), has_scores)
        context = self._context.of_baseline(Scores(view.dtype, share, share) if has_scores else None)
        return self.of(context, problem, None, Rule(predicted=True))

    def at(self, threshold: float) -> "BinaryEvaluation":
        threshold = arguments.number("threshold", threshold)
        if not self._problem.has_scores:
            raise refusal("set a threshold", "scores")
        return self.of(self._context, self._problem, threshold, Rule(self._problem.view.cutoff(threshold)))

    def choose(
        self,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        maximize: str | None = None,
        minimize: str | None = None,
        confidence: float | None = None,
    ) -> "BinaryEvaluation":
        problem, intervals = self._problem, self._context.intervals
        if not problem.has_scores:
            raise refusal("choose a threshold", "scores")
        choice, key, optimism = choose(problem, intervals, at_least, at_most, maximize, minimize, confidence)
        threshold = None if key is None else problem.view.threshold(key)
        return BinaryEvaluation(
            self._context, threshold, choice, problem, OperatingPoint(problem, Rule(key)), optimism
        )

    def predict(self, scores: ArrayLike) -> Array:
        if self._point is None or self._point.rule.predicted:
            raise InputError(
                "needs-threshold", "There is no threshold to apply. Set one with .at or .choose."
            )
        return flags(scores, self.threshold, self._problem.view.reverse)

    def sweep(self, thresholds: ArrayLike | None = None) -> "pl.DataFrame":
        from cutline._results.frames import sweep

        if not self._problem.has_scores:
            raise refusal("sweep the thresholds", "scores")
        return sweep(self._problem, thresholds)

    def calibration(self) -> "pl.DataFrame":
        from cutline._results.frames import reliability

        if not self._context.has_probabilities:
            raise refusal("judge calibration", "probabilities" if self._problem.has_scores else "scores")
        return reliability(self._bins)

    @property
    def _bins(self) -> list[Bin]:
        return list(
            Calibration(self._problem).table(self._context.intervals.level, self._context.intervals.seed)
        )

    @property
    def _threshold_text(self) -> str | None:
        """A chosen threshold as the shortest decimal that flags the same rows, and a given one as given."""
        if self.threshold is None or self._point is None:
            return None
        # An approximate guarantee was tested at this very score.
        if self.choice is None or self.choice.method == "approximate":
            return repr(self.threshold).removesuffix(".0")
        view, under = self._problem.view, self._problem.key_under(self._point.rule.key)
        return shortest_decimal(
            self.threshold, None if under is None else view.threshold(under), view.reverse
        )

    @property
    def _rows(self) -> Rows | None:
        return self._problem.rows

    @property
    def _design(self) -> Design:
        return self._problem.design

    @cached_property
    def _per_class(self) -> tuple["BinaryEvaluation", "BinaryEvaluation"]:
        context, other, point = self._context.of_other_class(), self._problem.mirrored(), self._point
        if point is None:
            return self.of(context, other, None, None), self
        threshold = None if point.rule.predicted else of_the_rest(self.threshold, self._problem.view)
        rule = Rule(None if threshold is None else other.view.cutoff(threshold), point.rule.predicted)
        return self.of(context, other, threshold, rule, point.table.mirrored()), self

    def _measure(self, metric: Metric) -> Measurement:
        if (formula := as_threshold_metric(metric, self._design)) is not None:
            if self._point is None:
                return lacking(metric, "threshold")
            chooser, optimism = self._optimism or ("", 0.0)
            return ThresholdMeasurement(formula, self._point, optimism if chooser == metric.name else 0.0)
        if not isinstance(metric, RankingMetric | Loss | CalibrationError):
            instead = f" Use {metric.base.name}." if isinstance(metric, Average) else ""
            raise InputError("unsupported", f"{metric.name} is for three classes or more.{instead}")
        if not self._problem.has_scores:
            return lacking(metric, "scores")
        if isinstance(metric, RankingMetric):
            return RankingMeasurement(metric, self._problem)
        if not self._context.has_probabilities:
            return lacking(metric, "probabilities")
        found = (
            Mean.from_problem(metric, self._problem)
            if isinstance(metric, Loss)
            else Calibration(self._problem)
        )
        if self._problem.view.reverse:
            found.note = "The probability of a positive is taken to be 1 less the score."
        return found

    def _usual(self) -> list[str]:
        has = {
            "threshold": self._point is not None,
            "ranking": self._problem.has_scores,
            "probability": self._context.has_probabilities,
        }
        unpriced = "cost" if self._design.prices is None else None
        return [metric.name for metric in FIXED if has.get(metric.family) and metric.name != unpriced]

    def _of_rows(self, rows: Rows, context: Context) -> "BinaryEvaluation":
        whole = self._problem
        problem = BinaryProblem(rows, whole.view, whole.design.for_slice(), whole.has_scores)
        return self.of(context, problem, self.threshold, self._point.rule if self._point else None)
