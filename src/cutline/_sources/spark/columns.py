"""Spark's columns, brought to the form that the checks take with Arrow and NumPy alone."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, types

from cutline._sources.columns.forms import (
    Coded,
    Numbers,
    Times,
    check_distinct,
    check_single,
    code_type,
    factorize,
    inexact,
    stacked,
)
from cutline._sources.columns.roles import Field
from cutline._sources.columns.times import from_clock
from cutline._sources.fields import Place

_NUMBERS = (types.NumericType, types.BooleanType, types.NullType)
_TEXT = (types.StringType, types.CharType, types.VarcharType)
_TIMES = (types.DateType, types.TimestampType, types.TimestampNTZType)
_OTHER_LABELS = (types.BinaryType, *_TIMES)


def selected(frame: DataFrame, index: int, field: Field) -> Column:
    """On the driver, the column to read, or the refusal of its type."""
    column, kind = frame[frame.columns[index]], frame.schema[index].dataType
    if type(kind).__name__ == "VectorUDT":
        from pyspark.ml.functions import vector_to_array

        column, kind = vector_to_array(column), types.ArrayType(types.DoubleType())
    cell = kind.elementType if isinstance(kind, types.ArrayType) else kind
    if not isinstance(cell, (*_NUMBERS, *_TEXT, *_OTHER_LABELS)):
        raise field.refusal("bad-shape", f"{field} holds {kind.simpleString()}. It needs plain values.")
    if field.kind == "time" and not isinstance(kind, _TIMES):
        message = (
            f"{field} holds {kind.simpleString()}, which is not read as times on Spark. Cast it to timestamp."
        )
        raise field.refusal("unsupported", message)
    if field.numeric and isinstance(cell, _TEXT):
        message = f"{field} holds text, which is not read as numbers on Spark. Cast it to double."
        raise field.refusal("unsupported", message)
    if field.numeric and not isinstance(cell, _NUMBERS):
        message = f"{field} holds values of the type {kind.simpleString()}, not numbers."
        raise field.refusal("not-a-number", message)
    return column


def convert(chunked: list[Any], field: Field, place: Place) -> Numbers | Times | Coded | list[Coded]:
    """On an executor, the Arrow columns of one field."""
    columns = [column for each in chunked for column in _unpacked(each.combine_chunks(), field)]
    check_single(len(columns), field)
    if field.kind == "time":
        return _times(columns[0], field, place)
    if not field.numeric:
        coded = [_coded(column, field) for column in columns]
        return coded if len(coded) > 1 else coded[0]
    parts = [_numbers(column, field) for column in columns]
    return stacked(parts, field) if len(parts) > 1 else parts[0]


def _unpacked(column: Any, field: Field) -> list[Any]:
    """Lists become a column for each of their places."""
    if not pa.types.is_nested(column.type):
        return [column]
    widths = pc.list_value_length(column).drop_null().unique().to_pylist()
    if len(widths) > 1 or 0 in widths:
        raise field.refusal("bad-shape", f"{field} holds lists that are empty or of unequal lengths.")
    return [pc.list_element(column, index) for index in range(max(widths, default=1))]


def _numbers(column: Any, field: Field) -> Numbers:
    missing = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    if pa.types.is_decimal(column.type):
        column = _from_decimal(column, field)
    elif pa.types.is_boolean(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.uint8())
    return Numbers(column.fill_null(0).to_numpy(), missing)


def _times(column: Any, field: Field, place: Place) -> Times:
    """Spark's timestamps come in the session's time zone."""
    zone, as_given = getattr(column.type, "tz", None), column.to_numpy(zero_copy_only=False)
    if zone is None:
        return from_clock(as_given, None, None, field, place)
    return from_clock(pc.local_timestamp(column).to_numpy(zero_copy_only=False), as_given, zone, field, place)


def _from_decimal(column: Any, field: Field) -> Any:
    if field.kind == "score" and not column.type.scale:
        try:
            return column.cast(pa.int64())
        except pa.ArrowInvalid:
            raise inexact(field) from None
    # Arrow's own cast to float64 can be one place off, and that of text is not.
    return column.cast(pa.string()).cast(pa.float64())


def _coded(column: Any, field: Field) -> Coded:
    if not column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        return factorize(column.to_numpy(zero_copy_only=False), field)
    coded = column.dictionary_encode(null_encoding="encode")
    values = coded.dictionary.to_pylist()
    check_distinct(values, field)
    return Coded(coded.indices.to_numpy().astype(code_type(len(values))), values)
