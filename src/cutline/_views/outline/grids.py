"""Confusion tables to shade, cut down to what can be read."""

from collections.abc import Iterable, Iterator

from cutline._analysis.analysis import Analysis
from cutline._analysis.confusion import ClassConfusion, Confusion
from cutline._views.outline.showing import Showing
from cutline._views.sections import Grid, Section, Square
from cutline._views.selection import worst_classes
from cutline._views.wording import OUTCOMES, outcome, sides
from cutline._words import safe

_MOST_CLASSES = 16


def outcomes(show: Showing) -> Iterator[Section]:
    """The page's grid, unless the slider opens at the same one."""
    is_on_slider = all(
        each.task == "binary" and each.policy and not each.blind for each in show.models.values()
    )
    if show.is_page and not is_on_slider and (table := grid(show)):
        yield Section(
            "outcomes", table.title + " (labelled rows only)" * bool(show.first.blind), [table], "body"
        )


def grid(show: Showing) -> Grid | None:
    """The confusion table of an evaluation, or the four outcomes of each label or binary model."""
    analysis, every = show.first, len(show.first.classes)
    if show.comparison:
        return _each("Outcomes of each model", "Model", show.models.items())
    if isinstance(table := analysis.confusion, Confusion):
        names, squares = sides(analysis), four(table)
        return Grid("Confusion matrix", "Truth", "Predicted", names, names, [squares[:2], squares[2:]])
    parts = worst_classes(analysis, _MOST_CLASSES)
    names = [safe(part.context.names[1]) for part in parts]
    worst = f": the {len(parts)} worst of {every:,}" if len(parts) < every else ""
    if not isinstance(table, ClassConfusion):
        return _each(f"Outcomes of each label{worst}", "Label", zip(names, parts, strict=True))
    place = {part.positive: at for at, part in enumerate(parts)}
    columns = [*names, "any other"] if worst else names
    counts: list[list[float]] = [[0] * len(columns) for _ in parts]
    for (truth, predicted), count in table.cells.items():
        if truth in place:
            counts[place[truth]][place.get(predicted, -1)] += count
    shaded = [
        [Square(count, count / (sum(row) or 1), across == down) for across, count in enumerate(row)]
        for down, row in enumerate(counts)
    ]
    return Grid(f"Confusion matrix{worst}", "Truth", "Predicted", names, columns, shaded)


def four(table: Confusion) -> list[Square]:
    """The squares of a two-class table, in the order of `OUTCOMES`."""
    counts = vars(table)
    return [
        Square(counts[cell], counts[cell] / (size or 1), cell in ("tp", "tn"), outcome(cell, counts[cell]))
        for cells, size in ((("tp", "fn"), table.tp + table.fn), (("fp", "tn"), table.fp + table.tn))
        for cell in cells
    ]


def _each(title: str, down: str, named: Iterable[tuple[str, Analysis]]) -> Grid | None:
    known = [
        (safe(name), four(table)) for name, each in named if isinstance(table := each.confusion, Confusion)
    ]
    if not known:
        return None
    names, squares = zip(*known, strict=True)
    return Grid(title, down, "Outcome", names, list(OUTCOMES.values()), squares)
