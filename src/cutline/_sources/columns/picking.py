"""The columns that the user left out, picked from a header that leaves no doubt."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any

from cutline._errors import InputError
from cutline._sources.columns.naming import ColumnNames
from cutline._sources.columns.roles import Field
from cutline._sources.fields import listing
from cutline._sources.spelling import MISSING, OBVIOUS, Label, fold, heading, names_class, order, plain
from cutline._tally.batch import prediction_column, score_column

# The rows that picking looks at.
SAMPLE = 20_000
_SCORES, _PREDICTIONS = score_column(0), prediction_column(0)
_TRUTH = re.compile(
    r"y|y_?(true|test)|truth|ground_?truth|labels?|targets?|actuals?|class|obs|observed|outcome|gold|true"
    r"|(true|actual|gold)_?(label|class|y)"
)
_SCORE = re.compile(r"p|(y_?|pred_?|predicted_?|model_?)?(scores?|probs?|probas?|probability|logits?)")
_PRED = re.compile(r"(y_?)?(preds?|hat)|predict(ed|ions?)?|(pred|predicted)_?(label|class|y)")
_OF_A_CLASS = re.compile(r"_?(p|prob|proba|probability|score|pred|logit)[_(].+")
_NEITHER = re.compile(r"@\d+|unnamed:_0|_*index.*|(.*_)?(id|idx|key|weight|fold|split)|confidence|conf")


def is_usual(name: str) -> bool:
    """Whether this heading is a usual one for the truth, the scores or the predictions."""
    return any(pattern.fullmatch(name) for pattern in (_TRUTH, _SCORE, _PRED))


@dataclass
class _Picker:
    """Reads a header's names and, where they do not settle it, the first cells under them."""

    header: ColumnNames

    @property
    def names(self) -> Sequence[str]:
        return self.header.names

    @cached_property
    def _values(self) -> Callable[[int], set[Label]]:
        """The values that a column begins with, folded."""
        sample = self.header.sample()

        @cache
        def values(index: int) -> set[Label]:
            cells = dict.fromkeys(
                str(cell) for cell in map(plain, sample[index][:SAMPLE]) if cell is not None
            )
            return {_value(cell) for cell in islice(cells, 500) if cell.strip().lower() not in MISSING}

        return values

    def _free(self, pattern: re.Pattern[str], taken: set[int]) -> list[int]:
        return [i for i, name in enumerate(self.names) if i not in taken and pattern.fullmatch(heading(name))]

    def _has_fractions(self, index: int) -> bool:
        return any(isinstance(value, float) for value in self._values(index))

    def _are_probabilities(self, index: int) -> bool:
        values = self._values(index)
        return self._has_fractions(index) and all(not isinstance(v, str) and 0 <= v <= 1 for v in values)

    def _others(self, taken: set[int]) -> list[int]:
        return sorted(set(range(len(self.names))) - taken - set(self._free(_NEITHER, taken)))

    def pick_truth(self, taken: set[int]) -> int:
        """The one column that is named like a truth, or else the one that can be nothing else."""
        found = self._free(_TRUTH, taken)
        if not found:
            outputs = {i for pattern in (_SCORE, _PRED, _OF_A_CLASS) for i in self._free(pattern, taken)}
            found = self._others(taken | outputs)
        if len(found) != 1:
            raise self.doubt("the truth", None)
        return found[0]

    def labels(self, truth: int) -> list[Label]:
        """The labels that a column begins with."""
        return sorted(self._values(truth), key=order)

    def pick_model(self, taken: set[int], labels: list[Label], positive: Any) -> dict[str, list[int]] | None:
        """The scores, or without any the predictions. None if that is in doubt."""
        free = [index for index in range(len(self.names)) if index not in taken]
        preds = self._free(_PRED, taken)
        scores = self._free(_SCORE, taken) + [index for index in preds if self._has_fractions(index)]
        preds = [index for index in preds if index not in scores]
        few = labels if len(labels) * len(free) <= 10**5 else []
        own = {
            i: label
            for i in free
            for label in few
            if names_class(self.names[i], label) and self._has_fractions(i)
        }
        if len(labels) > 2:
            if len(own) == len(labels) == len(set(own.values())):
                return {_SCORES: list(own)}
            scores = []
        elif own and not scores:
            pairs = [pair for pair in OBVIOUS if set(labels) <= set(pair)]
            wanted = fold(str(positive)) if positive is not None else pairs[0][1] if pairs else None
            # Without a positive class, any of them leads to the question which it is.
            scores = [i for i, label in own.items() if label == wanted] or list(own)[:1]
        elif own:
            return None
        elif not scores and not preds and len(others := self._others(taken)) == 1:
            scores = [index for index in others if self._are_probabilities(index)]
        if len(scores) == 1:
            values = self._values(scores[0])
            # Never under a half, it may be the confidence of the predicted class.
            confident = self._are_probabilities(scores[0]) and min(values) >= 0.5  # type: ignore[operator]
            return None if confident and scores[0] not in own else {_SCORES: scores}
        return {_PREDICTIONS: preds} if len(preds) == 1 and not scores else None

    def doubt(self, what: str, truth: int | None) -> InputError:
        """The refusal to pick, with a likely call."""
        columns = self._others(set()) or list(range(len(self.names)))
        if truth is None:
            labelled = [i for i in columns if len(self._values(i)) > 1 and not self._has_fractions(i)]
            likely = self._free(_TRUTH, set()) or [i for i in labelled if i not in self._free(_PRED, set())]
            truth = min(likely or columns, key=lambda index: len(self._values(index)))
        rest = [index for index in columns if index != truth] or columns
        labels = self._values(truth)
        kinds = {
            i: (
                self._are_probabilities(i) and len(labels) < 3,
                self._values(i) == labels,
                self._has_fractions(i),
            )
            for i in rest
        }
        negative = {i for i in rest for pair in OBVIOUS if names_class(self.names[i], pair[0])}
        model = max(rest, key=lambda i: (kinds[i], i not in negative))
        role = "pred" if kinds[model][1] else "score"
        names, file = [self.header.reference(index) for index in (truth, model)], self.header.file
        if file:
            file = "-" if file == "standard input" else file
            call = "cutline evaluate " + " ".join(
                map(_quoted, [file, "--truth", names[0], f"--{role}", names[1]])
            )
        else:
            call = f"cutline.evaluate({names[0]!r}, y_{role}={names[1]!r}, data=...)"
        message = (
            f"The header does not settle which column holds {what}. "
            f"The columns are {listing(self.names, 30)}. "
            "Name them with y_true (--truth) and y_score (--score) or y_pred (--pred), for example:\n  "
            f"{call}"
        )
        return self.header.refusal("ambiguous-columns", message)


