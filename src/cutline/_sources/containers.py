"""Lists, arrays, tensors and the columns of pandas, Polars and Arrow, brought to one form."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from dataclasses import field as default
from typing import TYPE_CHECKING, Any

import numpy as np

from cutline._sources.columns import Coded, Numbers, code_type, encode, inexact, limit
from cutline._sources.fields import EXACT, Field, Place, shown
from cutline._sources.spelling import plain
from cutline._tally.batch import Array

if TYPE_CHECKING:
    import polars as pl


def library(thing: Any) -> str:
    """The library that a container comes from, found without importing any."""
    roots = (kind.__module__.partition(".")[0].lstrip("_") for kind in type(thing).__mro__)
    known = ("pandas", "polars", "pyarrow", "duckdb", "scipy")
    return next((root for root in roots if root in known), "")


def unpack(given: Any, field: Field) -> tuple[Any, tuple[str, ...]]:
    """An argument as a list of columns or a (columns, rows) array, and the names that its columns carry."""
    origin = library(given)
    if origin == "pyarrow":
        import polars as pl

        given, origin = pl.from_arrow(given), "polars"
    if origin == "polars" and hasattr(given, "get_columns"):
        return given.get_columns(), tuple(given.columns)
    if origin == "polars" and hasattr(given, "dtype"):
        return (_nested(given, field) if given.dtype.is_nested() else [given]), ()
    if origin == "pandas" and hasattr(given, "columns"):
        names = tuple(map(str, given.columns)) if type(given.columns).__name__ != "RangeIndex" else ()
        return [column for _, column in given.items()], names
    if origin == "pandas" and given.dtype != object:
        return [given], ()
    array = _array(given, field, origin)
    if array.ndim == 1 and array.dtype == object and len(array) and isinstance(array[0], list | np.ndarray):
        array = _array(array.tolist(), field, "")
    if array.ndim not in (1, 2) or (array.ndim == 2 and not array.shape[1]):
        raise field.refusal(
            "bad-shape", f"{field} has the shape {array.shape}. It needs (rows,) or (rows, columns)."
        )
    return [array] if array.ndim == 1 else array.T, ()


def _nested(series: "pl.Series", field: Field) -> Any:
    """A column of equally long lists, such as each class's probability."""
    import polars as pl

    lists = series.arr.to_list() if isinstance(series.dtype, pl.Array) else series
    if (
        not isinstance(lists.dtype, pl.List)
        or len(widths := lists.list.len().drop_nulls().unique()) != 1
        or not widths[0]
    ):
        raise field.refusal(
            "bad-shape", f"{field} holds records, or lists that are empty or of unequal lengths."
        )
    return [lists.list.get(index, null_on_oob=True) for index in range(widths[0])]


def _array(given: Any, field: Field, origin: str) -> Array:
    if hasattr(given, "detach"):
        if (device := getattr(getattr(given, "device", None), "type", "cpu")) != "cpu":
            raise field.refusal("bad-argument", f"{field} is a tensor on {device}. Call .cpu() on it.")
        given = given.detach()
        # NumPy lacks these types, and float32 holds them exactly.
        given = given.float() if re.search("bfloat16|float8", str(getattr(given, "dtype", ""))) else given
    if origin == "scipy":
        given = given.toarray()
    if isinstance(given, np.ndarray) and hasattr(given, "mask"):
        return np.array(given.tolist(), object) if given.mask.any() else np.asarray(given)
    if hasattr(given, "__array__"):
        return np.asarray(given)
    if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable) or origin:
        hint = " A column's name needs data=." if isinstance(given, str) else ""
        raise field.refusal(
            "bad-argument", f"{field} needs a value for each row, and got {shown(given)}.{hint}"
        )
    cells = given if isinstance(given, list | tuple) else list(given)
    if cells and isinstance(cells[0], str):
        return np.fromiter(cells, object, len(cells))
    try:
        array = np.asarray(cells)
    except ValueError:
        raise field.refusal(
            "bad-shape",
            f"{field} has rows of unequal lengths. "
            "For multilabel data, give one column of 0 and 1 for each label.",
        ) from None
    # NumPy turns a mixture into text, and rounds large integers that stand beside floats.
    lossy = array.dtype.kind in "US" or (
        array.dtype.kind == "f" and array.itemsize > 4 and (abs(array) >= EXACT).any()
    )
    return np.array(cells, dtype=object) if lossy else array


