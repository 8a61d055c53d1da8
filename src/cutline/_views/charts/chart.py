"""A chart as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cutline._views.charts.axes import Axis, Floats


@dataclass(frozen=True)
class Series:
    """One line, broken where a value is NaN.

    "steps" change height and then move along, and "holds" keep it until the next point. "points" have bars
    for their `interval`, and any other shape has a band. A "reference" is a grey dotted line.
    """

    label: str
    x: Floats
    y: Floats
    shape: Literal["line", "steps", "holds", "bins", "points", "reference"]
    colour: int = 0  # series with one number share a colour
    dashed: bool = False
    metric: str | None = None
    mark: tuple[float, float] | None = None  # the evaluation's own threshold
    interval: tuple[Floats, Floats] | None = None
    hints: Sequence[str] = ()  # on the page, what each point says under the pointer


@dataclass(frozen=True)
class Chart:
    """Series on two axes, with an upright line at `rule`. The page has a sentence `about` how to read it."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    rule: float | None = None
    about: str = ""
