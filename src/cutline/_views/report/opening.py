"""What the report says first, in words for someone who does not code."""

from cutline._measures.registry import lookup
from cutline._views.outline import classes, parts
from cutline._views.outline.binary import choice_sentences
from cutline._words import Document, counted, listed, number, percent, safe, total

_ROLES = {"truth": "Truth", "weight": "Weights", "frequency": "Frequency", "cluster": "Clusters"}
_MOST_NAMES = 3


def title(doc: Document) -> str:
    if "models" in doc:
        names = [safe(name) for name in doc["models"]]
        rivals = listed(names[1:]) if len(names) <= _MOST_NAMES else f"{len(names) - 1} models"
        return f"{rivals} against {names[0]}"
    model = model_name(doc)
    if doc["task"] == "binary":
        positive = parts.side_name(doc, "positive")
        return f"How well {model} finds {'positives' if positive == 'positive' else positive}"
    if doc["task"] == "multiclass":
        return f"How well {model} tells {len(doc['classes']):,} classes apart"
    return f"How well {model} assigns {counted(len(doc['classes']), 'label')}"


def model_name(doc: Document) -> str:
    column = doc["columns"].get("score") or doc["columns"].get("pred")
    return safe(column) if isinstance(column, str) else "the model"


def facts(doc: Document) -> dict[str, str]:
    """What was measured."""
    is_comparison = "models" in doc
    doc = next(iter(doc["models"].values())) if is_comparison else doc
    known = {"Rows": total(doc["rows"])}
    if doc["task"] == "binary":
        known["Positives"] = f"{total(doc['positives'])} ({percent(doc['positives'] / (doc['rows'] or 1))})"
        if is_comparison:  # whose title does not name it
            known["Positive class"] = parts.side_name(doc, "positive")
    if doc["dropped_rows"]:
        known["Dropped"] = total(doc["dropped_rows"])
    columns = doc["columns"]
    known |= {
        word: safe(columns[role]) for role, word in _ROLES.items() if isinstance(columns.get(role), str)
    }
    if doc.get("prevalence") is not None:
        known["Reweighted to"] = f"{percent(doc['prevalence'])} positive"
    if doc["weighted"]:
        known["Counts"] = "weighted totals"
    return known


def verdict(doc: Document) -> list[str]:
    """The main sentence, and then those that support it."""
    if "models" in doc:
        return [_conclusion(difference) for difference in doc["differences"]]
    if doc["task"] != "binary":
        return [*_classes(doc), *classes.mistakes(doc, _quoted)]
    if doc["confusion"] is None:
        return _ranking(doc)
    chosen = map(str, choice_sentences(doc["choice"]))
    ours, theirs = _accuracies(doc)
    return [_outcomes(doc), f"It {ours} {theirs}", *_costs(doc), *chosen]


def _conclusion(difference: Document) -> str:
    """The library's sentence, with the metric's title in place of its name."""
    before, found, after = safe(difference["conclusion"]).rpartition(f"{difference['headline']} differs")
    title = lookup(difference["headline"]).title
    title = title if title.split()[0].isupper() else title.lower()
    return before + (found and f"{title} differs") + after


def _outcomes(doc: Document) -> str:
    tp, fp, fn, tn = (doc["confusion"][cell] for cell in ("tp", "fp", "fn", "tn"))
    caught = f"catches {total(tp)} of the {counted(tp + fn, 'positive')}"
    if doc["flags_nothing"] and doc["threshold"] is None:
        return f"The model flags nothing, so it {caught} and raises no false alarm."
    alarms = f"raises {counted(fp, 'false alarm')} among the {counted(fp + tn, 'negative')}"
    deeds = [deed for deed, occurs in ((caught, tp + fn), (alarms, fp + tn)) if occurs]
    if doc["threshold"] is None:
        return f"The model {listed(deeds)}."
    side = "less" if doc["lower_is_positive"] else "more"
    return f"Flagging scores of {doc['threshold_text']} or {side}, the model {listed(deeds)}."


def _accuracies(doc: Document) -> tuple[str, str]:
    """How often the model is right, and a sentence on how often the baseline is."""
    right = "gets every label right" if doc["task"] == "multilabel" else "is right"
    ours, theirs = (
        f"{right} {percent(each['metrics']['accuracy']['value'])} of the time."
        for each in (doc, doc["baseline"])
    )
    return ours, f"With no model at all, {always(doc)} {theirs}"


def always(doc: Document) -> str:
    """What the do-nothing baseline does."""
    answer = doc["baseline"]["predicts"]
    if answer is None:
        return "always giving the commoner answer"
    return f"always answering {_quoted(parts.class_name(doc, answer))}"


def _quoted(name: str) -> str:
    return f"“{safe(name)}”"


def _costs(doc: Document) -> list[str]:
    if doc["costs"] is None:
        return []
    nothing, everything = total(doc["costs"]["flag_nothing"]), total(doc["costs"]["flag_everything"])
    return [
        f"Its mistakes cost {total(doc['metrics']['cost']['value'])}, against {nothing} for flagging nothing "
        f"and {everything} for flagging everything."
    ]


def _ranking(doc: Document) -> list[str]:
    unset = "These scores have no default threshold. Pick one with the slider below."
    auc = doc["metrics"]["roc_auc"]["value"]
    if auc is None:
        return ["Only one class occurs, so there is no ranking to judge.", unset]
    return [
        f"The model ranks a positive above a negative {percent(auc)} of the time. Guessing gives 50%.",
        unset,
    ]


def _classes(doc: Document) -> list[str]:
    if "accuracy" in doc["metrics"]:
        ours, theirs = _accuracies(doc)
        return [f"The model {ours}", theirs]
    auc = number(doc["metrics"]["roc_auc_macro"]["value"])
    return [f"The model's ROC AUC is {auc}, averaged over labels. Guessing gives 0.5."]