def coded(column: Any, field: Field) -> Coded:
    """One column of labels, slices or ids."""
    if isinstance(column, np.ndarray):
        return encode(column, field)
    if library(column) == "polars":
        return _coded_polars(column, field)
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return encode(column.to_numpy(), field)
    codes, values = column.factorize()
    limit(values, field)
    return Coded((codes + 1).astype(code_type(len(values) + 1)), [None, *values.tolist()])


def _coded_polars(series: "pl.Series", field: Field) -> Coded:
    import polars as pl

    if series.dtype == pl.Object:
        return encode(np.fromiter(series, object, len(series)), field)
    if series.dtype in (pl.Boolean, pl.Int8, pl.Int32, pl.Int64, pl.Float64) and not series.has_nulls():
        return encode(series.to_numpy(), field)
    if series.dtype == pl.String and len(series) and not series.has_nulls():
        # Two comparisons find two labels six times as fast as hashing does.
        others = (series != series[0]).to_numpy()
        second = series[int(others.argmax())]
        if not others.any() or (series == second).sum() == np.count_nonzero(others):
            return Coded(others.view(np.uint8), [series[0], second])
    if isinstance(series.dtype, pl.Enum):
        values, codes = series.dtype.categories, series.to_physical()
    elif series.dtype in (pl.String, pl.Categorical, pl.Null):
        series = series.cast(pl.String)
        values = series.unique().drop_nulls().sort()
        limit(values, field)
        codes = series.cast(pl.Enum(values)).to_physical()
    else:
        values = series.unique().drop_nulls().sort()
        limit(values, field)
        codes = values.search_sorted(series).set(series.is_null(), None)
    if not codes.has_nulls():
        return Coded(codes.to_numpy(), values.to_list())
    filled = codes.cast(pl.UInt32).fill_null(len(values)).to_numpy()
    return Coded(filled.astype(code_type(len(values) + 1)), [*values.to_list(), None])


@dataclass
class Converter:
    """Brings the columns of one table to NumPy. It remembers how their numbers are written."""

    missing: tuple[str, ...]
    from_text: bool = False
    # The decimal mark of each column that has shown one.
    marks: dict[Field, str] = default(default_factory=dict)

    def convert(self, columns: Any, field: Field, place: Place) -> Numbers | Coded | list[Coded]:
        """What `unpack` gave, in the form that the checks take."""
        if len(columns) > 1 and field.role not in ("truth", "score", "pred"):
            raise field.refusal("bad-shape", f"{field} has {len(columns)} columns, and needs one.")
        if len(columns) == 1:
            return self._numbers(columns[0], field, place) if field.numeric else coded(columns[0], field)
        if not field.numeric:
            return [coded(column, field.column(index)) for index, column in enumerate(columns)]
        if isinstance(columns, np.ndarray) and columns.dtype.kind in "biuf":
            return Numbers(columns)
        parts = [self._numbers(column, field.column(index), place) for index, column in enumerate(columns)]
        values = np.stack([part.values for part in parts])
        for part in parts:
            if (
                part.values.dtype.kind in "iu"
                and values.dtype.kind == "f"
                and (abs(part.values) > EXACT).any()
            ):
                raise inexact(field)
        gaps = [part.gaps for part in parts if part.gaps is not None]
        return Numbers(values, np.any(gaps, axis=0) if gaps else None)

    def _numbers(self, column: Any, field: Field, place: Place) -> Numbers:
        if library(column) == "pandas":
            exact = getattr(column.dtype, "numpy_dtype", None)
            if exact is not None and exact.kind in "biuf":
                return Numbers(column.to_numpy(exact, na_value=exact.type(0)), np.asarray(column.isna()))
            column = column.to_numpy()
        if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
            return Numbers(column)
        if isinstance(column, np.ndarray):
            cells = [cell if isinstance(cell, float) else plain(cell) for cell in column]
            if all(
                cell is None or isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= EXACT)
                for cell in cells
            ):
                return Numbers(np.array(cells, dtype=float))
            column = [None if cell is None else str(cell) for cell in cells]
        elif self.from_text and column.dtype.is_float():
            self.marks.setdefault(field, ".")
        from cutline._sources.numerals import numbers

        return numbers(column, field, place, self.missing, self.marks)
