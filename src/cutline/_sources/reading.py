"""Files and lazy tables, read a chunk at a time."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from cutline._errors import InputError
from cutline._sources.columns import Chunk
from cutline._sources.containers import Converter, library, unpack
from cutline._sources.fields import Field, Place
from cutline._sources.files import File, find, open_table
from cutline._sources.joining import Truths
from cutline._sources.options import as_paths, budget, inputs, is_constant, missing_words, settle
from cutline._sources.picking import Header, choose, is_reference
from cutline._sources.request import Dataset, Request
from cutline._sources.streaming import gather
from cutline._sources.tables import LazyTable, Reading, RelationTable, Table, as_frame
from cutline._tally.progress import track


def from_tables(request: Request) -> Dataset:
    """The dataset of a request whose `data` is read in chunks."""
    given = inputs(request)
    for key, value in given.items():
        if not is_reference(value) and not is_constant(key, value):
            raise InputError("bad-argument", f"With this data=, {Field(key)} needs the name of a column.")
    names = [name for key, value in given.items() if not is_constant(key, value) for name in _listed(value)]
    size = min(max(budget(request) // 64, 64), 4 << 20)
    reading = Reading(size, tuple(names), missing_words(request), request.encoding, request.sheet)
    with ExitStack() as stack:
        files = find(as_paths(request.data), stack)
        truth_files = find(as_paths(request.truth_file), stack)
        tables = _tables(request.data, files, reading, stack)
        first = next(tables)
        truth_table = None
        if request.truth_file is not None:
            if len(truth_files) > 1:
                raise InputError("bad-argument", "truth_file (--truth-file) takes one file.")
            truth_table = next(_tables(request.truth_file, truth_files, replace(reading, sheet=None), stack))
        found, fields = choose(given, _header(first), request.pos_label, truth_table and _header(truth_table))
        truths = None
        if truth_table is not None:
            key = _header(truth_table).find(given["key"], "key")
            truths = Truths(truth_table, key, found.pop("truth"), request.drop_missing)
        paths = tuple(str(file.path) for file in (*files, *truth_files) if file.stamp)
        layout, options = settle(
            request,
            {key: field for key, field in fields.items() if key != "key"},
            {key: field.names for key, field in fields.items()},
            [file.name for file in (*files, *truth_files)],
        )

        def chunks() -> Iterator[tuple[Chunk, Place]]:
            yield from _chunks(first, found, fields, layout.missing, truths)
            for table in tables:
                # Other files may hold the same columns in another order, or have no header.
                header = _header(table)
                by_name = {key: fields[key].names for key in found}
                by_position = {key: given.get(key, names) for key, names in by_name.items()}
                columns = header.locate(
                    by_position if table.names[0] == "@1" and table.names[-1][0] == "@" else by_name
                )
                yield from _chunks(table, columns, fields, layout.missing, truths)
            for file in (*files, *truth_files):
                file.check_unchanged()
            if truths is not None:
                truths.check()

        dataset = gather(
            track(chunks(), "Reading"), layout, options, request, _again(request, [*files, *truth_files])
        )
        return replace(dataset, paths=paths)


def _listed(value: Any) -> list[str]:
    return [str(value)] if isinstance(value, str | int) else list(value)


def _header(table: Table) -> Header:
    return Header(table.names, table.file, table.sample)


def _tables(data: Any, files: list[File], reading: Reading, stack: ExitStack) -> Iterator[Table]:
    if not files:
        yield (
            RelationTable(data, reading) if library(data) == "duckdb" else LazyTable(as_frame(data), reading)
        )
    for file in files:
        # Each file is closed before the next is opened, since a folder may hold thousands.
        with stack.enter_context(ExitStack()) as own:
            yield open_table(file, reading, own)


def _chunks(
    table: Table,
    found: dict[str, list[int]],
    fields: dict[str, Field],
    missing: tuple[str, ...],
    truths: Truths | None,
) -> Iterable[tuple[Chunk, Place]]:
    used = {index for columns in found.values() for index in columns}
    as_text = {index for key, columns in found.items() if not fields[key].numeric for index in columns}
    converter = Converter(missing, from_text=table.is_text)
    for part, place in table.read(sorted(used), used - as_text):
        series = {key: [part[index] for index in columns] for key, columns in found.items()}
        if truths is not None:
            series["truth"], place = truths.of(series.pop("key")[0], place)
        if len(series["truth"][0]):
            columns = {
                key: [c for each in own for c in unpack(each, fields[key])[0]] for key, own in series.items()
            }
            keys = [key for key in fields if key in columns]
            yield {key: converter.convert(columns[key], fields[key], place) for key in keys}, place


def _again(request: Request, files: list[File]) -> partial[Dataset] | None:
    """The same reading from any working folder, or None if the source cannot be read twice."""
    sources = {"data": request.data, "truth_file": request.truth_file}
    if any(file.stamp is None for file in files) or "duckdb" in map(library, sources.values()):
        return None
    absolute: dict[str, Any] = {
        name: [os.path.abspath(os.path.expanduser(path)) for path in paths]  # noqa: PTH100, PTH111
        for name, source in sources.items()
        if (paths := as_paths(source))
    }
    return partial(from_tables, replace(request, **absolute))
