"""JSON Lines, and a JSON array of records. Python's `json` takes over where Polars gives up, as at `NaN`."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import EXACT, Place, Spot
from cutline._sources.grid import check_width
from cutline._sources.header import HEAD
from cutline._sources.tables import POLARS_ERRORS, Part, Reading, Table
from cutline._sources.text import Text, count

# An array is parsed whole.
LARGEST_ARRAY = 64 << 20


class RecordTable(Table):
    """A record for each row. The columns are the keys of the first records."""

    file: str

    def __init__(self, text: Text, reading: Reading, is_array: bool) -> None:
        self.text, self.reading, self.file = text, reading, text.file
        self.array = self._whole() if is_array else None
        if self.array is None:
            head = list(islice((r for block in text.blocks(1 << 18) for _, r in self._lines(*block)), HEAD))
            if len(head) == 1 and any(isinstance(value, list | dict) for value in head[0].values()):
                raise self._refusal(Spot(self.file, "line", 1), "holds the only record")
        else:
            head = self._first(self.array)
        keys = dict.fromkeys(key for record in head for key in record)
        check_width(len(keys), Spot(self.file, "row", 1))
        if not keys:
            raise InputError("no-rows", f"There are no rows to evaluate in {self.file}.", file=self.file)
        self.names = list(keys)
        self.lists = {key for record in head for key, value in record.items() if isinstance(value, list)}

    def _whole(self) -> bytes:
        whole = bytearray()
        for piece in self.text.pieces(1 << 20):
            whole += piece
            if len(whole) > LARGEST_ARRAY:
                message = (
                    f"{self.file} is a JSON array past the limit of {LARGEST_ARRAY >> 20} MiB. "
                    "Save it as JSON Lines or Parquet."
                )
                raise InputError("too-large", message, file=self.file)
        return bytes(whole)

    def _first(self, array: bytes) -> list[dict[str, Any]]:
        # A cut after some record, closed with a bracket, is an array too.
        if len(array) > 1 << 20:
            with suppress(InputError):
                return self._items(array[: array.rfind(b"}", 0, 1 << 20) + 1] + b"]")[:HEAD]
        return self._items(array)[:HEAD]

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        schema: dict[str, Any] = {}
        for index in columns:
            name, dtype = self.names[index], pl.Float64 if index in numeric else pl.String
            schema[name] = pl.List(dtype) if name in self.lists else dtype
        for block, line in [(self.array, 1)] if self.array else self.text.blocks(self.reading.size):
            place = Place(self.file, "row" if self.array else "line", line)
            cells = self._regular(block, schema)
            if cells is None:
                found = list(enumerate(self._items(block), 1) if self.array else self._lines(block, line))
                place = place.take(np.array([number - line for number, _ in found], int))
                cells = [self._column([record.get(name) for _, record in found], name) for name in schema]
            yield dict(zip(columns, cells, strict=True)), place

    def _regular(self, block: bytes, schema: dict[str, Any]) -> list[pl.Series] | None:
        try:
            frame = pl.read_json(block, schema=schema) if self.array else pl.read_ndjson(block, schema=schema)
        except (*POLARS_ERRORS, OSError):
            return None
        for series in frame:
            flat = series.list.max() if series.dtype == pl.List(pl.Float64) else series
            if flat.dtype == pl.Float64 and (flat.abs() >= EXACT).any():
                return None
        return frame.get_columns() if self.array or len(frame) == count(block, "\n") else None

    def _column(self, values: list[Any], name: str) -> pl.Series:
        if name not in self.lists:
            return pl.Series(list(map(_text, values)), dtype=pl.String)
        lists = [None if v is None else list(map(_text, v if isinstance(v, list) else [v])) for v in values]
        return pl.Series(lists, dtype=pl.List(pl.String))

    def _lines(self, block: bytes, first: int) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(block.split(b"\n"), first):
            if line.strip():
                yield number, self._record(self._parse(line, number), Spot(self.file, "line", number))

    def _items(self, array: bytes) -> list[dict[str, Any]]:
        items = enumerate(self._parse(array, 1), 1)
        return [self._record(item, Spot(self.file, "row", number)) for number, item in items]

    def _parse(self, text: bytes, line: int) -> Any:
        try:
            return json.loads(text.decode().removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            spot = Spot(self.file, "line", line + getattr(error, "lineno", 1) - 1)
            raise self._refusal(spot, f"is not whole JSON ({getattr(error, 'msg', error)})") from None

    def _record(self, item: Any, spot: Spot) -> dict[str, Any]:
        if not isinstance(item, dict):
            raise self._refusal(spot, "is not a record")
        return item

    def _refusal(self, spot: Spot, cause: str) -> InputError:
        advice = (
            'Give a record such as {"truth": 1, "score": 0.9} for each row: one on a line, or in an array.'
        )
        return spot.refusal("bad-json", f"{cause}. {advice}")


def _text(value: Any) -> str | None:
    """A value as Polars would spell it."""
    if value is None or value != value:
        return None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return json.dumps(value).removesuffix(".0")
