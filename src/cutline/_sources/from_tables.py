"""Files and lazy tables, read a chunk at a time."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from cutline._errors import InputError
from cutline._sources.builder import SourceRows, SpillingBuilder, meaning
from cutline._sources.columns.containers import library, unpack
from cutline._sources.columns.converting import Converter
from cutline._sources.columns.forms import Chunk
from cutline._sources.columns.naming import ColumnNames, check_references
from cutline._sources.columns.picking import find_columns
from cutline._sources.columns.roles import Field
from cutline._sources.fields import Place
from cutline._sources.layout import Layout, budget, inputs, make_layout, missing_words
from cutline._sources.readers.files import File, find
from cutline._sources.readers.formats import open_file
from cutline._sources.readers.frames import open_frame
from cutline._sources.readers.joining import Join
from cutline._sources.readers.reader import Reader, ReadOptions
from cutline._sources.request import Dataset, Request
from cutline._tally.progress import track


def from_tables(request: Request) -> Dataset:
    """The dataset of a request whose `data` is read in chunks."""
    with read_tables(request) as (layout, chunks, files):
        builder = SpillingBuilder(layout, request)
        try:
            for chunk, place in track(chunks, "Reading"):
                builder.add(chunk, place)
            dataset = builder.finish()
        except BaseException:
            if builder.spill:
                builder.spill.close()
            raise
    if isinstance(dataset.rows, SourceRows):
        dataset.rows.request, dataset.rows.meaning = _again(request, files), meaning(dataset)
    return replace(dataset, paths=tuple(str(file.path) for file in files if file.stamp))


@contextmanager
def read_tables(request: Request) -> Iterator[tuple[Layout, Iterator[tuple[Chunk, Place]], list[File]]]:
    """Open the request's tables, and give its layout, its chunks and its files."""
    given = inputs(request)
    reading = _reading(request, given)
    with ExitStack() as stack:
        files, truth_files = find(_paths(request.data), stack), find(_paths(request.truth_file), stack)
        tables = _tables(request.data, files, reading, stack)
        first, truths = next(tables), None
        if request.truth_file is None:
            found, fields = find_columns(given, _header(first), request.pos_label, pick=request.needs_truth)
        elif len(truth_files) > 1:
            raise InputError("bad-argument", "truth_file (--truth-file) takes one file.")
        else:
            # The generator is kept, since it holds the file open.
            second = next(
                rest := _tables(request.truth_file, truth_files, replace(reading, sheet=None), stack)
            )
            found, fields = find_columns(given, _header(first), request.pos_label, header := _header(second))
            truths = Join(
                second, header.find(given["key"], "key"), found.pop("truth"), bool(request.drop_missing)
            )
            rest.close()
        files = [*files, *truth_files]
        read = {key: field for key, field in fields.items() if key != "key"}
        layout = make_layout(request, read, fields, [file.name for file in files])
        layout = replace(layout, has_types=(first if truths is None else second).has_types)

        def chunks() -> Generator[tuple[Chunk, Place]]:
            for table in chain([first], tables):
                # Other files may hold the same columns in another order, or have no header.
                names = {key: fields[key].names for key in found}
                if all(name.startswith("@") for name in table.names):
                    names |= {key: given[key] for key in found if key in given}
                columns = found if table.names == first.names else _header(table).locate(names)
                yield from _chunks(table, columns, fields, layout.missing, truths)
            if truths is not None:
                truths.check()

        with closing(chunks()) as each:
            yield layout, each, files


def _paths(data: Any) -> list[Any]:
    """The paths that `data` consists of, if it does."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | os.PathLike) for path in paths) else []


def _reading(request: Request, given: dict[str, Any]) -> ReadOptions:
    check_references(given)
    names: list[str] = []
    for key, value in given.items():
        if not Field(key).is_constant(value):
            names += [str(value)] if isinstance(value, str | int) else value
    size = min(max(budget(request) // 16, 16), 4 << 20)
    return ReadOptions(size, tuple(names), missing_words(request), request.encoding, request.sheet)


def _header(table: Reader) -> ColumnNames:
    return ColumnNames(table.names, table.file, table.sample)


def _tables(data: Any, files: list[File], reading: ReadOptions, stack: ExitStack) -> Generator[Reader]:
    if not files:
        yield open_frame(data, reading)
    for file in files:
        # Each file is closed before the next is opened, since a folder may hold thousands.
        with stack.enter_context(ExitStack()) as own:
            yield open_file(file, reading, own)


def _chunks(
    table: Reader,
    found: dict[str, list[int]],
    fields: dict[str, Field],
    missing: tuple[str, ...],
    truths: Join | None,
) -> Iterable[tuple[Chunk, Place]]:
    used = {index for columns in found.values() for index in columns}
    as_text = {index for key, columns in found.items() if not fields[key].numeric for index in columns}
    converter = Converter(missing, from_text=table.is_text)
    for part, place in table.read(sorted(used), used - as_text):
        series = {key: [part[index] for index in columns] for key, columns in found.items()}
        if truths is not None:
            series["truth"], place = truths.look_up(series.pop("key")[0], place)
        if len(part[min(used)]):
            columns = {
                key: [c for each in own for c in unpack(each, fields[key])[0]] for key, own in series.items()
            }
            keys = [key for key in fields if key in columns]
            yield {key: converter.convert(columns[key], fields[key], place) for key in keys}, place


def _again(request: Request, files: list[File]) -> Request | None:
    """The same reading from any working folder, or None if the source cannot be read twice."""
    sources = {"data": request.data, "truth_file": request.truth_file}
    if any(file.stamp is None for file in files) or "duckdb" in map(library, sources.values()):
        return None
    absolute: dict[str, Any] = {
        name: [os.path.abspath(os.path.expanduser(path)) for path in paths]  # noqa: PTH100, PTH111
        for name, source in sources.items()
        if (paths := _paths(source))
    }
    return Request(**vars(request) | absolute)
