"""A source read once more, for the positions of its rows and for columns that no metric needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._sources.checking.summarise import summarise
from cutline._sources.columns.containers import library
from cutline._sources.columns.forms import Chunk, Meanings
from cutline._sources.fields import Place
from cutline._sources.from_memory import is_in_memory, is_spark, named_columns, read_columns
from cutline._sources.layout import Layout
from cutline._sources.load import load
from cutline._sources.request import Request
from cutline._tally.batch import Array, Batch, length, take
from cutline._tally.binary import all_rows


@dataclass(frozen=True)
class Piece:
    """Checked rows, each one's place in their chunk, where that starts in the source, and its raw columns."""

    batch: Batch
    places: Array
    start: int = 0
    shown: Sequence[Any] = ()

    def cells(self, row: int) -> list[object]:
        place = int(self.places[row])
        found = (each.iloc[place] if library(each) == "pandas" else each[place] for each in self.shown)
        return [each.as_py() if library(each) == "pyarrow" else each for each in found]


@dataclass(frozen=True)
class Source:
    """A request, and how its rows were encoded. It refers to the caller's data, and holds no copy."""

    request: Request
    encode: Callable[[Meanings, Batch], Batch] | None
    # The code of one slice, if only its rows are wanted.
    slice: int | None = None

    def pieces(self, show: Sequence[str]) -> Iterator[Piece]:
        """The rows a chunk at a time, with the columns named in `show`."""
        if is_spark(self.request.data):
            message = "mistakes needs the rows' positions, which Spark's lack. Filter the DataFrame instead."
            raise InputError("unsupported", message)
        if show and self.request.data is None:
            raise InputError(
                "bad-argument", "show names columns of data=. Without it, index your own by `row`."
            )
        if self.encode is None:
            batch = all_rows(load(self.request).rows)
            yield Piece(batch, np.arange(length(batch)))
            return
        start = 0
        for layout, chunk, place, shown in self._chunks(show):
            checked, meanings, summary = summarise(chunk, layout, place, numbered=True)
            places = checked.pop("place")
            if summary.rows:
                batch = self.encode(meanings, checked)
                if self.slice is not None:
                    own = np.flatnonzero(batch["slice"] == self.slice)
                    batch, places = take(batch, own), places[own]
                yield Piece(batch, places, start, shown)
            start += summary.read

    def _chunks(self, show: Sequence[str]) -> Iterator[tuple[Layout, Chunk, Place, Sequence[Any]]]:
        request = self.request
        if request.key is None and is_in_memory(request.data):
            layout, chunk = read_columns(request)
            if chunk:
                yield layout, chunk, Place(), named_columns(request.data, show, "--show") if show else ()
            return
        from cutline._sources.from_tables import Tables  # It loads Polars.

        with ExitStack() as stack:
            tables = Tables(request, stack, show, "--show")
            yield from ((tables.layout, *each) for each in tables.chunks())
