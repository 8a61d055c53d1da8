"""Each kind of chart, for one subject or for several overlaid."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cutline._views.charts.axes import Axis
from cutline._views.charts.chart import Chart, Series
from cutline._views.charts.subject import Subject
from cutline._views.charts.validation import calibration, decision
from cutline._views.wording import sides
from cutline._words import number, percent, safe

_UNCROWDED = 3  # with more subjects than this, a chart leaves out its detail


def roc(subjects: Sequence[Subject]) -> Chart:
    series = _traced(subjects, "fpr", "recall", ("roc_auc", "AUC"))
    return Chart("ROC curve", Axis("False-positive rate"), Axis("Recall"), [*series, _diagonal("Chance")])


def pr(subjects: Sequence[Subject]) -> Chart:
    # Precision is undefined while nothing is flagged, so the first step starts at the height of the next.
    series = [
        replace(each, shape="steps", y=np.r_[each.y[1], each.y[1:]]) if each.shape == "line" else each
        for each in _traced(subjects, "recall", "precision", ("average_precision", "AP"))
    ]
    share = subjects[0].analysis.positive_share
    if np.allclose([subject.analysis.positive_share for subject in subjects], share, rtol=1e-9, atol=0):
        series.append(Series(f"Chance ({percent(share)})", np.r_[0.0, 1.0], np.r_[share, share], "reference"))
    return Chart("Precision and recall", Axis("Recall"), Axis("Precision"), series)


def gains(subjects: Sequence[Subject]) -> Chart:
    axis = Axis("Share of rows flagged")
    share = min(subject.analysis.positive_share for subject in subjects)
    if share > 0 and all(subject.analysis.is_rare for subject in subjects):
        axis = Axis("Share of rows flagged (log scale)", share / 20, 1.0, "log")
    series = [
        _above_zero(each) if axis.scale == "log" else each
        for each in _traced(subjects, "alert_rate", "recall")
    ]
    chance = axis.edges(40)
    return Chart("Gains", axis, Axis("Recall"), [*series, Series("Chance", chance, chance, "reference")])


def _above_zero(series: Series) -> Series:
    """A log scale has no place for flagging nothing, on the curve or as its mark."""
    mark = series.mark if series.mark and series.mark[0] > 0 else None
    return replace(series, x=np.where(series.x > 0, series.x, np.nan), mark=mark)


def scores(subjects: Sequence[Subject]) -> Chart:
    series, is_crowded = [], len(subjects) > _UNCROWDED
    # Models have the same two classes, so there the class alone would not name a line.
    is_shared = len({sides(subject.analysis)[0] for subject in subjects}) < len(subjects)
    for colour, subject in enumerate(subjects):
        if subject.has_scores:
            edges, positives, negatives = subject.histogram()
            prefix = f"{safe(subject.name)}: " if is_shared else ""
            positive, negative = (prefix + side for side in sides(subject.analysis))
            other = colour if len(subjects) > 1 else 1
            series.append(Series(positive, edges, positives, "bins", colour))
            if not is_crowded:
                series.append(Series(negative, edges, negatives, "bins", other, dashed=True))
    series = [each for each in series if each.y.any()]
    peak = max(each.y.max() for each in series)
    shares = Axis("Share of the class (root scale)", 0.0, min(1.1 * peak, 1.0), "root")
    return Chart("Scores of each class", _score_axis(subjects), shares, series, _rule(subjects))


def threshold(subjects: Sequence[Subject]) -> Chart:
    axis = _threshold_axis(subjects)
    if len(subjects) > 1:
        return Chart("F1 by threshold", axis, Axis("F1"), _overlaid(subjects, "f1", axis))
    series = [
        replace(_along(subjects[0], metric, axis), label=label, colour=colour, dashed=metric == "f1")
        for colour, (metric, label) in enumerate(
            {"precision": "Precision", "recall": "Recall", "f1": "F1"}.items()
        )
    ]
    return Chart("Metrics by threshold", axis, Axis("Value"), series, _rule(subjects))


def cost(subjects: Sequence[Subject]) -> Chart:
    axis = _threshold_axis(subjects)
    series = _overlaid(subjects, "cost", axis)
    # Flagging everything can cost a thousand times the least, which would flatten the part that matters.
    ceiling = max(2 * min(each.y[0], each.y[-1]) for each in series)
    highest = max(each.y.max() for each in series)
    costs = Axis("Total cost", 0.0, min(ceiling, highest) or highest or 1.0)
    return Chart("Cost by threshold", axis, costs, series, _rule(subjects))


CHARTS: dict[str, Callable[[Sequence[Subject]], Chart]] = {
    chart.__name__: chart for chart in (roc, pr, threshold, scores, calibration, cost, gains, decision)
}


def _traced(subjects: Sequence[Subject], x: str, y: str, area: tuple[str, str] | None = None) -> list[Series]:
    """One metric against another: a curve for scores, and a single point for hard predictions."""
    series = []
    for colour, subject in enumerate(subjects):
        label, here = safe(subject.name), (subject.analysis.value(x), subject.analysis.value(y))
        if not subject.has_scores:
            series.append(Series(label, np.r_[here[0]], np.r_[here[1]], "points", colour))
            continue
        if area:
            label += f" ({area[1]} {number(subject.analysis.value(area[0]))})"
        series.append(Series(label, subject.curve[x], subject.curve[y], "line", colour, metric=y, mark=here))
    return series


def _overlaid(subjects: Sequence[Subject], metric: str, axis: Axis) -> list[Series]:
    return [
        replace(_along(subject, metric, axis), colour=colour)
        for colour, subject in enumerate(subjects)
        if subject.has_scores
    ]


def _along(subject: Subject, metric: str, axis: Axis) -> Series:
    """A metric at each threshold, carried on to both ends of the axis, where it no longer changes."""
    strict, loose = (axis.low, axis.high) if subject.lower_is_positive else (axis.high, axis.low)
    thresholds, values = axis.held(subject.curve["threshold"][1:]), subject.curve[metric]
    x, y = np.r_[strict, thresholds[0], thresholds, loose], np.r_[values[0], values, values[-1]]
    here = _rule([subject], axis)
    mark = None if here is None else (here, subject.analysis.value(metric))
    return Series(safe(subject.name), x, y, "holds", metric=metric, mark=mark)


def _rule(subjects: Sequence[Subject], axis: Axis | None = None) -> float | None:
    at = subjects[0].analysis.threshold
    return (
        None if at is None or len(subjects) > 1 else float((axis or subjects[0].score_axis).held(float(at)))
    )


def _score_axis(subjects: Sequence[Subject]) -> Axis:
    axes = [subject.score_axis for subject in subjects if subject.has_scores]
    plain = Axis(axes[0].label.partition(" (")[0])
    shared = axes[0] if all(axis.scale == axes[0].scale for axis in axes) else plain
    return replace(shared, low=min(axis.low for axis in axes), high=max(axis.high for axis in axes))


def _threshold_axis(subjects: Sequence[Subject]) -> Axis:
    axis = _score_axis(subjects)
    return replace(
        axis, label=axis.label.replace("Score", "Threshold").replace("Expected", "Threshold on expected")
    )


def _diagonal(label: str) -> Series:
    return Series(label, np.r_[0.0, 1.0], np.r_[0.0, 1.0], "reference")
