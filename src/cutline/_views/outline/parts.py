"""The pieces that every summary is made of."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cutline._measures.registry import lookup
from cutline._words import Document, Number, counted, listed, number, percent, safe, total

OUTCOMES = {"tp": "caught", "fn": "missed", "fp": "false alarms", "tn": "rightly passed"}
_NAME_LIMIT, _MOST_FOLDS = 32, 10
USUAL = {
    "binary": "cost recall precision specificity f1 accuracy roc_auc average_precision brier",
    "rare": "cost average_precision recall precision f1 alerts accuracy roc_auc brier",
    "multiclass": "accuracy balanced_accuracy f1_macro mcc roc_auc_macro average_precision_macro log_loss",
    "multilabel": "accuracy f1_macro f1_micro roc_auc_macro average_precision_macro",
}
TEXTBOOK = {"delong": "DeLong", "wilson": "Wilson", "clopper-pearson": "Clopper-Pearson"}
_ROLES = {
    "truth": "truth",
    "score": "score",
    "pred": "prediction",
    "weight": "weight",
    "frequency": "frequency",
    "cluster": "cluster",
}


@dataclass(frozen=True)
class Table:
    """Rows that the first cell names. `align` has a `<` or `>` for each column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str


@dataclass(frozen=True)
class Point:
    """An item of a list."""

    text: str


Section = list[str | Table | Point]


def name(text: object) -> str:
    """A class, column, model or slice, short enough for a table."""
    return "(empty)" if text is None or text == "" else safe(text, _NAME_LIMIT)


def outcome(cell: str, count: Number) -> str:
    """What the rows of a cell are called."""
    return "false alarm" if (cell, count) == ("fp", 1) else OUTCOMES[cell]


def called(label: str, truth: object) -> str:
    """One of two classes. A bare 0 or 1 says little without its column."""
    if not label.lstrip("-").replace(".", "").isdigit() and label.lower() not in ("true", "false"):
        return label
    return f"{truth if isinstance(truth, str) else 'class'}={label}"


def side_name(doc: Document, side: str) -> str:
    """What to call the "positive" or the "negative" class."""
    return safe(called(doc["class_names"][side], doc["columns"].get("truth")))


def class_name(doc: Document, label: str) -> str:
    return called(label, doc["columns"].get("truth")) if doc["task"] == "binary" else label


def value(metric: str, amount: Number) -> str:
    return total(amount) if lookup(metric).is_total else number(amount)


def worded(metric: str, estimate: Document) -> list[str]:
    """The value, and the ends of its interval if it has one, with enough places to tell those apart."""
    middle, low, high = (estimate[key] for key in ("value", "low", "high"))
    if low is None or high is None:
        return [value(metric, middle)]
    if metric == "alerts" and float(middle).is_integer():
        low, high = math.floor(low), math.ceil(high)
    if lookup(metric).is_total:
        return [total(each) for each in (middle, low, high)]
    places = next((places for places in range(3, 8) if number(low, places) != number(high, places)), 3)
    return [number(each, places) for each in (middle, low, high)]


def value_and_interval(metric: str, estimate: Document) -> tuple[str, str]:
    middle, *ends = worded(metric, estimate)
    return middle, " to ".join(ends)


def with_interval(metric: str, estimate: Document) -> str:
    middle, ends = value_and_interval(metric, estimate)
    return f"{middle} ({ends})" if ends else middle


def interval_title(estimates: Iterable[Document]) -> str:
    return next((f"{percent(each['level'])} interval" for each in estimates if each["level"]), "")


def shown_metrics(doc: Document, asked: Sequence[str]) -> list[str]:
    """What was asked for, then what matters most for this data."""
    choice = doc.get("choice") or {}
    chosen = [*choice.get("at_least", ()), *choice.get("at_most", ())]
    chosen += [goal for goal in (choice.get("maximize"), choice.get("minimize")) if goal]
    rare = any(finding["code"] == "rare-positives" for finding in doc["findings"])
    usual = USUAL["rare" if rare and doc["task"] == "binary" else doc["task"]]
    names = [*(lookup(each).name for each in asked), *chosen, *usual.split()]
    return [each for each in dict.fromkeys(names) if each in doc["metrics"]]


def metric_table(doc: Document, metrics: Sequence[str]) -> Section:
    """The model beside its baseline, and why any value or interval is absent."""
    estimates = {metric: doc["metrics"][metric] for metric in metrics}
    baseline = doc["baseline"]
    rows = [
        [
            metric,
            *value_and_interval(metric, estimate),
            value(metric, baseline["metrics"][metric]["value"]) if metric in baseline["metrics"] else "",
        ]
        for metric, estimate in estimates.items()
    ]
    table = Table(["", "model", interval_title(estimates.values()), always(doc)], rows, "<><>")
    return [table, *map(Point, textbook(estimates)), *notes(estimates)]


