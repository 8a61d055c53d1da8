"""The path that the counts take as the threshold falls, which is all that a ranking metric needs."""

from dataclasses import dataclass

import numpy as np

from cutline._tally.batch import WEIGHT, Array, length
from cutline._tally.block import Block, run_starts, sum_from, tie_span


@dataclass(frozen=True)
class Curve:
    """Groups of tied rows, highest score first. Groups without a positive may be left out.

    `hits` is the weight of a group's own positives. `tp` and `fp` count down to its end, `fp_before` to
    its start, and `positives` and `negatives` are the totals of all the data.
    """

    hits: Array
    tp: Array
    fp_before: Array
    fp: Array
    positives: float
    negatives: float

    @property
    def flagged(self) -> Array:
        """The weight down to each group's end, kept above 0 so that it can divide."""
        flagged = self.tp + self.fp
        flagged[: flagged.searchsorted(0, "right")] = 1
        return flagged

    @classmethod
    def from_block(cls, block: Block) -> "Curve":
        """The exact stretch of the curve in one block, with a group for each distinct positive score."""
        negatives, positives = block.sides
        fp_above, tp_above = block.above[:, WEIGHT]
        starts = run_starts(positives["score"])
        knots = positives["score"] if len(starts) == length(positives) else positives["score"][starts]
        begin, end = tie_span(negatives["score"], knots)
        own_tp = sum_from(positives, starts, WEIGHT)[::-1]
        hits = own_tp.astype(float)
        tp = hits + tp_above
        hits[1:] -= own_tp[:-1]
        fp = sum_from(negatives, begin, WEIGHT)[::-1] + fp_above
        fp_before = fp if end is begin else sum_from(negatives, end, WEIGHT)[::-1] + fp_above
        return cls(hits, tp, fp_before, fp, block.total[1, WEIGHT], block.total[0, WEIGHT])

    @classmethod
    def from_cells(cls, weights: Array) -> "Curve":
        """The whole curve through (class, cell) weights, highest cell first, each cell taken as a tie."""
        fp, tp = np.cumsum(weights, axis=1)
        return cls(weights[1], tp, np.concatenate([[0], fp[:-1]]), fp, tp[-1], fp[-1])
