"""Each class or label against the rest, and the classes that are taken for each other."""

from collections.abc import Callable, Iterator
from itertools import islice

from cutline._analysis.analysis import Analysis
from cutline._analysis.confusion import ClassConfusion
from cutline._measures.registry import has_averages, lookup
from cutline._views.outline.showing import Showing
from cutline._views.sections import Row, Section, Table
from cutline._views.selection import class_judge, class_metrics, worst_classes
from cutline._views.wording import cell, class_name
from cutline._words import listed, number, total

_MOST_CLASSES, _WORST_CLASSES, _MOST_ON_PAGE, _MISTAKES = 12, 10, 20, 3


def report(show: Showing) -> Iterator[Section]:
    """The classification report. Of several models, only the page has it, with each one's F1."""
    first, every = show.first, len(show.first.classes)
    if first.task == "binary" and (show.comparison or not first.rule):
        return
    # In text, slices, costs and folds take the place of a report of two classes, to keep to one screen.
    is_crowded = first.task == "binary" and (first.slices or first.context.costs or first.folds)
    if not show.is_page and (show.comparison or is_crowded):
        return
    parts = worst_classes(
        first, _MOST_ON_PAGE if show.is_page else every if every <= _MOST_CLASSES else _WORST_CLASSES
    )
    noun, plural = ("label", "labels") if first.task == "multilabel" else ("class", "classes")
    worst = f"The {len(parts)} worst of {every:,} {plural}" if len(parts) < every else ""
    columns = [(class_judge(each), model) for model, each in show.models.items()]
    if not show.comparison:
        columns = [(metric, columns[0][1]) for metric in class_metrics(first, parts[0])]
    titles, rows = [show.column(*column) for column in columns], []
    for part in parts[:: -1 if first.task == "binary" and not show.is_page else 1]:
        name, place = show.name(class_name(first, part.context.names[1])), first.per_class.index(part)
        if show.is_page:
            cells = (
                cell(metric, show.models[model].per_class[place].estimate(metric))
                for metric, model in columns
            )
            rows.append(Row(name, [total(part.support), *cells]))
        else:  # with no intervals, which take time
            values = ((total if lookup(each).is_total else number)(part.value(each)) for each, _ in columns)
            rows.append(Row(name, [*values, total(part.support)]))
    if show.is_page:
        caption = f"{worst and worst + ', worst first. '}Each is judged against all the rest."
        table = Table([noun.capitalize(), "Support", *titles], rows, caption)
    else:
        among = f" of {len(averaged):,}" if (averaged := first.context.average_over) else ""
        for kind in ("macro", "weighted"):
            averages = [
                number(first.value(f"{metric}_{kind}")) if has_averages(lookup(metric)) else ""
                for metric, _ in columns
            ]
            rows.append(Row(f"{kind} average{among}", [*averages, ""]))
        table = Table([noun, *titles, "support"], rows, worst and f"{worst} by {class_judge(first)}:")
    yield Section("classes", f"Each {noun}", [table], "folded" if first.task == "binary" else "body")


def mistakes(show: Showing) -> Iterator[Section]:
    yield Section(
        "mistakes", "", [] if show.comparison else commonest_mistakes(show.first, show.name), "text"
    )


def commonest_mistakes(analysis: Analysis, shown: Callable[[str], str]) -> list[str]:
    """A sentence on the commonest confusions, if there is a class by class table."""
    if not isinstance(table := analysis.confusion, ClassConfusion):
        return []
    parts = {part.positive: part for part in worst_classes(analysis, len(analysis.classes))}
    wrong = (
        (parts[truth], parts[taken], count) for (truth, taken), count in table.cells.items() if truth != taken
    )
    phrases = [
        f"{shown(truth.context.names[1])} taken for {shown(taken.context.names[1])} "
        f"({total(count)} of {total(truth.support)})"
        for truth, taken, count in islice(wrong, _MISTAKES)
    ]
    return [f"Commonest mistakes: {listed(phrases)}." if phrases else "No class is ever taken for another."]