def always(doc: Document) -> str:
    """The heading of the baseline's column."""
    answer = doc["baseline"]["predicts"]
    return "baseline" if answer is None else f"always {name(class_name(doc, answer))}"


def textbook(estimates: Mapping[str, Document]) -> list[str]:
    """A sentence for each method that was asked for by name, since a paper must say which it used."""
    return [
        f"{title} intervals: {', '.join(metrics)}."
        for method, title in TEXTBOOK.items()
        if (metrics := [metric for metric, each in estimates.items() if each["method"] == method])
    ]


def direction(doc: Document) -> list[str]:
    """A sentence on the scores that run the other way, of an evaluation or of a comparison."""
    models = doc.get("models", {"": doc})
    turned = [safe(model) for model, each in models.items() if each.get("lower_is_positive")]
    whose = "" if len(turned) == len(models) else f" of {listed(turned)}"
    return [f"Low scores{whose} stand for the positive class."] if turned else []


def fold_table(doc: Document, metrics: Sequence[str]) -> tuple[str, Table]:
    """A caption, and each fold's values beside the pooled one."""
    folds = {metric: doc["folds"][metric] for metric in metrics}
    count = len(folds[metrics[0]]["values"])
    shown = min(count, _MOST_FOLDS)
    rows = [
        [
            metric,
            *(
                value(metric, each)
                for each in (doc["metrics"][metric]["value"], *own["values"][:shown], own["std"])
            ),
        ]
        for metric, own in folds.items()
    ]
    header = ["", "pooled", *(f"fold {at + 1}" for at in range(shown)), "std"]
    caption = f"{'Each' if shown == count else f'The first {shown}'} of the {count:,} folds:"
    return caption, Table(header, rows, "<" + ">" * (shown + 2))


def folds(doc: Document, metrics: Sequence[str]) -> Section:
    return [*fold_table(doc, metrics)] if doc.get("folds") else []


def notes(estimates: Mapping[str, Document]) -> Section:
    """Each note once, after the metrics that carry it."""
    carriers: dict[str, list[str]] = {}
    for metric, estimate in estimates.items():
        if estimate["note"]:
            carriers.setdefault(estimate["note"], []).append(metric)
    return [Point(f"{', '.join(metrics)}: {note}") for note, metrics in carriers.items()]


def owned_findings(models: Mapping[str, Document]) -> list[tuple[str, str, str]]:
    """Each finding once: its code, the models that have it unless all do, and its message."""
    owners: dict[tuple[str, str], list[str]] = {}
    for model, doc in models.items():
        for finding in doc["findings"]:
            owners.setdefault((finding["code"], finding["message"]), []).append(safe(model))
    return [
        (code, "" if len(names) == len(models) else listed(names), safe(message))
        for (code, message), names in owners.items()
    ]


def findings(doc: Document) -> Section:
    """Those of an evaluation or of a comparison."""
    owned = owned_findings(doc.get("models", {"": doc}))
    return [Point(f"{owners and owners + ': '}{message} [{code}]") for code, owners, message in owned]


def data(doc: Document, columns: Document) -> Section:
    """The rows, the positive class and the columns that were used."""
    rows = counted(doc["rows"], "row")
    if doc["task"] == "binary":
        label, shown = name(doc["positive"]), name(doc["class_names"]["positive"])
        share = f" ({percent(doc['positives'] / doc['rows'])})" if doc["rows"] else ""
        spelling = "" if shown == label else f" ({label})"
        lines = [f"{rows}, {total(doc['positives'])}{share} of them positive."]
        if shown != "positive":
            positive = name(side_name(doc, "positive")) if columns.get("truth") else shown
            lines[0] += f" Positive class: {positive}{spelling}."
    elif doc["task"] == "multiclass":
        lines = [f"{rows} in {counted(len(doc['classes']), 'class', 'classes')}."]
    else:
        lines = [f"{rows} with {counted(len(doc['classes']), 'label')}."]
    used = [f"{word} = {_columns(columns[role])}" for role, word in _ROLES.items() if columns.get(role)]
    if used:
        lines.append(f"Columns: {'; '.join(used)}.")
    if doc.get("prevalence") is not None:
        lines.append(f"Negatives are reweighted so that positives make up {percent(doc['prevalence'])}.")
    elif doc["weighted"]:
        lines.append("The counts below are weighted totals.")
    if doc["clustered"]:
        lines.append("Rows of one cluster are not taken as independent.")
    return [*lines]


def _columns(names: str | Sequence[str]) -> str:
    if isinstance(names, str):
        return name(names)
    if len(names) > 4:
        return f"{name(names[0])} to {name(names[-1])} ({len(names):,} columns)"
    return ", ".join(map(name, names))
