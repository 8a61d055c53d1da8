"""Models on the same rows, and whether the data can tell them apart."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._errors import InputError
from cutline._inference.estimate import Difference
from cutline._inference.paired import difference
from cutline._measures.registry import lookup
from cutline._words import number, percent, safe

_HEADLINES = ("roc_auc", "roc_auc_macro", "accuracy")


@dataclass(frozen=True, eq=False)
class ComparisonAnalysis:
    """Each model's analysis of the same rows, by name. The first is the reference."""

    models: Mapping[str, Analysis]

    @property
    def reference(self) -> str:
        return next(iter(self.models))

    @property
    def challengers(self) -> list[str]:
        return list(self.models)[1:]

    @property
    def paths(self) -> tuple[str, ...]:
        return self.models[self.reference].paths

    @cached_property
    def slices(self) -> Mapping[Any, "ComparisonAnalysis"]:
        return {
            key: ComparisonAnalysis({name: analysis.slices[key] for name, analysis in self.models.items()})
            for key in self.models[self.reference].slices
        }

    def difference(self, metric: str, model: str | None = None) -> Difference:
        """A model's metric less the reference's, with its interval and p-value. One of two needs no name."""
        others = self.challengers
        model = others[0] if model is None and len(others) == 1 else model
        if model not in others:
            raise InputError(
                "bad-argument",
                f"Name the model to set against the reference, {safe(self.reference)}: "
                f"{' or '.join(repr(name) for name in others)}.",
            )
        found, ours, theirs = lookup(metric), self.models[model], self.models[self.reference]
        if (found.name, model) not in self._differences:
            intervals, rows = ours.context.intervals, ours.rows
            assert rows is not None
            self._differences[found.name, model] = difference(
                ours.measure(found),
                theirs.measure(found),
                rows,
                ours.design,
                intervals.level,
                intervals.methods.get(found.name),
            )
        return self._differences[found.name, model]

    @cached_property
    def _differences(self) -> dict[tuple[str, str], Difference]:
        return {}

    def headline(self, model: str) -> str:
        """The one metric that the conclusion rests on. It is fixed by the data's kind, not by the outcome."""
        ours, theirs = self.models[model], self.models[self.reference]
        shared = set(ours.usual) & set(theirs.usual)
        is_rare = isinstance(ours, BinaryAnalysis) and ours.is_rare
        preferred = (
            ("average_precision", "f1") if is_rare else ("accuracy",) if ours.task == "multiclass" else ()
        )
        return next((name for name in (*preferred, *_HEADLINES) if name in shared), "accuracy")

    def conclusion(self, model: str, called: str | None = None) -> str:
        """Whether the model beats the reference, in words. `called` is a title for the headline metric."""
        found, ours, theirs = self.difference(self.headline(model), model), safe(model), safe(self.reference)
        metric = called or self.headline(model)
        if math.isnan(found.value):
            return f"{ours} and {theirs} cannot be compared in {metric}. {found.note}"
        size = f"{metric} differs by {'+' if found.value > 0 else ''}{number(found.value)}"
        if found.low is None or found.high is None or found.level is None:
            return f"From {theirs} to {ours}, {size}. Without an interval, that may be chance."
        evidence = f"{size} ({percent(found.level)} interval {number(found.low)} to {number(found.high)})"
        if found.low <= 0 <= found.high:
            return f"This data cannot tell {ours} from {theirs}: {evidence}."
        verdict = f"{ours} is {'better' if found.low > 0 else 'worse'} than {theirs}: {evidence}."
        loser = self.reference if found.low > 0 else model
        if self._runs_backwards(loser):
            verdict += (
                f" But {safe(loser)} is clearly worse than guessing, so it may run the other way: set "
                "lower_is_positive (--lower-is-positive-for) for each model on its own."
            )
        return verdict

    def _runs_backwards(self, model: str) -> bool:
        analysis = self.models[model]
        high = analysis.estimate("roc_auc").high if "roc_auc" in analysis.usual else None
        return high is not None and high < 0.5
