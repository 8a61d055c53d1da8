"""A policy's decisions on scores that have been read, and whether those scores suit it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cutline import _arguments as arguments
from cutline._errors import InputError
from cutline._policy.fields import PolicyFields, confidence_classes, review_cut
from cutline._policy.thresholds import flags
from cutline._sources.new_scores import NewScores, Wanted, load_scores
from cutline._tally.batch import Array
from cutline._tally.view import expected_loss

_SAMPLE, _ENOUGH_TO_TELL, _FAR = 10_000, 20, 10


def wanted_by(policy: PolicyFields, y_pred: Any, amount: Any, from_table: bool) -> Wanted:
    """What the policy's own scores were like. A table has the other columns where they were then."""
    if policy.rank_by and amount is None and from_table:
        amount = policy.columns.get("amount")
    if policy.rank_by and amount is None:
        raise InputError(
            "needs-amount", "The rule is on expected loss, so it needs each row's amount (--amount)."
        )
    if not policy.rank_by and amount is not None:
        raise arguments.bad_argument(
            "amount", "is for a rule with rank_by, and this one reads only the score."
        )
    classes = () if policy.task == "binary" else policy.classes
    own = Wanted(policy.score_names, classes, policy.score_signs, amount=amount)
    if policy.score_type != "confidence":
        return own
    predicted = policy.columns.get("pred") if y_pred is None and from_table else y_pred
    return replace(own, confidence_of=confidence_classes(policy), predicted=predicted)


def read_scores(
    policy: PolicyFields,
    scores: Any,
    data: Any = None,
    y_pred: Any = None,
    amount: Any = None,
    drop_missing: bool = False,
) -> NewScores:
    """New scores, read as the policy's own were."""
    wanted = wanted_by(policy, y_pred, amount, data is not None)
    return load_scores(scores, wanted, data=data, drop_missing=drop_missing)


def compared(policy: PolicyFields, scores: NewScores) -> Array:
    """What the cuts are compared with: the scores, or under `rank_by` the expected losses."""
    if scores.amounts is None:
        return scores.values
    return expected_loss(scores.values, scores.amounts, policy.score_type == "logit")


def undecided(policy: PolicyFields, scores: NewScores) -> Array | None:
    """Which decisions lack a score, if any does. Each label has its own score, and so its own gaps."""
    values, missing, _ = scores
    if missing is None or policy.kind != "labels":
        return missing
    # Integers do not show which cell of a row is missing.
    return np.isnan(values) if values.dtype.kind == "f" else np.repeat(missing[:, None], values.shape[1], 1)


def decide(policy: PolicyFields, scores: Array) -> Array:
    """Each row's flag, flags, class or word. `scores` is (rows,) or (rows, classes)."""
    lower, cuts = policy.lower_is_positive, policy.cuts
    if policy.kind == "threshold":
        return flags(scores, cuts[0], lower)
    if policy.kind == "labels":
        return np.stack([flags(own, cut, lower) for own, cut in zip(scores.T, cuts, strict=True)], axis=1)
    codes, words = answers(policy, scores)
    return np.asarray(np.array(words, object if len(set(map(type, words))) > 1 else None)[codes])


def answers(policy: PolicyFields, scores: Array) -> tuple[Array, Sequence[Any]]:
    """Where there is one decision for each row: its position among the possible ones, and those."""
    lower, cuts = policy.lower_is_positive, policy.cuts
    match policy.kind:
        case "threshold":
            return decide(policy, scores).view(np.uint8), (False, True)
        case "triage":
            reached = flags(scores, review_cut(policy), lower).view(np.uint8) + flags(scores, cuts[0], lower)
            return reached, ("pass", "review", "flag")
        case "accept":
            top = scores.min(axis=1) if lower else scores.max(axis=1)
            return flags(top, cuts[0], lower).view(np.uint8), ("review", "accept")
    return best_column(policy, scores), policy.classes


def best_column(policy: PolicyFields, scores: Array) -> Array:
    """Each row's column with the best score, the first of any that tie."""
    return np.asarray(scores.argmin(axis=1) if policy.lower_is_positive else scores.argmax(axis=1))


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
    if policy.score_type == "probability":
        return None if within_0_and_1 else f"{seen}, and the policy is for probabilities. {advice}"
    if policy.score_range is None:
        return None
    least, most = policy.score_range
    is_far = max(high - most, least - low) > _FAR * (most - least)
    # The difference of two probabilities reaches down to -1.
    floor = min([0, *(sign for _, sign in policy.score_signs)])
    is_shrunk = floor <= low and high <= 1 and rows >= _ENOUGH_TO_TELL and (least < floor - 1 or most > 2)
    is_apart = rows >= _ENOUGH_TO_TELL and (low > most or high < least)
    if is_far or is_shrunk or is_apart:
        return f"{seen}, and the policy was set on scores from {least:.4g} to {most:.4g}. {advice}"
    return None
