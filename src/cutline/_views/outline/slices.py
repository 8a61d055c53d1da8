"""Slices: the weak ones, worst first, and then the largest."""

from collections.abc import Iterator

from cutline._analysis.weak_slices import below_whole
from cutline._measures.registry import lookup
from cutline._views.outline.showing import Showing
from cutline._views.sections import Row, Section, Table
from cutline._views.selection import lowest_first
from cutline._views.wording import cell
from cutline._words import counted, total

_OF_TWO = ("recall", "precision", "average_precision", "roc_auc", "accuracy")
_OF_MORE = ("accuracy", "f1_macro", "roc_auc_macro")


def slices(show: Showing) -> Iterator[Section]:
    first, models, partition = show.first, show.models, show.first.context.slices
    if not first.slices:
        return
    most, columns = 20 if show.is_page else 8, _columns(show)
    weak = {key for each in models.values() for key in below_whole(each)}

    def order(key: object) -> tuple[bool, float, int]:
        worst = lowest_first(models[columns[0][1]].slices[key].value(columns[0][0])) if key in weak else 0
        return key not in weak, worst, -first.slices[key].size

    rows = []
    for key in sorted(first.slices, key=order)[:most]:
        part, name = first.slices[key], ", ".join(map(show.name, partition.values(key).values()))
        counts = [total(count) for count in (part.size, part.positives) if count is not None]
        cells = [cell(metric, models[model].slices[key].estimate(metric)) for metric, model in columns]
        star = " *" if key in weak and not show.is_page else ""
        rows.append(Row(name + star, [*counts, *cells], tag="weak" if key in weak else ""))
    by, counts = ", ".join(map(show.name, partition.columns)), ["rows", "positives"][: len(counts)]
    header = [by, *map(show.heading, counts), *(show.column(*column) for column in columns)]
    caption = f"{counted(len(first.slices), 'slice')} by {by}{_caption(show, len(weak), most)}"
    table = Table(header, rows, caption, "<" + ">" * len(counts) + "<" * len(columns))
    yield Section("slices", "Each slice", [table])


def _columns(show: Showing) -> list[tuple[str, str]]:
    """The metric and the model of each column: what was asked for, then what is usual while there is room."""
    wanted = [lookup(name).name for name in (*([] if show.is_page else show.headlines[:1]), *show.asked)]
    held = {model: show.held(next(iter(each.slices.values()))) for model, each in show.models.items()}
    columns: list[tuple[str, str]] = []
    for metric in dict.fromkeys([*wanted, *(_OF_TWO if show.first.task == "binary" else _OF_MORE)]):
        own = [(metric, model) for model in held if metric in held[model]]
        if metric in wanted or not columns or len(columns) + len(own) <= (4 if show.is_page else 2):
            columns += own
    return columns


def _caption(show: Showing, weak: int, most: int) -> str:
    is_cut = len(show.first.slices) > most
    if show.is_page:
        caption = ", which the slider does not change." + (
            " A weak one falls clearly below the whole." if weak else ""
        )
        return caption + (f" Here are {most}: first any that are weak, then the largest." if is_cut else "")
    which = "weakest" if weak >= most else "weak and the largest" if weak else "largest"
    caption = f", {weak:,} (*) clearly below the whole" if weak else ""
    return caption + (f". Here are the {which}; the JSON (--json) has them all:" if is_cut else ":")
