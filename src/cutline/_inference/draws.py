"""Tables and curves as they might have come out, drawn cell by cell and never row by row."""

import math
from functools import lru_cache

import numpy as np

from cutline._measures.threshold import ThresholdMetric
from cutline._tally.batch import Array
from cutline._tally.binary import Design
from cutline._tally.table import CLASS_OF_CELL, TN, TP, Basis, CellSums

_DRAWS, _MOST_DRAWS, _IN_A_TAIL = 4000, 400_000, 10
RESAMPLES = 100


def gamma_draws_interval(
    metric: ThresholdMetric, table: CellSums, design: Design, unseen: Array, level: float, seed: int
) -> tuple[float, float]:
    """Draw each cell from Gamma(count), with one more row in the cells that move the metric to each end."""
    tail = (1 - level) / 2
    size = min(_DRAWS * math.ceil(_IN_A_TAIL / tail / _DRAWS - 1e-9), _MOST_DRAWS)
    draw = _gamma if size == _DRAWS else _gamma.__wrapped__
    mass, factors = table.mass(metric.basis), metric.factors(design)
    unit = table.gram(metric.basis).diagonal() / np.where(mass > 0, mass, 1)
    extra = np.maximum(unseen_rows(metric, table, design, unseen), unit)
    if table.products is not None:
        unit = unit * _design_effect(metric, table, factors)
    if np.any((table.count > 0) & (mass > 0) & (unit <= 0)):
        return math.nan, math.nan
    # Rounded, so that the scale of the weights cannot change a draw.
    shapes = [float(f"{each:.9g}") for each in mass / np.where(unit > 0, unit, 1)]
    cells = np.array([draw(seed, cell, shapes[cell], size) * unit[cell] for cell in range(4)])

    def end(raised: bool) -> float:
        moved = cells.copy()
        for cell in range(4):
            if (cell in metric.rising_cells(design)) == raised:
                moved[cell] += extra[cell] * draw(seed, 4 + cell, 1.0, size)
        if not _varies_by_row(metric, design):
            _hold_totals(moved, mass, metric.is_total, design.prevalence is not None)
        values = metric.value(moved * factors[:, None])
        rank = max(int(tail * size + 1e-9) - 1, 0)
        rank = size - 1 - rank if raised else rank
        return float(np.partition(values, rank)[rank])

    return end(False), end(True)


def unseen_rows(metric: ThresholdMetric, table: CellSums, design: Design, unseen: Array) -> Array:
    """What one more row would add to each cell: what its class's do, times `unseen` if it is a mistake."""
    by_class = table.unit_mass(metric.basis)
    rows: Array = np.where(by_class > 0, by_class, by_class.max())[CLASS_OF_CELL] * [1, *unseen, 1]
    if metric.priced and _varies_by_row(metric, design):
        # A right answer has a cost of its own, which is not that of a wrong one.
        rows[[TN, TP]] = table.unit_mass() * (not design.row_right_costs)
    return rows


def _varies_by_row(metric: ThresholdMetric, design: Design) -> bool:
    """Whether it adds up a column of costs or amounts, whose total is as uncertain as its parts."""
    return metric.basis == Basis.MONEY or (metric.priced and (design.row_costs or design.row_right_costs))


@lru_cache(maxsize=256)
def _gamma(seed: int, stream: int, shape: float, size: int) -> Array:
    return np.random.default_rng([seed, stream]).standard_gamma(shape, size)


def _design_effect(metric: ThresholdMetric, table: CellSums, factors: Array) -> float:
    """The cells are drawn apart, but a cluster's rows fall in several. This is the factor on the variance."""
    gram = table.gram(metric.basis)
    with np.errstate(all="ignore"):
        factors = factors / factors.max()
        slope = metric.gradient(table.mass(metric.basis) * factors) * factors
        effect = float((np.outer(slope, slope) * gram).sum() / (slope**2 * gram.diagonal()).sum())
    return max(effect, 1e-6) if math.isfinite(effect) else 1.0


def _hold_totals(cells: Array, mass: Array, is_total: bool, by_class: bool) -> None:
    """Give every draw the rows' own total weight, or where the prevalence is known, each class's."""
    for group in (np.s_[:2], np.s_[2:]) if by_class else (np.s_[:],) if is_total else ():
        cells[group] *= mass[group].sum() / np.maximum(cells[group].sum(axis=0), np.finfo(float).tiny)


def resampled(weights: Array, margins: CellSums, seed: int) -> Array:
    """Poisson resamples of (class, band) weights, as (resample, class, band)."""
    unit = np.where(margins.unit_mass() > 0, margins.unit_mass(), 1)[:, None]
    rows = np.minimum(np.round(weights / unit, 9), 1e18)
    return np.asarray(np.random.default_rng([seed, 8]).poisson(rows, (RESAMPLES, *rows.shape)) * unit)
