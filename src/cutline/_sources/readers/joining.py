"""Columns from a second file, such as the truth, matched to the scores by a key."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import Place, Spot, counted, shown
from cutline._sources.readers.reader import Reader, parsing, remark
from cutline._tally.batch import Array

_REPEATED, _NO_TRUTH, _NO_SCORES = "repeated", "scores but no truth", "a truth but no scores"


class Join:
    """A table's keys and some of its columns, held in memory in order of key."""

    def __init__(self, reader: Reader, key: int, columns: list[int], drop_missing: bool) -> None:
        self.name, self.drop_missing = reader.file or "truth_file", drop_missing
        # For each kind of mismatch: how many keys have it, and the first of them with its place.
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, tuple[str, Spot]] = {}
        frames = []
        for cells, place in reader.read(sorted({key, *columns})):
            own = {"key": _keys(cells[key], place), "number": place.take(np.arange(len(cells[key]))).numbers}
            frames.append(pl.DataFrame(own | {str(index): cells[index] for index in columns}))
        if not sum(map(len, frames)):
            raise InputError("no-rows", f"There are no rows in {self.name}.")
        with parsing(reader.file):
            frame = pl.concat(frames, how="vertical_relaxed").sort("key", maintain_order=True).rechunk()
        self.keys, numbers, *self.columns = frame
        self.place, self.matched = replace(place, numbers=numbers.to_numpy()), np.zeros(len(frame), bool)
        self._note(_REPEATED, self.keys.eq_missing(self.keys.shift()).to_numpy(), self.keys, self.place)
        self._check_repeats()

    def look_up(self, cells: pl.Series, place: Place) -> tuple[list[pl.Series], Place]:
        """The columns at these keys, null where a key is unknown, and `place` with their rows added."""
        keys = _keys(cells, place)
        rows = self.keys.search_sorted(keys).clip(upper_bound=len(self.keys) - 1)
        known, at = self.keys.gather(rows) == keys, rows.to_numpy()
        found = known.to_numpy()
        self._note(_REPEATED, found & (self.matched[at] | ~keys.is_first_distinct().to_numpy()), keys, place)
        self._note(_NO_TRUTH, ~found, keys, place)
        self.matched[at[found]] = True
        columns = [column.gather(rows.set(~known, None)) for column in self.columns]
        return columns, replace(place, truth=self.place.take(at))

    def check(self) -> None:
        """Refuse keys that did not match one to one, once all the scores have been read."""
        self._check_repeats()
        self._note(_NO_SCORES, ~self.matched, self.keys, self.place)
        if (counts := self.counts) and not (self.drop_missing and self.matched.any()):
            found = "; ".join(f"{counted(n, 'key')} with {k}, {self._such_as(k)}" for k, n in counts.items())
            advice = "To leave those rows out, pass drop_missing=True (--drop-missing)."
            advice = advice if self.matched.any() else "None match: is key (--key) the right column?"
            message = f"Found {found}. {advice}"
            raise self._refusal("unmatched-keys", next(iter(counts)), counts.total(), message)
        if unused := self.counts[_NO_SCORES]:
            remark(f"Left out {counted(unused, 'row')} of {self.name} with no scores.")

    def _check_repeats(self) -> None:
        if rows := self.counts[_REPEATED]:
            found = f"{counted(rows, 'row')} whose key (--key) an earlier row has too"
            message = f"Found {found}, {self._such_as(_REPEATED)}. Each key must occur once in each file."
            raise self._refusal("repeated-keys", _REPEATED, rows, message)

    def _note(self, kind: str, marked: Array, keys: pl.Series, place: Place) -> None:
        if marked.any():
            self.counts[kind] += int(marked.sum())
            self.examples.setdefault(kind, (keys[first := int(marked.argmax())], place.at(first)))

    def _such_as(self, kind: str) -> str:
        return f"such as {shown(self.examples[kind][0])} at {self.examples[kind][1]}"

    def _refusal(self, code: str, kind: str, count: int, message: str) -> InputError:
        key, spot = self.examples[kind]
        return InputError(code, message, count=count, value=key, **spot.details)


def _keys(cells: pl.Series, place: Place) -> pl.Series:
    """Keys as text, so that the 7 of one format is the "7" or 7.0 of another."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise InputError("bad-shape", f"key (--key) holds values of the type {cells.dtype}, not ids.")
    text = cells.bin.encode("hex") if cells.dtype == pl.Binary else cells.cast(pl.String)
    if not cells.dtype.is_integer():
        text = text.str.strip_chars().str.replace(r"^(-?\d+)\.0$", "${1}")
    if (empty := text.fill_null("") == "").any():
        raise place.at(empty.arg_true()[0]).refusal("unmatched-keys", "has no value for key (--key).")
    return text
