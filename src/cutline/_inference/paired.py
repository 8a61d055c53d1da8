"""The difference between two models on the same rows."""

import math

import numpy as np

from cutline._inference.estimate import Difference, Measurement, joined, normal_quantile
from cutline._inference.variance import centred, moments, variance
from cutline._tally.batch import Array, Batch, RowValues, channel
from cutline._tally.binary import Design
from cutline._tally.rows import Rows


def difference(
    model: Measurement,
    reference: Measurement,
    rows: Rows,
    design: Design,
    level: float | None,
    method: str | None,
) -> Difference:
    """The model's value less the reference's. Only "delong" changes the `method` of a difference."""
    value = model.value - reference.value
    if math.isnan(value):
        notes = [each.note for each in (model, reference) if math.isnan(each.value)]
        return Difference(value, note=joined(*notes) or "Undefined, since both values are infinite.")
    if level is None:
        return Difference(value)
    ours, theirs = model.influence(), reference.influence()
    if ours is None or theirs is None:
        return Difference(value, note="This difference has no sound interval.")
    gaps, delong = _less(ours.per_row, theirs.per_row), None
    if design.is_plain and ours.delong is not None and theirs.delong is not None:
        spread, delong = _with_delong(rows, gaps, ours.delong)
    else:
        spread = variance(rows, design, gaps, ours.classes)
    error, name = math.hypot(math.sqrt(spread), max(ours.step, theirs.step)) * ours.scale, "paired"
    # Each model's bias may be as little as half of what is allowed for, so they need not cancel.
    least, most = value - max(ours.bias - theirs.bias / 2, 0), value + max(theirs.bias - ours.bias / 2, 0)
    p_value = _two_sided(max(least, -most, 0.0), error)
    if design.is_plain and ours.successes is not None and theirs.successes is not None:
        p_value = _mcnemar(rows, ours.successes, theirs.successes)
    elif delong is not None:
        p_value = _two_sided(value, delong)
        error, name = (delong, method) if method == "delong" else (error, name)
    if not math.isfinite(error):
        return Difference(value, note="This difference has no sound interval.")
    half, widest = normal_quantile(level) * error, model.metric.high - model.metric.low
    low, high = max(least - half, -widest), min(most + half, widest)
    return Difference(value, low, high, level, name, None, p_value)


def _less(ours: RowValues, theirs: RowValues) -> RowValues:
    return lambda batch: ours(batch) - theirs(batch)


def _with_delong(rows: Rows, gaps: RowValues, factors: RowValues) -> tuple[float, float]:
    """The variance of the difference and DeLong's standard error, from one pass."""

    def both(batch: Batch) -> Array:
        values = gaps(batch)
        return np.array([moments(values, batch), moments(values * factors(batch), batch)])

    plain, scaled = (centred(sums[:, None], False) for sums in rows.add_up(both))
    return plain, math.sqrt(scaled)


def _two_sided(value: float, error: float) -> float:
    return math.erfc(abs(value) / error / math.sqrt(2)) if error else float(value == 0)


def _mcnemar(rows: Rows, ours: RowValues, theirs: RowValues) -> float:
    """The exact binomial test on the rows where only one model succeeds."""
    from scipy.special import betainc

    def discordant(batch: Batch) -> Array:
        mine, other, count = ours(batch), theirs(batch), channel(batch, "count")
        alone = (mine > other, mine < other)
        return np.array([np.count_nonzero(rows) if count is None else count[rows].sum() for rows in alone])

    fewer, more = np.sort(rows.add_up(discordant)).tolist()
    return min(2 * float(betainc(more, fewer + 1, 0.5)), 1.0) if more else 1.0
