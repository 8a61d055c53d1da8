"""The slider's stops: real thresholds, each with its analysis and its shortest decimal."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline._analysis.binary import BinaryAnalysis
from cutline._errors import UnreachableError
from cutline._policy.choice import Choice
from cutline._tally.batch import Array
from cutline._tally.block import distinct
from cutline._tally.sorting import Sides
from cutline._views.charts.subject import Subject
from cutline._words import shortest_decimal


@dataclass(frozen=True)
class Slider(Subject):
    """A subject with about `limit` stops, the first of which flags nothing."""

    limit: int

    @cached_property
    def presets(self) -> dict[str, BinaryAnalysis]:
        """The thresholds that have a button. The slider opens at the first."""
        analysis, presets = self.analysis, {}
        if analysis.choice is not None or analysis.threshold is not None:
            presets["Start" if analysis.choice is None else "Chosen"] = analysis
        if "Start" not in presets and analysis.context.default_threshold is not None:
            presets["Default"] = analysis.at(analysis.context.default_threshold)
        with suppress(UnreachableError):
            presets["Best F1"] = analysis.bare().choose(Choice(maximize="f1"))
        if analysis.context.costs:
            presets["Least cost"] = analysis.bare().choose(Choice(minimize="cost"))
        return presets

    @cached_property
    def keys(self) -> Array:
        problem, rules = self.analysis.problem, [each.rule for each in self.presets.values()]
        named = np.array([rule.key for rule in rules if rule and rule.key is not None], problem.view.dtype)
        return distinct(np.concatenate([problem.stops(self.limit), named]))[::-1]

    @cached_property
    def places(self) -> dict[str, int]:
        """The stop of each preset."""
        keys = {name: each.rule.key for name, each in self.presets.items() if each.rule}
        return {name: 0 if key is None else int((self.keys >= key).sum()) for name, key in keys.items()}

    def stops(self) -> list[BinaryAnalysis]:
        return list(map(self.analysis.at_key, [None, *self.keys], self.tables))

    def texts(self) -> list[str | None]:
        """For each stop, the shortest decimal that flags the same rows. It takes one pass for all of them."""
        problem, view, keys = self.analysis.problem, self.analysis.problem.view, self.keys

        def nearest_under(sides: Sides) -> Array:
            places = [(side["score"], side["score"].searchsorted(keys) - 1) for side in sides]
            return np.concatenate([scores[np.unique(at[at >= 0])] for scores, at in places])

        # A given threshold lies between two scores. Counting it as one keeps the texts in order.
        under = distinct(np.concatenate([keys, *problem.ranking.parts(nearest_under)]))
        texts: list[str | None] = [None] + [
            shortest_decimal(view.threshold(key), view.threshold(under[at - 1]) if at else None, view.reverse)
            for key, at in zip(keys, under.searchsorted(keys), strict=True)
        ]
        # A threshold that was given reads as it was given, and a guaranteed one as the summary has it.
        for name in ("Default", "Start", "Chosen"):
            if self.places.get(name):
                texts[self.places[name]] = self.presets[name].threshold_text
        return texts
