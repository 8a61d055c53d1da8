"""Scores that come without a truth, for a policy to decide on. They are read as `evaluate` reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from cutline._errors import InputError
from cutline._sources.checking.scores import from_confidence, one_column
from cutline._sources.checking.summarise import check_numbers
from cutline._sources.checking.task import named_order
from cutline._sources.columns.forms import Chunk, Coded, Numbers, inexact, joined, recode
from cutline._sources.columns.roles import ROLES, Field
from cutline._sources.fields import EXACT, Place, listing
from cutline._sources.from_memory import is_in_memory, is_spark, read_columns
from cutline._sources.layout import Layout
from cutline._sources.request import Request, Signs
from cutline._sources.spelling import MISSING, Label, fold, heading, number, plain
from cutline._tally.batch import Array, prediction_column, score_column

_KEY, _PRED = score_column(0), prediction_column(0)


class NewScores(NamedTuple):
    """Scores as (rows,) or (rows, classes), and which rows lack one, if any does."""

    values: Array
    missing: Array | None
    amounts: Array | None = None

    def with_amounts(self, amounts: Numbers | None) -> "NewScores":
        """The scores with the amounts that they will multiply. A row that lacks either counts as missing."""
        if amounts is None:
            return self
        gaps = [each for each in (self.missing, amounts.missing) if each is not None and each.any()]
        return NewScores(self.values, np.logical_or.reduce(gaps) if gaps else None, amounts.values)


@dataclass(frozen=True)
class Wanted:
    """What the evaluated scores were like, and the steps that bring new ones to that form."""

    # What their columns were called, if anything.
    names: Sequence[str] = ()
    # The class or label of each column. A single column has none.
    classes: Sequence[Label] = ()
    # How a column for each class became one score, if it did.
    signs: Signs = ()
    # For scores that are a confidence: the negative and the positive class, and the predicted ones, as
    # values or a column's name.
    confidence_of: tuple[Label | None, Label] | None = None
    predicted: Any = None
    # For a rule on expected loss: the amounts, as values or a column's name.
    amount: Any = None

    def __post_init__(self) -> None:
        if self.confidence_of and self.predicted is None:
            raise InputError(
                "unsupported",
                "A confidence does not tell which class it is for. Apply the policy to a table that has the "
                "predicted class too, or evaluate the positive's probability.",
            )

    def numbers(self, chunk: Chunk, layout: Layout, place: Place) -> Numbers:
        """A chunk's columns of scores. Among floats, each missing cell is NaN."""
        column = chunk[_KEY]
        assert isinstance(column, Numbers)
        values, missing = check_numbers(column, layout.fields[_KEY], layout, place)[0]
        if missing is not None and values.dtype.kind == "f":
            for stand_in in set(map(number, layout.missing)) - {None}:
                values = np.where(values == stand_in, np.nan, values)
        return Numbers(values, missing)

    def amounts(self, chunk: Chunk, layout: Layout, place: Place) -> Numbers | None:
        """A chunk's amounts, if they are wanted."""
        if self.amount is None:
            return None
        column = chunk["amount"]
        assert isinstance(column, Numbers)
        return check_numbers(column, layout.fields["amount"], layout, place)[0]

    def ranked(self, read: Numbers, chunk: Chunk, layout: Layout) -> Numbers:
        """The same scores, unless they are a confidence, which becomes a probability."""
        pair = self.confidence_of
        return _probability(read, chunk[_PRED], layout.fields[_PRED], pair) if pair else read

    def arranged(self, read: Numbers, own: tuple[str, ...]) -> NewScores:
        """Columns with the names `own`, put in the order of the classes or made into one score."""
        values, classes, signs = read.values.T, self.classes, self.signs
        subtracts = any(sign < 0 for _, sign in signs)
        # The positive class's column alone will do, unless the other is to be subtracted from it.
        if signs and (values.shape[1:] not in ((), (1,)) or subtracts):
            classes = [label for label, _ in signs]
        elif len(own) == 1 and (own[0], 0) in zip(self.names, dict(signs).values(), strict=False):
            field = Field(_KEY, own)
            raise field.refusal("column-order", f"{field} was the score of another class than the positive.")
        values = values[:, 0] if not classes and values.shape[1:] == (1,) else values
        if values.shape[1:] != ((len(classes),) if classes else ()):
            wanted = f"{len(classes)} columns" if classes else "one column"
            message = f"The scores to predict from need {wanted}, and have shape {values.shape}."
            raise InputError("bad-shape", message)
        if classes and len(own) > 1:
            values = values[:, _order(Field(_KEY, own), self.names, list(classes))]
        if signs and classes:
            if values.dtype.kind != "f" and subtracts and (abs(values) > EXACT).any():
                raise inexact(Field(_KEY, own))
            values = one_column(values.T, signs)
        return NewScores(values, read.missing if read.missing is not None and read.missing.any() else None)


_ONE_COLUMN = Wanted()


