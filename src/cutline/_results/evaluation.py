"""What users hold: a classifier's results at one threshold."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from cutline._errors import InputError
from cutline._findings import Finding
from cutline._inference.estimate import Estimate, Measurement, Undefined
from cutline._measures.metric import Metric
from cutline._measures.registry import FIXED, lookup
from cutline._results.arguments import metric_names
from cutline._results.choice import Choice
from cutline._results.confusion import ClassConfusion, Confusion
from cutline._results.context import Context
from cutline._results.result import Result
from cutline._tally.batch import Array
from cutline._tally.binary import Design
from cutline._tally.rows import Rows

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """How good a classifier is, at one threshold. `evaluate` makes one, and printing it gives the summary.

    A row is flagged when its score is at least `threshold`, or with `lower_is_positive` at most. It is None
    where predictions decide, where nothing is flagged by choice, and where scores have no default one.
    """

    _context: Context
    threshold: float | None
    _choice: Choice | None

    @property
    def choice(self) -> Choice | None:
        """The request that `choose` met, if it made this evaluation."""
        return deepcopy(self._choice)

    @property
    def task(self) -> str:
        """One of "binary", "multiclass" and "multilabel"."""
        return self._context.task

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels: with two classes, the negative and then the positive."""
        return self._context.classes

    @property
    def positive(self) -> Any:
        """The label of the positive class, or None with several classes."""
        return self.classes[1] if self.task == "binary" else None

    @property
    def dropped_rows(self) -> int:
        """The rows that `drop_missing` dropped."""
        return self._context.dropped_rows

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of observations: `frequency` enters it, and weights do not."""

    @property
    def positives(self) -> int | None:
        """The observations of the positive class, or None with several classes."""
        return None

    @property
    def flags_nothing(self) -> bool:
        """Whether the answers are settled and no row is flagged."""
        return False

    @property
    @abstractmethod
    def confusion(self) -> Confusion | ClassConfusion | None:
        """The four cells, or the class by class table. None without a threshold, and for multilabel data."""

    @property
    def per_class(self) -> Mapping[Any, "Evaluation"]:
        """Each label's own evaluation against the rest."""
        return MappingProxyType(dict(zip(self.classes, self._per_class, strict=True)))

    @property
    @abstractmethod
    def baseline(self) -> "Evaluation":
        """The evaluation of always answering the commonest class, with its share as the score."""

    @cached_property
    def slices(self) -> Mapping[Any, "Evaluation"]:
        """Each value of `by`, a tuple for several columns, with its evaluation at the same threshold."""
        context, rows = self._context.for_slice(), self._rows
        return MappingProxyType(
            {
                key if len(key) > 1 else key[0]: self._of_rows(rows.slice(code), context)
                for code, key in enumerate(self._context.slices)
                if rows is not None
            }
        )

    @cached_property
    def folds(self) -> tuple["Evaluation", ...]:
        """Each fold's evaluation at the same threshold, after `evaluate_estimator` with `cv`."""
        return tuple(self._of_rows(rows, self._context.for_slice()) for rows in self._context.folds)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Advice about this result, each with a stable `code` and a `message`."""
        from cutline._results.advice import findings

        return findings(self)

    def metric(self, name: str) -> Estimate:
        """A metric with its interval. An undefined value is NaN, with the reason in `note`."""
        metric = lookup(name)
        if metric.name not in self._estimates:
            intervals = self._context.intervals
            self._estimates[metric.name] = self._measure(metric).estimate(
                intervals.level, intervals.seed, intervals.methods.get(metric.name)
            )
        return self._estimates[metric.name]

    @abstractmethod
    def at(self, threshold: float) -> "Evaluation":
        """The same data at another threshold."""

    def choose(
        self,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        maximize: str | None = None,
        minimize: str | None = None,
        confidence: float | None = None,
    ) -> "Evaluation":
        """The same data at the best threshold that meets the bounds, or an `UnreachableError`.

        With no objective it is the least cost if there are costs, the fewest false alarms under bounds on
        misses alone, the most recall under other bounds, and otherwise the best F1. With `confidence`, the
        bounds hold in the population with that probability, and not only on these rows.
        """
        raise self._one_class_at_a_time("choose")

    @abstractmethod
    def predict(self, scores: ArrayLike) -> Array:
        """Which of these new scores the threshold flags, or with several classes each row's best one."""

    def sweep(self, thresholds: ArrayLike | None = None) -> "pl.DataFrame":
        """The counts and metrics at these thresholds, or at every distinct score, the strictest first."""
        raise self._one_class_at_a_time("sweep")

    def calibration(self) -> "pl.DataFrame":
        """The reliability table: each tenth of probability that holds rows, and their share of positives."""
        raise self._one_class_at_a_time("calibration")

    def to_frame(self, metrics: Sequence[str] = ()) -> "pl.DataFrame":
        """A row for each metric: of the whole, of each of several classes, and of each slice."""
        from cutline._results.frames import long_table

        return long_table(self, metric_names(metrics))

    def __repr__(self) -> str:
        threshold = "" if self.threshold is None else f", threshold {self.threshold!r}"
        return f"<cutline.Evaluation: {self.task}, {self.rows:,} rows{threshold}>"

    if not TYPE_CHECKING:  # or a checker would pass every misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if any(name in (metric.name, *metric.aliases) for metric in FIXED):
                raise AttributeError(f"An evaluation gives its metrics by name: .metric({name!r}).value")
            return object.__getattribute__(self, name)

    def _document(self, asked: Sequence[str] = (), detail: str = "full") -> dict[str, Any]:
        from cutline._results.documents import of_evaluation

        return of_evaluation(self, asked, detail)

    def _required(self, metric: Metric) -> Measurement:
        """The measurement, or a refusal where input of this kind could never have it."""
        found = self._measure(metric)
        if isinstance(found, Undefined) and found.code is not None:
            raise InputError(found.code, f"There is no {metric.name}, since {found.reason}.")
        return found

    def _one_class_at_a_time(self, method: str) -> InputError:
        return InputError(
            "unsupported",
            f"{method} works on two classes, and this data is {self.task}. Take one class against the rest: "
            f"in Python, .per_class[{self.classes[0]!r}].{method}(...).",
        )

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        return {}

    @cached_property
    def _below_whole(self) -> Mapping[Any, list[str]]:
        from cutline._results.weak_slices import below_whole

        return below_whole(self)

    @property
    def _paths(self) -> tuple[str, ...]:
        return self._context.paths

    @property
    @abstractmethod
    def _rows(self) -> Rows | None: ...

    @property
    @abstractmethod
    def _design(self) -> Design: ...

    @property
    @abstractmethod
    def _per_class(self) -> Sequence["Evaluation"]: ...

    @abstractmethod
    def _measure(self, metric: Metric) -> Measurement: ...

    @abstractmethod
    def _usual(self) -> list[str]:
        """The metrics that this input has, of those that take no number."""

    @abstractmethod
    def _of_rows(self, rows: Rows, context: Context) -> "Evaluation":
        """The same rule on some of the rows."""


def lacking(metric: Metric, what: str) -> Undefined:
    """A metric of input that lacks one of the things in `LACKS`."""
    return Undefined(metric, *LACKS[what])


LACKS = {
    "scores": ("only hard predictions were given. Pass scores as y_score (--score)", "needs-scores"),
    "probabilities": ("the scores are not probabilities", "needs-scores"),
    "distribution": ("the scores are not probabilities that add up to 1 in each row", "needs-scores"),
    "threshold": ("these scores have no default threshold. Give or choose one", "needs-threshold"),
}


def refusal(action: str, what: str) -> InputError:
    reason, code = LACKS[what]
    return InputError(code, f"Cannot {action}, since {reason}.")
