"""The report's tables, with every number already worded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cutline._measures.registry import lookup
from cutline._views.outline import parts
from cutline._views.outline.binary import rule
from cutline._views.outline.classes import REPORTED, judge, nouns, shown_classes
from cutline._views.outline.comparison import worded_difference
from cutline._views.outline.slices import ranked
from cutline._views.report.opening import always
from cutline._words import Document, counted, safe, total

Models = Mapping[str, Document]

_MOST_ROWS = 20


@dataclass(frozen=True)
class Cell:
    """A value over its interval. `bar` places the value and the two ends between 0 and 1."""

    text: str
    interval: str = ""
    bar: Sequence[float] = ()
    from_zero: bool = False  # the middle of the bar is no difference


@dataclass(frozen=True)
class Row:
    """Cells after a name, which may have a sentence beneath it and a tag beside it."""

    name: str
    cells: Sequence[Cell]
    about: str = ""
    tag: str = ""


@dataclass(frozen=True)
class Table:
    """`header` also names the column of names."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Row]


def scorecard(models: Models, asked: Sequence[str]) -> Table:
    """The metrics that matter most, for each model and for the baseline."""
    first = next(iter(models.values()))
    baseline = first["baseline"]["metrics"]
    rows = [
        replace(row, cells=[*row.cells, Cell(_cell(metric, baseline.get(metric)).text)])
        for metric in _main_metrics(models, asked)
        for row in [_metric_row(metric, models)]
    ]
    interval = parts.interval_title(first["metrics"].values())
    caption = f"“No model” is {always(first)}."
    caption += f" Each value has its {interval} beneath it." if interval else ""
    if len(models) > 1 and first["task"] == "binary":
        settled = [(model, doc) for model, doc in models.items() if doc["confusion"]]
        caption += "".join(f" {safe(model)} flags {rule(doc)}." for model, doc in settled)
    return Table(caption, ["Metric", *map(safe, models), "No model"], rows)


def others(models: Models, asked: Sequence[str]) -> Table:
    """The metrics that the scorecard leaves out."""
    main = _main_metrics(models, asked)
    names = dict.fromkeys(name for doc in models.values() for name in doc["metrics"] if name not in main)
    return Table("", ["Metric", *map(safe, models)], [_metric_row(metric, models) for metric in names])


def differences(difference: Document, models: Models, asked: Sequence[str]) -> Table:
    metrics = dict.fromkeys([difference["headline"], *_main_metrics(models, asked)])
    rows = [
        _difference(name, difference["metrics"][name]) for name in metrics if name in difference["metrics"]
    ]
    caption = f"{safe(difference['model'])} minus {safe(difference['against'])}, on the same rows."
    return Table(caption, ["Metric", "Difference", "p-value"], rows)


def folds(doc: Document, asked: Sequence[str]) -> Table | None:
    if not doc.get("folds"):
        return None
    caption, table = parts.fold_table(doc, parts.shown_metrics(doc, asked))
    rows = [Row(lookup(metric).title, list(map(Cell, values))) for metric, *values in table.rows]
    return Table(caption, ["Metric", *map(str.capitalize, table.header[1:])], rows)


def classes(models: Models) -> Table | None:
    """The classification report. Of several models, each one's F1."""
    first = next(iter(models.values()))
    if first["task"] == "binary" and (len(models) > 1 or first["confusion"] is None):
        return None
    keys = shown_classes(first, _MOST_ROWS)
    columns = []
    for model, doc in models.items():
        own = [metric for metric in REPORTED if metric in doc["per_class"][keys[0]]["metrics"]]
        columns += [(metric, model) for metric in (own if len(models) == 1 else [judge(doc)])]
    rows = [
        Row(
            safe(parts.class_name(first, first["per_class"][key]["name"])),
            [
                Cell(total(first["per_class"][key]["support"])),
                *(_cell(name, models[model]["per_class"][key]["metrics"][name]) for name, model in columns),
            ],
        )
        for key in keys
    ]
    noun, plural = nouns(first)
    hidden = len(keys) < len(first["per_class"])
    caption = (
        f"The {len(keys)} worst of {len(first['per_class']):,} {plural}, worst first. " if hidden else ""
    )
    return Table(
        f"{caption}Each is judged against all the rest.",
        [noun.capitalize(), "Support", *(_title(*column, models) for column in columns)],
        rows,
    )


def slices(models: Models, asked: Sequence[str]) -> Table | None:
    """The slices that fall clearly below the whole, worst first, and then the largest."""
    if not next(iter(models.values()))["slices"]:
        return None
    columns, lines = ranked(models, asked, 4)
    rows = [
        Row(
            ", ".join("(empty)" if value in (None, "") else safe(value) for value in line.by.values()),
            [
                *map(Cell, line.counts.values()),
                *map(_cell, (metric for metric, _ in columns), line.estimates),
            ],
            tag="weak" if line.is_weak else "",
        )
        for line in lines[:_MOST_ROWS]
    ]
    by = ", ".join(map(safe, lines[0].by))
    caption = f"{counted(len(lines), 'slice')} by {by}, which the slider does not change."
    caption += " A weak one falls clearly below the whole." if lines[0].is_weak else ""
    if len(lines) > _MOST_ROWS:
        caption += f" Here are {_MOST_ROWS}: first any that are weak, then the largest."
    titles = [_title(metric, model, models) for metric, model in columns]
    return Table(caption, [by, *map(str.capitalize, lines[0].counts), *titles], rows)


def _main_metrics(models: Models, asked: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for doc in models.values() for name in parts.shown_metrics(doc, asked)))


def _title(metric: str, model: str, models: Models) -> str:
    return lookup(metric).title + (f": {safe(model)}" if len(models) > 1 else "")


def _metric_row(metric: str, models: Models) -> Row:
    estimates = [doc["metrics"].get(metric) for doc in models.values()]
    notes = dict.fromkeys(safe(each["note"]) for each in estimates if each and each["note"])
    cells = [_cell(metric, estimate) for estimate in estimates]
    methods = {parts.TEXTBOOK.get(each["method"]) for each in estimates if each}
    named = [f"{method} interval." for method in methods if method]
    return Row(lookup(metric).title, cells, " ".join([lookup(metric).meaning, *named, *notes]))


def _cell(metric: str, estimate: Document | None) -> Cell:
    if estimate is None:
        return Cell("")
    known, points = lookup(metric), _points(estimate)
    bar = [(point - known.low) / (1 - known.low) for point in points] if known.high == 1 else ()
    return Cell(*parts.value_and_interval(metric, estimate), bar)


def _difference(metric: str, estimate: Document) -> Row:
    points, better = _points(estimate), lookup(metric).higher_is_better
    reach = max(map(abs, points), default=0) or 1
    text, ends, p = worded_difference(metric, estimate)
    cell = Cell(text, ends, [(point / reach + 1) / 2 for point in points], from_zero=True)
    # Fewer alerts may as well mean more misses.
    is_clear = bool(points) and not metric.startswith("alert") and (points[1] > 0 or points[2] < 0)
    tag = ("better" if (points[1] > 0) == better else "worse") if is_clear else ""
    return Row(lookup(metric).title, [cell, Cell(p)], safe(estimate["note"] or ""), tag)


def _points(estimate: Document) -> list[float]:
    """The value and the interval's ends, if all three are finite."""
    points = [estimate[key] for key in ("value", "low", "high")]
    return points if all(isinstance(point, int | float) for point in points) else []
