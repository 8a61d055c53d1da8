"""Every class's precision, recall and F1, as text or as a dict."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cutline._errors import InputError
from cutline.metrics import _inputs
from cutline.metrics._answers import LabelAnswers, read_answers
from cutline.metrics._precision_recall import NAMES, Average, Scoring, ZeroDivision

_COLUMNS = ("precision", "recall", "f1-score", "support")
_CELL_WIDTH = 9
# A name, then a number for each column.
_Line = tuple[str, list[float]]


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | dict[str, Any]:
    """A line for each class, named by `target_names`, and one for each average.

    The text is rounded to `digits`, and `output_dict` gives the same figures unrounded. The other arguments
    are those of `precision_recall_fscore_support`.

    >>> from cutline.metrics import classification_report
    >>> classification_report([0, 1, 1], [0, 1, 0], output_dict=True)["1"]["recall"]
    0.5
    """
    _inputs.check_range("digits", digits, 0)
    answers = read_answers(y_true, y_pred, sample_weight)
    listed = answers.classes if labels is None else _inputs.read_listed(labels)
    names = [str(name) for name in (listed if target_names is None else np.asarray(target_names, object))]
    if len(names) != len(listed):
        mismatch = f"There are {len(listed)} classes, but {len(names)} target_names."
        if labels is None:
            raise InputError("bad-argument", f"{mismatch} List the classes in `labels`.")
        _inputs.warn(mismatch)
    each = Scoring.over(answers, listed, None)
    support = each.counts.positives.astype(np.int64 if sample_weight is None else float)
    scores = [np.asarray(each.score(name, 1, zero_division)).tolist() for name in NAMES]
    classes = [(name, line) for name, *line in zip(names, *scores, support.tolist(), strict=False)]

    def averaged(average: Average) -> _Line:
        scoring = Scoring.over(answers, listed, average)
        means = [float(scoring.score(name, 1, zero_division, warns=average == "samples")) for name in NAMES]
        return f"{average} avg", [*means, support.sum().item()]

    averages = [averaged("micro"), averaged("macro"), averaged("weighted")]
    if isinstance(answers, LabelAnswers):
        averages.append(averaged("samples"))
    elif {*answers.classes.tolist()} <= {*listed.tolist()}:
        # Pooled over every class, all three scores are the accuracy.
        averages[0] = "accuracy", averages[0][1][2:]
    if not output_dict:
        return _as_text(classes, averages, max(digits, *map(len, [*names, "weighted avg"])), digits)
    return {
        name: dict(zip(_COLUMNS, map(float, line), strict=True)) if len(line) == len(_COLUMNS) else line[0]
        for name, line in classes + averages
    }


def _as_text(classes: list[_Line], averages: list[_Line], name_width: int, digits: int) -> str:
    def padded(name: str, cells: list[str]) -> str:
        cells = [""] * (len(_COLUMNS) - len(cells)) + cells
        return f"{name.rjust(name_width)}  {' '.join(cell.rjust(_CELL_WIDTH) for cell in cells)}\n"

    def block(lines: list[_Line]) -> str:
        return "".join(
            padded(name, [*(f"{score:.{digits}f}" for score in scores), str(support)])
            for name, (*scores, support) in lines
        )

    return "\n".join([padded("", list(_COLUMNS)), block(classes), block(averages)])
