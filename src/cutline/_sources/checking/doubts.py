"""Input that can be evaluated, but may not mean what it seems to."""

from collections.abc import Iterator, Set

from cutline._findings import Finding
from cutline._sources.checking.labels import Labels
from cutline._sources.checking.summary import Summary
from cutline._sources.checking.task import Classes
from cutline._sources.columns.naming import suggesting
from cutline._sources.fields import counted, listing, shown
from cutline._sources.layout import Layout
from cutline._sources.spelling import Label, fold
from cutline._tally.batch import score_column

# What training code and surveys write where there is no label.
_LOW_CODES, _HIGH_CODES = {-9, -99, -100, -999, -9999}, {99, 255, 999, 9999}
# These are also the names of real classes, so they count only if the model never gives them.
_MAYBE = {-1, "?", "-", "unknown", "unlabeled", "unlabelled", "pad", "[pad]", "<pad>"}


def doubts(summary: Summary, layout: Layout, labels: Labels, classes: Classes) -> Iterator[Finding]:
    """The findings about the truth. A picked truth that is more likely the model's answer is refused."""
    truth = layout.fields["truth"]
    if classes.task == "multilabel" and layout.task is None and summary.is_one_hot("truth"):
        yield Finding(
            "one-hot-truth",
            "Every row has exactly one label, and each label was judged on its own. If they are classes, of "
            "which the best score wins, set task (--task) to multiclass; if not, to multilabel.",
        )
    if _truth_is_the_answer(summary, classes):
        cause = f"{shown(truth.names[0])} was picked as the truth, but is the model's answer on every row"
        if truth.rivals:
            message = f"The column {cause}. The truth may be {listing(truth.rivals)}."
            raise suggesting(message, ["truth"], column=truth.names[0])
        advice = "If the model wrote it, name the real truth with y_true (--truth)."
        yield Finding("truth-equals-prediction", f"The column {cause}. {advice}")
    for label in labels.seen:
        named = label in (layout.classes or ()) or (classes.task == "binary" and label == classes.labels[1])
        if not named and labels.home[label] == truth and _is_placeholder(label, labels):
            yield Finding(
                "placeholder-label",
                f"{shown(label)} is the label of {counted(labels.seen[label].rows, 'row')}, and counts like "
                "any other. If it stands for no label, name it with missing (--missing) and add drop_missing "
                "(--drop-missing). If it is a class, list it in classes (--classes).",
            )


def _truth_is_the_answer(summary: Summary, classes: Classes) -> bool:
    pairs: Set[tuple[Label, Label | None]] = summary.answers
    if widths := summary.widths.get(score_column(0)):
        meant = classes.labels if widths == {1} else classes.columns or classes.labels
        pairs = {(label, meant[int(answer)]) for label, answer in summary.answers}
    return len(pairs) > 1 and all(answer is not None and label == fold(answer) for label, answer in pairs)


def _is_placeholder(label: Label, labels: Labels) -> bool:
    value = fold(label)
    if value not in _LOW_CODES | _HIGH_CODES | _MAYBE:
        return False
    others = [fold(other) for other in labels.seen if other != label]
    numbers = [other for other in others if not isinstance(other, str)]
    if value in _MAYBE:
        predicted = [own.values() for key, own in labels.of.items() if key != "truth"]
        if len(others) < 2 or not predicted or any(label in own for own in predicted):
            return False
    if isinstance(value, str):
        return True
    return bool(numbers) and min(numbers) >= 0 and (value < 0 or max(numbers) < value / 2)
