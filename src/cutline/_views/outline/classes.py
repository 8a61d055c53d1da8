"""The summary of three or more classes, or of several labels."""

from collections.abc import Callable, Sequence

from cutline._views.outline import parts, slices
from cutline._views.outline.parts import Section, Table, name
from cutline._words import Document, listed, number, total

_MOST_CLASSES = 12
_WORST_CLASSES = 10
_CONFUSIONS = 3
REPORTED = ("precision", "recall", "f1", "roc_auc", "average_precision")


def sections(doc: Document, asked: Sequence[str]) -> list[Section]:
    return [
        parts.data(doc, doc["columns"]),
        parts.metric_table(doc, parts.shown_metrics(doc, asked)),
        parts.folds(doc, parts.shown_metrics(doc, asked)),
        _per_class(doc),
        [*mistakes(doc, name)],
        slices.section(doc, asked),
        parts.findings(doc),
    ]


def shown_classes(doc: Document, most: int) -> list[str]:
    """The keys of `per_class`: all in order if there is room, and otherwise the worst."""
    if len(doc["per_class"]) <= most:
        return list(doc["per_class"])

    def rank(key: str) -> tuple[bool, float, float]:
        entry = doc["per_class"][key]
        estimate = entry["metrics"][judge(doc)]
        return entry["support"] == 0, slices.lowest_first(estimate), -entry["support"]

    return sorted(doc["per_class"], key=rank)[:most]


def report(doc: Document, entries: Sequence[Document], averages: Document) -> Table:
    """The classification report of these entries of `per_class`."""
    metrics = [metric for metric in REPORTED if metric in entries[0]["metrics"]]
    rows = [
        [
            name(parts.class_name(doc, entry["name"])),
            *(number(entry["metrics"][metric]["value"]) for metric in metrics),
            total(entry["support"]),
        ]
        for entry in entries
    ]
    for kind in ("macro", "weighted"):
        estimates = [averages.get(f"{metric}_{kind}") for metric in metrics]
        rows.append([f"{kind} average", *(number(each["value"]) if each else "" for each in estimates), ""])
    return Table([nouns(doc)[0], *metrics, "support"], rows, "<" + ">" * (len(metrics) + 1))


def nouns(doc: Document) -> tuple[str, str]:
    return ("label", "labels") if doc["task"] == "multilabel" else ("class", "classes")


def mistakes(doc: Document, shown: Callable[[str], str]) -> list[str]:
    """A sentence on the commonest confusions, if there is a class by class table."""
    if doc["confusion"] is None:
        return []
    wrong = [cell for cell in doc["confusion"]["cells"] if cell["truth"] != cell["predicted"]]
    names = doc["class_names"]
    phrases = [
        f"{shown(names[str(cell['truth'])])} taken for {shown(names[str(cell['predicted'])])} "
        f"({total(cell['count'])} of {total(doc['per_class'][str(cell['truth'])]['support'])})"
        for cell in wrong[:_CONFUSIONS]
    ]
    return [f"Commonest mistakes: {listed(phrases)}." if phrases else "No class is ever taken for another."]


def _per_class(doc: Document) -> Section:
    every = len(doc["per_class"])
    keys = shown_classes(doc, every if every <= _MOST_CLASSES else _WORST_CLASSES)
    table = report(doc, [doc["per_class"][key] for key in keys], doc["metrics"])
    if len(keys) == every:
        return [table]
    return [f"The {len(keys)} worst of {every:,} {nouns(doc)[1]} by {judge(doc)}:", table]


def judge(doc: Document) -> str:
    """The metric that tells which classes are worst."""
    return "f1" if "f1" in next(iter(doc["per_class"].values()))["metrics"] else "average_precision"
