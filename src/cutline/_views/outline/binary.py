"""The summary of two classes at one threshold."""

from collections.abc import Sequence

from cutline._views.outline import classes, parts, slices
from cutline._views.outline.parts import Section, Table, name, outcome, side_name
from cutline._words import Document, listed, percent, total

_GOALS = {
    ("maximize", "threshold"): "the strictest threshold",
    ("maximize", "recall"): "the most recall",
    ("maximize", "specificity"): "the fewest false alarms",
    ("minimize", "fpr"): "the fewest false alarms",
    ("minimize", "cost"): "the least cost",
    ("minimize", "alerts"): "the fewest alerts",
}


def sections(doc: Document, asked: Sequence[str]) -> list[Section]:
    metrics = parts.shown_metrics(doc, asked)
    return [
        [*parts.data(doc, doc["columns"]), *parts.direction(doc)],
        [*choice_sentences(doc["choice"]), *_cells(doc)],
        _costs(doc),
        parts.metric_table(doc, metrics),
        parts.folds(doc, metrics),
        slices.section(doc, asked),
        # Slices, costs and folds take the place of the per-class report, to keep to one screen.
        [] if doc["slices"] or doc["costs"] or doc["folds"] else _per_class(doc),
        parts.findings(doc),
    ]


def rule(doc: Document) -> str:
    """Which rows are flagged."""
    if doc["threshold"] is None:
        return "nothing" if doc["flags_nothing"] else "as predicted"
    score = doc["columns"].get("score")
    side = "<=" if doc["lower_is_positive"] else ">="
    return f"{name(score) if isinstance(score, str) else 'score'} {side} {doc['threshold_text']}"


def choice_sentences(choice: Document | None) -> Section:
    if choice is None:
        return []
    bounds = listed(
        [
            f"{metric} {side.replace('_', ' ')} {bound:,.15g}"
            for side in ("at_least", "at_most")
            for metric, bound in choice[side].items()
        ]
    )
    way, best = ("maximize", "highest") if choice["maximize"] else ("minimize", "lowest")
    goal = _GOALS.get((way, choice[way]), f"the {best} {choice[way]}")
    if choice["confidence"] is None:
        return [f"Chosen for {goal}" + (f" with {bounds} on these rows." if bounds else " on these rows.")]
    return [
        f"Chosen for {goal} under a guarantee ({choice['method']}): with {percent(choice['confidence'])} "
        f"confidence, the population has {bounds}. Any one batch may still fall short."
    ]


def _cells(doc: Document) -> Section:
    if doc["confusion"] is None:
        return []
    table = doc["confusion"]
    left, right = (max(len(total(table[cell])) for cell in cells) for cells in (("tp", "fp"), ("fn", "tn")))
    rows = [
        [
            name(side_name(doc, side)),
            f"{total(table[flagged]):>{left}} {outcome(flagged, table[flagged])}",
            f"{total(table[passed]):>{right}} {outcome(passed, table[passed])}",
        ]
        for side, flagged, passed in (("positive", "tp", "fn"), ("negative", "fp", "tn"))
    ]
    return [f"Flagging {rule(doc)}:", Table([], rows, "<<<")]


def _costs(doc: Document) -> Section:
    costs = doc["costs"]
    if costs is None:
        return []
    fp_cost, fn_cost = (
        f"its {name(cost)}" if isinstance(cost, str) else f"{cost:,.15g}"
        for cost in (costs["fp_cost"], costs["fn_cost"])
    )
    rows = [
        [f"flagging {what}", total(costs[f"flag_{what}"]), total(costs[f"saving_over_{what}"])]
        for what in ("nothing", "everything")
    ]
    if "cost" in doc["metrics"]:
        rows.insert(0, ["this model", total(doc["metrics"]["cost"]["value"]), ""])
    table = Table(["", "total cost", "model saves"], rows, "<>>")
    return [f"A false alarm costs {fp_cost} and a miss costs {fn_cost}.", table]


def _per_class(doc: Document) -> Section:
    if doc["confusion"] is None:
        return []
    entries = sorted(doc["per_class"].items(), key=lambda entry: entry[0] != str(doc["positive"]))
    return [classes.report(doc, [entry for _, entry in entries], doc["averages"])]
