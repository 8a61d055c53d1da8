"""Counts for each window of a log, each in one pass. A row with no label yet is counted as a negative."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline._tally.batch import CHANNELS, Array, Batch, RowValues, channel, filled, length, sum_by
from cutline._tally.binary import all_rows
from cutline._tally.buckets import Locator
from cutline._tally.periods import locate
from cutline._tally.point import Rule
from cutline._tally.rows import Rows
from cutline._tally.table import CellSums
from cutline._tally.view import View

# A row's cell is 2 * truth + flagged, or with no label yet 4 + flagged. The last is for rows to be ignored.
_PENDING, _IGNORED, _CELLS = 4, 6, 7


@dataclass(frozen=True)
class Question:
    """A two-by-two table. It flags what `flag` does, or with None all, but not what `unless` does.

    If the view has several classes and no label, a row is positive when its best score is for its own class.
    """

    view: View
    flag: Rule | None
    unless: Rule | None = None

    def cells(self, batch: Batch) -> Array:
        seen = self.view(batch)
        if seen["score"].ndim == 2:
            seen = {"truth": seen["truth"] == seen["pred"], "score": seen["score"].max(axis=0)}
        flagged = np.ones(length(batch), bool) if self.flag is None else self.flag(seen)
        if self.unless is not None:
            flagged = flagged & ~self.unless(seen)
        cell = np.where(batch["labelled"], 2 * seen["truth"].view(np.uint8), _PENDING) + flagged
        if "known" in batch:
            cell[batch["labelled"] & ~batch["known"][self.view.label]] = _IGNORED
        return np.asarray(cell)


class Tables(NamedTuple):
    """Each group's table: `sums` of (group, channel, cell), with clusters `products` of (group, cell, cell).

    `pending` counts the passed and the flagged rows that have no label, as (group, 2).
    """

    sums: Array
    products: Array | None
    pending: Array

    @classmethod
    def tally(cls, rows: Rows, question: Question, group: RowValues, size: int, clustered: bool) -> "Tables":
        def count(batch: Batch) -> Array:
            return sum_by(batch, group(batch) * _CELLS + question.cells(batch), size * _CELLS)

        sums = rows.add_up(count).reshape(len(CHANNELS), size, _CELLS).swapaxes(0, 1)
        pending = sums[..., _PENDING:_IGNORED]
        sums[..., :2] += pending
        products = _products(all_rows(rows), question, group, size) if clustered else None
        return cls(sums[..., :_PENDING], products, pending[:, 0])

    def part(self, groups: slice) -> "Tables":
        return Tables(
            self.sums[groups], None if self.products is None else self.products[groups], self.pending[groups]
        )

    def table(self, group: int) -> CellSums:
        products = None if self.products is None else np.broadcast_to(self.products[group], (2, 4, 4))
        return CellSums(self.sums[group], products)


def _products(batch: Batch, question: Question, group: RowValues, size: int) -> Array:
    """For each group and pair of cells, the products of a cluster's weights in them, summed over clusters."""
    cell, clusters = question.cells(batch), int(batch["cluster"].max()) + 1
    pairs, slot = np.unique(group(batch) * clusters + batch["cluster"], return_inverse=True)
    weight = filled(batch, "weight") * (cell != _IGNORED)
    totals = np.bincount(4 * slot + cell % _PENDING, weight, 4 * len(pairs)).reshape(-1, 4).T
    return np.array([[np.bincount(pairs // clusters, a * b, size) for a in totals] for b in totals]).T


def band_weights(rows: Rows, edges: Sequence[tuple[View, Array]], size: int) -> list[Array]:
    """For each view and its ascending keys, the weight of (window, class, band), the highest band first."""

    def weigh(batch: Batch, view: View, locator: Locator) -> Array:
        seen, bands, weight = view(batch), len(locator.edges) + 1, channel(batch, "weight")
        if "known" in batch:
            weight = filled(batch, "weight") * (batch["known"][view.label] | ~batch["labelled"])
        place = 2 * batch["window"] + (seen["truth"] & batch["labelled"])
        place *= bands
        place += locator(seen["score"]) // 2
        return np.bincount(place, weight, size * 2 * bands).reshape(size, 2, bands)

    located = [(view, Locator(keys)) for view, keys in edges]
    return rows.reduce(
        lambda batch: [weigh(batch, *each) for each in located], lambda a, b: list(map(np.add, a, b))
    )


def with_window(unit: str, first: int, batch: Batch) -> Batch:
    """The batch with each row's `window`, counted from the period with the number `first`."""
    return batch | {"window": locate(unit, first, batch)}


def sliced_by_window(codes: Array, batch: Batch) -> Batch:
    """The batch with new slices: `codes` of (window,) or of (slice, window), and one more for no label."""
    code = codes[batch["window"]] if codes.ndim == 1 else codes[batch["slice"], batch["window"]]
    code[~batch["labelled"]] = codes.max() + 1
    kept = {name: column for name, column in batch.items() if name not in ("window", "labelled")}
    return kept | {"slice": code} | ({"own_slice": batch["slice"]} if "slice" in batch else {})


def sliced_as_before(codes: Array, batch: Batch) -> Batch:
    """One window's batch with the slices that it had before `sliced_by_window`, under these new codes."""
    return batch | {"slice": codes[batch["own_slice"]]}
