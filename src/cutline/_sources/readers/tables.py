"""Tables that are read a chunk at a time, and the lazy ones among them."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl

from cutline._errors import InputError
from cutline._sources.columns.containers import library
from cutline._sources.columns.picking import SAMPLE
from cutline._sources.fields import Place

# Some rows of the columns that were asked for, by position, and where they come from.
Part = tuple[dict[int, pl.Series], Place]

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def remark(message: str) -> None:
    """Say how a file was read. It is no finding, so that the result equals a clean file's."""
    logging.getLogger("cutline").warning("%s", message)


@dataclass(frozen=True)
class Reading:
    """How to read a table."""

    # The bytes that one chunk should take.
    size: int
    # The column names that the user gave, which show where the header is.
    wanted: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | int | None = None

    def rows(self, columns: int) -> int:
        """The rows in one chunk of this many columns."""
        return max(self.size // (8 * columns), 1)


class Table(ABC):
    """Named columns, in a file or behind a query."""

    names: list[str]
    file: str | None = None
    # Whether its floats were parsed from text with a decimal point.
    is_text = False
    # Whether a column that comes as text was stored as text.
    has_types = False

    @abstractmethod
    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        """These columns, from the first row on. Text may come as floats in those that are `numeric`."""

    def sample(self) -> list[list[Any]]:
        """The first cells of every column."""
        everything = range(len(self.names))
        for part, _ in self.read(everything):
            if len(part[0]):
                return [part[index].head(min(SAMPLE, 10**6 // len(part))).to_list() for index in everything]
        return [[] for _ in everything]


@contextmanager
def parsing(file: str | None, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's failure to parse a file into a refusal."""
    errors += (*POLARS_ERRORS, OSError)
    try:
        yield
    except errors as error:
        if file is None or isinstance(error, InputError):
            raise
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            "corrupt-file", f"{file} is cut short or damaged ({cause}). Copy or export it again.", file=file
        ) from None


def as_frame(data: Any) -> pl.LazyFrame:
    """Any table that Polars can take."""
    if isinstance(data, pl.LazyFrame | pl.DataFrame):
        return data.lazy()
    if library(data) == "pyarrow" and hasattr(data, "scanner"):
        return pl.scan_pyarrow_dataset(data)
    if isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__"):
        try:
            return pl.DataFrame(data).lazy()
        except (*POLARS_ERRORS, TypeError) as error:
            raise InputError("bad-shape", f"The columns do not make a table: {error}") from None
    raise InputError(
        "bad-argument",
        "data needs a path, a list of paths, a dict of columns, or a pandas, Polars, Arrow, DuckDB or Spark "
        f"table, and got {type(data).__name__}.",
    )


class LazyTable(Table):
    """A Polars query, or the scan of a Parquet or Arrow file."""

    has_types = True

    def __init__(self, frame: pl.LazyFrame, reading: Reading, file: str | None = None) -> None:
        self.frame, self.reading, self.file = frame, reading, file
        with parsing(file):
            self.schema = frame.collect_schema()
        self.names = self.schema.names()

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        place, types = Place(self.file, "row", int(self.file is not None)), self.schema.dtypes()
        rows = self.reading.rows(sum(16 if types[index].is_nested() else 1 for index in columns))
        with parsing(self.file):
            for frame in self.frame.select(pl.nth(columns)).collect_batches(chunk_size=rows):
                yield dict(zip(columns, frame.get_columns(), strict=True)), place
                place = place.after(len(frame))


class RelationTable(Table):
    """A DuckDB relation."""

    def __init__(self, relation: Any, reading: Reading) -> None:
        self.relation, self.reading, self.names = relation, reading, list(relation.columns)

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        chosen = self.relation.project(", ".join(f"#{index + 1} AS c{index}" for index in columns))
        # DuckDB 1.5 renamed the method.
        batches = getattr(chosen, "to_arrow_reader", None) or chosen.fetch_arrow_reader
        place = Place()
        for batch in batches(self.reading.rows(len(columns))):
            yield dict(zip(columns, pl.DataFrame(batch).get_columns(), strict=True)), place
            place = place.after(len(batch))

    def sample(self) -> list[list[Any]]:
        # Polars lacks some of DuckDB's types, which other columns than ours may have.
        rows = self.relation.limit(SAMPLE).project("COLUMNS(*)::VARCHAR").fetchall()
        return [[row[index] for row in rows] for index in range(len(self.names))]
