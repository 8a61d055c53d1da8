"""Multilabel rows of which only some labels are known. The column `known` marks those, as (labels, rows)."""

import numpy as np

from cutline._tally.batch import Array, Batch


def rows_with_label(label: int, batch: Batch) -> Batch:
    """The rows where this label is known. Only its own cells are copied, and they stand for every label."""
    rows, labels = np.flatnonzero(batch["known"][label]), len(batch["known"])
    kept = {
        name: column[rows] if column.ndim == 1 else np.broadcast_to(column[label, rows], (labels, len(rows)))
        for name, column in batch.items()
    }
    if "cluster" in kept:
        kept["cluster"] = np.unique(kept["cluster"], return_inverse=True)[1]
    return kept


def known_cells(batch: Batch) -> Batch:
    """Every known cell as a row with one label."""
    labels, rows = np.nonzero(batch["known"])
    return {
        name: column[rows] if column.ndim == 1 else column[labels, rows][None]
        for name, column in batch.items()
    }


def where_known(values: Array, batch: Batch, label: int | None = None) -> Array:
    """Values for (labels, rows), or for one label's rows, with 0 for the cells that are unknown."""
    if "known" not in batch:
        return values
    return np.where(batch["known"] if label is None else batch["known"][label], values, 0)
