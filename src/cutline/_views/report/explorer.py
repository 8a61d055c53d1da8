"""The data behind the slider and the charts. The page's script looks values up here and works none out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from cutline._analysis.binary import BinaryAnalysis
from cutline._errors import InputError
from cutline._inference.cells import as_threshold_metric
from cutline._measures.registry import lookup
from cutline._views.charts.chart import Chart
from cutline._views.charts.curves import CHARTS
from cutline._views.charts.subject import subjects_in
from cutline._views.charts.validation import with_bands
from cutline._views.documents import Document
from cutline._views.outline.grids import four
from cutline._views.outline.showing import Showing
from cutline._views.report.plotted import has_points, placed, plotted
from cutline._views.report.slider import Slider
from cutline._views.wording import sides, worded
from cutline._words import safe, total

_ON_SLIDER = ("recall", "precision", "specificity", "f1", "accuracy", "alerts")


_STOPS_OF_SLIDER, _STOPS_OF_PAGE, _FEWEST_STOPS = 1000, 1600, 20


@dataclass(frozen=True)
class Explorer:
    """A slider for each model or class of a result that has scores."""

    show: Showing
    # The title of each kind of chart, and how to read it.
    captions: ClassVar = {
        "roc": ("ROC curve", "Positives caught against negatives wrongly flagged. Top left is best."),
        "pr": (
            "Precision and recall",
            "Right flags against positives caught. Top right is best.",
        ),
        "scores": ("Scores of each class", "The shaded side is flagged. Less overlap is better."),
        "threshold": ("Metrics by threshold", "What each threshold gains and gives up."),
        "cost": ("Cost by threshold", "What all the mistakes cost together. Lowest is best."),
        "gains": ("Gains", "Positives caught by checking the most suspect rows first."),
        "calibration": ("Calibration", "On the diagonal, a probability of 0.8 comes true 80% of the time."),
        "decision": (
            "Decision curve",
            "Hits less false alarms, priced by the risk at which you would act. Highest is best.",
        ),
    }

    @cached_property
    def subjects(self) -> list[Slider]:
        # Curves rest on every row.
        found = [] if self.show.first.blind else subjects_in(self.show.result)
        if any(
            math.isinf(4 * float(s.analysis.margins.mass().sum()) * s.analysis.design.unit) for s in found
        ):
            raise InputError(
                "bad-weight", "A report counts rows, and these weigh over 1e307. Rescale the weights."
            )
        limit = min(_STOPS_OF_SLIDER, max(_STOPS_OF_PAGE // max(len(found), 1), _FEWEST_STOPS))
        return [Slider(each.name, each.call, each.analysis, limit) for each in found]

    @property
    def sliders(self) -> list[Slider]:
        return [each for each in self.subjects if each.has_scores]

    @property
    def groups(self) -> list[list[Slider]]:
        """The subjects that share their curves, as compared models do."""
        return [self.subjects] if self.show.comparison else [[each] for each in self.subjects]

    @cached_property
    def metrics(self) -> list[str]:
        design = self.show.first.design
        moving = [name for name in self.show.asked if as_threshold_metric(lookup(name), design)]
        return list(dict.fromkeys([*_ON_SLIDER, *(["cost"] if design.prices else []), *moving]))

    @cached_property
    def curves(self) -> dict[str, list[Chart]]:
        """Each kind of curve that has anything to show, for each group."""
        kinds = ["pr", "roc"] if any(each.analysis.is_rare for each in self.subjects) else ["roc", "pr"]
        charts = {
            kind: list(map(CHARTS[kind], self.groups))
            for kind in [*kinds, "gains", "calibration", "decision"]
        }
        if not self.show.comparison and len(self.groups) == 1:
            charts |= {kind: [with_bands(charts[kind][0], kind, self.subjects)] for kind in kinds}
        return {kind: each for kind, each in charts.items() if any(map(has_points, each))}

    def data(self) -> Document:
        lows = {name: lookup(name).low if lookup(name).high == 1 else None for name in self.metrics}
        return {
            "metrics": {name: {"low": low} for name, low in lows.items()},
            "curves": {kind: list(map(plotted, each)) for kind, each in self.curves.items()},
            "subjects": [
                {"group": place, "colour": colour, **_subject(slider, self.metrics)}
                for place, group in enumerate(self.groups)
                for colour, slider in enumerate(group)
                if slider.has_scores
            ],
        }


def _subject(slider: Slider, metrics: Sequence[str]) -> Document:
    axis, texts, (positive, negative) = slider.score_axis, slider.texts(), sides(slider.analysis)
    strictest = -math.inf if slider.lower_is_positive else math.inf
    places = placed(axis, axis.held([float(text or strictest) for text in texts]))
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
        "charts": {kind: plotted(CHARTS[kind]([slider])) for kind in ("scores", "threshold")},
        "mistakes": {cell: _mistakes(slider, cell) for cell in ("fp", "fn")},
        "rightCosts": slider.curve["right_cost"].tolist() if slider.analysis.context.right_costs else None,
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
