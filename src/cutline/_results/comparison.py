"""Models on the same rows, and whether the data can tell them apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from cutline._errors import InputError
from cutline._inference.estimate import Difference
from cutline._inference.paired import difference
from cutline._measures.registry import lookup
from cutline._results.binary import BinaryEvaluation
from cutline._results.evaluation import Evaluation
from cutline._results.result import Result
from cutline._views.words import listed, number, percent, safe

if TYPE_CHECKING:
    import polars as pl

_HEADLINES = ("roc_auc", "roc_auc_macro", "accuracy")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Several models on the same rows. `compare` makes one, and printing it gives the summary."""

    _models: dict[str, Evaluation]

    @property
    def models(self) -> Mapping[str, Evaluation]:
        """Each model's evaluation by name. The first is the reference."""
        return MappingProxyType(self._models)

    @cached_property
    def slices(self) -> Mapping[Any, "Comparison"]:
        """Each value of `by`, with the comparison on its rows."""
        models = self._models.items()
        keys = self._models[self._reference].slices
        return MappingProxyType(
            {key: Comparison({name: ev.slices[key] for name, ev in models}) for key in keys}
        )

    def difference(self, metric: str, model: str | None = None) -> Difference:
        """A model's metric less the reference's, with its interval and p-value. One of two needs no name."""
        others = list(self._models)[1:]
        model = others[0] if model is None and len(others) == 1 else model
        if model not in others:
            raise InputError(
                "bad-argument",
                f"Name the model to set against the reference, {safe(self._reference)}: "
                f"{' or '.join(repr(name) for name in others)}.",
            )
        found, ours, theirs = lookup(metric), self._models[model], self._models[self._reference]
        if (found.name, model) not in self._differences:
            intervals, rows = ours._context.intervals, ours._rows
            assert rows is not None
            self._differences[found.name, model] = difference(
                ours._measure(found),
                theirs._measure(found),
                rows,
                ours._design,
                intervals.level,
                intervals.methods.get(found.name),
            )
        return self._differences[found.name, model]

    def to_frame(self, metrics: Sequence[str] = ()) -> "pl.DataFrame":
        """Each model's long table, one under another, with its name in `model`."""
        import polars as pl

        frames = (
            ev.to_frame(metrics).select(pl.lit(name).alias("model"), pl.all())
            for name, ev in self.models.items()
        )
        return pl.concat(frames)

    def __repr__(self) -> str:
        return f"<cutline.Comparison: {listed([safe(name) for name in self._models])}>"

    @cached_property
    def _differences(self) -> dict[tuple[str, str], Difference]:
        return {}

    @property
    def _reference(self) -> str:
        return next(iter(self._models))

    @property
    def _paths(self) -> tuple[str, ...]:
        return self._models[self._reference]._paths

    def _document(self, asked: Sequence[str] = (), detail: str = "full") -> dict[str, Any]:
        from cutline._results.documents import FORMAT, of_estimate

        headlines = {model: self._headline(model) for model in list(self._models)[1:]}
        # A short document holds few metrics for each slice, and the headline must be among them.
        asked = asked if detail == "full" else [*asked, *headlines.values()]
        models = {name: ev._document(asked, detail) for name, ev in self._models.items()}
        differences = []
        for model, headline in headlines.items():
            shared = [name for name in models[model]["metrics"] if name in models[self._reference]["metrics"]]
            differences.append(
                {
                    "model": model,
                    "against": self._reference,
                    "metrics": {name: of_estimate(self.difference(name, model)) for name in shared},
                    "headline": headline,
                    "conclusion": self._conclusion(headline, model),
                }
            )
        return {"format": FORMAT, "models": models, "differences": differences}

    def _headline(self, model: str) -> str:
        """The one metric that the conclusion rests on. It is fixed by the data's kind, not by the outcome."""
        ours, theirs = self._models[model], self._models[self._reference]
        shared = set(ours._usual()) & set(theirs._usual())
        is_rare = isinstance(ours, BinaryEvaluation) and ours._is_rare
        preferred = (
            ("average_precision", "f1") if is_rare else ("accuracy",) if ours.task == "multiclass" else ()
        )
        return next((name for name in (*preferred, *_HEADLINES) if name in shared), "accuracy")

    def _conclusion(self, metric: str, model: str) -> str:
        found, ours, theirs = self.difference(metric, model), safe(model), safe(self._reference)
        if math.isnan(found.value):
            return f"{ours} and {theirs} cannot be compared in {metric}. {found.note}"
        size = f"{metric} differs by {'+' if found.value > 0 else ''}{number(found.value)}"
        if found.low is None or found.high is None or found.level is None:
            return f"From {theirs} to {ours}, {size}. Without an interval, that may be chance."
        evidence = f"{size} ({percent(found.level)} interval {number(found.low)} to {number(found.high)})"
        if found.low <= 0 <= found.high:
            return f"This data cannot tell {ours} from {theirs}: {evidence}."
        verdict = f"{ours} is {'better' if found.low > 0 else 'worse'} than {theirs}: {evidence}."
        loser = self._reference if found.low > 0 else model
        if self._runs_backwards(loser):
            verdict += (
                f" But {safe(loser)} is clearly worse than guessing, so it may run the other way: set "
                "lower_is_positive (--lower-is-positive-for) for each model on its own."
            )
        return verdict

    def _runs_backwards(self, model: str) -> bool:
        ev = self._models[model]
        return "roc_auc" in ev._usual() and (ev.metric("roc_auc").high or 1) < 0.5
