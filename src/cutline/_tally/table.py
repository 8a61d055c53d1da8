"""The two-by-two table, with what it takes to say how far it would vary."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cutline._tally.batch import COST, COST_SQUARE, COUNT, SQUARE, WEIGHT, Array, Batch, filled, sum_by

# A row's cell is 2 * truth + flagged.
TN, FP, FN, TP = range(4)
CLASS_OF_CELL = np.array([0, 0, 1, 1])


@dataclass(frozen=True)
class CellSums:
    """A confusion table: `sums` has each channel's total in each of the four cells, as (channel, cell).

    With clusters, `products` is for variances. For each pair of cells it has the product of a cluster's
    totals in them, summed over the clusters. It is (2, cell, cell): first for weight, then for cost.
    """

    sums: Array
    products: Array | None = None

    @property
    def count(self) -> Array:
        """The observations in each cell."""
        return np.asarray(self.sums[COUNT])

    def mass(self, priced: bool = False) -> Array:
        """The weight in each cell, or what it would cost to get its rows wrong."""
        return np.asarray(self.sums[COST if priced else WEIGHT])

    def gram(self, priced: bool = False) -> Array:
        """The products of cells' masses summed over independent units: clusters, or else rows."""
        if self.products is not None:
            return np.asarray(self.products[int(priced)])
        return np.diag(self.sums[COST_SQUARE if priced else SQUARE])

    def unit_mass(self, priced: bool = False) -> Array:
        """What one effective row of each class weighs, or costs: Σw² / Σw. It is 0 for an absent class."""
        squares = self.gram(priced).reshape(2, 2, 2, 2).sum(axis=(1, 3)).diagonal()
        mass = self.mass(priced).reshape(2, 2).sum(axis=1)
        return np.asarray(squares / np.where(mass > 0, mass, 1))

    def sizes(self) -> Array:
        """Each class's effective size: its count, less what uneven weights and clusters take away."""
        unit = self.unit_mass()
        return np.asarray(self.mass().reshape(2, 2).sum(axis=1) / np.where(unit > 0, unit, 1))

    def is_even(self, cells: Array) -> bool:
        """Whether the rows in these cells are independent and weigh the same, so that counts say it all."""
        count, weight, square = self.sums[:3, cells].sum(axis=1)
        return self.products is None and bool(0 < square * count <= weight**2 * (1 + 1e-10))

    def mirrored(self) -> "CellSums":
        """The table of the other class."""
        return CellSums(self.sums[:, ::-1], None if self.products is None else self.products[:, ::-1, ::-1])


def cell_sums(seen: Batch, flagged: Array) -> Array:
    """Sums of (channel, cell) for the rows of a view."""
    return sum_by(seen, 2 * seen["truth"].view(np.uint8) + flagged, 4)


def cells_of_bands(bands: Array) -> Array:
    """From (class, ..., band) sums, highest first, to (cell, ..., step) as one more band is flagged."""
    cells = np.zeros((4, *bands.shape[1:]))
    bands[..., ::-1].cumsum(axis=-1, out=cells[::2, ..., ::-1])
    bands[..., :-1].cumsum(axis=-1, out=cells[1::2, ..., 1:])
    return cells


def cluster_products(seen: Batch, entry: Array, steps: int) -> Iterator[Array]:
    """The products of a table at each step, as rows become flagged at their step of `entry`."""
    cluster, cell = seen["cluster"].astype(np.intp, copy=False), 2 * seen["truth"].view(np.uint8)
    mass = [filled(seen, name) for name in ("weight", "cost")[: 1 + ("cost" in seen)]]
    state = _by_cluster(cluster, cell + (entry == 0), mass)
    products = _products(state)
    yield products
    order = np.argsort(entry.astype(np.min_scalar_type(steps)), kind="stable")
    ends = np.bincount(entry, minlength=steps).cumsum()
    for step in range(1, steps):
        rows = order[ends[step - 1] : ends[step]]
        touched, slot = np.unique(cluster[rows], return_inverse=True)
        moved, before = _by_cluster(slot, cell[rows], [each[rows] for each in mass]), state[..., touched]
        state[..., touched] = after = before - moved + np.roll(moved, 1, axis=1)
        products = np.maximum(products + _products(after) - _products(before), 0)
        yield products


def _by_cluster(cluster: Array, cell: Array, mass: list[Array]) -> Array:
    """Sums of (mass, cell, cluster)."""
    size = int(cluster.max(initial=0)) + 1
    places = cell * np.intp(size)
    places += cluster
    sums = [np.bincount(places, each, 4 * size).reshape(1, 4, size) for each in mass]
    return sums[0] if len(sums) == 1 else np.concatenate(sums)


def _products(state: Array) -> Array:
    """Without a cost of its own, a row costs what it weighs."""
    return np.broadcast_to(np.einsum("mic,mjc->mij", state, state), (2, 4, 4))
