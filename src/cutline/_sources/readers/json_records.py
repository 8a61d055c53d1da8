"""JSON Lines, and a JSON array of records. Python's `json` takes what Polars cannot, such as `NaN`."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import EXACT, Place, Spot
from cutline._sources.readers.grid import check_width
from cutline._sources.readers.header import HEAD
from cutline._sources.readers.tables import POLARS_ERRORS, Part, Reading, Table
from cutline._sources.readers.text import Text, count

# An array's text is held whole. Polars would take twenty times as much, so it is decoded a record at a time.
LARGEST_ARRAY = 128 << 20
_MARK = re.compile(r"\s*(.?)\s*")
# A record's line or its place in the array, and the record.
Numbered = tuple[int, dict[str, Any]]


class RecordTable(Table):
    """A record for each row. The columns are the keys of the first records."""

    file: str

    def __init__(self, text: Text, reading: Reading, is_array: bool) -> None:
        self.text, self.reading, self.file = text, reading, text.file
        self.array, self.unit = (self._whole(), "row") if is_array else ("", "line")
        lines = (found for block in text.blocks(1 << 18) for found in self._lines(*block))
        head = [record for _, record in islice(self._items() if is_array else lines, HEAD)]
        if len(head) == 1 and any(isinstance(value, list | dict) for value in head[0].values()):
            raise self._malformed(self.unit, 1, "holds the only record")
        self.names = list(dict.fromkeys(key for record in head for key in record))
        check_width(len(self.names), Spot(self.file, self.unit, 1))
        self.lists = {key for record in head for key, value in record.items() if isinstance(value, list)}

    def _whole(self) -> str:
        whole = bytearray()
        for piece in self.text.pieces(1 << 20):
            whole += piece
            if len(whole) > LARGEST_ARRAY:
                message = (
                    f"{self.file} is a JSON array past the limit of {LARGEST_ARRAY >> 20} MiB. "
                    "Save it as JSON Lines or Parquet."
                )
                raise InputError("too-large", message, file=self.file)
        return whole.decode()

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        if self.array:
            items = self._items()
            while some := list(islice(items, self.reading.rows(8 * len(self.names)))):
                yield self._part(some, columns)
            return
        schema: dict[str, Any] = {}
        for index in columns:
            name, dtype = self.names[index], pl.Float64 if index in numeric else pl.String
            schema[name] = pl.List(dtype) if name in self.lists else dtype
        for block, line in self.text.blocks(self.reading.size):
            if cells := _regular(block, schema):
                yield dict(zip(columns, cells, strict=True)), Place(self.file, "line", line)
            else:
                yield self._part(list(self._lines(block, line)), columns)

    def _part(self, records: list[Numbered], columns: Sequence[int]) -> Part:
        def column(name: str) -> pl.Series:
            values = [record.get(name) for _, record in records]
            if name not in self.lists:
                return pl.Series(list(map(_text, values)), dtype=pl.String)
            lists = [list(map(_text, each)) if isinstance(each, list) else None for each in values]
            return pl.Series(lists, dtype=pl.List(pl.String))

        numbers = np.array([number for number, _ in records], int)
        return {index: column(self.names[index]) for index in columns}, Place(
            self.file, self.unit, 0, numbers
        )

    def _lines(self, block: bytes, first: int) -> Iterator[Numbered]:
        for number, line in enumerate(block.split(b"\n"), first):
            if line.strip():
                try:
                    item = json.loads(line.decode().removeprefix("\ufeff"))
                except (ValueError, RecursionError) as error:
                    raise self._broken(number, error) from None
                yield self._record(number, item)

    def _items(self) -> Iterator[Numbered]:
        decode, number = json.JSONDecoder().raw_decode, 0
        mark, at = self._mark(0)
        if self.array.startswith("]", at):
            mark, at = self._mark(at)
        while mark == ("," if number else "["):
            try:
                item, at = decode(self.array, at)
            except (ValueError, RecursionError) as error:
                raise self._broken(getattr(error, "lineno", 1), error) from None
            yield self._record(number := number + 1, item)
            mark, at = self._mark(at)
        if mark != "]" or at < len(self.array):
            raise self._malformed(
                "line", self.array.count("\n", 0, at - 1) + 1, "does not end one whole array"
            )

    def _mark(self, at: int) -> tuple[str, int]:
        """The next character that is no space, and where the one after it is."""
        found = _MARK.match(self.array, at)
        assert found
        return found[1], found.end()

    def _record(self, number: int, item: Any) -> Numbered:
        if not isinstance(item, dict):
            raise self._malformed(self.unit, number, "is not a record")
        return number, item

    def _broken(self, line: int, error: Exception) -> InputError:
        return self._malformed("line", line, f"is not whole JSON ({getattr(error, 'msg', error)})")

    def _malformed(self, unit: str, number: int, cause: str) -> InputError:
        advice = 'Give a record such as {"truth": 1, "score": 0.9} for each row: one a line, or in an array.'
        return Spot(self.file, unit, number).refusal("bad-json", f"{cause}. {advice}")


def _regular(block: bytes, schema: dict[str, Any]) -> list[pl.Series] | None:
    """The block's columns, if each line is a record and no number may have been rounded."""
    try:
        frame = pl.read_ndjson(block, schema=schema)
    except (*POLARS_ERRORS, OSError):
        return None
    for series in frame:
        flat = series.list.max() if series.dtype == pl.List(pl.Float64) else series
        if flat.dtype == pl.Float64 and (flat.abs() >= EXACT).any():
            return None
    return frame.get_columns() if len(frame) == count(block, "\n") else None


def _text(value: Any) -> str | None:
    """A value as Polars would spell it."""
    if value is None or value != value:
        return None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return repr(value).removesuffix(".0") if type(value) in (int, float) else json.dumps(value)
