"""What the user handed over, and what is known once it has been read and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from cutline._findings import Finding
from cutline._sources.columns.roles import ROLES
from cutline._sources.spelling import Label as Label
from cutline._tally.rows import Rows

Task = Literal["binary", "multiclass", "multilabel"]


class Request:
    """The arguments that concern the input, unchecked. It takes those below, and that of any role."""

    # One entry for each model, by name: its (y_score, y_pred), either of which may be None.
    models: Mapping[str, tuple[Any, Any]] = MappingProxyType({})
    y_true: Any = None
    data: Any = None
    pos_label: Any = None
    classes: Sequence[Any] | None = None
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
    # False for scores that are to be decided on, and have no truth yet.
    needs_truth: bool = True

    def __init__(self, **arguments: Any) -> None:
        shared = {role.argument for role in ROLES.values()} - {"y_score", "y_pred"}
        for name in arguments.keys() - Request.__annotations__.keys() - shared:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        # Only what differs from the default is stored, so `vars` tells what was given.
        vars(self).update({k: v for k, v in arguments.items() if v is not getattr(Request, k, None)})


@dataclass(frozen=True)
class Scores:
    """The type and the range of one model's scores, over all of its columns."""

    dtype: np.dtype[np.generic]
    low: float
    high: float
    # What the columns were called, if anything, whether or not they came from `data`.
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Model:
    """What one model supplied. Its position among the models names its columns in a batch."""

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
    # The names of the columns that were used, by role, for the roles that are `listed`.
    columns: Mapping[str, str | list[str]] = field(default_factory=dict)
    # The files that were read, so that no output replaces one.
    paths: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
