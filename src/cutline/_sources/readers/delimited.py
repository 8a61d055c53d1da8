"""CSV and its kin. Polars parses the blocks of lines that are regular, and Python's `csv` the others."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import EXACT, Place, Spot
from cutline._sources.readers.grid import PADDING, Grid, check_width
from cutline._sources.readers.header import FIRST_ROWS, Header, Record, is_number
from cutline._sources.readers.reader import POLARS_ERRORS, RawChunk, Reader, ReadOptions
from cutline._sources.readers.text import LONGEST_LINE, Text, count, too_long

# Of those that fit equally well, the first wins: `1;0,5` holds a decimal comma.
_SEPARATORS = "\t;|,"
_PADDED_CELL = r'(?<![^{ends}])( *"(?:[^"]+|"")*+") *(?=[{ends}])'
_OPEN_QUOTE = "opens a quote that is never closed. Is the file cut short?"
_STRAY_QUOTE = "has a stray quote. Put the whole cell in quotes, and double those inside it."


class DelimitedReader(Reader):
    """A text file with a row on each line, or on several where a quoted cell holds line breaks."""

    is_text = True

    def __init__(self, text: Text, options: ReadOptions) -> None:
        self.text, self.options, self.file = text, options, text.file
        # The lines of a record whose quoted cell goes on in the next block, and where it begins.
        self.unfinished, self.opened = b"", Spot(self.file, "line", 1)
        lines: list[str] = []
        for block, _ in text.blocks(1 << 16):
            lines += block.decode().split("\n", FIRST_ROWS - len(lines))[:-1]
            sizes = list(map(len, lines))
            if len(lines) == FIRST_ROWS or sum(sizes[10:]) > 1 << 18 or sum(sizes) > LONGEST_LINE:
                break
        separators = [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or [","]
        if told := lines and re.fullmatch(r'"?sep=([\t;|,:~^])"?[\t;,]*', lines[0], re.IGNORECASE):
            separators, lines[0] = [told[1]], ""
        first = "\n".join([*lines, ""]).encode()
        headers = {mark: Header(self._records(first, 1, mark, strict=False), options) for mark in separators}
        self.separator = max(headers, key=lambda mark: headers[mark].fit)
        # R's write.table quotes its row names, and gives them no cell in the header.
        row_names = all(re.match(r'"\d+"|$', line) for line in lines[1:])
        self.grid = Grid(headers[self.separator], text.file, "line", row_names)
        self.names = self.grid.names

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[RawChunk]:
        floats, last = self._float_columns(numeric), (b"", 1)
        self.unfinished, self.grid.comments = b"", 0
        for lines, first in self.text.blocks(self.options.chunk_bytes, self.grid.start):
            block, line, self.unfinished = self.unfinished + lines, first - count(self.unfinished, "\n"), b""
            # A word such as NA among the floats sends the block to Polars again, as text.
            cells = (floats and self._parse_regular(block, floats)) or self._parse_regular(block, set())
            if cells:
                chunk = {index: cells[index] for index in columns}, Place(self.file, "line", line)
            else:
                chunk = self.grid.chunk(self._records(block, line, self.separator), columns)
            if len(self.unfinished) > LONGEST_LINE:
                raise too_long(self.opened)
            if len(chunk[0][columns[0]]):
                last = block, line
                yield chunk
        if self.unfinished:
            raise self.opened.refusal("bad-quotes", _OPEN_QUOTE)
        self.grid.finish(self._last_records(*last))

    def _float_columns(self, numeric: Collection[int]) -> set[int]:
        """The columns for Polars to parse: those that begin with decimal points, if none has a comma."""
        rows = [row for row in self.grid.body if len(row) == self.grid.width]
        texts = {index: "".join(row[index] for row in rows) for index in numeric}
        if any("," in text for text in texts.values()):
            return set()
        return {index for index, text in texts.items() if "." in text and not is_number(self.names[index])}

    def _parse_regular(self, block: bytes, floats: set[int]) -> list[pl.Series] | None:
        """The block's columns, if every line is one row of data."""
        commented = b"#" in block and re.search(rb'\n[ "]*#', b"\n" + block)
        spaced = f'[\n{re.escape(self.separator)}] +"'.encode()
        if commented or (b'"' in block and b' "' in block and re.search(spaced, b"\n" + block)):
            return None
        schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(self.grid.width)}
        try:
            # Without a header, Polars would take a block that begins with "x^" for compressed data.
            header = self.separator.join(schema).encode() + b"\n"
            cells = pl.read_csv(header + block, separator=self.separator, schema=schema).get_columns()
        except POLARS_ERRORS:
            return None
        if len(cells[0]) != count(block, "\n") or any(series.count() for series in cells[len(self.names) :]):
            return None
        # Large floats may have been integers that float64 cannot hold.
        sizes = (abs(cells[index].to_numpy()) for index in floats)
        rounded = any((each[each >= EXACT] < math.inf).any() for each in sizes)
        return None if rounded or self._has_short_rows(block, cells) or self._has_other_rows(cells) else cells

    def _has_short_rows(self, block: bytes, cells: list[pl.Series]) -> bool:
        """Polars fills a short row with nulls, so the separators are counted."""
        if not cells[-1].has_nulls():
            return False
        texts = [series for series in cells if series.dtype == pl.String] if b'"' in block else []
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

    def _records(self, block: bytes, line: int, separator: str, strict: bool = True) -> Iterator[Record]:
        """The block's records, by `csv`. One that goes on past its end is left in `unfinished`."""
        # `csv` allows spaces before a quoted cell, but not after it.
        padded = _PADDED_CELL.format(ends=re.escape(separator) + "\n")
        text = re.sub(padded, r"\1", block.decode()) if b'" ' in block else block.decode()
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
        # The limit on a cell's length is the whole process's, so it is put back.
        done, limit = 0, csv.field_size_limit(2**31 - 1)
        try:
            for row in rows:
                if not strict:
                    check_width(len(row), Spot(self.file, "line", line + done))
                yield line + done, row
                done = rows.line_num
        except csv.Error as error:
            self.opened = Spot(self.file, "line", line + done)
            if "end of data" not in str(error):
                raise self.opened.refusal("bad-quotes", _STRAY_QUOTE) from None
            self.unfinished = block.split(b"\n", done)[-1]
        finally:
            csv.field_size_limit(limit)

    def _last_records(self, block: bytes, line: int) -> list[Record]:
        start = block.rfind(b"\n", 0, max(len(block) - (1 << 14), 0)) + 1
        # The cut may fall inside a quoted cell, and then tells nothing.
        with suppress(InputError):
            return list(self._records(block[start:], line + count(block[:start], "\n"), self.separator))
        return []
