"""The checks that one chunk of rows can pass alone. They keep no state and need only NumPy."""

from typing import Any, NamedTuple

import numpy as np

from cutline._sources.checking.summary import Census, Seen, Span
from cutline._sources.columns.forms import (
    Chunk,
    Coded,
    Numbers,
    code_type,
    count_codes,
    encode,
    extremes,
    inexact,
    recode,
)
from cutline._sources.fields import COST_RULE, EXACT, MOST_COST, ROLES, Field, Layout, Place, shown
from cutline._sources.request import Label
from cutline._sources.spelling import MISSING, fold, number, plain, tidy, typed
from cutline._tally.batch import Array, Batch, length, take

# Each amount's largest value, and the rule in words.
_AMOUNTS = {
    "weight": (np.finfo(float).max, "bad-weight", "Weights must be finite and not negative."),
    "frequency": (
        EXACT,
        "bad-frequency",
        "Frequencies are whole numbers from 0 to 2^53. Other weights go in sample_weight (--weight).",
    ),
    "fp_cost": (MOST_COST, "bad-cost", COST_RULE),
    "fn_cost": (MOST_COST, "bad-cost", COST_RULE),
}
_FLAGS: dict[Label, bool] = {1: True, "yes": True, 0: False, -1: False, "no": False}


class Inspected(NamedTuple):
    """A chunk's usable rows, what its own codes stand for, and its summary."""

    batch: Batch
    values: dict[str, Any]
    census: Census


def inspect(chunk: Chunk, layout: Layout, place: Place) -> Inspected:
    """Check a chunk. Rows with a missing value or with no weight are left out, and the former counted."""
    batch: Batch = {}
    values: dict[str, Any] = {}
    census = Census()
    gaps: dict[Field, Array | None] = {}
    ranges = {}
    for key, column in chunk.items():
        field = layout.fields[key]
        if isinstance(column, Numbers):
            batch[key], gaps[field], ranges[key] = _numbers(column, field, layout, place)
        elif isinstance(column, Coded):
            batch[key] = column.codes
            values[key], gaps[field] = _values(column, field, layout)
        else:
            batch[key], gaps[field] = _flags(column, field, layout, place.of(field))
        census.widths[key] = {len(batch[key]) if batch[key].ndim == 2 else 1}

    absent = [batch[key] == 0 for key in ("weight", "frequency") if key in batch and not ranges[key][0] > 0]
    marked = {field: rows for field, rows in gaps.items() if rows is not None and rows.any()}
    for field, rows in marked.items():
        census.gaps[field] = Seen(int(np.count_nonzero(rows)), place.of(field).at(int(rows.argmax())))
    if marked:
        absent.append(np.any(list(marked.values()), axis=0))
        census.incomplete = int(np.count_nonzero(absent[-1]))
    if absent:
        kept = np.flatnonzero(~np.any(absent, axis=0))
        batch = take(batch, kept)
        place = place.take(kept)
    census.rows = length(batch)
    if census.rows:
        for key, ends in ranges.items():
            low, high = extremes(batch[key]) if absent else ends
            census.spans[key] = Span(low, high, frozenset({batch[key].dtype}))
        _survey(batch, values, census, layout, place)
    return Inspected(batch, values, census)


def _numbers(
    column: Numbers, field: Field, layout: Layout, place: Place
) -> tuple[Array, Array | None, tuple[Any, Any]]:
    """A column's numbers, its missing rows and its range."""
    values, gaps = column
    if values.dtype.itemsize > 8:
        with np.errstate(over="ignore"):
            if (
                not np.array_equal(values, values := values.astype(float), equal_nan=True)
                and field.role == "score"
            ):
                raise inexact(field)
    low, high = extremes(values)
    stand_ins = [value for text in layout.missing if (value := number(text)) is not None]
    if low != low or stand_ins:
        cells = np.isnan(values)
        for value in stand_ins:
            cells |= values == value
        rows = np.asarray(cells.any(axis=0)) if cells.ndim == 2 else cells
        gaps = rows if gaps is None else gaps | rows
    if field.role in _AMOUNTS:
        most, code, rule = _AMOUNTS[field.role]
        whole = field.role == "frequency" and values.dtype.kind == "f"
        if whole or not 0 <= low <= high <= most:
            exact = values.astype(float) if values.dtype.kind == "f" else values
            bad = (exact < 0) | (exact > most) | (whole and exact != np.floor(exact))
            if (bad := bad if gaps is None else bad & ~gaps).any():
                spot, cell = place.at(row := int(bad.argmax())), plain(values[row])
                raise field.refusal(code, f"{field} holds {cell} at {spot}. {rule}", spot, value=cell)
    return values, gaps, (low, high)


