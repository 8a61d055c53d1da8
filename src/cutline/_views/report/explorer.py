"""The data behind the slider and the charts. The page's script looks values up here and works none out."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cutline._analysis.binary import BinaryAnalysis
from cutline._inference.cells import as_threshold_metric
from cutline._measures.registry import lookup
from cutline._views.charts.axes import Axis
from cutline._views.charts.curves import CHARTS, Chart
from cutline._views.documents import Document
from cutline._views.outline.grids import four
from cutline._views.outline.showing import Showing
from cutline._views.report.slider import Slider
from cutline._views.wording import sides, worded
from cutline._words import safe, total

_ON_SLIDER = ("recall", "precision", "specificity", "f1", "accuracy", "alerts")


def data(show: Showing, sliders: Sequence[Slider]) -> Document:
    """The stops and charts of each subject that has scores. Compared models share their curves."""
    groups, design = [sliders] if show.comparison else [[each] for each in sliders], show.first.design
    kinds = ["pr", "roc"] if any(each.analysis.is_rare for each in sliders) else ["roc", "pr"]
    charts = {kind: [CHARTS[kind](group) for group in groups] for kind in [*kinds, "gains", "calibration"]}
    moving = [name for name in show.asked if as_threshold_metric(lookup(name), design)]
    metrics = list(dict.fromkeys([*_ON_SLIDER, *(["cost"] if design.prices else []), *moving]))
    return {
        "metrics": {name: {"low": lookup(name).low if lookup(name).high == 1 else None} for name in metrics},
        "curves": {
            kind: list(map(_chart, each)) for kind, each in charts.items() if any(map(_has_something, each))
        },
        "subjects": [
            {"group": place, "colour": colour, **_subject(slider, metrics)}
            for place, group in enumerate(groups)
            for colour, slider in enumerate(group)
            if slider.has_scores
        ],
    }


def _has_something(chart: Chart) -> bool:
    """With one class, ROC and gains may have no point at all."""
    return any(np.isfinite(each.x + each.y).any() for each in chart.series if each.shape != "reference")


def _subject(slider: Slider, metrics: Sequence[str]) -> Document:
    axis, texts, (positive, negative) = slider.score_axis, slider.texts(), sides(slider.analysis)
    strictest = -math.inf if slider.lower_is_positive else math.inf
    places = _placed(axis, axis.held([float(text or strictest) for text in texts]))
    return {
        "call": safe(slider.call),
        "positive": positive,
        "negative": negative,
        "lowerIsPositive": slider.lower_is_positive,
        "presets": list(slider.places.items()) or [("Start", 0)],
        "stops": [
            {"text": text, "x": x, **_stop(stop, metrics)}
            for text, x, stop in zip(texts, places, slider.stops(), strict=True)
        ],
        "charts": {kind: _chart(CHARTS[kind]([slider])) for kind in ("scores", "threshold")},
        "mistakes": {cell: _mistakes(slider, cell) for cell in ("fp", "fn")},
    }


def _stop(stop: BinaryAnalysis, metrics: Sequence[str]) -> Document:
    """Each metric is its value and the interval's ends, or else its value and any note on why it has none."""
    assert stop.confusion is not None
    squares, found = four(stop.confusion), {name: stop.estimate(name) for name in metrics}
    return {
        "counts": [total(square.count) for square in squares],
        "shares": [round(square.share, 2) for square in squares],
        "metrics": [[*worded(name, each), safe(each.note or "")][:3] for name, each in found.items()],
    }


def _mistakes(slider: Slider, cell: str) -> Document:
    """What a typed price multiplies, and the evaluation's own cost, which a blank field keeps."""
    costs = slider.analysis.context.costs
    price = costs[cell == "fn"] if costs else None
    return {
        "counts": [int(count) if count.is_integer() else count for count in slider.curve[cell].tolist()],
        "price": price if isinstance(price, int | float) else None,
        "column": safe(price) if isinstance(price, str) else None,
        "costs": slider.curve[f"{cell}_cost"].tolist() if costs else None,
    }


def _chart(chart: Chart) -> Document:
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


def _axis(axis: Axis) -> Document:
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
