"""Tables and curves as they might have come out, drawn cell by cell and never row by row."""

import math
from functools import lru_cache

import numpy as np

from cutline._measures.threshold import Cells, ThresholdMetric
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
    factors, rising = metric.factors(design), metric.rising_cells(design)
    effect = 1.0 if table.products is None else _design_effect(metric, table, factors)
    draw = _drawn if size == _DRAWS else _drawn.__wrapped__
    if (drawn := draw(table, metric.basis, design, tuple(unseen.tolist()), effect, seed, size)) is None:
        return math.nan, math.nan
    by_class = design.prevalence is not None
    holds_totals = (metric.is_total or by_class) and not _varies_by_row(metric.basis, design)

    def end(raised: bool) -> float:
        cells: Cells = [drawn[(cell in rising) == raised][cell] for cell in range(4)]
        if holds_totals:
            cells = _with_totals_held(np.array(cells), table.mass(metric.basis), by_class)
        with np.errstate(over="ignore"):
            values = metric.value(cells * factors[:, None] if metric.is_total else cells)
        rank = max(int(tail * size + 1e-9) - 1, 0)
        rank = size - 1 - rank if raised else rank
        values.partition(rank)
        return float(values[rank])

    return end(False), end(True)


@lru_cache(maxsize=4)
def _drawn(
    table: CellSums,
    basis: Basis,
    design: Design,
    unseen: tuple[float, ...],
    effect: float,
    seed: int,
    size: int,
) -> tuple[list[Array], list[Array]] | None:
    """Each cell's draws, without and with one more row. The metrics of a table share them."""
    mass = table.mass(basis)
    unit = table.gram(basis).diagonal() / np.where(mass > 0, mass, 1)
    extra = np.maximum(unseen_rows(basis, table, design, np.array(unseen)), unit)
    draw = _gamma if size == _DRAWS else _gamma.__wrapped__
    cells = []
    for cell, (count, own, each) in enumerate(np.array([table.count, mass, unit * effect]).T.tolist()):
        if count > 0 and own > 0 and each <= 0:
            return None
        # Rounded, so that the scale of the weights cannot change a draw.
        cells.append(draw(seed, cell, float(f"{own / each if each > 0 else own:.9g}"), size) * each)
    return cells, [cells[cell] + extra[cell] * draw(seed, 4 + cell, 1.0, size) for cell in range(4)]


def unseen_rows(basis: Basis, table: CellSums, design: Design, unseen: Array) -> Array:
    """What one more row would add to each cell: what its class's do, times `unseen` if it is a mistake."""
    by_class = table.unit_mass(basis)
    rows: Array = np.where(by_class > 0, by_class, by_class.max())[CLASS_OF_CELL] * [1, *unseen, 1]
    if basis == Basis.COST and _varies_by_row(basis, design):
        # A right answer has a cost of its own, which is not that of a wrong one.
        rows[[TN, TP]] = table.unit_mass() * (not design.row_right_costs)
    return rows


def _varies_by_row(basis: Basis, design: Design) -> bool:
    """Whether it adds up a column of costs or amounts, whose total is as uncertain as its parts."""
    return basis == Basis.MONEY or (basis == Basis.COST and (design.row_costs or design.row_right_costs))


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


def _with_totals_held(cells: Array, mass: Array, by_class: bool) -> Array:
    """Give every draw the rows' own total weight, or where the prevalence is known, each class's."""
    for group in (np.s_[:2], np.s_[2:]) if by_class else (np.s_[:],):
        cells[group] *= mass[group].sum() / np.maximum(cells[group].sum(axis=0), np.finfo(float).tiny)
    return cells


def resampled(weights: Array, margins: CellSums, seed: int) -> Array:
    """Poisson resamples of (class, band) weights, as (resample, class, band)."""
    unit = np.where(margins.unit_mass() > 0, margins.unit_mass(), 1)[:, None]
    rows = np.minimum(np.round(weights / unit, 9), 1e18)
    return np.asarray(np.random.default_rng([seed, 8]).poisson(rows, (RESAMPLES, *rows.shape)) * unit)
