"""Slices: in their own order if they have one and fit, and otherwise the weak ones and the largest."""

from collections.abc import Iterator, Sequence

from cutline._analysis.binary import OWN_ALERTS, is_of_the_top_rows
from cutline._analysis.weak_slices import weak_slices
from cutline._measures.registry import lookup
from cutline._views.outline.showing import Showing
from cutline._views.sections import Point, Row, Section, Table
from cutline._views.wording import cell
from cutline._words import counted, total

_MOST_IN_ORDER = 31
_OF_TWO = ("recall", "precision", "average_precision", "roc_auc", "accuracy")
_OF_MORE = ("accuracy", "f1_macro", "roc_auc_macro")


def slices(show: Showing) -> Iterator[Section]:
    first, models, partition = show.first, show.models, show.first.context.slices
    if not first.slices:
        return
    weak: dict[object, list[tuple[str, str]]] = {}
    for model, analysis in models.items():
        for key, metrics in weak_slices(analysis, show.asked).items():
            weak.setdefault(key, []).extend((metric, model) for metric in metrics)
    columns = _columns(show, [metric for cells in weak.values() for metric, _ in cells])
    in_order = partition.order is not None and len(first.slices) <= _MOST_IN_ORDER
    most = _MOST_IN_ORDER if in_order else 20 if show.is_page else 8

    def weakest_first(key: object) -> tuple[int, float]:
        if key not in weak:
            return len(columns), -first.slices[key].size
        metric, model = weak[key][0]
        value = models[model].slices[key].value(metric)
        return columns.index(weak[key][0]), value if lookup(metric).higher_is_better else -value

    rows = []
    for key in first.slices if in_order else sorted(first.slices, key=weakest_first)[:most]:
        part, name = first.slices[key], ", ".join(map(show.name, partition.values(key).values()))
        counts = [total(count) for count in (part.size, part.positives) if count is not None]
        cells = [cell(metric, models[model].slices[key].estimate(metric)) for metric, model in columns]
        star = " *" if key in weak and not show.is_page else ""
        which = ", ".join(show.column(*each) for each in weak.get(key, ()))
        rows.append(
            Row(name + star, [*counts, *cells, *([which] if weak else [])], tag="weak" if which else "")
        )
    by, counts = ", ".join(map(show.name, partition.columns)), ["rows", "positives"][: len(counts)]
    header = [by, *map(show.heading, counts), *(show.column(*column) for column in columns)]
    header += [show.heading("weak in")] if weak else []
    caption = f"{counted(len(first.slices), 'slice')} by {by}{_caption(show, len(weak), most)}"
    table = Table(header, rows, caption, "<" + ">" * len(counts) + "<" * (len(columns) + 1))
    yield Section("slices", "Each slice", [table, *_own_alerts(show, columns)])


def _own_alerts(show: Showing, columns: Sequence[tuple[str, str]]) -> Iterator[Point]:
    for name in dict.fromkeys(name for name, _ in columns if is_of_the_top_rows(lookup(name))):
        yield Point(OWN_ALERTS, show.metric(name))


def _columns(show: Showing, weak: Sequence[str]) -> list[tuple[str, str]]:
    """The metric and model of each column: those asked for or weak, and usual ones while there is room."""
    wanted = [lookup(name).name for name in (*([] if show.is_page else show.headlines[:1]), *show.asked)]
    held = {model: show.held(next(iter(each.slices.values()))) for model, each in show.models.items()}
    columns: list[tuple[str, str]] = []
    for metric in dict.fromkeys([*wanted, *(_OF_TWO if show.first.task == "binary" else _OF_MORE), *weak]):
        own = [(metric, model) for model in held if metric in held[model] or metric in weak]
        if (
            metric in wanted
            or metric in weak
            or not columns
            or len(columns) + len(own) <= (4 if show.is_page else 2)
        ):
            columns += own
    return columns


def _caption(show: Showing, weak: int, most: int) -> str:
    is_cut = len(show.first.slices) > most
    if show.is_page:
        has_slider = show.first.problem.has_scores and not show.first.blind
        caption = (", which the slider does not change." if has_slider else ".") + (
            " A weak one does clearly worse than the rest." if weak else ""
        )
        return caption + (f" Here are {most}: first any that are weak, then the largest." if is_cut else "")
    which = "weakest" if weak >= most else "weak and the largest" if weak else "largest"
    caption = f", {weak:,} (*) clearly worse than the rest" if weak else ""
    return caption + (f". Here are the {which}; the JSON (--json) has them all:" if is_cut else ":")
