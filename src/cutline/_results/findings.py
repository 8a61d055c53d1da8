"""Advice in plain words. Each function gives its finding's message, or None where it does not apply."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cutline._findings import Finding
from cutline._inference.calibration import Calibration
from cutline._measures.probability import EPSILON, own_score
from cutline._measures.registry import lookup
from cutline._results.binary import BinaryEvaluation
from cutline._results.evaluation import Evaluation
from cutline._results.several import SeveralEvaluation
from cutline._tally.batch import COUNT, Array, Batch, channel
from cutline._tally.table import FN, FP, TP
from cutline._views.words import counted, number, percent, safe, some

_FEW, _SMALL_CLASS = 100, 10


def findings(evaluation: Evaluation) -> tuple[Finding, ...]:
    rules = _OF_TWO if isinstance(evaluation, BinaryEvaluation) else _OF_SEVERAL
    found = (Finding(code, message) for code, rule in rules.items() if (message := rule(evaluation)))
    return *evaluation._context.findings, *found


def _value(ev: Evaluation, name: str) -> float:
    return ev._measure(lookup(name)).value


def _accuracy_trap(ev: Evaluation) -> str | None:
    ours, theirs = _value(ev, "accuracy"), _value(ev.baseline, "accuracy")
    # Under a point gained, or under a tenth of the baseline's mistakes mended.
    if theirs == 1 or not ours - theirs < max(0.01, 0.1 * (1 - theirs)):
        return None
    verb = "barely beats" if ours > theirs else "does not beat"
    instead = "recall and precision" if ev.task == "binary" else "f1_macro and each class's recall"
    return (
        f"Accuracy of {percent(ours)} {verb} the {percent(theirs)} of always giving the commonest answer. "
        f"Read {instead} instead."
    )


def _one_class(ev: BinaryEvaluation) -> str | None:
    if 0 < ev.positives < ev.rows:
        return None
    return f"There are no {'negatives' if ev.positives else 'positives'}, so most metrics are undefined."


def _rare_positives(ev: BinaryEvaluation) -> str | None:
    if not ev._is_rare:
        return None
    advice = (
        "average precision, and not ROC AUC" if ev._problem.has_scores else "precision, and not specificity"
    )
    return f"Only {percent(ev._share)} of rows are positive. Read {advice}, which flatters the model."


def _few_positives(ev: BinaryEvaluation) -> str | None:
    if not 0 < ev.positives < _FEW:
        return None
    return f"With only {counted(ev.positives, 'positive')}, no number here is precise. Read the intervals."


def _hard_labels(ev: BinaryEvaluation) -> str | None:
    scores, problem = ev._context.scores, ev._problem
    if scores is None or not {scores.low, scores.high} <= {0, 1}:
        return None
    under = problem.key_under(problem.view.cutoff(0 if problem.view.reverse else 1))
    if under is not None and problem.view.threshold(under) not in (0, 1):
        return None
    return "The scores are all 0 or 1, so there is no ranking to judge. Pass probabilities if you can."


def _worse_than_chance(ev: BinaryEvaluation) -> str | None:
    if not (auc := _value(ev, "roc_auc")) < 0.5 - 1e-12:
        return None
    return (
        f"ROC AUC of {number(auc)} is worse than guessing. Check which class is positive, and whether "
        "low scores stand for it: lower_is_positive (--lower-is-positive)."
    )


def _confidence_score(ev: BinaryEvaluation) -> str | None:
    scores = ev._context.scores
    if scores is None or not 0.5 <= scores.low < scores.high <= 1 or ev.positives == ev.rows:
        return None
    if not (_disagrees(ev) if ev._context.has_predictions else ev.rows >= 10):
        return None
    return (
        "No score is under 0.5, so it may be the confidence of whichever class was predicted. If so, every "
        "metric of the scores is wrong: pass the probability of the positive class."
    )


def _disagrees(ev: BinaryEvaluation) -> bool:
    """Whether no threshold gives the predictions."""
    view, rows = ev._problem.view, ev._rows
    if (
        not ev._context.has_predictions
        or not ev._problem.has_scores
        or view.label is not None
        or rows is None
    ):
        return False

    def ends(batch: Batch) -> tuple[Array, Array]:
        seen = view(batch)
        flagged, passed = seen["score"][seen["pred"]], seen["score"][~seen["pred"]]
        return flagged[[flagged.argmin()] if len(flagged) else []], passed[
            [passed.argmax()] if len(passed) else []
        ]

    flagged, passed = map(np.concatenate, zip(*rows.map(ends), strict=True))
    return bool(len(flagged) and len(passed) and flagged.min() < passed.max())


def _prediction_disagrees(ev: BinaryEvaluation) -> str | None:
    if not _disagrees(ev):
        return None
    return "No threshold on the scores gives these predictions. Check that both come from one model."


def _no_threshold(ev: Evaluation) -> str | None:
    if "accuracy" in ev._usual():
        return None
    choose = ", or choose one" if ev.task == "binary" else ""
    return f"The scores are not probabilities, so no threshold is assumed. Set one (--threshold){choose}."


def _chosen_in_sample(ev: BinaryEvaluation) -> str | None:
    choice = ev.choice
    if choice is None or choice.confidence is not None:
        return None
    names = [*choice.at_least, *choice.at_most]
    can_promise = names and not any(lookup(name).is_total for name in names)
    advice = (
        "For a guarantee, add confidence (--confidence 0.95)" if can_promise else "Confirm it on other rows"
    )
    return f"The threshold was chosen on these same rows, so new rows may fall short. {advice}."


def _miscalibrated(ev: BinaryEvaluation) -> str | None:
    if not ev._context.has_probabilities or _hard_labels(ev):
        return None
    if not (calibration := Calibration(ev._problem)).is_off():
        return None
    return (
        f"Read as probabilities, the scores are off by {number(calibration.value)} on average, which is more "
        "than noise. That does no harm to the ranking, or to a threshold chosen from data."
    )


def _log_loss_clipped(ev: Evaluation) -> str | None:
    if "log_loss" not in ev._usual():
        return None
    if isinstance(ev, BinaryEvaluation):
        problem = ev._problem
        ends = [1 - EPSILON / 2, EPSILON][:: -1 if problem.view.reverse else 1]
        bands = problem.bands(np.array([problem.view.cutoff(end) for end in ends]))[:, COUNT]
        clipped = bands[0, 0] + bands[1, 2]
    else:
        assert isinstance(ev, SeveralEvaluation)
        model = ev._several.view.model
        clipped = _count(ev, lambda batch: own_score(batch["truth"], batch[f"score{model}"]) < EPSILON)
    if not clipped:
        return None
    return f"The true class has a probability of 0 in {counted(int(clipped), 'row')}, so log loss is clipped."


def _count(ev: SeveralEvaluation, picked: Callable[[Batch], Array]) -> int:
    return int(ev._rows.add_up(lambda batch: np.bincount(picked(batch), channel(batch, "count"), 2))[1])


def _weak_slices(ev: Evaluation) -> str | None:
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


def _classes_where(ev: SeveralEvaluation, test: Callable[[Array, Array], Array], sentence: str) -> str | None:
    counts = np.array([table.count for table in ev._several.tables]).T
    names = np.array(ev._context.names, object)[
        test(counts[TP] + counts[FN], counts[TP] + counts[FP])
    ].tolist()
    return sentence.format(some(names)) if names else None


def _absent_classes(ev: SeveralEvaluation) -> str | None:
    sentence = "No row is of {}. A class with no value of its own is left out of an average."
    return _classes_where(ev, lambda true, predicted: true == 0, sentence)


def _never_predicted(ev: SeveralEvaluation) -> str | None:
    sentence = "Never predicted: {}. Their precision counts as 0 in the averages."
    if ev._several.rule is None:
        return None
    return _classes_where(ev, lambda true, predicted: (true > 0) & (predicted == 0), sentence)


def _small_classes(ev: SeveralEvaluation) -> str | None:
    sentence = f"Under {_SMALL_CLASS} rows each: {{}}. Averages over classes are rough."
    return _classes_where(ev, lambda true, predicted: (true > 0) & (true < _SMALL_CLASS), sentence)


def _not_the_best_column(ev: SeveralEvaluation) -> str | None:
    view = ev._several.view
    if ev.task != "multiclass" or not ev._context.has_predictions or not ev._several.has_scores:
        return None

    def is_beaten(batch: Batch) -> Array:
        keys = view.keys(batch[f"score{view.model}"])
        return np.asarray(own_score(batch[f"pred{view.model}"], keys) < keys.max(axis=0))

    if not (rows := _count(ev, is_beaten)):
        return None
    return (
        f"In {counted(rows, 'row')} the predicted class does not have the best score. Check that the score "
        "columns are in the order of classes (--classes)."
    )


def _scrambled(ev: SeveralEvaluation) -> str | None:
    if not (auc := _value(ev, "roc_auc_macro")) < 0.5 - 1e-12:
        return None
    return (
        f"Macro ROC AUC of {number(auc)} is worse than guessing. Check that the score columns are in "
        "the order of classes (--classes)."
    )


_OF_TWO: dict[str, Callable[[Any], str | None]] = {
    "one-class": _one_class,
    "confidence-score": _confidence_score,
    "prediction-disagrees": _prediction_disagrees,
    "worse-than-chance": _worse_than_chance,
    "hard-labels": _hard_labels,
    "no-threshold": _no_threshold,
    "accuracy-trap": _accuracy_trap,
    "rare-positives": _rare_positives,
    "few-positives": _few_positives,
    "chosen-in-sample": _chosen_in_sample,
    "weak-slices": _weak_slices,
    "miscalibrated": _miscalibrated,
    "log-loss-clipped": _log_loss_clipped,
}
_OF_SEVERAL: dict[str, Callable[[Any], str | None]] = {
    "prediction-disagrees": _not_the_best_column,
    "worse-than-chance": _scrambled,
    "no-threshold": _no_threshold,
    "accuracy-trap": _accuracy_trap,
    "absent-classes": _absent_classes,
    "never-predicted": _never_predicted,
    "small-classes": _small_classes,
    "weak-slices": _weak_slices,
    "log-loss-clipped": _log_loss_clipped,
}
