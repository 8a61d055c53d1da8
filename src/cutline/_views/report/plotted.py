"""A chart as the page's script draws it: with its scales applied, and no more digits than show."""

import html
import math

import numpy as np
from numpy.typing import ArrayLike

from cutline._views.charts.axes import Axis
from cutline._views.charts.chart import Chart
from cutline._views.documents import Document


def plotted(chart: Chart) -> Document:
    return {
        "x": _axis(chart.x),
        "y": _axis(chart.y),
        "rule": None if chart.rule is None else placed(chart.x, [chart.rule])[0],
        "series": [
            {
                "label": series.label,
                "shape": series.shape,
                "colour": series.colour,
                "dashed": series.dashed,
                "metric": series.metric,
                "x": placed(chart.x, series.x),
                "y": placed(chart.y, series.y),
                "interval": series.interval and [placed(chart.y, end) for end in series.interval],
                "mark": series.mark and [placed(chart.x, series.mark[:1]), placed(chart.y, series.mark[1:])],
                "hints": list(map(_literal, series.hints)),
            }
            for series in chart.series
        ],
    }


def placed(axis: Axis, values: ArrayLike) -> list[float | None]:
    """Positions to about a hundred-thousandth of the axis, which keeps the page small."""
    low, high = axis.placed([axis.low, axis.high])
    places = 5 - math.floor(math.log10(high - low or 1) + 0.5)
    return [round(at, places) if math.isfinite(at) else None for at in axis.placed(values).tolist()]


def has_points(chart: Chart) -> bool:
    """With one class, ROC and gains may have no point at all."""
    return any(np.isfinite(each.x + each.y).any() for each in chart.series if each.shape != "reference")


def _axis(axis: Axis) -> Document:
    ticks = axis.ticks()
    return {
        "label": _literal(axis.label),
        "range": axis.placed([axis.low, axis.high]).tolist(),
        "ticks": list(zip(placed(axis, list(ticks)), map(_literal, ticks.values()), strict=True)),
    }


def _literal(text: str) -> str:
    """plotly reads markup."""
    return html.escape(text, quote=False)
