"""The data behind the slider and the charts. The page's script looks values up here and works none out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cutline._measures.registry import lookup
from cutline._views.charts.axes import Axis
from cutline._views.charts.curves import CHARTS, Chart
from cutline._views.charts.grids import four
from cutline._views.charts.subject import Subject
from cutline._views.outline import parts
from cutline._words import Document, safe, total

Json = dict[str, Any]


def data(subjects: Sequence[Subject], overlaid: bool) -> Json:
    """The stops and charts of each subject that has scores. Those that are `overlaid` share their curves."""
    groups = [subjects] if overlaid else [[subject] for subject in subjects]
    kinds = ["pr", "roc"] if any(subject.is_rare for subject in subjects) else ["roc", "pr"]
    charts = {kind: [CHARTS[kind](group) for group in groups] for kind in [*kinds, "gains", "calibration"]}
    metrics = next(list(subject.stops[0]["metrics"]) for subject in subjects if subject.stops)
    return {
        "metrics": {name: {"low": lookup(name).low if lookup(name).high == 1 else None} for name in metrics},
        "curves": {
            kind: list(map(_chart, each)) for kind, each in charts.items() if any(map(_has_something, each))
        },
        "subjects": [
            {"group": place, "colour": colour, **_subject(subject, metrics)}
            for place, group in enumerate(groups)
            for colour, subject in enumerate(group)
            if subject.stops
        ],
    }


def _has_something(chart: Chart) -> bool:
    """With one class, ROC and gains may have no point at all."""
    return any(np.isfinite(each.x + each.y).any() for each in chart.series if each.shape != "reference")


def _subject(subject: Subject, metrics: Sequence[str]) -> Json:
    axis = subject.score_axis
    kinds = ("scores", "threshold")
    strictest = -math.inf if subject.lower_is_positive else math.inf
    places = _placed(axis, axis.held([float(stop["text"] or strictest) for stop in subject.stops]))
    return {
        "call": safe(subject.call),
        "positive": safe(subject.positive),
        "negative": safe(subject.negative),
        "lowerIsPositive": subject.lower_is_positive,
        "presets": list(subject.presets.items()),
        "stops": [_stop(stop, place, metrics) for stop, place in zip(subject.stops, places, strict=True)],
        "charts": {kind: _chart(CHARTS[kind]([subject])) for kind in kinds},
        "mistakes": {cell: _mistakes(subject, cell) for cell in ("fp", "fn")},
    }


def _stop(stop: Document, place: float | None, metrics: Sequence[str]) -> Json:
    squares = four(stop["confusion"])
    return {
        "text": stop["text"],
        "x": place,
        "counts": [total(square.count) for square in squares],
        "shares": [round(square.share, 2) for square in squares],
        "metrics": [_worded(name, stop["metrics"][name]) for name in metrics],
    }


def _worded(metric: str, estimate: Document) -> list[str]:
    """The value and the interval's ends, or else the value and any note on why it has none."""
    words = parts.worded(metric, estimate)
    return words if len(words) > 1 else [*words, safe(estimate["note"] or "")]


def _mistakes(subject: Subject, cell: str) -> Json:
    """What a typed price multiplies, and the evaluation's own cost, which a blank field keeps."""
    price = subject.costs[cell == "fn"] if subject.costs else None
    return {
        "counts": [int(count) if count.is_integer() else count for count in subject.curve[cell].tolist()],
        "price": price if isinstance(price, int | float) else None,
        "column": safe(price) if isinstance(price, str) else None,
        "costs": subject.curve[f"{cell}_cost"].tolist() if subject.costs else None,
    }


def _chart(chart: Chart) -> Json:
    return {
        "x": _axis(chart.x),
        "y": _axis(chart.y),
        "series": [
            {
                "label": series.label,
                "shape": series.shape,
                "colour": series.colour,
                "dashed": series.dashed,
                "metric": series.metric,
                "x": _placed(chart.x, series.x),
                "y": _placed(chart.y, series.y),
                "interval": series.interval and [_placed(chart.y, end) for end in series.interval],
            }
            for series in chart.series
        ],
    }


def _axis(axis: Axis) -> Json:
    ticks = axis.ticks()
    return {
        "label": axis.label,
        "range": axis.placed([axis.low, axis.high]).tolist(),
        "ticks": {"at": _placed(axis, list(ticks)), "text": list(ticks.values())} if ticks else None,
    }


def _placed(axis: Axis, values: ArrayLike) -> list[float | None]:
    """Positions to about a hundred-thousandth of the axis, which keeps the page small."""
    low, high = axis.placed([axis.low, axis.high])
    places = 5 - math.floor(math.log10(high - low) + 0.5)
    return [round(at, places) if math.isfinite(at) else None for at in axis.placed(values).tolist()]