def load_scores(
    y_score: Any = None, wanted: Wanted = _ONE_COLUMN, *, data: Any = None, drop_missing: bool = False
) -> NewScores:
    """New scores, exactly as they were given, with their columns in the order of the classes.

    Args:
        y_score: An array or a frame, or with `data` the names of columns, by default the evaluated ones.
        wanted: What the evaluated scores were like.
        data: Any table or path that `evaluate` takes, but for Spark's.
        drop_missing: Mark the rows with a missing score, and do not refuse them.
    """
    if data is None and (isinstance(y_score, Number) or getattr(y_score, "ndim", None) == 0):
        wanted = wanted if wanted.amount is None else replace(wanted, amount=np.atleast_1d(wanted.amount))
        one = load_scores([y_score], wanted, drop_missing=drop_missing)
        return NewScores._make(None if each is None else each.reshape(()) for each in one)
    own: tuple[str, ...] = ()
    amounts = None
    is_plain = type(y_score) is np.ndarray and y_score.dtype.kind in "fiu"
    if is_plain and data is None and not wanted.confidence_of and wanted.amount is None:
        cells = np.isnan(y_score)
        read = Numbers(y_score.T, np.asarray(cells.any(axis=1)) if cells.ndim == 2 else cells)
    else:
        given = list(wanted.names) if y_score is None and data is not None and wanted.names else y_score
        models = {"model": (given, wanted.predicted)}
        read, amounts, own = _read(
            Request(models=models, amount=wanted.amount, data=data, needs_truth=False), wanted
        )
    scores = wanted.arranged(read, own)
    if amounts is not None and amounts.missing is not None and amounts.missing.any() and not drop_missing:
        count, first = amounts.missing.sum(), amounts.missing.argmax()
        raise InputError(
            "missing-values", f"{count:,} of the amounts are missing, the first at index {first}."
        )
    if scores.missing is not None and not drop_missing:
        count, first = np.isnan(read.values).sum() or scores.missing.sum(), scores.missing.argmax()
        message = f"{count:,} of the scores to predict from are missing, the first at index {first}."
        raise InputError("missing-values", message)
    return scores.with_amounts(amounts)


def _read(request: Request, wanted: Wanted) -> tuple[Numbers, Numbers | None, tuple[str, ...]]:
    """All the scores, their amounts if those are wanted, and the names of the scores' columns."""
    parts, amounts, field = [], [], Field(_KEY)
    try:
        for layout, chunk, place in _chunks(request):
            field = layout.fields[_KEY]
            parts.append(wanted.ranked(wanted.numbers(chunk, layout, place), chunk, layout))
            if (own := wanted.amounts(chunk, layout, place)) is not None:
                amounts.append(own)
    except InputError as error:
        if error.code != "not-a-number" or str(ROLES["amount"]) in error.message:
            raise
        cause = error.message.rpartition(" which is not a number.")[0].removesuffix(",") or error.message[:-1]
        raise InputError("bad-argument", f"The scores to predict from must be numbers: {cause}.") from None
    if not parts:
        return Numbers(np.empty((len(wanted.classes or wanted.signs) or 1, 0))), None, ()
    return _joined(parts, field), _joined(amounts, Field("amount")) if amounts else None, field.names


def _joined(parts: list[Numbers], field: Field) -> Numbers:
    missing = [np.zeros(values.shape[-1], bool) if rows is None else rows for values, rows in parts]
    return Numbers(joined([part.values for part in parts], field), np.concatenate(missing))


def _probability(
    confidence: Numbers, predicted: object, field: Field, pair: tuple[Label | None, Label]
) -> Numbers:
    """The positive class's probability. A row without a prediction has none."""
    if not isinstance(predicted, Coded) or confidence.values.ndim > 1:
        raise InputError("bad-shape", "A confidence and its predicted class are one column each.")
    sides: dict[Label | None, int] = dict.fromkeys([None, *MISSING], -1)
    sides |= {fold(label): side for side, label in enumerate(pair) if label is not None}
    labels = [None if label is None else fold(label) for label in map(plain, predicted.values)]
    side = recode(
        predicted.codes, np.array([sides.get(each, 0 if pair[0] is None else 2) for each in labels])
    )
    if (side == 2).any():
        label = plain(predicted.values[predicted.codes[side.argmax()]])
        raise field.refusal("unknown-label", f"{field} holds {label!r}, but the classes are {listing(pair)}.")
    missing = side < 0 if confidence.missing is None else (side < 0) | confidence.missing
    if (((confidence.values < 0) | (confidence.values > 1)) & ~missing).any():
        raise InputError("not-a-probability", "A confidence lies from 0 to 1, and some of these do not.")
    return Numbers(from_confidence(confidence.values, side == 1), missing)


def _chunks(request: Request) -> Iterator[tuple[Layout, Chunk, Place]]:
    if is_spark(request.data):
        raise InputError("unsupported", "Spark's rows stay on its executors. Apply the policy with to_sql().")
    if is_in_memory(request.data):
        layout, chunk = read_columns(request)
        yield from [(layout, chunk, Place())] if chunk else []
        return
    from cutline._sources.from_tables import read_tables  # It loads Polars.

    with read_tables(request) as (layout, chunks, _):
        yield from ((layout, chunk, place) for chunk, place in chunks)


def _order(field: Field, names: Sequence[str], classes: list[Label]) -> list[int]:
    """Where each class's column is: by the names that were evaluated, or else by the classes' own."""
    found, known = [heading(name) for name in field.names], [heading(name) for name in names]
    if len(set(field.names)) == len(classes) and set(field.names) == set(names):
        return [field.names.index(name) for name in names]
    if len(set(found)) == len(classes) and set(found) == set(known):
        return [found.index(name) for name in known]
    if ordered := named_order(field, classes):
        return [ordered.index(label) for label in classes]
    if any(name in known and known[index : index + 1] != [name] for index, name in enumerate(found)):
        message = f"{field} are not the columns that were evaluated, which are {listing(names)}."
        raise field.refusal("column-order", message)
    return list(range(len(classes)))
