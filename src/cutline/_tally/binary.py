"""One yes-or-no problem: its rows, its ranking, and its tables at any threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutline._tally.backends.memory import MemoryRows
from cutline._tally.batch import CHANNELS, COUNT, Array, Batch, length
from cutline._tally.block import cuts_at, distinct, sum_between, widen
from cutline._tally.ranking import Mirror, Ranking
from cutline._tally.rows import Rows
from cutline._tally.sorting import Sides
from cutline._tally.table import FN, TN, CellSums, cell_sums, cells_of_bands, cluster_products
from cutline._tally.view import View


@dataclass(frozen=True)
class Design:
    """What the rows stand for."""

    # Weights times this are the user's weights.
    unit: float = 1.0
    weighted: bool = False
    clustered: bool = False
    # The positives' share, where it is known and not estimated from the rows.
    prevalence: float | None = None
    # The factors on the cost channel for a false alarm and a miss, or None without costs.
    prices: tuple[float, float] | None = None
    row_costs: bool = False

    @property
    def is_weighted(self) -> bool:
        """Whether the rows have weights, the user's own or for the prevalence."""
        return self.weighted or self.prevalence is not None

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and all count the same."""
        return not self.is_weighted and not self.clustered

    def for_slice(self) -> "Design":
        """A slice keeps the whole's weights, but its own share of positives is not known."""
        return replace(self, weighted=self.is_weighted, prevalence=None)


@dataclass(frozen=True, eq=False)
class BinaryProblem:
    """Rows seen through a view. `rows` is None once the ranking holds all that is needed."""

    rows: Rows | None
    view: View
    design: Design
    has_scores: bool
    original: "BinaryProblem | None" = None

    @cached_property
    def ranking(self) -> Ranking:
        """The rows in order of score, sorted when first needed."""
        if self.original is not None:
            return Mirror(self.original.ranking)
        assert self.rows is not None
        return self.rows.rank(self.view)

    @cached_property
    def margins(self) -> CellSums:
        """The table that flags nothing, which has each class's size."""
        if self.design.clustered or not self.has_scores:
            return self.table_of(lambda seen: np.zeros(length(seen), bool))
        sums = np.zeros((len(CHANNELS), 4))
        sums[:, [TN, FN]] = self.ranking.total.T
        return CellSums(sums)

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Sums that took a pass over the rows and that hold at every threshold."""
        return {}

    def without_rows(self) -> "BinaryProblem":
        """The problem with its scores sorted now, holding nothing of the caller's."""
        bare = BinaryProblem(None, self.view, self.design, True)
        vars(bare)["ranking"] = self.ranking
        return bare

    def mirrored(self) -> "BinaryProblem":
        """The same problem with the other class as the positive one."""
        view, design = self.view, self.design
        return BinaryProblem(
            self.rows,
            replace(view, reverse=not view.reverse, swap=not view.swap),
            replace(
                design,
                prices=design.prices and design.prices[::-1],
                prevalence=design.prevalence and 1 - design.prevalence,
            ),
            self.has_scores,
            self,
        )

    def table_of(self, flag: Callable[[Batch], Array]) -> CellSums:
        """The table of the rows that `flag` picks from the view."""
        view = self.view
        assert self.rows is not None
        sums = self.rows.add_up(lambda batch: cell_sums(seen := view(batch), flag(seen)))
        if not self.design.clustered:
            return CellSums(sums)
        seen = view(whole(self.rows))
        return CellSums(sums, next(cluster_products(seen, ~flag(seen), 1)))

    def tables(self, keys: Array) -> list[CellSums]:
        """The table that flags nothing, then one for each of these descending, distinct keys."""
        sums = cells_of_bands(self.bands(keys)).T
        if not self.design.clustered:
            return [CellSums(each) for each in sums]
        seen = self.view(whole(self.rows))
        entry = 1 + len(keys) - np.searchsorted(keys[::-1], seen["score"], "right")
        return [CellSums(*each) for each in zip(sums, cluster_products(seen, entry, len(sums)), strict=True)]

    def table_at(self, key: Any) -> CellSums:
        """The table that flags scores from this key up, or nothing if it is None."""
        if key is None:
            return self.margins
        if self.design.clustered:
            return self.table_of(lambda seen: seen["score"] >= key)
        return self.tables(np.array([key], self.view.dtype))[-1]

    def bands(self, keys: Array) -> Array:
        """Sums of (class, channel, band), each band reaching down to one descending key, then the rest."""
        edges = keys[::-1]

        def count(sides: Sides) -> Array:
            return np.array([sum_between(side, cuts_at(side, edges)) for side in sides])

        return widen(self.ranking.add_up(count)[..., ::-1])

    def stops(self, limit: int) -> Array:
        """At most `limit` real keys, descending: even through each class, and finer among top negatives."""
        negatives, positives = rows = self.ranking.total[:, COUNT]
        if rows.sum() <= limit:
            return self.ranking.scores_at([np.arange(size) for size in rows])[::-1]
        for_positives = int(min(positives, max(limit // 2, limit - negatives)))
        half = (limit - for_positives) // 2
        even, top = np.linspace(0, negatives - 1, half), np.geomspace(1, max(negatives, 1), half) - 1
        ranks = [
            np.arange(negatives) if negatives <= 2 * half else distinct(np.concatenate([even, top]).round()),
            np.linspace(0, positives - 1, for_positives).round(),
        ]
        return self.ranking.scores_at(ranks)[::-1]

    def key_under(self, key: Any) -> Any:
        """The highest key under this one, or None."""

        def nearest(sides: Sides) -> Array:
            return np.concatenate([s["score"][: s["score"].searchsorted(key)][-1:] for s in sides])

        under = np.concatenate(list(self.ranking.parts(nearest)))
        return under.max() if len(under) else None


def whole(rows: Rows | None) -> Batch:
    """Every row at once, for work on clusters, whose rows are always in memory."""
    assert isinstance(rows, MemoryRows)
    return rows.batch
