"""Columns that are already in memory, given one by one or as the columns of a frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from cutline._errors import InputError
from cutline._sources.checking.encode import finish
from cutline._sources.checking.plan import decide
from cutline._sources.checking.summarise import inspect
from cutline._sources.checking.summary import Census
from cutline._sources.columns.containers import library, unpack
from cutline._sources.columns.converting import Converter
from cutline._sources.columns.naming import Header
from cutline._sources.columns.picking import SAMPLE, choose
from cutline._sources.fields import Field, Place, counted
from cutline._sources.options import budget, inputs, is_constant, settle
from cutline._sources.request import Dataset, Request
from cutline._tally.backends.memory import MemoryRows


def is_in_memory(data: Any) -> bool:
    """Whether `data` is absent, or a table whose columns are at hand."""
    eager = library(data) in ("pandas", "polars", "pyarrow") and hasattr(type(data), "shape")
    return data is None or isinstance(data, Mapping) or (eager and len(data.shape) == 2)


def from_memory(request: Request) -> Dataset:
    """The dataset of a request whose columns are given one by one, or by their names in a frame."""
    budget(request)
    given = inputs(request)
    containers = {key: [value] for key, value in given.items()}
    if request.data is None:
        return _from_columns(request, containers, {})
    names, column = _columns_of(request.data)

    def sample() -> list[list[Any]]:
        return [_first_cells(column(index)) for index in range(len(names))]

    found, fields = choose(given, Header(names, None, sample), request.pos_label)
    containers |= {key: [column(index) for index in columns] for key, columns in found.items()}
    return _from_columns(request, containers, fields)


def _first_cells(column: Any) -> list[Any]:
    if library(column) == "pyarrow":
        column = column.slice(0, SAMPLE).to_pylist()
    return list(islice(column, SAMPLE)) if isinstance(column, Iterable) else []


def _columns_of(data: Any) -> tuple[list[str], Callable[[int], Any]]:
    """A frame's names, and its column at each position."""
    if isinstance(data, Mapping):
        return list(map(str, data)), [
            list(c) if isinstance(c, Iterator) else c for c in data.values()
        ].__getitem__
    if library(data) == "pandas":
        return list(map(str, data.columns)), lambda index: data.iloc[:, index]
    return (data.columns, data.to_series) if library(data) == "polars" else (data.column_names, data.column)


def _from_columns(request: Request, given: Mapping[str, list[Any]], named: Mapping[str, Field]) -> Dataset:
    """The dataset of these containers, by field. `named` has the fields that came from a frame."""
    fields, columns = {}, {}
    for key, containers in given.items():
        field = named.get(key, Field(key))
        if key in named or not is_constant(key, containers[0]):
            unpacked = [unpack(container, field) for container in containers]
            columns[key] = (
                unpacked[0][0]
                if len(unpacked) == 1
                else [column for found, _ in unpacked for column in found]
            )
            fields[key] = named.get(key, Field(key, unpacked[0][1]))
    layout, options = settle(request, fields, {key: field.names for key, field in named.items()})
    _check_alignment(given, columns, fields)
    if not len(columns["truth"][0]):
        decide(Census(), layout, options)
    converter = Converter(layout.missing)
    chunk = {key: converter.convert(columns[key], field, Place()) for key, field in fields.items()}
    batch, values, census = inspect(chunk, layout, Place())
    rules, dataset = decide(census, layout, options)
    return dataset(rows=MemoryRows(finish(rules, values, batch)))


def _check_alignment(
    given: Mapping[str, list[Any]], columns: dict[str, Any], fields: dict[str, Field]
) -> None:
    """Refuse columns whose rows may not belong together."""
    for key, field in fields.items():
        if not len(columns[key]):
            raise field.refusal("bad-shape", f"{field} has no columns.")
        rows = len(columns["truth"][0])
        for length in {len(column) for column in columns[key]} - {rows}:
            raise field.refusal(
                "unequal-lengths",
                f"{field} has {counted(length, 'row')}, but {fields['truth']} has {rows:,}.",
            )
    indexes = [
        (fields[key], container.index)
        for key in fields
        for container in given[key]
        if library(container) == "pandas" and hasattr(container, "index")
    ]
    for field, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                "index-mismatch",
                f"The pandas indexes of {indexes[0][0]} and {field} differ, so their rows could be paired "
                "by index or by position. "
                "Align them with .reindex(), or pass .to_numpy() to pair them by position.",
            )
