"""Which rows of a text file or a sheet are its header, its data, and neither."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import Place, Spot, counted, listing, shown
from cutline._sources.picking import is_usual
from cutline._sources.spelling import MISSING, heading, tidy
from cutline._sources.tables import Part, Reading, remark

# A row's number in its file, and its cells.
Record = tuple[int, Sequence[str]]

HEAD = 300
MOST_COLUMNS = 100_000
_NUMBER = re.compile(r"[-+−$€£]{0,2} ?([.,]?\d[\d.,' ]*(e[-+]?\d+)?|inf|infinity) ?[%$€£]?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg)\b\W*", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """Whether a cell is written like a number."""
    return len(cell) < 500 and bool(_NUMBER.fullmatch(cell))


class Grid:
    """What the first rows say of a table. Building one refuses nothing, so that several can be compared."""

    def __init__(self, head: Iterable[Record], reading: Reading, file: str, unit: str) -> None:
        self.file, self.unit, self.comments = file, unit, 0
        self._missing = MISSING | {word.lower() for word in reading.missing}
        self.rows = [(number, row) for number, cells in head if any(row := [tidy(cell) for cell in cells])]
        widths = Counter(len(row) for _, row in self.rows if not row[0].startswith("# "))
        self.width = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
        # Each distinct row counts once, so that a repeated header does not pass for data.
        full = dict.fromkeys(tuple(row) for _, row in self.rows if len(row) == self.width)
        self._cells = [Counter(column) for column in zip(*full, strict=True)]
        self._numeric = [index for index, cells in enumerate(self._cells) if self._are_numbers(cells)]
        wanted = {heading(name) for name in reading.wanted}
        top = next((i for i, (_, row) in enumerate(self.rows) if self._is_data(row) == 2), len(self.rows))
        fits = [
            (
                len(wanted.intersection(names := _headings(row))),
                0 if self._is_data(row) else sum(map(is_usual, set(names))),
            )
            for _, row in self.rows[: top + 1]
        ]
        named = max(fits, default=(0, 0))
        self._at = fits.index(named) if any(named) else self._unnamed_header()
        # How well the rows read this way, to choose a separator by.
        self.fit = (named if self.width > 1 else (0, 0), widths[self.width] * (self.width > 1))

    def _are_numbers(self, cells: Counter[str]) -> bool:
        kinds = Counter(is_number(cell) for cell in cells.elements() if cell.lower() not in self._missing)
        return kinds[True] >= max(kinds[False], 1)

    def _is_data(self, row: Sequence[str]) -> int:
        """0, 1 or 2: how many of the signs of data the row has, recurring cells and numbers among numbers."""
        if len(row) != self.width or not self._cells:
            return 0
        recurs = any(cell and cells[cell] > 1 for cell, cells in zip(row, self._cells, strict=True))
        numbers = [row[index] for index in self._numeric if row[index].lower() not in self._missing]
        return recurs + bool(all(map(is_number, numbers)) and (numbers or (recurs and not self._numeric)))

    def _unnamed_header(self) -> int | None:
        """The fullest of the rows above the data, the last of equals."""
        start = next((i for i, (_, row) in enumerate(self.rows) if self._is_data(row)), len(self.rows))
        above = [i for i in range(start) if len(self.rows[i][1]) > 1 or self.width == 1]
        if not self._numeric:
            # Among rows of text, those under the first full one may be data of rare classes.
            full = [i for i in above if len(self.rows[i][1]) == self.width and all(self.rows[i][1])]
            above = full[:1] or above
        return max(reversed(above), key=lambda i: sum(map(bool, self.rows[i][1])), default=None)

    def settle(self, row_names: bool = False) -> list[str]:
        """The columns' names. With `row_names`, the header has no cell for the first column."""
        if not self.rows:
            raise InputError("no-rows", f"{self.file} is empty.", file=self.file)
        if self._at is None:
            at = next((i for i, (_, row) in enumerate(self.rows) if len(row) == self.width), 0)
            self._check_headless(*self.rows[at])
            header, self.start, self.body = [""] * self.width, self.rows[at][0], self.rows[at:]
            remark(f"{self.file} has no header, so {self.unit} {self.start} is data.")
        else:
            at = self._at
            header, self.start, self.body = self.rows[at][1], self.rows[at][0] + 1, self.rows[at + 1 :]
            header = [""] * (row_names and len(header) == self.width - 1) + header
            self._check_units()
        for number, row in self.rows[:at]:
            if self._at is None and any(map(is_number, row[1:])) and not row[0].startswith("#"):
                raise self._ragged(number, row, self.width)
        if at:
            remark(f"Skipped {counted(at, self.unit)} above the table in {self.file}.")
        self._header = _headings(self.rows[at][1]) if self._at is not None else []
        self._least = max((index + 1 for index, name in enumerate(header) if name), default=len(header))
        self._named, self.width = len(header), max(self.width, len(header))
        header[0] = header[0].removeprefix("# ")
        return [name or f"@{index + 1}" for index, name in enumerate(header)]

    def _check_headless(self, number: int, row: list[str]) -> None:
        counting = [str(index) for index in range(len(row))]
        if row == ["", *counting[:-1]] or (
            row == counting and any(cells[cell] == 1 for cell, cells in zip(row, self._cells, strict=True))
        ):
            raise self.spot(number).refusal(
                "ambiguous-header",
                f"holds {listing(row)}, which could be data or the names that pandas gives to columns. "
                "If they are names, use them, as in --truth 0 --score 1. If not, add a header.",
            )

    def _check_units(self) -> None:
        if len(self.body) < 3 or self._is_data(row := self.body[0][1]) or len(row) != self.width:
            return
        cells = [row[index] for index in self._numeric if row[index].lower() not in self._missing]
        again = _headings(row) == _headings(self.rows[self._at or 0][1])
        if cells and not any(map(is_number, cells)) and not row[0].startswith("#") and not again:
            message = f"holds {listing(row)}, which looks like units or a second header, not data. Remove it."
            raise self.spot(self.body[0][0]).refusal("not-data", message)

    def spot(self, number: int) -> Spot:
        return Spot(self.file, self.unit, number)

    def is_header(self, cell: str) -> bool:
        """Whether a cell holds the name of some column."""
        return _headings([cell])[0] in self._header

    def part(self, records: Iterable[Record], columns: Sequence[int]) -> Part:
        """These columns of the records that are data."""
        numbers, kept, names = [], [], set(self._header) - {""}
        probe = next((index for index, name in enumerate(self._header) if name), 0)
        # Few cells need a closer look, and most of those recur.
        plain: set[str] = set()
        for number, row in records:
            usual = len(row) == self._named and (cell := row[probe]) and "#" not in row[0]
            if usual and cell not in plain and not cell[-1].isdigit():
                usual = bool(tidy(cell)) and _headings([cell])[0] not in names
                if usual and len(plain) < HEAD:
                    plain.add(cell)
            elif usual and cell not in plain:
                usual = cell[0].isdigit() and cell not in names
            if usual or self._keeps(number, row):
                numbers.append(number)
                kept.append([row[index] if index < len(row) else "" for index in columns])
        cells = zip(*kept, strict=True) if kept else [() for _ in columns]
        series = {index: pl.Series(each, dtype=pl.String) for index, each in zip(columns, cells, strict=True)}
        return series, Place(self.file, self.unit, 0, np.array(numbers, int))

    def _keeps(self, number: int, cells: Sequence[str]) -> bool:
        row = [cell.strip() for cell in cells]
        if not any(row):
            return False
        if self._is_comment(row):
            self.comments += 1
            return False
        if len(row) == len(self._header) and (names := _headings(row)):
            if names == self._header:
                return False
            if sorted(names) == sorted(self._header):
                raise self.spot(number).refusal("not-data", "is the header again, in another order.")
        if not self._least <= len(row) <= self.width or any(row[self._named :]):
            raise self._ragged(number, row, self._named)
        return True

    def _is_comment(self, row: list[str]) -> bool:
        if not row[0].startswith("#") or row[0].lower() in self._missing:
            return False
        if not any(row[1:]):
            return (
                " " in row[0]
                or len(row) == 1
                or not any(cell[:1] == "#" for cell in self._cells[0].keys() - {row[0]})
            )
        if " " not in row[0]:
            return False
        if len(row) != self.width:
            return row[0].lstrip("#").startswith(" ")
        return not any(
            is_number(cell) or cells[cell] > 1 for cell, cells in zip(row[1:], self._cells[1:], strict=True)
        )

    def _ragged(self, number: int, row: list[str], width: int) -> InputError:
        advice = (
            "Quote any cell that holds the separator." if len(row) > width else "Complete it or remove it."
        )
        message = f"has {counted(len(row), 'cell')} ({listing(row, 5)}), but the table has {width}. {advice}"
        return self.spot(number).refusal("ragged-row", message)

    def finish(self, last: Sequence[Record]) -> None:
        """Refuse a row of totals at the end of the table, given its last records."""
        rows = [(number, row) for number, cells in last if any(row := [cell.strip() for cell in cells])]
        if rows and rows[-1][0] >= self.start:
            number, row = rows[-1]
            word = next(cell for cell in row if cell)
            others = (cells for at, cells in (*self.body, *rows) if at != number)
            if _TOTAL.fullmatch(word) and row.count(word) == 1 and not any(word in cells for cells in others):
                message = f"begins with {shown(word)}, so it looks like totals, not data. Remove it."
                raise self.spot(number).refusal("not-data", message)
        if self.comments:
            remark(f"Skipped {counted(self.comments, 'comment')} in {self.file}.")

    def has_points(self, columns: Collection[int]) -> set[int]:
        """Those of these columns whose first cells show a decimal point, if none shows a comma."""
        cells = {i: "".join(row[i] for _, row in self.body if len(row) == self.width) for i in columns}
        commas = any("," in text for text in cells.values())
        return set() if commas else {index for index, text in cells.items() if "." in text}


def _headings(row: Sequence[str]) -> list[str]:
    return [heading(cell.removeprefix("# ")) for cell in row]


def check_width(width: int, spot: Spot) -> None:
    """Refuse a row of too many cells."""
    if width > MOST_COLUMNS:
        raise spot.refusal("too-many-columns", f"has more than the limit of {MOST_COLUMNS:,} columns.")
