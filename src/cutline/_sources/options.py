"""A request, sorted into its row-wise inputs and its checked options."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutline._errors import InputError
from cutline._sources.columns.containers import library
from cutline._sources.fields import COST_RULE, MOST_COST, ROLES, Field, Layout, shown
from cutline._sources.request import Label, Request
from cutline._sources.spelling import plain, tidy

BUDGET = 512 << 20
_COSTS = ("fp_cost", "fn_cost")


@dataclass(frozen=True)
class Options:
    """What the decision needs to know of a request."""

    models: tuple[str, ...]
    positive: Label | None
    classes: list[Label] | None
    by: tuple[str, ...]
    costs: tuple[float | str, float | str] | None
    drop_missing: bool
    # The column names that were typed or picked, by field.
    names: Mapping[str, tuple[str, ...]]
    # Words such as " in scores.csv", for messages.
    origin: str

    def names_of(self, **keys: str) -> dict[str, str | list[str]]:
        """The column names of those fields that have any."""
        found = {title: self.names[key] for title, key in keys.items() if key in self.names}
        return {title: names[0] if len(names) == 1 else list(names) for title, names in found.items()}


def inputs(request: Request) -> dict[str, Any]:
    """The arguments that were given for the rows, by field. A cost that is a number is not among them."""
    given = {"truth": request.y_true}
    for index, (score, pred) in enumerate(request.models.values()):
        given |= {f"score{index}": score, f"pred{index}": pred}
    given |= {"weight": request.sample_weight, "frequency": request.frequency, "cluster": request.cluster}
    given["key"] = request.key
    given |= {key: cost for key in _COSTS if not isinstance(cost := getattr(request, key), numbers.Number)}
    given |= {f"by{index}": column for index, column in enumerate(_slicing(request).values())}
    return {key: value for key, value in given.items() if value is not None}


def _slicing(request: Request) -> dict[str, Any]:
    """The columns of `by`, by name."""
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


def as_paths(data: Any) -> list[Any]:
    """The paths that `data` consists of, if it does."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | os.PathLike) for path in paths) else []


def missing_words(request: Request) -> tuple[str, ...]:
    """The user's own spellings of a missing value."""
    words: Any = () if request.missing is None else request.missing
    if isinstance(words, str) or not isinstance(words, Iterable):
        words = [words]
    return tuple(tidy(str(word)) for word in words)


def settle(
    request: Request,
    fields: dict[str, Field],
    names: Mapping[str, tuple[str, ...]],
    paths: Sequence[str] = (),
) -> tuple[Layout, Options]:
    """Check the options, now that it is known which inputs are columns."""
    if "truth" not in fields:
        raise InputError("bad-argument", "Give the true labels as y_true (--truth).")
    models = tuple(request.models) or ("model",)
    for index in range(len(models)):
        if f"score{index}" not in fields and f"pred{index}" not in fields:
            raise InputError(
                "bad-argument", "Give scores as y_score (--score), or predicted classes as y_pred (--pred)."
            )
    positive = None if request.pos_label is None else _label(request.pos_label, "pos_label (--positive)")
    classes = None
    if request.classes is not None:
        if isinstance(request.classes, str | set | frozenset) or not isinstance(request.classes, Iterable):
            raise InputError(
                "bad-argument",
                f"classes (--classes) needs a list of labels, and got {shown(request.classes)}.",
            )
        classes = [_label(label, "classes (--classes)") for label in request.classes]
    costs = None
    if (request.fp_cost is None) != (request.fn_cost is None):
        raise InputError("needs-costs", "Give both fp_cost (--fp-cost) and fn_cost (--fn-cost), or neither.")
    if request.fp_cost is not None:
        fp_cost, fn_cost = (
            names.get(key, (key,))[0] if key in fields else _cost(getattr(request, key), key)
            for key in _COSTS
        )
        costs = (fp_cost, fn_cost)
    named = (*(classes or ()), *(() if positive is None else (positive,)))
    origin = f" in {paths[0]}" if len(paths) == 1 else ""
    return (
        Layout(fields, missing_words(request), named, bool(paths)),
        Options(
            models, positive, classes, tuple(_slicing(request)), costs, request.drop_missing, names, origin
        ),
    )


def _label(value: Any, argument: str) -> Label:
    several = isinstance(value, list | tuple | set | dict) or getattr(value, "ndim", 0) > 0
    label = None if several else plain(value)
    if label is None:
        raise InputError("bad-argument", f"{argument} got {shown(value)}, which is not a label.")
    return label


def is_constant(key: str, value: Any) -> bool:
    """Whether this input, if no column has its name, is a cost that is the same for every row."""
    if key not in _COSTS or not (isinstance(value, str) or _is_scalar(value)):
        return False
    try:
        float(value)
    except ValueError:
        return False
    return True


def _is_scalar(value: Any) -> bool:
    # Asked of the type first, since a Spark column answers any attribute with another column.
    return hasattr(type(value), "ndim") and value.ndim == 0


def _cost(value: Any, key: str) -> float:
    if isinstance(value, complex) or not 0 <= float(value) <= MOST_COST:
        raise InputError("bad-cost", f"{ROLES[key].argument} is {value}. {COST_RULE}")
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
