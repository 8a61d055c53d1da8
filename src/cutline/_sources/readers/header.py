"""Where a table begins among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from cutline._sources.columns.picking import is_usual
from cutline._sources.readers.reader import ReadOptions
from cutline._sources.spelling import MISSING, heading, tidy

# A row's number in its file, and its cells.
Record = tuple[int, Sequence[str]]

# The rows in which the header is looked for.
FIRST_ROWS = 300
_NUMBER = re.compile(r"[-+−$€£]{0,2} ?([.,]?\d[\d.,' ]*(e[-+]?\d+)?|inf|infinity) ?[%$€£]?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """Whether a cell is written like a number."""
    return len(cell) < 500 and bool(_NUMBER.fullmatch(cell))


class Header:
    """The search for a table's header among the first rows that are not blank.

    `position` is the header's index in `rows`, or None. `fit` is higher the more the rows look like a table.
    Nothing is refused here, so that separators or sheets can be compared.
    """

    def __init__(self, records: Iterable[Record], options: ReadOptions) -> None:
        self.missing = MISSING | {word.lower() for word in options.missing}
        records = list(records)
        self.is_cut, self.keeps_blanks = len(records) == FIRST_ROWS, options.keeps_blanks
        self.with_blanks = [number for number, _ in records]
        found = [(number, row) for number, cells in records if any(row := [tidy(cell) for cell in cells])]
        self.numbers, self.rows = [number for number, _ in found], [row for _, row in found]
        widths = Counter(len(row) for row in self.rows if not row[0].startswith("# "))
        self.width = max(widths, key=lambda width: (width > 1, widths[width], width), default=1)
        # Each distinct row counts once, so that a repeated header does not pass for data.
        full = dict.fromkeys(tuple(row) for row in self.rows if len(row) == self.width)
        self.cells = [Counter(row[index] for row in full) for index in range(self.width)]
        self.numeric = [index for index, cells in enumerate(self.cells) if self._are_numbers(cells)]
        if not self.numeric:
            # A rare class that is always predicted rightly recurs only across the columns.
            self.cells = [Counter(cell for row in full for cell in row)] * self.width
        self.evidence, named = self._by_names({heading(name) for name in options.wanted})
        self.position = self._by_content() if named is None else named
        self.fit = (self.evidence, widths[self.width]) if self.width > 1 else ((0, 0), 0)

    @property
    def advice(self) -> str:
        """How to help the search, if the rows under the header are uneven, or it may lie further down."""
        uneven = len({len(row) for row in self.rows[self.position :] if not row[0].startswith("#")}) > 1
        unsure = not any(self.evidence) and (self.position is None or not self.numeric)
        if not uneven and not (unsure and self.is_cut):
            return ""
        return (
            f"The header is looked for in the first {FIRST_ROWS} lines. "
            "If other lines stand above it, skip them with skip_lines (--skip-lines)."
        )

    def _are_numbers(self, cells: Counter[str]) -> bool:
        kinds = Counter(is_number(cell) for cell in cells.elements() if cell.lower() not in self.missing)
        return kinds[True] >= max(kinds[False], 1)

    def over_numbers(self, row: Sequence[str]) -> list[bool]:
        """For each cell of the row that is filled in a column of numbers, whether it is a number."""
        return [is_number(row[index]) for index in self.numeric if row[index].lower() not in self.missing]

    def signs_of_data(self, row: Sequence[str]) -> int:
        """How many of two signs the row shows: a cell that recurs, and numbers where others have them."""
        if len(row) != self.width:
            return 0
        recurs = any(cell and cells[cell] > 1 for cell, cells in zip(row, self.cells, strict=True))
        numbers = self.over_numbers(row)
        return recurs + (bool(numbers) and all(numbers) if self.numeric else recurs)

    def _by_names(self, wanted: set[str]) -> tuple[tuple[int, int], int | None]:
        """The first row with most of the user's column names, and then of the usual ones."""
        best, at, above = (0, 0), None, 0
        for index, row in enumerate(self.rows):
            names, signs = {heading(cell.removeprefix("# ")) for cell in row}, self.signs_of_data(row)
            found = len(wanted & names), 0 if signs else sum(map(is_usual, names))
            # A title or two may look like data, but only a plain header makes them titles.
            if found > best and (not above or (sum(found) > 1 and signs < 2)):
                best, at = found, index
            if (above := above + (signs == 2)) > 2 or (signs == 2 and at is not None and sum(best) > 1):
                break
        return best, at

    def _by_content(self) -> int | None:
        """The fullest of the rows above the data, the last of equals."""
        start = next((i for i, row in enumerate(self.rows) if self.signs_of_data(row)), len(self.rows))
        above = [i for i in range(start) if len(self.rows[i]) > 1 or self.width == 1]
        above = [i for i in above if len(self.rows[i]) == self.width or not self.rows[i][0].startswith("#")]
        if not self.numeric:
            # Among rows of text, those under the first full one may be data of rare classes.
            above = [i for i in above if len(self.rows[i]) == self.width and all(self.rows[i])][:1] or above
        return max(reversed(above), key=lambda i: sum(map(bool, self.rows[i])), default=None)
