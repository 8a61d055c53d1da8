"""All that is known before any row is read: which inputs were given, and the checked options."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutline._errors import InputError
from cutline._sources.columns.containers import library
from cutline._sources.columns.roles import COSTS, ROLES, Field
from cutline._sources.fields import shown
from cutline._sources.request import Request
from cutline._sources.spelling import Label, plain, tidy
from cutline._tally.batch import prediction_column, score_column

BUDGET = 512 << 20


@dataclass(frozen=True)
class Layout:
    """A request without its rows. It is small, and pickles."""

    fields: dict[str, Field]
    models: tuple[str, ...]
    positive: Label | None
    classes: list[Label] | None
    # The title of each column of `by`.
    by: tuple[str, ...]
    # For each role that may be constant and was given, its number or the name of its column.
    constants: dict[str, float | str]
    drop_missing: bool
    # The user's own spellings of a missing value.
    missing: tuple[str, ...]
    # The names of the columns that were taken from `data`, by field, as a result lists them.
    names: dict[str, str | list[str]]
    # The files that are read. In a file, the text "1" is the label 1.
    files: tuple[str, ...] = ()
    # Whether the truth's file tells text from numbers all the same, as Parquet does.
    has_types: bool = False


def inputs(request: Request) -> dict[str, Any]:
    """The row-wise arguments that were given, by field. A cost that is a number is not among them."""
    given = {"truth": request.y_true}
    for index, (score, pred) in enumerate(request.models.values()):
        given |= {score_column(index): score, prediction_column(index): pred}
    for name, role in ROLES.items():
        value = getattr(request, role.argument, None)
        if role.kind == "slice":
            given |= {f"{name}{index}": column for index, column in enumerate(_slicing(request).values())}
        elif name not in given and not (role.may_be_constant and isinstance(value, numbers.Number)):
            given[name] = value
    return {key: value for key, value in given.items() if value is not None}


def _slicing(request: Request) -> dict[str, Any]:
    """The columns of `by`, by title."""
    by = request.by
    if by is None:
        return {}
    if isinstance(by, Mapping) or (library(by) == "pandas" and hasattr(by, "columns")):
        return {str(name): column for name, column in by.items()}
    if library(by) == "polars" and hasattr(by, "get_columns"):
        return dict(by.to_dict())
    if request.data is not None and isinstance(by, str | int | list | tuple):
        return {str(name): name for name in ([by] if isinstance(by, str | int) else by)}
    name = getattr(by, "name", None)
    return {name if name and isinstance(name, str) else "slice": by}


def missing_words(request: Request) -> tuple[str, ...]:
    """The user's own spellings of a missing value."""
    words: Any = () if request.missing is None else request.missing
    if isinstance(words, str) or not isinstance(words, Iterable):
        words = [words]
    return tuple(tidy(str(word)) for word in words)


def make_layout(
    request: Request, fields: dict[str, Field], in_data: Mapping[str, Field], files: Sequence[str] = ()
) -> Layout:
    """Check the options, now that the inputs' `fields` are known. Those `in_data` are columns of `data`."""
    if request.needs_truth and "truth" not in fields:
        raise InputError("bad-argument", "Give the true labels as y_true (--truth).")
    models = tuple(request.models) or ("model",)
    if any(fields.keys().isdisjoint((score_column(i), prediction_column(i))) for i in range(len(models))):
        message = "Give scores as y_score (--score), or predicted classes as y_pred (--pred)."
        raise InputError("bad-argument", message)
    positive = None if request.pos_label is None else _label(request.pos_label, "pos_label (--positive)")
    listed = request.classes
    if listed is not None and (isinstance(listed, str | set | frozenset) or not isinstance(listed, Iterable)):
        message = f"classes (--classes) needs a list of labels, and got {shown(listed)}."
        raise InputError("bad-argument", message)
    classes = None if listed is None else [_label(label, "classes (--classes)") for label in listed]
    if (request.fp_cost is None) != (request.fn_cost is None):
        raise InputError("needs-costs", "Give both fp_cost (--fp-cost) and fn_cost (--fn-cost), or neither.")
    constants = {
        key: (in_data[key].names[0] if key in in_data else key) if key in fields else _cost(value, key)
        for key, role in ROLES.items()
        if role.may_be_constant and (value := getattr(request, role.argument, None)) is not None
    }
    names = {key: each.names[0] if len(each.names) == 1 else [*each.names] for key, each in in_data.items()}
    by, missing = tuple(_slicing(request)), missing_words(request)
    return Layout(
        fields, models, positive, classes, by, constants, request.drop_missing, missing, names, tuple(files)
    )


def _label(value: Any, argument: str) -> Label:
    several = isinstance(value, list | tuple | set | dict) or getattr(value, "ndim", 0) > 0
    label = None if several else plain(value)
    if label is None:
        raise InputError("bad-argument", f"{argument} got {shown(value)}, which is not a label.")
    return label


def _cost(value: Any, key: str) -> float:
    if isinstance(value, complex) or not 0 <= float(value) <= COSTS.most:
        raise InputError(COSTS.code, f"{ROLES[key]} is {value}. {COSTS.sentence}")
    return float(value)


def budget(request: Request) -> int:
    """The memory budget in bytes."""
    given = request.memory_budget
    if given is None:
        return BUDGET
    found = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d\d?)?)\s*(?:([kmgt])(i?))?b?", str(given).strip().lower())
    if found:
        amount, prefix, binary = found.groups()
        if size := int(float(amount) * (1024 if binary else 1000) ** " kmgt".index(prefix or " ")):
            return size
    raise InputError(
        "bad-argument", f"memory_budget (--memory-budget) needs a size such as '2GB', and got {shown(given)}."
    )
