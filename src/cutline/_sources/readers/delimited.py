"""CSV and its kin. Polars parses each block of lines, and leaves the irregular ones to Python's `csv`."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import EXACT, Place, Spot
from cutline._sources.readers.grid import PADDING, Grid, check_width
from cutline._sources.readers.header import HEAD, Head, Record, is_number
from cutline._sources.readers.tables import POLARS_ERRORS, Part, Reading, Table
from cutline._sources.readers.text import LONGEST_LINE, Text, count, too_long

# Of those that fit equally well, the first wins: `1;0,5` holds a decimal comma.
_SEPARATORS = "\t;|,"


class DelimitedTable(Table):
    """A text file with a row on each line."""

    file: str
    is_text = True

    def __init__(self, text: Text, reading: Reading) -> None:
        self.text, self.reading, self.file = text, reading, text.file
        lines: list[str] = []
        for block, _ in text.blocks(1 << 16):
            lines += block.decode().split("\n", HEAD - len(lines))[:-1]
            if (
                len(lines) == HEAD
                or sum(map(len, lines[10:])) > 1 << 18
                or sum(map(len, lines)) > LONGEST_LINE
            ):
                break
        separators = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or [","]
        if told := lines and re.fullmatch(r'"?sep=([\t;|,:~^])"?[\t;,]*', lines[0], re.IGNORECASE):
            separators, lines[0] = [told[1]], ""
        heads = {mark: Head(self._first_records(lines, mark), reading) for mark in separators}
        self.separator = max(heads, key=lambda mark: heads[mark].fit)
        # R's write.table quotes its row names, and gives them no cell in the header.
        row_names = all(re.match(r'"\d+"|$', line) for line in lines[1:])
        self.grid = Grid(heads[self.separator], self.file, "line", row_names)
        self.names = self.grid.names

    def _first_records(self, lines: list[str], separator: str) -> Iterator[Record]:
        with _reader(lines, separator, strict=False) as reader:
            number = 1
            for row in reader:
                check_width(len(row), Spot(self.file, "line", number))
                yield number, row
                number = reader.line_num + 1

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        floats, start = self._with_points(numeric), self.grid.start
        # The lines of a record whose quoted cell goes on in the next block.
        left: list[str] = []
        last, open_at, self.grid.comments = (b"", 1), Spot(self.file, "line", 1), 0
        for block, line in self.text.blocks(self.reading.size):
            if left:
                block, line, left = "\n".join([*left, ""]).encode() + block, line - len(left), []
            if line < start:
                block, line = b"".join(block.split(b"\n", start - line)[start - line :]), start
            part = self._regular(block, line, columns, floats) if floats else None
            part = part or self._regular(block, line, columns, set())
            part = part or self.grid.part(self._records(block, line, left), columns)
            if left:
                open_at = Spot(self.file, "line", line + count(block, "\n") - len(left))
                if sum(map(len, left)) + len(left) > LONGEST_LINE:
                    raise too_long(open_at)
            if len(part[0][columns[0]]):
                last = block, line
                yield part
        if left:
            raise open_at.refusal("bad-quotes", "opens a quote that is never closed. Is the file cut short?")
        self.grid.finish(self._tail(*last))

    def _with_points(self, numeric: Collection[int]) -> set[int]:
        """The columns for Polars to parse: those that begin with decimal points, if none has a comma."""
        rows = [row for row in self.grid.body if len(row) == self.grid.width]
        texts = {index: "".join(row[index] for row in rows) for index in numeric}
        if any("," in text for text in texts.values()):
            return set()
        return {index for index, text in texts.items() if "." in text and not is_number(self.names[index])}

    def _regular(self, block: bytes, line: int, columns: Sequence[int], floats: set[int]) -> Part | None:
        """The block's rows, if every line is one row of data."""
        quoted = b'"' in block
        if b"#" in block and re.search(rb'\n[ "]*#', b"\n" + block):
            return None
        if (
            quoted
            and b' "' in block
            and re.search(f'[\n{re.escape(self.separator)}] +"'.encode(), b"\n" + block)
        ):
            return None
        schema = {
            str(index): pl.Float64 if index in floats else pl.String for index in range(self.grid.width)
        }
        try:
            # Without a header, Polars would take a block that begins with "x^" for compressed data.
            header = self.separator.join(schema).encode() + b"\n"
            cells = pl.read_csv(header + block, separator=self.separator, schema=schema).get_columns()
        except POLARS_ERRORS:
            return None
        if (
            len(cells[0]) != count(block, "\n")
            or any(series.count() for series in cells[len(self.names) :])
            or (cells[-1].has_nulls() and self._has_short_rows(block, cells, quoted))
            or any(_may_round(cells[index]) for index in floats)
            or self._has_other_rows(cells)
        ):
            return None
        return {index: cells[index] for index in columns}, Place(self.file, "line", line)

    def _has_short_rows(self, block: bytes, cells: list[pl.Series], quoted: bool) -> bool:
        """Polars fills a short row with nulls, so the separators are counted."""
        texts = [series for series in cells if quoted and series.dtype == pl.String]
        inside = sum(series.str.count_matches(self.separator, literal=True).sum() for series in texts)
        return count(block, self.separator) - inside != len(cells[0]) * (len(cells) - 1)

    def _has_other_rows(self, cells: list[pl.Series]) -> bool:
        """Whether some row holds nothing but blanks and columns' names."""
        rows = None
        for column in sorted(cells, key=lambda series: series.dtype == pl.String):
            series = column if rows is None else column.gather(rows)
            odd = series.is_null()
            if series.dtype == pl.String:
                odd |= series.str.strip_chars(PADDING).str.to_lowercase().is_in(list(self.grid.suspects))
            rows = odd.arg_true() if rows is None else rows.filter(odd)
            if rows.is_empty():
                return False
        return True

    def _records(self, block: bytes, first: int, left: list[str]) -> Iterator[Record]:
        """The block's records. The lines of one that is unfinished are put in `left`."""
        lines, done = block.decode().split("\n")[:-1], 0
        bare = lines
        if b'" ' in block:
            # `csv` allows spaces before a quoted cell, but not after it.
            padding = re.compile(f'" +(?=$|{re.escape(self.separator)})')
            bare = [padding.sub('"', line) for line in lines]
        with _reader(bare, self.separator, strict=True) as reader:
            try:
                for row in reader:
                    yield first + done, row
                    done = reader.line_num
            except csv.Error as error:
                if "end of data" not in str(error):
                    message = "has a stray quote. Put the whole cell in quotes, and double those inside it."
                    raise Spot(self.file, "line", first + done).refusal("bad-quotes", message) from None
                left += lines[done:]

    def _tail(self, block: bytes, line: int) -> list[Record]:
        start = block.rfind(b"\n", 0, max(len(block) - (1 << 14), 0)) + 1
        # The cut may fall inside a quoted cell, and then tells nothing.
        with suppress(InputError):
            return list(self._records(block[start:], line + count(block[:start], "\n"), []))
        return []


def _may_round(floats: pl.Series) -> bool:
    """Whether some may have been integers that float64 cannot hold."""
    sizes = abs(floats.to_numpy())
    return bool((sizes[sizes >= EXACT] < math.inf).any())


@contextmanager
def _reader(lines: list[str], separator: str, strict: bool) -> Iterator[Any]:
    """A reader for which the process-wide limit on a cell's length is lifted. Lines have their own."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield csv.reader(
            (line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict
        )
    finally:
        csv.field_size_limit(before)
