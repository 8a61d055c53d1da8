"""Advice about labels that follow the model's answers."""

import math

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.labelling import CELLS, FLAGGED, PASSED, on_each_side
from cutline._words import number, percent, some

# Labels are rarer on one side when the other has this many times its share, by this many standard errors.
_RARER, _ERRORS = 1.5, 4


def one_sided_labels(analysis: Analysis) -> str | None:
    if analysis.unlabelled is None:
        return None
    if analysis.blind:
        return (
            f"{analysis.blind.rows.capitalize()} lack labels. What rests on them is undefined, and "
            "no count includes them. To measure it, label a random share of them, and weigh each label "
            "by the rows that it stands for (--weight)."
        )
    if isinstance(analysis, BinaryAnalysis):
        return _rarer(analysis)
    parts = [each for each in analysis.per_class if isinstance(each, BinaryAnalysis) and _rarer(each)]
    if not parts:
        return None
    return (
        f"Whether a row has a label depends on whether the model answers "
        f"{some([each.context.names[1] for each in parts])}, so their recall and the averages may be biased."
    )


def _rarer(analysis: BinaryAnalysis) -> str | None:
    """The side that has far fewer of its labels, unless the weights make up for that."""
    point, rows = analysis.point, analysis.unlabelled
    if point is None or rows is None:
        return None
    shares, weighed, noise = {}, {}, 0.0
    for side, own in on_each_side(analysis.problem, point.rule, rows).items():
        labelled, lacking = float(point.table.count[CELLS[side]].sum()), float(rows["count"][own].sum())
        if not labelled:
            return None
        size = labelled + lacking
        shares[side], weighed[side] = labelled / size, point.table.mass()[CELLS[side]].sum() / size
        # The variance of the share's logarithm.
        noise += (lacking**2 / labelled + rows["variance"][own].sum()) / size**2
    rare, other = (PASSED, FLAGGED) if shares[PASSED] < shares[FLAGGED] else (FLAGGED, PASSED)
    ratio, left = shares[other] / shares[rare], weighed[other] / weighed[rare]
    if min(ratio, left) < _RARER or math.log(ratio) < _ERRORS * math.sqrt(noise):
        return None
    recall, specificity = ("high", "low") if rare == PASSED else ("low", "high")
    return (
        f"Only {percent(shares[rare])} of the {rare} rows have a label, against {percent(shares[other])} of "
        f"the {other}. If those were picked at random, recall is too {recall} and specificity too "
        f"{specificity}: weigh each {number(ratio, 1)} times as much as a {other} row (--weight)."
    )
