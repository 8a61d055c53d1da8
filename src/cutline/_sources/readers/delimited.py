"""CSV and its kin. Polars parses the blocks of lines that are regular, and Python's `csv` the others."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import EXACT, Place, Spot
from cutline._sources.readers.dialect import Dialect, csv_rows
from cutline._sources.readers.grid import PADDING, Grid
from cutline._sources.readers.header import Record, is_number
from cutline._sources.readers.quoting import blanks_to_tabs, find_rows, standardise_quotes
from cutline._sources.readers.reader import BLANKS, POLARS_ERRORS, RawChunk, Reader, ReadOptions
from cutline._sources.readers.text import LONGEST_LINE, Text, count, too_long

_OPEN_QUOTE = "opens a quote that is never closed. Is the file cut short?"
_STRAY_QUOTE = "has a stray quote. Put the whole cell in quotes, and double those inside it."


class DelimitedReader(Reader):
    """A text file with a row on each line, or on several where a quoted cell holds line breaks."""

    is_text = True

    def __init__(self, text: Text, options: ReadOptions) -> None:
        dialect = Dialect(text, options)
        self.text, self.options, self.file, self.advice = text, options, text.file, dialect.advice
        self.has_blanks = dialect.separator == BLANKS
        self.separator = "\t" if self.has_blanks else dialect.separator
        with self.advising():
            self.grid = Grid(dialect.header, text.file, "line", dialect.has_row_names)
        self.names = self.grid.names
        # Whether a cell with a line break has been met. Until then, no time goes into looking for them.
        self.has_breaks = any("\n" in cell for row in self.grid.body for cell in row)
        # The lines of a row whose quoted cell goes on in the next block.
        self.unfinished = b""

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[RawChunk]:
        floats, last, opened = self._float_columns(numeric), (b"", 1), Spot(self.file, "line", 1)
        self.unfinished, self.grid.comments = b"", 0
        for lines, first in self.text.blocks(self.options.chunk_bytes, self.grid.start):
            block, line, self.unfinished = self.unfinished + lines, first - count(self.unfinished, "\n"), b""
            block = blanks_to_tabs(block, comments=True) if self.has_blanks else block
            block = standardise_quotes(block, self.separator) if b"\\" in block and b'\\"' in block else block
            chunk = self._parse(block, line, columns, floats)
            if self.unfinished:
                opened = Spot(self.file, "line", first + count(lines, "\n") - count(self.unfinished, "\n"))
            if len(self.unfinished) > LONGEST_LINE:
                raise too_long(opened)
            if len(chunk[0][columns[0]]):
                last = block, line
                yield chunk
        if self.unfinished:
            raise opened.refusal("bad-quotes", _OPEN_QUOTE)
        self.grid.finish(self._last_records(*last))

    def count_chunks(self, columns: Sequence[int]) -> int | None:
        return self.text.count_blocks(self.options.chunk_bytes)

    def _parse(self, block: bytes, line: int, columns: Sequence[int], floats: set[int]) -> RawChunk:
        """The rows of a block that begins on `line`. One that goes on past it is left in `unfinished`."""
        spaced = f'[\n{re.escape(self.separator)}] +"'.encode()
        if self.has_breaks and (found := find_rows(block, self.separator)):
            block, self.unfinished = block[: found[1]], block[found[1] :]
            place, rows = Place(self.file, "line", 0, line + found[0]), len(found[0])
        elif b'"' in block and b' "' in block and re.search(spaced, b"\n" + block):
            # Polars takes a quote after a space for text.
            return self.grid.chunk(self._records(block, line), columns)
        else:
            place, rows = Place(self.file, "line", line), count(block, "\n")
        # A word such as NA among the floats sends the block to Polars again, as text.
        if cells := (floats and self._regular(block, rows, floats)) or self._regular(block, rows, set()):
            return {index: cells[index] for index in columns}, place
        return self.grid.chunk(self._records(block, line), columns)

    def _float_columns(self, numeric: Collection[int]) -> set[int]:
        """The columns for Polars to parse: those that begin with decimal points, if none has a comma."""
        rows = [row for row in self.grid.body if len(row) == self.grid.width]
        texts = {index: "".join(row[index] for row in rows) for index in numeric}
        if any("," in text for text in texts.values()):
            return set()
        return {index for index, text in texts.items() if "." in text and not is_number(self.names[index])}

    def _regular(self, block: bytes, rows: int, floats: set[int]) -> list[pl.Series] | None:
        """The block's columns, if it holds that many rows of data and nothing else."""
        schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(self.grid.width)}
        try:
            # Without a header, Polars would take a block that begins with "x^" for compressed data.
            header = self.separator.join(schema).encode() + b"\n"
            cells = pl.read_csv(header + block, separator=self.separator, schema=schema).get_columns()
        except POLARS_ERRORS:
            return None
        if len(cells[0]) != rows or any(series.count() for series in cells[len(self.names) :]):
            return None
        if b"#" in block and 0 not in floats and cells[0].str.contains('^[ "]*#').any():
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

    def _records(self, block: bytes, line: int) -> Iterator[Record]:
        done = 0
        with csv_rows(block, self.separator, strict=True) as rows:
            try:
                for row in rows:
                    yield line + done, row
                    done, self.has_breaks = rows.line_num, self.has_breaks or rows.line_num > done + 1
            except csv.Error as error:
                if "end of data" not in str(error):
                    raise Spot(self.file, "line", line + done).refusal("bad-quotes", _STRAY_QUOTE) from None
                self.unfinished = block.split(b"\n", done)[-1]

    def _last_records(self, block: bytes, line: int) -> list[Record]:
        start = block.rfind(b"\n", 0, max(len(block) - (1 << 14), 0)) + 1
        # The cut may fall inside a quoted cell, and then tells nothing.
        with suppress(InputError):
            return list(self._records(block[start:], line + count(block[:start], "\n")))
        return []
