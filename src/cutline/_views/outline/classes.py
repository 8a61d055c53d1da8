"""The summary of three or more classes, or of several labels."""

from collections.abc import Sequence

from cutline._views.outline import parts, slices
from cutline._views.outline.parts import Section, Table, name
from cutline._views.words import Document, number, total

_MOST_CLASSES = 12
_WORST_CLASSES = 10
_CONFUSIONS = 3
_REPORTED = ("precision", "recall", "f1", "roc_auc", "average_precision")


def sections(doc: Document, asked: Sequence[str]) -> list[Section]:
    return [
        parts.data(doc, doc["columns"]),
        parts.metric_table(doc, parts.shown_metrics(doc, asked)),
        _per_class(doc),
        _confusions(doc),
        slices.of_evaluation(doc, asked),
        parts.findings(doc),
    ]


def _per_class(doc: Document) -> Section:
    entries = list(doc["per_class"].values())
    metrics = [metric for metric in _REPORTED if metric in entries[0]["metrics"]]
    noun, nouns = ("class", "classes") if doc["task"] == "multiclass" else ("label", "labels")
    section: Section = []
    if len(entries) > _MOST_CLASSES and metrics:
        key = "f1" if "f1" in metrics else metrics[-1]
        section.append(f"The {_WORST_CLASSES} worst of {len(entries):,} {nouns} by {key}:")
        entries.sort(key=lambda entry: (slices.lowest_first(entry["metrics"][key]), -entry["support"]))
        del entries[_WORST_CLASSES:]
    rows = [
        [
            name(entry["name"]),
            *(number(entry["metrics"][m]["value"]) for m in metrics),
            total(entry["support"]),
        ]
        for entry in entries
    ]
    for kind in ("macro", "weighted"):
        averages = [doc["metrics"].get(f"{metric}_{kind}") for metric in metrics]
        rows.append([f"{kind} average", *(number(each["value"]) if each else "" for each in averages), ""])
    return [*section, Table([noun, *metrics, "support"], rows, "<" + ">" * (len(metrics) + 1))]


def _confusions(doc: Document) -> Section:
    if doc["confusion"] is None:
        return []
    wrong = [cell for cell in doc["confusion"]["cells"] if cell["truth"] != cell["predicted"]]
    if not wrong:
        return ["No class is ever taken for another."]
    names = doc["class_names"]
    phrases = [
        f"{name(names[str(cell['truth'])])} taken for {name(names[str(cell['predicted'])])} "
        f"({total(cell['count'])} of {total(doc['per_class'][str(cell['truth'])]['support'])})"
        for cell in wrong[:_CONFUSIONS]
    ]
    return [f"Commonest mistakes: {parts.listed(phrases)}."]