def find_columns(
    given: Mapping[str, Any],
    header: ColumnNames,
    positive: Any,
    truths: ColumnNames | None = None,
    pick: bool = True,
) -> tuple[dict[str, list[int]], dict[str, Field]]:
    """For each input that the table holds, the positions of its columns and its field.

    With `pick`, a truth or a model that was left out is picked. `truths` names the columns of a
    second file, which holds the truth.
    """
    home, picker = truths or header, _Picker(header)
    of_truth = picker if truths is None else _Picker(truths)
    found = header.locate({key: value for key, value in given.items() if key != "truth"})
    found |= home.locate({key: value for key, value in given.items() if key == "truth"})
    named = set(found)
    if pick and "truth" not in given:
        beside = home.locate({"key": given["key"]}) if truths else found
        found["truth"] = [of_truth.pick_truth({index for columns in beside.values() for index in columns})]
    if pick and not any(Field(key).per_class for key in given.keys() - {"truth"}):
        taken = {i for key, columns in found.items() for i in columns if not (truths and key == "truth")}
        truth = found["truth"][0] if len(found.get("truth", ())) == 1 else None
        model = None if truth is None else picker.pick_model(taken, of_truth.labels(truth), positive)
        if model is None:
            raise picker.doubt("the model's output", None if truths else truth)
        found |= model
    fields = {
        key: Field(
            key, tuple((home if key == "truth" else header).names[i] for i in columns), key not in named
        )
        for key, columns in found.items()
    }
    return found, fields


def _value(cell: str) -> Label:
    share = fold(cell.strip().removesuffix("%"))
    return share / 100 if cell.strip().endswith("%") and not isinstance(share, str) else fold(cell)


def _quoted(word: str) -> str:
    quoted = shlex.quote(word)
    return f'"{word}"' if os.name == "nt" and quoted != word else quoted
