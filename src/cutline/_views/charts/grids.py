"""Confusion tables, cut down to what can be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cutline._views.outline.classes import shown_classes
from cutline._views.outline.parts import OUTCOMES, side_name
from cutline._words import Document, safe

_MOST_CLASSES = 16


@dataclass(frozen=True)
class Square:
    """A count, its share of the rows of that true class, and whether the answer was right."""

    count: float
    share: float
    right: bool
    outcome: str = ""  # a key of OUTCOMES, with two classes


@dataclass(frozen=True)
class Grid:
    """Squares under named rows and columns. `down` and `across` say what those are."""

    title: str
    down: str
    across: str
    rows: Sequence[str]
    columns: Sequence[str]
    squares: Sequence[Sequence[Square]]


def grid(doc: Document) -> Grid | None:
    """The confusion table of an evaluation, or the four outcomes of each label or binary model."""
    if "models" in doc:
        models = {name: each["confusion"] for name, each in doc["models"].items() if each["task"] == "binary"}
        return _outcomes("Outcomes of each model", "Model", list(models.items()))
    if doc["task"] == "multilabel":
        entries = [doc["per_class"][key] for key in shown_classes(doc, _MOST_CLASSES)]
        title = "Outcomes of each label" + _worst(doc)
        return _outcomes(title, "Label", [(each["name"], each["confusion"]) for each in entries])
    if doc["confusion"] is None:
        return None
    if doc["task"] == "multiclass":
        return _classes(doc)
    names, squares = [side_name(doc, "positive"), side_name(doc, "negative")], four(doc["confusion"])
    return Grid("Confusion matrix", "Truth", "Predicted", names, names, [squares[:2], squares[2:]])


def four(confusion: Mapping[str, float]) -> list[Square]:
    """The squares of a two-class table, in the order of `OUTCOMES`."""
    return [
        _square(confusion[cell], confusion[row[0]] + confusion[row[1]], cell in ("tp", "tn"), cell)
        for row in (("tp", "fn"), ("fp", "tn"))
        for cell in row
    ]


def _outcomes(title: str, down: str, tables: Sequence[tuple[str, Mapping[str, float] | None]]) -> Grid | None:
    known = [(safe(name), four(confusion)) for name, confusion in tables if confusion is not None]
    if not known:
        return None
    names, squares = zip(*known, strict=True)
    return Grid(title, down, "Outcome", names, list(OUTCOMES.values()), squares)


def _classes(doc: Document) -> Grid:
    keys = shown_classes(doc, _MOST_CLASSES)
    names = [safe(doc["class_names"][key]) for key in keys]
    place = {key: at for at, key in enumerate(keys)}
    columns = names if len(keys) == len(doc["per_class"]) else [*names, "any other"]
    counts: list[list[float]] = [[0] * len(columns) for _ in keys]
    for cell in doc["confusion"]["cells"]:
        if (row := place.get(str(cell["truth"]))) is not None:
            counts[row][place.get(str(cell["predicted"]), -1)] += cell["count"]
    squares = [
        [_square(count, sum(row), across == down) for across, count in enumerate(row)]
        for down, row in enumerate(counts)
    ]
    return Grid("Confusion matrix" + _worst(doc), "Truth", "Predicted", names, columns, squares)


def _square(count: float, of: float, right: bool, outcome: str = "") -> Square:
    return Square(count, count / of if of else 0.0, right, outcome)


def _worst(doc: Document) -> str:
    classes = len(doc["per_class"])
    return f": the {_MOST_CLASSES} worst of {classes:,}" if classes > _MOST_CLASSES else ""