def _values(column: Coded, field: Field, layout: Layout) -> tuple[Any, Array | None]:
    """A column's plain values, None standing for a missing one, and the rows that are missing."""
    values: Any = column.values
    if (
        field.role == "cluster"
        and isinstance(values, np.ndarray)
        and values.dtype.kind in "iu"
        and not layout.missing
    ):
        return values, None
    values = [value if type(value) in (str, int) else plain(value) for value in values]
    if layout.from_file:
        values = [tidy(value) if isinstance(value, str) else value for value in values]
    if field.role == "by":
        return [None if value == "" else value for value in values], None
    words = {""} if field.role == "cluster" else MISSING - {fold(label) for label in layout.named}
    given = {typed(text) for text in layout.missing}
    values = [
        None
        if value is None
        or (isinstance(value, str) and value.strip().lower() in words)
        or (given and typed(value) in given)
        else value
        for value in values
    ]
    if None not in values:
        return values, None
    return values, recode(column.codes, np.array([value is None for value in values]))


def _flags(columns: list[Coded], field: Field, layout: Layout, place: Place) -> tuple[Array, Array | None]:
    """Multilabel columns as one array of bool, and their missing rows."""
    flags, gaps = [], None
    for index, column in enumerate(columns):
        values, rows = _values(column, field, layout)
        gaps = rows if gaps is None else gaps if rows is None else gaps | rows
        table = [False if value is None else _FLAGS.get(fold(value)) for value in values]
        if None in table and (bad := recode(column.codes, np.array([flag is None for flag in table]))).any():
            spot, one = place.at(row := int(bad.argmax())), field.column(index)
            value = values[column.codes[row]]
            advice = " Probabilities go in y_score (--score)." if isinstance(typed(value), float) else ""
            message = (
                f"{one} holds {shown(value)} at {spot}. With a column for each label, "
                f"{ROLES[field.role].noun}s must be 0/1, true/false or yes/no.{advice}"
            )
            raise one.refusal("bad-multilabel", message, spot, value=value)
        flags.append(recode(column.codes, np.array(table, dtype=bool)))
    return np.stack(flags), gaps


def _survey(batch: Batch, values: dict[str, Any], census: Census, layout: Layout, place: Place) -> None:
    """Note the labels, slices and clusters that occur. The columns of `by` become one column of codes."""
    if "frequency" in batch:
        # Split in two, the sum is exact however large it is.
        upper, lower = np.divmod(batch["frequency"].astype(np.int64), 1 << 27)
        census.occurrences = (int(upper.sum()) << 27) + int(lower.sum())
    for key in list(values):
        field = layout.fields[key]
        if field.role in ("truth", "pred"):
            weights = batch.get("weight") if key == "truth" else None
            census.labels[key] = _labels(
                Coded(batch[key], values[key]), weights, census.spans.get("weight"), place.of(field)
            )
        elif field.role == "cluster":
            batch[key], ids = _compact(Coded(batch[key], values[key]))
            if not isinstance(ids, np.ndarray):
                whole = all(type(value) is int and abs(value) < 2**63 for value in ids)
                ids = np.array(ids if whole else [str(value) for value in ids], np.int64 if whole else object)
            values[key] = ids
            census.clusters.append(ids)
        else:
            codes, cells = _compact(Coded(batch.pop(key), values.pop(key)))
            slices = [(cell,) for cell in cells]
            if "slice" in batch:
                codes, pairs = _compact(encode(batch["slice"].astype(np.int64) * len(cells) + codes, field))
                slices = [values["slice"][pair // len(cells)] + slices[pair % len(cells)] for pair in pairs]
            batch["slice"], values["slice"], census.slices = codes, slices, set(slices)


def _compact(column: Coded) -> Coded:
    """The same column without the values that no row holds."""
    used = np.bincount(column.codes, minlength=len(column.values)) > 0
    if used.all():
        return column
    values = (
        column.values[used]
        if isinstance(column.values, np.ndarray)
        else [value for value, kept in zip(column.values, used, strict=True) if kept]
    )
    return Coded(recode(column.codes, (np.cumsum(used) - used).astype(code_type(len(used)))), values)


def _labels(column: Coded, weights: Array | None, span: Span | None, place: Place) -> dict[Label, Seen]:
    codes, size = column.codes, len(column.values)
    counts = count_codes(codes, size)
    # Search ever longer stretches for each label's first row: most show at once.
    firsts, start = np.full(size, len(codes)), 0
    while (unseen := (firsts == len(codes)) & (counts > 0)).any():
        part = codes[start : 4 * start + 1024]
        rows = np.flatnonzero(part == int(unseen.argmax()) if unseen.sum() == 1 else unseen[part])
        np.minimum.at(firsts, part[rows], rows + start)
        start += len(part)
    heaviest = np.full(size, float(span.high) if span else 0.0)
    if weights is not None and span and span.low < span.high * 2.0**-40:
        heaviest[:] = 0
        np.maximum.at(heaviest, codes, weights)
    labels: dict[Label, Seen] = {}
    for code in np.argsort(firsts)[: np.count_nonzero(counts)].tolist():
        seen, label = (
            Seen(int(counts[code]), place.at(firsts[code]), float(heaviest[code])),
            column.values[code],
        )
        labels[label] = labels[label].merge(seen) if label in labels else seen
    return labels
