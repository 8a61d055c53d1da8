"""The little that must be known about all rows before any can be given its final form."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cutline._sources.fields import Field, Spot
from cutline._sources.request import Label
from cutline._tally.batch import Array


class Seen(NamedTuple):
    """How often something occurs, where it first does, and about how large its largest weight is."""

    rows: int
    first: Spot
    weight: float = 0.0

    def merge(self, later: "Seen") -> "Seen":
        return Seen(self.rows + later.rows, self.first, max(self.weight, later.weight))


class Span(NamedTuple):
    """The range of some numbers, and the types that they came in."""

    low: Any
    high: Any
    dtypes: frozenset[np.dtype[Any]]

    def merge(self, later: "Span") -> "Span":
        return Span(min(self.low, later.low), max(self.high, later.high), self.dtypes | later.dtypes)


@dataclass
class Census:
    """A summary of some rows. Summaries merge, in the order of their rows."""

    rows: int = 0
    # Rows with a missing value, and the missing values of each field.
    incomplete: int = 0
    gaps: dict[Field, Seen] = field(default_factory=dict)
    # The sum of the frequencies.
    occurrences: int = 0
    labels: dict[str, dict[Label, Seen]] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    # The numbers of columns that each field has come with.
    widths: dict[str, set[int]] = field(default_factory=dict)
    slices: set[tuple[Label | None, ...]] = field(default_factory=set)
    # The distinct cluster ids of each chunk.
    clusters: list[Array] = field(default_factory=list)

    def add(self, later: "Census") -> None:
        """Take in the rows that follow."""
        self.rows += later.rows
        self.incomplete += later.incomplete
        self.occurrences += later.occurrences
        self.slices |= later.slices
        self.clusters += later.clusters
        _merge(self.gaps, later.gaps)
        _merge(self.spans, later.spans)
        for key, labels in later.labels.items():
            _merge(self.labels.setdefault(key, {}), labels)
        for key, widths in later.widths.items():
            self.widths.setdefault(key, set()).update(widths)


def _merge(known: dict[Any, Any], later: dict[Any, Any]) -> None:
    for key, item in later.items():
        known[key] = known[key].merge(item) if key in known else item
