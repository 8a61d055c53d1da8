"""Slices, the weak ones first, in a few lines however many there are."""

import math
from collections.abc import Mapping, Sequence

from cutline._measures.registry import lookup
from cutline._views.outline import parts
from cutline._views.outline.parts import Section, Table, name
from cutline._views.words import Document, counted, total

_MOST_SLICES = 8
USUAL = ("recall", "precision", "accuracy", "f1_macro", "average_precision", "roc_auc")


def of_evaluation(doc: Document, asked: Sequence[str]) -> Section:
    """The metrics that were asked for, filled up to two with the usual ones."""
    if not doc["slices"]:
        return []
    names = list(dict.fromkeys(lookup(each).name for each in asked))
    known = [each for each in dict.fromkeys([*names, *USUAL]) if each in doc["slices"][0]["metrics"]]
    return table({metric: (doc, metric) for metric in known[: max(2, len(names))]})


def table(columns: Mapping[str, tuple[Document, str]]) -> Section:
    """One column for each (evaluation, metric). The evaluations have the same slices."""
    sliced = [(doc["slices"], metric) for doc, metric in columns.values()]
    slices, metric = sliced[0]
    weak, order = ranked([each for each, _ in sliced], metric)
    counts = ["rows", "positives"] if slices[0]["task"] == "binary" else ["rows"]
    rows = [
        [
            ", ".join(map(name, slices[at]["by"].values())) + (" *" if at in weak else ""),
            *(total(slices[at][count]) for count in counts),
            *(parts.with_interval(metric, each[at]["metrics"][metric]) for each, metric in sliced),
        ]
        for at in order[:_MOST_SLICES]
    ]
    by = ", ".join(map(name, slices[0]["by"]))
    header = [by, *counts, *columns]
    return [
        _caption(by, len(slices), len(weak)),
        Table(header, rows, "<" + ">" * len(counts) + "<" * len(columns)),
    ]


def ranked(models: Sequence[Sequence[Document]], metric: str) -> tuple[set[int], list[int]]:
    """The places of the slices that are weak in any model, and an order: those first, then the largest."""
    slices = models[0]
    weak = {at for each in models for at, part in enumerate(each) if part["below_whole"]}

    def rank(at: int) -> tuple[bool, float]:
        return at not in weak, lowest_first(slices[at]["metrics"][metric]) if at in weak else -slices[at][
            "rows"
        ]

    return weak, sorted(range(len(slices)), key=rank)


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
