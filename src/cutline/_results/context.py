"""What an evaluation knows beside its counts: names, the source, and how intervals are wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cutline._findings import Finding
from cutline._sources.request import Scores, Task
from cutline._tally.rows import Rows


@dataclass(frozen=True)
class Intervals:
    level: float | None = None
    # Textbook methods, by the name of the metric.
    methods: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0


@dataclass(frozen=True)
class Context:
    task: Task
    # Binary: (negative, positive), the negative being None if it has no one label.
    classes: tuple[Any, ...]
    names: tuple[str, ...]
    scores: Scores | None
    has_predictions: bool
    intervals: Intervals
    columns: Mapping[str, str | list[str]] = field(default_factory=dict)
    costs: tuple[float | str, float | str] | None = None
    by: tuple[str, ...] = ()
    slices: tuple[tuple[Any, ...], ...] = ()
    dropped_rows: int = 0
    paths: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The rows of each fold, if the answers were made out of fold.
    folds: tuple[Rows, ...] = ()

    @property
    def has_probabilities(self) -> bool:
        return self.scores is not None and self.scores.low >= 0 and self.scores.high <= 1

    def for_slice(self) -> "Context":
        return replace(self, by=(), slices=(), dropped_rows=0, findings=(), folds=())

    def of_other_class(self) -> "Context":
        costs = self.costs and self.costs[::-1]
        return replace(self, classes=self.classes[::-1], names=self.names[::-1], costs=costs)

    def of_class(self, index: int) -> "Context":
        """One of several classes against the rest."""
        columns = {
            role: used[index] if role != "by" and isinstance(used, list) else used
            for role, used in self.columns.items()
        }
        name = self.names[index]
        classes, names = (None, self.classes[index]), (f"not {name}", name)
        return replace(self, task="binary", classes=classes, names=names, columns=columns)

    def of_baseline(self, scores: Scores | None) -> "Context":
        columns = {role: used for role, used in self.columns.items() if role not in ("score", "pred", "by")}
        return replace(
            self.for_slice(), scores=scores, has_predictions=True, intervals=Intervals(), columns=columns
        )
