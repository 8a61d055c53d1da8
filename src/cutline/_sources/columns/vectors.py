"""Several numbers in one cell, as pandas writes an array to text and as Spark stores an MLlib vector."""

import numpy as np
import polars as pl

from cutline._sources.spelling import MISSING

# [0.9 0.1], [0.9, 0.1], array([0.9, 0.1], dtype=float32), or a dense vector in Spark's JSON.
_LIST = r'^\s*(?:array\(|tensor\(|\{"type": ?1, ?"values": ?)?\[([^\[\]]*)\](?:[^\[\]]*\)|\})?\s*$'
_VECTOR = ["type", "size", "indices", "values"]


def as_lists(column: pl.Series) -> pl.Series:
    """The column as lists, if it begins with the text of some or holds vectors. Otherwise as it is."""
    if column.dtype != pl.String or not column.drop_nulls().head(100).str.contains(_LIST).any():
        return dense(column)
    # A cell that is no list stays whole, to be refused or taken for a missing value.
    inside = column.str.replace(_LIST, "${1}").str.replace_all(r"np\.\w+\(([^()]*)\)", "${1}")
    lists = inside.str.extract_all(r"[^\s,]+")
    blank = column.str.strip_chars().str.to_lowercase().is_in(list(MISSING))
    return pl.select(pl.when(~blank).then(lists)).to_series()


def dense(vectors: pl.Series) -> pl.Series:
    """A column of MLlib vectors as lists, and any other as it is."""
    if not isinstance(vectors.dtype, pl.Struct) or vectors.struct.fields != _VECTOR:
        return vectors
    # A sparse vector, of type 0, holds only its `values` that are not zero, at `indices`.
    kinds, sizes, indices, values = vectors.struct.unnest()
    rows = (kinds == 0).arg_true()
    if rows.is_empty():
        return values
    lists = values.to_list()
    for row, size, places in zip(rows, sizes.gather(rows), indices.gather(rows).to_list(), strict=True):
        full = np.zeros(size)
        full[places] = lists[row]
        lists[row] = full.tolist()
    return pl.Series(lists, dtype=values.dtype)
