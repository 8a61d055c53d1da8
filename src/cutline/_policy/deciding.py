"""A policy's decisions on scores that have been read, and whether those scores suit it."""

from typing import Any

import numpy as np

from cutline._policy.fields import PolicyFields, confidence_classes, review_cut
from cutline._policy.thresholds import flags
from cutline._sources.new_scores import NewScores, load_scores
from cutline._tally.batch import Array

_SAMPLE, _ENOUGH_TO_TELL, _FAR = 10_000, 20, 10


def read_scores(
    policy: PolicyFields, scores: Any, data: Any = None, y_pred: Any = None, **reading: Any
) -> NewScores:
    """New scores, read as the policy's own were. `reading` goes to `load_scores`."""
    confidence_of = None
    if policy.score_type == "confidence":
        predicted = policy.columns.get("pred") if y_pred is None and data is not None else y_pred
        confidence_of = (predicted, *confidence_classes(policy))
    classes = () if policy.task == "binary" else policy.classes
    return load_scores(
        scores,
        data=data,
        names=policy.score_names,
        classes=classes,
        signs=policy.score_signs,
        confidence_of=confidence_of,
        **reading,
    )


def decide(policy: PolicyFields, scores: Array) -> Array:
    """Each row's flag, flags, class or word. `scores` is (rows,) or (rows, classes)."""
    lower, cuts = policy.lower_is_positive, policy.cuts
    match policy.kind:
        case "threshold":
            return flags(scores, cuts[0], lower)
        case "triage":
            reached = flags(scores, review_cut(policy), lower).view(np.uint8) + flags(scores, cuts[0], lower)
            return np.asarray(np.array(["pass", "review", "flag"])[reached])
        case "labels":
            return np.stack([flags(own, cut, lower) for own, cut in zip(scores.T, cuts, strict=True)], axis=1)
        case "best-class":
            return best_class(policy, scores)
        case "accept":
            top = scores.min(axis=1) if lower else scores.max(axis=1)
            return np.where(flags(top, cuts[0], lower), "accept", "review")


def best_class(policy: PolicyFields, scores: Array) -> Array:
    """Each row's class with the best score, the first of any that tie."""
    labels = np.array(policy.classes, object if len(set(map(type, policy.classes))) > 1 else None)
    return np.asarray(labels[scores.argmin(axis=1) if policy.lower_is_positive else scores.argmax(axis=1)])


def misfit(policy: PolicyFields, scores: Array) -> str | None:
    """Why these scores seem to be on another scale than the policy's, judged on an even sample of them."""
    scores = np.atleast_1d(scores)
    sample = scores[:: max(len(scores) // _SAMPLE, 1)].astype(float)
    sample = sample[np.isfinite(sample)]
    return misfit_range(policy, sample.min(), sample.max(), len(sample)) if len(sample) else None


def misfit_range(policy: PolicyFields, low: float, high: float, rows: int) -> str | None:
    """Why so many scores from `low` to `high` seem to be on another scale than the policy's, if they do."""
    seen, within_0_and_1 = f"These scores run from {low:.4g} to {high:.4g}", low >= 0 and high <= 1
    advice = "Check that they come from the same model, on the same scale."
    if policy.score_type == "probability" and policy.rank_by is None:
        return None if within_0_and_1 else f"{seen}, and the policy is for probabilities. {advice}"
    if policy.score_range is None or policy.rank_by is not None:
        return None
    least, most = policy.score_range
    is_far = max(high - most, least - low) > _FAR * (most - least)
    is_shrunk = within_0_and_1 and rows >= _ENOUGH_TO_TELL and (least < -1 or most > 2)
    is_apart = rows >= _ENOUGH_TO_TELL and (low > most or high < least)
    if is_far or is_shrunk or is_apart:
        return f"{seen}, and the policy was set on scores from {least:.4g} to {most:.4g}. {advice}"
    return None
