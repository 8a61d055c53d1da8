"""The plain data that charts are drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cutline._views.charts.axes import Axis, Floats
from cutline._words import Document


@dataclass(frozen=True)
class Histogram:
    """Each class's share in each bin. The two outer bins also hold whatever lies beyond them."""

    edges: Floats
    positives: Floats
    negatives: Floats


@dataclass(frozen=True, kw_only=True)
class Subject:
    """One model, or one class against the rest. With hard predictions it has no curve."""

    name: str
    call: str  # the Python expression that gives it
    positive: str
    negative: str
    share: float  # of positives, after weighting
    is_rare: bool
    lower_is_positive: bool
    threshold: float | None
    costs: tuple[float | str, float | str] | None  # of a false alarm and a miss: a number or a column
    values: Mapping[str, float]  # metrics at the evaluation's own threshold
    # The threshold, the mistakes and the metrics at each stop, from flagging nothing to flagging everything.
    curve: Mapping[str, Floats] = field(default_factory=dict)
    score_axis: Axis = field(default_factory=lambda: Axis("Score"))
    histogram: Histogram | None = None
    calibration: Floats | None = None  # the bins' mean scores, shares of positives, and intervals' two ends
    # For the slider: each stop's "text", "confusion" and "metrics", and the stops that have a name.
    stops: Sequence[Document] = ()
    presets: Mapping[str, int] = field(default_factory=dict)
