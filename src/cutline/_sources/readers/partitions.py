"""The columns that folders such as `country=DE` stand for."""

from collections.abc import Collection, Iterator, Sequence
from urllib.parse import unquote

import polars as pl

from cutline._sources.readers.files import File
from cutline._sources.readers.reader import RawChunk, Reader, ReadOptions
from cutline._sources.spelling import heading


def with_partitions(reader: Reader, file: File, options: ReadOptions) -> Reader:
    """The reader, with a column for each such folder that the user names and the file itself lacks.

    Within a folder of Parquet or Arrow files they need no naming.
    """
    wanted = set(map(heading, options.wanted)) - set(map(heading, reader.names))
    folders, values = file.path.parent.parts, {}
    for depth, folder in enumerate(reversed(folders)):
        name, equals, value = map(unquote, folder.partition("="))
        inside = reader.has_types and depth < file.depth and name not in reader.names
        if equals and name not in values and (inside or heading(name) in wanted):
            values[name] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
    return _Partitioned(reader, dict(reversed(values.items()))) if values else reader


class _Partitioned(Reader):
    def __init__(self, reader: Reader, values: dict[str, str | None]) -> None:
        self.reader, self.names, self.file = reader, [*reader.names, *values], reader.file
        self.is_text, self.has_types, self.advice = reader.is_text, reader.has_types, reader.advice
        self.values = dict(enumerate(values.values(), len(reader.names)))

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[RawChunk]:
        own = [index for index in columns if index not in self.values] or [0]
        for cells, place in self.reader.read(own, [index for index in numeric if index in own]):
            rows = len(cells[own[0]])
            cells |= {
                i: pl.repeat(value, rows, dtype=pl.String, eager=True) for i, value in self.values.items()
            }
            yield {index: cells[index] for index in columns}, place

    def sample(self) -> list[list[object]]:
        own = self.reader.sample()
        return own + [[value] * len(own[0]) for value in self.values.values()]
