"""What the user handed over, and what is known once it has been read and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from cutline._findings import Finding
from cutline._tally.rows import Rows

Label = str | int | float | bool
Task = Literal["binary", "multiclass", "multilabel"]


@dataclass(frozen=True)
class Request:
    """Raw row-wise arguments: columns, or with `data` their names."""

    y_true: Any = None
    # One entry for each model, by name: its (y_score, y_pred), either of which may be None.
    models: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    data: Any = None
    pos_label: Any = None
    classes: Sequence[Any] | None = None
    sample_weight: Any = None
    frequency: Any = None
    cluster: Any = None
    by: Any = None
    fp_cost: Any = None
    fn_cost: Any = None
    drop_missing: bool = False
    missing: str | Sequence[str] = ()
    sheet: str | int | None = None
    encoding: str | None = None
    truth_file: Any = None
    key: str | None = None
    memory_budget: int | str | None = None


@dataclass(frozen=True)
class Scores:
    """The type and the range of one model's scores, over all of its columns."""

    dtype: np.dtype[Any]
    low: float
    high: float


@dataclass(frozen=True)
class Model:
    """What one model supplied. Model `i` has the columns `score{i}` and `pred{i}` of a batch."""

    name: str
    scores: Scores | None
    has_predictions: bool
    # The names of its own columns, under "score" and "pred", where they have names.
    columns: Mapping[str, str | list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """Checked rows, and what they stand for."""

    task: Task
    rows: Rows
    # Binary: (negative, positive), the negative being None if it cannot be known.
    classes: tuple[Any, ...]
    models: tuple[Model, ...]
    by: tuple[str, ...] = ()
    # The value of each slice code, sorted: one entry for each column of `by`, None where it is empty.
    slices: tuple[tuple[Label | None, ...], ...] = ()
    # The power of two that sample weights were divided by, to bring the largest near 1. None if unweighted.
    weight_unit: float | None = None
    clustered: bool = False
    # (fp_cost, fn_cost): a number, or the name of a column. With a column, batches have `cost`.
    costs: tuple[float | str, float | str] | None = None
    dropped_rows: int = 0
    # The names of the shared columns that were used: truth, weight, frequency, cluster.
    columns: Mapping[str, str | list[str]] = field(default_factory=dict)
    # The files that were read, so that no output replaces one.
    paths: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
