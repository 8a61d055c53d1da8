"""Thresholds that cut the rows into bands of equal weight."""

from functools import partial

import numpy as np

from cutline._tally.batch import WEIGHT, Array
from cutline._tally.block import Block, distinct
from cutline._tally.ranking import Ranking

# Sums of the same weights in two orders differ by less than this share.
_SLACK = 1e-12


def band_keys(ranking: Ranking, bands: int) -> Array:
    """The lowest key of each band, descending: the first that flags its share of the weight, or more.

    A tie is never split, so there may be fewer bands than were asked for.
    """
    targets = ranking.total[:, WEIGHT].sum() * np.arange(1, bands) / bands * (1 - _SLACK)
    parts = list(ranking.ranges(partial(_reaching, targets)))
    lowest = np.concatenate([last for _, last in parts]).min(keepdims=True)
    return distinct(np.concatenate([lowest, *(keys for keys, _ in parts)]))[::-1]


def _reaching(targets: Array, block: Block) -> tuple[Array, Array]:
    """The keys at which the targets are reached in this block, and its lowest key."""
    (keys, starts), above = block.every_start(), block.above[:, WEIGHT].sum()
    found = block.cells_at(starts, WEIGHT)[1::2].sum(axis=0).searchsorted(targets[targets > above])
    return keys[found[found < len(keys)]], keys[-1:]
