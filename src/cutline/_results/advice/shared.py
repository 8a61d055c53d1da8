"""Advice that holds for any number of classes."""

from typing import Any

from cutline._measures.registry import lookup
from cutline._results.evaluation import Evaluation
from cutline._views.words import counted, percent, safe, some


def value_of(ev: Evaluation, name: str) -> float:
    return ev._measure(lookup(name)).value


def accuracy_trap(ev: Evaluation) -> str | None:
    ours, theirs = value_of(ev, "accuracy"), value_of(ev.baseline, "accuracy")
    # Under a point gained, or under a tenth of the baseline's mistakes mended.
    if theirs == 1 or not ours - theirs < max(0.01, 0.1 * (1 - theirs)):
        return None
    verb = "barely beats" if ours > theirs else "does not beat"
    instead = "recall and precision" if ev.task == "binary" else "f1_macro and each class's recall"
    return (
        f"Accuracy of {percent(ours)} {verb} the {percent(theirs)} of always giving the commonest answer. "
        f"Read {instead} instead."
    )


def no_threshold(ev: Evaluation) -> str | None:
    if "accuracy" in ev._usual():
        return None
    choose = ", or run choose" if ev.task == "binary" else ""
    return f"The scores are not probabilities, so no threshold is assumed. Give one (--threshold){choose}."


def weak_slices(ev: Evaluation) -> str | None:
    weak = [
        f"{', '.join(map(_shown, key)) if isinstance(key, tuple) else _shown(key)} ({', '.join(metrics)})"
        for key, metrics in ev._below_whole.items()
    ]
    return (
        f"Clearly below the whole, allowing for {len(ev.slices):,} slices: {some(weak, 60)}."
        if weak
        else None
    )


def _shown(value: Any) -> str:
    return "(empty)" if value is None else safe(value, 32)


def clipped(rows: int) -> str | None:
    if not rows:
        return None
    return f"The true class has a probability of 0 in {counted(rows, 'row')}, so log loss is clipped."
