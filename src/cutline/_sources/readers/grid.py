"""Which rows of a text file or a sheet are data, which are skipped, and which are refused."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import Place, Spot, counted, listing, shown
from cutline._sources.readers.header import Header, Record, is_number
from cutline._sources.readers.reader import RawChunk, file_refusal, remark

MOST_COLUMNS = 25_000
# What may surround a name in a header that comes again, as when files are joined end to end.
PADDING = ' \t\xa0\ufeff"#'
_UNIT = re.compile(r"\(\D*\)|\[\D*\]")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg)\W*", re.IGNORECASE)


class Grid:
    """A table under its header. With `row_names`, the header may lack a cell for the first column."""

    def __init__(self, header: Header, file: str, unit: str, row_names: bool = False) -> None:
        if not header.rows:
            raise file_refusal("no-rows", file, "is empty.")
        self.header, self.file, self.unit, self.comments = header, file, unit, 0
        if header.position is None:
            top = first = next((i for i, row in enumerate(header.rows) if len(row) == header.width), 0)
            titles = [""] * header.width
            self._check_headless(top)
        else:
            top, first = header.position, header.position + 1
            titles = [""] * (row_names and len(header.rows[top]) == header.width - 1) + header.rows[top]
            if not header.numeric and not any(header.evidence):
                remark(f"Took {self._spot(header.numbers[top])} for the header.")
        if top:
            remark(f"Skipped {counted(top, unit)} above the table in {file}.")
        self.body = header.rows[first:]
        self.start = header.numbers[first] if self.body else header.numbers[top] + 1
        self.names = [name.removeprefix("# ") or f"@{index + 1}" for index, name in enumerate(titles)]
        # A row needs a cell for each name, and may go on with empty cells as far as the others do.
        self._least = max((index + 1 for index, name in enumerate(titles) if name), default=len(titles))
        self.width = max(header.width, len(titles))
        # A header of numbers cannot be told from data when it comes again.
        self._again = [] if all(not name or is_number(name) for name in titles) else _bare(titles)
        self.suspects = {"", *self._again}
        self._has_hashes = any(row[0].startswith("#") and header.signs_of_data(row) for row in self.body)
        self._check_units()
        if header.keeps_blanks and header.position is not None:
            self.start = next((n for n in header.with_blanks if n > header.numbers[top]), self.start)

    def _spot(self, number: int) -> Spot:
        return Spot(self.file, self.unit, number)

    def _check_headless(self, top: int) -> None:
        header = self.header
        for number, row in zip(header.numbers, header.rows[:top], strict=False):
            if any(map(is_number, row)) and not row[0].startswith("#"):
                raise self._ragged(number, row, header.width)
        row, spot = header.rows[top], self._spot(header.numbers[top])
        counting = [str(index) for index in range(len(row))]
        unique = any(cells[cell] == 1 for cell, cells in zip(row, header.cells, strict=False))
        if row == ["", *counting[:-1]] or (row == counting and unique):
            raise spot.refusal(
                "ambiguous-header",
                f"holds {listing(row)}, which could be data or the names that pandas gives to columns. "
                "If they are names, use them, as in --truth 0 --score 1. If not, add a header.",
            )
        remark(f"Found no header, so {spot} is data.")

    def _check_units(self) -> None:
        if len(self.body) < 3 or len(row := self.body[0]) != self.header.width:
            return
        numbers = self.header.over_numbers(row)
        words = numbers and not any(numbers) and not self.header.signs_of_data(row)
        bracketed = [all(_UNIT.fullmatch(cell) for cell in each if cell) for each in self.body]
        if (words or (bracketed[0] and sum(bracketed) == 1)) and self._keeps(self.start, row):
            message = f"holds {listing(row)}, which looks like units or a second header, not data. Remove it."
            raise self._spot(self.start).refusal("not-data", message)

    def chunk(self, records: Iterable[Record], columns: Sequence[int]) -> RawChunk:
        """These columns of the records that are data."""
        numbers, kept = [], []
        for number, row in records:
            usual = len(row) == len(self.names) and "#" not in row[0]
            if (usual and row[0].strip(PADDING).lower() not in self.suspects) or self._keeps(number, row):
                numbers.append(number)
                kept.append(row)
            elif row and "#" in row[0]:
                self.comments += 1
        cells = {i: pl.Series("", [r[i] if i < len(r) else "" for r in kept], pl.String) for i in columns}
        return cells, Place(self.file, self.unit, 0, np.array(numbers, int))

    def _keeps(self, number: int, cells: Sequence[str]) -> bool:
        row = [cell.strip() for cell in cells]
        if not any(row):
            return self.header.keeps_blanks and max(len(row), 1) >= len(self.names)
        if self._is_comment(row) or _bare(row) == self._again:
            return False
        if sorted(_bare(row)) == sorted(self._again):
            raise self._spot(number).refusal("not-data", "is the header again, in another order.")
        if not self._least <= len(row) <= self.width or any(row[len(self.names) :]):
            raise self._ragged(number, row, len(self.names))
        return True

    def _is_comment(self, row: list[str]) -> bool:
        """Whether a row that begins with `#` is prose, and not an id or a label such as `#12`."""
        first, *rest = row
        if not first.startswith("#") or first.lower() in self.header.missing:
            return False
        if not any(rest):
            return not rest or " " in first or self.header.cells[0][first] < 2
        if len(row) != self.header.width:
            return first.lstrip("#").startswith(" ") and not self._has_hashes
        beside = zip(rest, self.header.cells[1:], strict=True)
        return " " in first and not any(
            is_number(cell) or (cell and cells[cell] > 1) for cell, cells in beside
        )

    def _ragged(self, number: int, row: list[str], width: int) -> InputError:
        advice = "Quote any cell that holds the separator." if len(row) > width else "Complete or remove it."
        message = f"has {counted(len(row), 'cell')} ({listing(row, 5)}), but the table has {width}. {advice}"
        return self._spot(number).refusal("ragged-row", message)

    def finish(self, last: Sequence[Record]) -> None:
        """Refuse a row of totals among the table's last records, and tell of its comments."""
        rows = {n: row for n, cells in last if n >= self.start and any(row := [c.strip() for c in cells])}
        seen = dict(zip(self.header.numbers, self.header.rows, strict=True)) | rows
        words = Counter(cell for number, row in seen.items() if number >= self.start for cell in row)
        for number in list(rows)[-3:]:
            # A class may be called "average", but then the word comes again.
            if _TOTAL.fullmatch(word := next(filter(None, rows[number]))) and words[word] == 1:
                message = f"begins with {shown(word)}, so it looks like totals, not data. Remove it."
                raise self._spot(number).refusal("not-data", message)
        if self.comments:
            remark(f"Skipped {counted(self.comments, 'comment')} in {self.file}.")


def _bare(row: Sequence[str]) -> list[str]:
    return [cell.strip(PADDING).lower() for cell in row]


def check_width(width: int, spot: Spot) -> None:
    """Refuse a row of too many cells."""
    if width > MOST_COLUMNS:
        raise spot.refusal("too-many-columns", f"has more than the limit of {MOST_COLUMNS:,} columns.")
