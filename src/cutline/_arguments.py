"""Checks on the arguments that are not columns."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._measures.metric import Metric
from cutline._measures.registry import lookup


def bad_argument(name: str, problem: str) -> InputError:
    """A refusal that names the argument and its flag."""
    return InputError("bad-argument", f"{name} (--{name.replace('_', '-')}) {problem}", argument=name)


def number(name: str, value: Any) -> float:
    """A plain number, exactly: an integer stays one."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value:
        raise bad_argument(name, f"must be a number, and not {value!r}.")
    found = int(value) if isinstance(value, Integral) else float(value)
    if abs(found) > sys.float_info.max:
        return -math.inf if found < 0 else math.inf
    return found


def switch(name: str, value: Any) -> bool:
    """True or False and nothing else, since the text "no" would be true."""
    if not isinstance(value, bool | np.bool_):
        raise bad_argument(name, f"is True or False, and not {value!r}.")
    return bool(value)


def share(name: str, value: Any, low: float = 0, high: float = 1) -> float:
    """A number strictly between 0 and 1, and from `low` to `high`."""
    found = number(name, value)
    if not (0 < found < 1 and low <= found <= high):
        hint = f" For {found:g}%, write {found / 100:g}." if 1 < found < 100 else ""
        raise bad_argument(name, f"must lie between {low:g} and {high:g}, and not be {found:g}.{hint}")
    return found


def metric_names(metrics: Sequence[str]) -> list[str]:
    """The registered name of one metric, or of each of several."""
    several = isinstance(metrics, Iterable) and not isinstance(metrics, str)
    return [lookup(name).name for name in (metrics if several else [metrics])]  # type: ignore[arg-type]


def bounds(name: str, given: Mapping[str, float] | None, margins: bool = False) -> list[tuple[Metric, float]]:
    """Each metric with its bound, which must be a value that it can take, or with its margin."""
    if given is not None and not isinstance(given, Mapping):
        raise bad_argument(name, f"maps metrics to numbers, as in {{'recall': 0.95}}, and is not {given!r}.")
    found = [(lookup(metric), number(name, value)) for metric, value in (given or {}).items()]
    for metric, value in found:
        low, high = (0, metric.high - metric.low) if margins else (metric.low, metric.high)
        if not low <= value <= high or math.isinf(value):
            hint = f" For {value:g}%, write {value / 100:g}." if high == 1 and 1 < value <= 100 else ""
            raise bad_argument(name, f"gives {metric.name} {value:g}, outside {low:g} to {high:g}.{hint}")
        if sum(other.name == metric.name for other, _ in found) > 1:
            raise bad_argument(name, f"names {metric.name} twice.")
    return found
