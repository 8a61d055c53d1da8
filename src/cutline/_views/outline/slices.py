"""Slices, the weak ones first, in a few lines however many there are."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cutline._measures.registry import lookup
from cutline._views.outline import parts
from cutline._views.outline.parts import Section, Table, name
from cutline._words import Document, counted, total

USUAL = {
    "binary": ("recall", "precision", "average_precision", "roc_auc", "accuracy"),
    "several": ("accuracy", "f1_macro", "roc_auc_macro"),
}
_MOST_SLICES = 8


@dataclass(frozen=True)
class Line:
    """A slice: its values, its counts, and an estimate for each column."""

    by: Document
    counts: Mapping[str, str]
    estimates: Sequence[Document]
    is_weak: bool


def ranked(
    models: Mapping[str, Document], asked: Sequence[str], room: int
) -> tuple[list[tuple[str, str]], list[Line]]:
    """The (metric, model) of each column, and the slices: the weak ones worst first, and then the largest.

    The metrics are those that were asked for, and then the usual ones while there is `room` for columns.
    """
    sliced = {model: doc["slices"] for model, doc in models.items()}
    first = next(iter(sliced.values()))
    is_binary = first[0]["task"] == "binary"
    wanted = list(dict.fromkeys(lookup(each).name for each in asked))
    columns: list[tuple[str, str]] = []
    for metric in dict.fromkeys([*wanted, *USUAL["binary" if is_binary else "several"]]):
        own = [(metric, model) for model, each in sliced.items() if metric in each[0]["metrics"]]
        if metric in wanted or not columns or len(columns) + len(own) <= room:
            columns += own
    lines = [
        Line(
            part["by"],
            {count: total(part[count]) for count in ["rows", "positives"][: 1 + is_binary]},
            [sliced[model][at]["metrics"][metric] for metric, model in columns],
            any(each[at]["below_whole"] for each in sliced.values()),
        )
        for at, part in sorted(enumerate(first), key=lambda pair: -pair[1]["rows"])
    ]
    lines.sort(key=lambda line: (not line.is_weak, lowest_first(line.estimates[0]) if line.is_weak else 0))
    return columns, lines


def section(doc: Document, asked: Sequence[str]) -> Section:
    """The slices of an evaluation or of a comparison."""
    models = doc.get("models", {"": doc})
    if not next(iter(models.values()))["slices"]:
        return []
    columns, lines = ranked(models, asked, 2)
    rows = [
        [
            ", ".join(map(name, line.by.values())) + (" *" if line.is_weak else ""),
            *line.counts.values(),
            *map(parts.with_interval, (metric for metric, _ in columns), line.estimates),
        ]
        for line in lines[:_MOST_SLICES]
    ]
    by, counts = ", ".join(map(name, lines[0].by)), lines[0].counts
    titles = [f"{metric} of {name(model)}" if len(models) > 1 else metric for metric, model in columns]
    return [
        _caption(by, len(lines), sum(line.is_weak for line in lines)),
        Table([by, *counts, *titles], rows, "<" + ">" * len(counts) + "<" * len(columns)),
    ]


def lowest_first(estimate: Document) -> float:
    """A sort key that puts undefined values last."""
    return math.inf if estimate["value"] is None else float(estimate["value"])


def _caption(by: str, slices: int, weak: int) -> str:
    caption = f"{counted(slices, 'slice')} by {by}"
    if weak:
        caption += f", {weak:,} (*) clearly below the whole"
    if slices > _MOST_SLICES:
        which = "weakest" if weak >= _MOST_SLICES else "weak and the largest" if weak else "largest"
        caption += f". Here are the {which}; the JSON (--json) has them all"
    return caption + ":"
