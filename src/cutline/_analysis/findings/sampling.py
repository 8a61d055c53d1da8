"""Advice about how the rows were labelled and weighted."""

import math

import numpy as np

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._tally.batch import COST, SQUARE
from cutline._tally.table import CLASS_OF_CELL, FP, TP
from cutline._words import counted, safe

_MONEY = "If the weights are money, pass them as amount (--amount) instead."


def weighted_budget(analysis: BinaryAnalysis) -> str | None:
    choice = analysis.choice
    return weighted_alerts(analysis) if choice and "alerts" in {*choice.at_least, *choice.at_most} else None


def weighted_alerts(analysis: Analysis) -> str | None:
    if not isinstance(analysis, BinaryAnalysis) or not analysis.design.weighted or analysis.point is None:
        return None
    rows = int(analysis.point.table.count[[FP, TP]].sum())
    return (
        f"The bound on alerts counts {_weights(analysis)}, and not rows: {counted(rows, 'row')} "
        f"{'is' if rows == 1 else 'are'} flagged. {_MONEY}"
    )


def weight_is_cost(analysis: BinaryAnalysis) -> str | None:
    design, context = analysis.design, analysis.context
    if not design.weighted or not design.row_costs or context.costs is None:
        return None
    for label, (cost, name) in enumerate(zip(context.costs, ("fp_cost", "fn_cost"), strict=True)):
        cells = np.equal(CLASS_OF_CELL, label)
        sums = analysis.margins.sums[:, cells].sum(axis=1)
        # Arrays have no names, but if each row's cost is its weight, the costs add up to the squared weights.
        is_square = not analysis.margins.is_even(label) and math.isclose(
            sums[COST], sums[SQUARE] * design.unit
        )
        if isinstance(cost, str) and (cost == context.columns.get("weight") or (is_square and sums[COST])):
            return f"{name} is the same column as {_weights(analysis)}, so each cost is squared. {_MONEY}"
    return None


def _weights(analysis: Analysis) -> str:
    column = analysis.context.columns.get("weight")
    return f"the weights ({safe(column)})" if column else "the weights"
