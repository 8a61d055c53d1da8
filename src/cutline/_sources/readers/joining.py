"""The truth from a second file, matched to the scores by a key."""

from dataclasses import replace

import numpy as np
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import Place, Spot, counted, shown
from cutline._sources.readers.tables import Table, parsing, remark


class Truths:
    """A table's keys and labels, held in memory in order of key."""

    def __init__(self, table: Table, key: int, columns: list[int], drop_missing: bool) -> None:
        self.name, self.drop_missing = table.file or "truth_file", drop_missing
        frames, self.place = [], Place(table.file)
        for part, self.place in table.read(sorted({key, *columns})):
            labels = {str(index): part[index] for index in columns}
            numbers = self.place.take(np.arange(len(part[key]))).numbers
            frames.append(pl.DataFrame({"key": _keys(part[key], self.place), "number": numbers, **labels}))
        if not sum(map(len, frames)):
            raise InputError("no-rows", f"There are no rows in {self.name}.")
        with parsing(table.file):
            frame = pl.concat(frames, how="vertical_relaxed").sort("key", maintain_order=True).rechunk()
        self.keys, self.numbers, self.labels = (
            frame["key"],
            frame["number"].to_numpy(),
            frame.get_columns()[2:],
        )
        if len(repeats := (self.keys[1:] == self.keys[:-1]).arg_true()):
            raise _repeated(len(repeats), *self._own(repeats[0] + 1))
        self.matched = np.zeros(len(frame), bool)
        # For each kind of trouble among the scores: its rows, and the key and the place of the first.
        self.trouble: dict[str, tuple[int, str, Spot]] = {}

    def _own(self, row: int) -> tuple[str, Spot]:
        return self.keys[row], Spot(self.place.file, self.place.unit, int(self.numbers[row]))

    def of(self, cells: pl.Series, place: Place) -> tuple[list[pl.Series], Place]:
        """The labels of these keys, missing where there is none, and the place with their rows added."""
        keys = _keys(cells, place)
        rows = self.keys.search_sorted(keys).clip(upper_bound=len(self.keys) - 1)
        known, at = self.keys.gather(rows) == keys, rows.to_numpy()
        found = known.to_numpy()
        again = found & (self.matched[at] | ~keys.is_first_distinct().to_numpy())
        self.matched[at[found]] = True
        for kind, marked in (("repeated", again), ("unmatched", ~found)):
            if marked.any():
                first = int(marked.argmax())
                before, key, spot = self.trouble.get(kind, (0, keys[first], place.at(first)))
                self.trouble[kind] = before + int(marked.sum()), key, spot
        labels = [column.gather(rows.set(~known, None)) for column in self.labels]
        return labels, replace(place, truth=Place(self.place.file, self.place.unit, 0, self.numbers[at]))

    def check(self) -> None:
        """Refuse keys that did not match one to one, once all the scores have been read."""
        if "repeated" in self.trouble:
            raise _repeated(*self.trouble["repeated"])
        sides = {"scores but no truth": self.trouble["unmatched"]} if "unmatched" in self.trouble else {}
        if unused := int((~self.matched).sum()):
            sides["a truth but no scores"] = (unused, *self._own(int(self.matched.argmin())))
        text = "; ".join(
            f"{counted(rows, 'key')} with {what}, such as {shown(key)} at {spot}"
            for what, (rows, key, spot) in sides.items()
        )
        if sides and not (self.drop_missing and self.matched.any()):
            advice = "To leave those rows out, pass drop_missing=True (--drop-missing)."
            advice = advice if self.matched.any() else "None match: is key (--key) the right column?"
            _, key, spot = next(iter(sides.values()))
            count = sum(rows for rows, _, _ in sides.values())
            raise InputError(
                "unmatched-keys", f"Found {text}. {advice}", count=count, value=key, **spot.details
            )
        if unused:
            remark(f"Left out {counted(unused, 'row')} of {self.name} with no scores.")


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


def _repeated(count: int, key: str, spot: Spot) -> InputError:
    message = (
        f"Found {counted(count, 'row')} whose key (--key) an earlier row has too, such as {shown(key)} at "
        f"{spot}. "
        "Each key must occur once in each file."
    )
    return InputError("repeated-keys", message, count=count, value=key, **spot.details)
