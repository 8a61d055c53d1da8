"""The scores of files of any size, a chunk at a time, with the columns that are to be handed on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cutline._sources.columns.forms import Numbers
from cutline._sources.from_tables import Tables
from cutline._sources.new_scores import NewScores, Wanted
from cutline._sources.request import Request
from cutline._tally.batch import prediction_column, score_column

_KEY, _PRED = score_column(0), prediction_column(0)


class ScoredRows(NamedTuple):
    """Some rows: the scores to decide on, the columns that those came from, and the kept columns."""

    scores: NewScores
    columns: list[pl.Series]
    kept: list[pl.Series]


@contextmanager
def stream_rows(
    wanted: Wanted, y_score: Any, keep: Sequence[str] = (), drop_missing: bool = False, **reading: Any
) -> Iterator[tuple[Iterator[ScoredRows], list[str]]]:
    """One chunk or more, and the files that they come from. `reading` holds `data`, and how to read it."""
    model = list(wanted.names) if y_score is None else y_score, wanted.predicted
    request = Request(models={"model": model}, amount=wanted.amount, needs_truth=False, **reading)
    with ExitStack() as stack:
        # A confidence is of no use without its class.
        tables = Tables(request, stack, [*keep, *filter(None, [wanted.predicted])])
        yield _chunks(tables, wanted, drop_missing), [str(file.path) for file in tables.files]


def _chunks(tables: Tables, wanted: Wanted, drop_missing: bool) -> Iterator[ScoredRows]:
    layout, field, is_empty = tables.layout, tables.layout.fields[_KEY], True

    def columns(read: Numbers, amounts: Numbers | None) -> list[pl.Series]:
        own = [] if amounts is None else _columns(amounts, layout.fields["amount"].names, wanted)
        return [*_columns(read, field.names, wanted), *own]

    for chunk, place, kept in tables.chunks():
        read = wanted.numbers(chunk, layout, place)
        amounts = wanted.amounts(chunk, layout, place)
        scores = wanted.arranged(wanted.ranked(read, chunk, layout), field.names).with_amounts(amounts)
        if scores.missing is not None and not drop_missing:
            spot = place.at(row := int(scores.missing.argmax()))
            gaps = {_KEY: read.missing, "amount": amounts and amounts.missing}
            lacking = layout.fields[
                next((key for key, own in gaps.items() if own is not None and own[row]), _PRED)
            ]
            message = f"{lacking} has no value at {spot}. With --drop-missing, such a row gets no decision."
            raise lacking.refusal("missing-values", message, spot)
        is_empty = False
        yield ScoredRows(scores, columns(read, amounts), kept)
    if is_empty:
        width = len(field.names) if len(field.names) > 1 else len(wanted.classes or wanted.signs) or 1
        none, amounts = Numbers(np.empty((width, 0))), None if wanted.amount is None else Numbers(np.empty(0))
        yield ScoredRows(wanted.arranged(none, field.names), columns(none, amounts), tables.none_kept())
    # A file that changed meanwhile is refused now, before what was made of it takes an output's place.
    tables.stack.close()


def _columns(read: Numbers, names: Sequence[str], wanted: Wanted) -> list[pl.Series]:
    """The scores as they were read. A column of lists becomes a column for each class."""
    values = np.atleast_2d(read.values)
    if len(names) != len(values):
        names = [f"{names[0]}_{label}" for label in wanted.classes or dict(wanted.signs)]
    columns = [pl.Series(name, own, nan_to_null=True) for name, own in zip(names, values, strict=True)]
    if read.missing is None or values.dtype.kind == "f":
        return columns
    return [column.set(pl.Series(read.missing), None) for column in columns]
