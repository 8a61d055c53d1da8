"""A short cut for the commonest call: an array of 0/1 labels and an array of float scores, and no more."""

import numpy as np

from cutline._sources.request import Dataset, Model, Request, Scores
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.batch import score_column
from cutline._tally.threads import pieces, spread

_ALLOWED = {"y_true", "models", "pos_label", "has_threshold"}
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def quick(request: Request) -> Dataset | None:
    """The dataset, from one pass over the rows. None if anything needs a closer look."""
    if len(request.models) != 1 or not vars(request).keys() <= _ALLOWED:
        return None
    if request.pos_label is not None and not (
        type(request.pos_label) in (int, bool) and request.pos_label == 1
    ):
        return None
    ((name, (score, pred)),) = request.models.items()
    labels = request.y_true
    if pred is not None or type(labels) is not np.ndarray or type(score) is not np.ndarray:
        return None
    if labels.ndim != 1 or labels.shape != score.shape or not len(labels):
        return None
    if labels.dtype.kind not in "biu" or not labels.dtype.isnative or score.dtype not in _FLOATS:
        return None
    flags = labels.dtype.kind == "b"
    truth = labels if flags else np.empty(len(labels), bool)
    # Read as unsigned, a negative label is above 1 too, and so is the true of Pillow's masks.
    unsigned = labels.view(f"u{labels.itemsize}")

    def check(piece: slice) -> tuple[float, float] | None:
        if np.maximum.reduce(unsigned[piece]) > 1:
            return None
        if not flags:
            truth.view(np.uint8)[piece] = unsigned[piece]
        low = float(np.minimum.reduce(score[piece]))
        return (low, float(np.maximum.reduce(score[piece]))) if low == low else None

    ends = spread(check, pieces(len(labels)))
    if None in ends:
        return None
    lows, highs = zip(*ends, strict=True)
    model = Model(name, Scores(score.dtype, min(lows), max(highs)), has_predictions=False)
    rows = MemoryRows({"truth": truth, score_column(0): score})
    return Dataset("binary", rows, (False, True) if flags else (0, 1), (model,))
