"""Gates that look at many slices or classes at once, and so share their risk among them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from cutline._analysis.analysis import Analysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._analysis.gaps import SliceGaps, slice_name
from cutline._arguments import bad_argument
from cutline._inference.estimate import Estimate
from cutline._measures.metric import Metric
from cutline._words import safe, some

_MOST_SLICES = 200
Subject = Analysis | ComparisonAnalysis


def each_part(subject: Subject) -> dict[str, Subject]:
    """Each slice by name, or with none each class, with intervals that hold for all of them together."""
    models: Mapping[str, Analysis] = {"": subject} if isinstance(subject, Analysis) else subject.models
    parts = {model: _parts(each) for model, each in models.items()}
    if isinstance(subject, Analysis):
        return dict(parts[""])
    return {
        name: ComparisonAnalysis({model: parts[model][name] for model in models})
        for name in parts[subject.reference]
    }


def _parts(whole: Analysis) -> dict[str, Analysis]:
    if whole.slices:
        parts = {slice_name(key): part for key, part in whole.slices.items()}
    elif whole.task != "binary":
        if not whole.per_class:
            raise bad_argument("each_slice", "needs slices under triage. Make them with by (--by).")
        parts = {part.context.names[1]: part for part in whole.per_class}
    else:
        raise bad_argument("each_slice", "needs slices or several classes. Make slices with by (--by).")
    if len(parts) < len(whole.slices or whole.classes):
        raise bad_argument(
            "each_slice", "needs a different name for each slice or class, and two look alike."
        )
    intervals = replace(whole.context.intervals, level=_shared(whole, len(parts)))
    return {
        name: replace(part, context=replace(part.context, intervals=intervals))
        for name, part in parts.items()
    }


def widest_gap(whole: Analysis, metric: Metric, by_value: bool) -> tuple[Estimate, str]:
    """The widest absolute gap between any two slices, and a clause that names them.

    Its interval runs from the most that some gap is shown to be, to the most that any could be.
    """
    if len(whole.slices) > _MOST_SLICES:
        raise bad_argument(
            "max_gap",
            f"takes up to {_MOST_SLICES} slices, and there are {len(whole.slices):,}. "
            "Bin them with by_bins (--by-bins).",
        )
    level = None if by_value else _shared(whole, math.comb(len(whole.slices), 2))
    found = SliceGaps(whole, metric, level)
    known = [key for key, each in found.estimates.items() if not math.isnan(each.value)]
    unknown = [slice_name(key) for key in whole.slices if key not in known]
    note = f"It is undefined in {some(unknown)}." if unknown else None
    gaps = {pair: found.between(*pair).difference for pair in combinations(known, 2)}
    if not gaps:
        return Estimate(math.nan, note=note), ""
    sizes = {pair: math.inf if math.isnan(gap.value) else abs(gap.value) for pair, gap in gaps.items()}
    widest = max(sizes, key=sizes.__getitem__)
    words = f", between {' and '.join(safe(slice_name(key)) for key in widest)},"
    if level is None:
        return Estimate(sizes[widest], note=note), words
    ends = [
        (-math.inf if gap.low is None else gap.low, math.inf if gap.high is None else gap.high)
        for gap in gaps.values()
    ]
    least = max(max(low, -high, 0.0) for low, high in ends)
    most = metric.high - metric.low if unknown else max(max(-low, high) for low, high in ends)
    return Estimate(sizes[widest], least, most, whole.context.intervals.level, "mover", note), words


def _shared(whole: Analysis, among: int) -> float | None:
    level = whole.context.intervals.level
    return None if level is None else 1 - (1 - level) / max(among, 1)
