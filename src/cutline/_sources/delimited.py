"""CSV and its kin. Polars parses each block of lines, and leaves the irregular ones to Python's `csv`."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import EXACT, Place, Spot
from cutline._sources.grid import HEAD, Grid, Record, check_width, is_number
from cutline._sources.tables import POLARS_ERRORS, Part, Reading, Table
from cutline._sources.text import LONGEST_LINE, Text, count, too_long

# Of those that fit equally well, the first wins: `1;0,5` holds a decimal comma.
_SEPARATORS = "\t;|,"
_COMMENT = re.compile(rb'^[ "]*#', re.MULTILINE)


class DelimitedTable(Table):
    """A text file with a row on each line."""

    file: str
    is_text = True

    def __init__(self, text: Text, reading: Reading) -> None:
        self.text, self.reading, self.file = text, reading, text.file
        lines: list[str] = []
        size = 0
        for block, _ in text.blocks(1 << 18):
            lines += block.decode().split("\n", HEAD)[:-1]
            if len(lines) >= HEAD or (size := size + len(block)) > 1 << 20:
                break
        told = re.fullmatch(r'"?sep=([\t -~])"?[,;\t]*', lines[0], re.IGNORECASE) if lines else None
        if told:
            lines[0] = ""
        separators = [told[1]] if told else [mark for mark in _SEPARATORS if any(mark in s for s in lines)]
        grids = {mark: self._grid(lines[:HEAD], mark) for mark in separators or ","}
        self.separator = max(grids, key=lambda mark: grids[mark].fit)
        self.grid = grids[self.separator]
        # R's write.table quotes its row names, and gives them no cell in the header.
        row_names = len(lines) > 1 and all(re.match(r'"\d+"|$', line) for line in lines[1:])
        self.names = self.grid.settle(row_names)

    def _grid(self, lines: list[str], separator: str) -> Grid:
        head: list[Record] = []
        for number, line in enumerate(lines, 1):
            check_width(line.count(separator) + 1, Spot(self.file, "line", number))
        with _long_cells():
            reader, number = csv.reader(_fed(lines), delimiter=separator, skipinitialspace=True), 1
            for row in reader:
                head.append((number, row))
                number = reader.line_num + 1
        return Grid(head, self.reading, self.file, "line")

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        floats, unfinished, last = self.grid.has_points(numeric), b"", (b"", 1)
        start = self.grid.body[0][0] if self.grid.body else self.grid.start
        self.grid.comments = 0
        for block, line in self.text.blocks(self.reading.size):
            block, line = unfinished + block, line - count(unfinished, "\n")
            if line < start:
                block, line = b"".join(block.split(b"\n", start - line)[start - line :]), start
            if not block:
                continue
            part, unfinished = self._regular(block, line, columns, floats), b""
            if part is None and floats:
                part = self._regular(block, line, columns, set())
            if part is None:
                left: list[str] = []
                with _long_cells():
                    part = self.grid.part(self._records(block, line, left), columns)
                unfinished = "".join(_fed(left)).encode()
            open_at = (
                Spot(self.file, "line", line + count(block, "\n") - count(unfinished, "\n"))
                if unfinished
                else None
            )
            if open_at and len(unfinished) > LONGEST_LINE:
                raise too_long(open_at)
            if len(part[0][columns[0]]):
                last = block, line
                yield part
        if unfinished and open_at:
            raise open_at.refusal("bad-quotes", "opens a quote that is never closed. Is the file cut short?")
        self.grid.finish(self._tail(*last))

    def _regular(self, block: bytes, line: int, columns: Sequence[int], floats: set[int]) -> Part | None:
        """The block's rows, if every line is one row of data. Polars itself lets short rows pass."""
        width, quoted = self.grid.width, b'"' in block
        if (b"#" in block and _COMMENT.search(block)) or (quoted and f'{self.separator} "'.encode() in block):
            return None
        schema = {str(index): pl.Float64 if index in floats else pl.String for index in range(width)}
        try:
            # Without a header, Polars would take a block that begins with "x^" for compressed data.
            header = self.separator.join(schema).encode() + b"\n"
            frame = pl.read_csv(header + block, separator=self.separator, schema=schema)
        except POLARS_ERRORS:
            return None
        cells = frame.get_columns()
        if len(frame) != count(block, "\n") or any(s.null_count() < len(s) for s in cells[len(self.names) :]):
            return None
        if cells[-1].has_nulls():
            inside = (
                s.str.count_matches(self.separator, literal=True).sum() for s in cells if s.dtype == pl.String
            )
            if count(block, self.separator) - (sum(inside) if quoted else 0) != len(frame) * (width - 1):
                return None
        if quoted and (block.startswith(b' "') or b'\n "' in block or b'  "' in block):
            return None
        if any((cells[index].abs() >= EXACT).any() for index in floats):
            return None
        if not any(not cells[index].has_nulls() for index in floats) and self._has_other_rows(cells):
            return None
        return {index: cells[index] for index in columns}, Place(self.file, "line", line)

    def _has_other_rows(self, cells: list[pl.Series]) -> bool:
        """Whether a blank row or the header may be among these."""
        blank = [
            s.is_null() if s.dtype == pl.Float64 else s.str.strip_chars().fill_null("") == ""
            for s in cells[:8]
        ]
        if pl.select(pl.all_horizontal(blank)).to_series().any():
            return True
        if any(s.dtype == pl.Float64 for s in cells):
            return False
        # Most text repeats, and what does not is mostly numbers.
        for series in cells[:8]:
            words = series.filter(~series.str.contains(r"^[-+ $]*[\d.,]{3,}")).unique()
            if len(words) <= 10 * HEAD and not any(self.grid.is_header(word) for word in words):
                return False
        return True

    def _records(self, block: bytes, first: int, left: list[str]) -> Iterator[Record]:
        """The block's records. The lines of one that goes on in the next block are put in `left`."""
        text = block.decode().replace("\ufeff", "")
        if '" ' in text:
            text = re.sub(f'" +(?=[\n{re.escape(self.separator)}])', '"', text)
        lines, done = text.split("\n")[:-1], 0
        reader = csv.reader(_fed(lines), delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield first + done, row
                done = reader.line_num
        except csv.Error as error:
            spot = Spot(self.file, "line", first + done)
            if "field limit" in str(error):
                raise too_long(spot) from None
            if "end of data" not in str(error):
                message = "has a stray quote. Put the whole cell in quotes, and double those inside it."
                raise spot.refusal("bad-quotes", message) from None
            left += lines[done:]

    def _tail(self, block: bytes, line: int) -> list[Record]:
        start = block.rfind(b"\n", 0, max(len(block) - (1 << 14), 0)) + 1
        # The cut may fall inside a quoted cell, and then says nothing.
        with suppress(InputError), _long_cells():
            return list(self._records(block[start:], line + count(block[:start], "\n"), []))
        return []


def _fed(lines: list[str]) -> Iterator[str]:
    return (line + "\n" for line in lines)


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the process-wide limit of `csv` to ours, for a moment."""
    before = csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))
    try:
        yield
    finally:
        csv.field_size_limit(before)
