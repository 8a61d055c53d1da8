"""The last step from an inspected chunk to a batch. It keeps no state, pickles, and needs only NumPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline._sources.columns.forms import code_type, inexact, recode
from cutline._sources.fields import Field
from cutline._sources.request import Label
from cutline._tally.batch import Array, Batch


@dataclass(frozen=True)
class Rules:
    """What was decided from all the rows."""

    # For the truth and each prediction, the class code of each spelling. Binary codes are bool.
    codes: dict[str, dict[Label, int]]
    code_type: np.dtype[Any]
    score_types: dict[str, np.dtype[Any]]
    # In a binary task, the one to keep of two score columns.
    positive_column: int | None
    # Sample weights are divided by 2 to this power.
    weight_exponent: int
    # Where either cost is a column: each one's number, or None for a column.
    costs: tuple[float | None, float | None] | None
    slices: dict[tuple[Label | None, ...], int]
    # Every cluster id, sorted.
    clusters: Array | None


def finish(rules: Rules, values: dict[str, Any], local: Batch) -> Batch:
    """The batch for an inspected chunk, whose own codes stand for `values`."""
    batch: Batch = {}
    for key, column in local.items():
        if key in rules.codes:
            table = [rules.codes[key].get(value, 0) for value in values[key]]
            batch[key] = _ours(recode(column, np.array(table, rules.code_type)), key)
        elif key in rules.score_types:
            two = column.ndim == 2 and rules.positive_column is not None
            batch[key] = _scores(
                column[rules.positive_column] if two else column, rules.score_types[key], key
            )
        elif key.startswith(("truth", "pred")):
            batch[key] = column
    if "slice" in local:
        table = [rules.slices[value] for value in values["slice"]]
        batch["slice"] = _ours(recode(local["slice"], np.array(table, code_type(len(rules.slices)))), "slice")
    if rules.clusters is not None:
        codes = np.searchsorted(rules.clusters, cluster_ids(values["cluster"], rules.clusters.dtype))
        batch["cluster"] = codes.astype(code_type(max(len(rules.clusters), 1 << 17)))[local["cluster"]]
    if "frequency" in local:
        batch["count"] = local["frequency"].astype(float)
    if "weight" in local:
        with np.errstate(under="ignore"):
            weight = np.ldexp(local["weight"], -rules.weight_exponent, dtype=float)
        # A weight too small to count beside the largest still marks a row that is present.
        np.maximum(weight, np.finfo(float).tiny, out=weight)
        batch["weight"] = weight * batch["count"] if "count" in batch else weight
    if rules.costs:
        fp_cost, fn_cost = (
            local[key].astype(float) if cost is None else cost
            for key, cost in zip(("fp_cost", "fn_cost"), rules.costs, strict=True)
        )
        batch["cost"] = np.where(batch["truth"], fn_cost, fp_cost) * batch.get(
            "weight", batch.get("count", 1.0)
        )
    return batch


def cluster_ids(ids: Array, dtype: np.dtype[Any]) -> Array:
    """A chunk's ids in the type that all chunks share: integers, or else text."""
    return (ids.astype(str) if dtype.kind == "O" and ids.dtype.kind != "O" else ids).astype(dtype)


def _ours(column: Array, key: str) -> Array:
    """A column that its caller cannot change later. The truth is copied by whatever keeps it."""
    return column if column.base is None or (key == "truth" and column.dtype == bool) else column.copy()


def _scores(column: Array, dtype: np.dtype[Any], key: str) -> Array:
    if column.dtype.kind == "f" and dtype.kind != "f":
        # Another chunk held integers past 2^53, so these must be whole too.
        with np.errstate(invalid="ignore"):
            if not np.array_equal(column.astype(dtype), column):
                raise inexact(Field(key))
    return column.astype(dtype, copy=False)
