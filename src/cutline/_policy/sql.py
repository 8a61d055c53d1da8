"""A policy as SQL that decides every row as `apply` does."""

import math
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from cutline import _arguments as arguments
from cutline._errors import InputError
from cutline._policy.fields import PolicyFields, confidence_classes, reads_lists, review_cut
from cutline._words import listed

# Each class is compared with every later one.
_MOST_CLASSES = 300


@dataclass(frozen=True)
class _Dialect:
    """How a database quotes a name and a text, and tests for NaN. `{0}` stands for a number."""

    name: Callable[[str], str]
    text: Callable[[str], str]
    is_nan: str | None


def _doubled(quote: str) -> Callable[[str], str]:
    return lambda text: quote + text.replace(quote, 2 * quote) + quote


def _escaped(quote: str) -> Callable[[str], str]:
    # Spark would fill in ${...} even between quotes.
    unsafe = re.compile(r"""['"`\\$\x00-\x1f]""")
    return lambda text: quote + unsafe.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + quote


def _spark_name(name: str) -> str:
    if "${" in name:
        message = f"Spark would fill in the ${{...}} in {name!r}, and a name there has no escape. Rename it."
        raise InputError("unsupported", message)
    return _doubled("`")(name)


def _mysql_text(text: str) -> str:
    # What a backslash means there depends on the server's mode.
    return f"_utf8mb4 X'{text.encode().hex()}'" if "\\" in text else _doubled("'")(text)


DIALECTS = {
    # Standard SQL has no test for NaN. Some engines rank it above all, even negated, and some as unequal.
    "ansi": _Dialect(_doubled('"'), _doubled("'"), "{0} <> {0} OR ({0} > 0 AND -1e0 * {0} > 0)"),
    "spark": _Dialect(_spark_name, _escaped("'"), "isnan({0})"),
    "bigquery": _Dialect(_escaped("`"), _escaped("'"), "IS_NAN({0})"),
    "mysql": _Dialect(_doubled("`"), _mysql_text, None),
}


def to_sql(policy: PolicyFields, dialect_name: str) -> str:
    """One expression, or for several labels a list of them that are named as `cutline apply` names them."""
    if dialect_name not in DIALECTS:
        raise arguments.bad_argument("dialect", f"is one of {listed(list(DIALECTS))}, not {dialect_name!r}.")
    dialect, cuts = DIALECTS[dialect_name], policy.cuts
    scores, at_least = _scores(policy, dialect), "<=" if policy.lower_is_positive else ">="

    def reaches(score: str, cut: float | None) -> str:
        return _reaches(score, cut, policy.lower_is_positive)

    def case(read: Sequence[str], branches: Sequence[tuple[str, object]], otherwise: object) -> str:
        missing = _missing(read, dialect)
        whens = [f"WHEN {test} THEN {_literal(value, dialect)}" for test, value in branches]
        return "\n  ".join(
            [f"CASE WHEN {missing} THEN NULL", *whens, f"ELSE {_literal(otherwise, dialect)} END"]
        )

    match policy.kind:
        case "threshold":
            return case(scores, [(reaches(scores[0], cuts[0]), True)], False)
        case "triage":
            flag, review = reaches(scores[0], cuts[0]), reaches(scores[0], review_cut(policy))
            return case(scores, [(flag, "flag"), (review, "review")], "pass")
        case "labels":
            names = (dialect.name(f"decision_{label}") for label in policy.classes)
            return ",\n".join(
                f"{case([score], [(reaches(score, cut), True)], False)} AS {name}"
                for name, score, cut in zip(names, scores, cuts, strict=True)
            )
        case "accept":
            return case(
                scores, [(" OR ".join(reaches(each, cuts[0]) for each in scores), "accept")], "review"
            )
        case "best-class":
            # The first class that no later one beats is the first of the best.
            unbeaten = [
                " AND ".join(f"{score} {at_least} {later}" for later in scores[at + 1 :])
                for at, score in enumerate(scores[:-1])
            ]
            return case(scores, list(zip(unbeaten, policy.classes, strict=False)), policy.classes[-1])


def _scores(policy: PolicyFields, dialect: _Dialect) -> list[str]:
    """What is read: first what is ranked, or one for each class. Columns without names get plain ones."""
    if policy.task == "multiclass" and len(policy.classes) > _MOST_CLASSES:
        raise InputError("too-many-classes", f"SQL is written for at most {_MOST_CLASSES} classes.")
    if reads_lists(policy):
        raise InputError(
            "unsupported",
            f"SQL needs a column for each class, and {policy.score_names[0]!r} holds lists, which databases "
            "index in different ways. Set the policy on such columns.",
        )
    labels = [label for label, _ in policy.score_signs] if policy.task == "binary" else policy.classes
    names = [
        dialect.name(name)
        for name in policy.score_names or [f"score_{label}" for label in labels] or ["score"]
    ]
    if policy.score_signs:
        by_sign = {sign: name for name, (_, sign) in zip(names, policy.score_signs, strict=True)}
        ours, theirs = by_sign[1], by_sign.get(-1)
        # Equal infinities tie, and 1e0 makes the arithmetic that of doubles.
        tie = f"{ours} = {theirs} AND NOT ({_missing([ours], dialect)})"
        difference = f"(CASE WHEN {tie} THEN 0e0 ELSE 1e0 * {ours} - {theirs} END)"
        # A column that is not ranked still leaves its row undecided where it is missing.
        names = [difference] if theirs else [ours, *(name for name in names if name != ours)]
    elif policy.score_type == "confidence":
        predicted = dialect.name(str(policy.columns.get("pred", "prediction")))
        other, own = (_literal(label, dialect) for label in confidence_classes(policy))
        names = [
            f"(CASE {predicted} WHEN {own} THEN 1e0 * {names[0]} WHEN {other} THEN 1e0 - {names[0]} END)"
        ]
    if policy.rank_by and policy.score_type == "logit":
        raise InputError(
            "unsupported",
            "Databases round EXP in different ways, so SQL could not decide alike for logits under rank_by. "
            "Set the policy on probabilities.",
        )
    if policy.rank_by:
        names[0] = f"(1e0 * {names[0]} * {dialect.name(str(policy.columns.get('amount', 'amount')))})"
    return names


def _missing(scores: Sequence[str], dialect: _Dialect) -> str:
    tests = filter(None, ["{0} IS NULL", dialect.is_nan])
    return " OR ".join(test.format(score) for test in tests for score in scores)


def _reaches(score: str, cut: float | None, lower: bool) -> str:
    if cut is None:
        return "FALSE"
    side = "<" if lower else ">"
    if not math.isinf(cut):
        return f"{score} {side}= {_number(cut)}"
    # Infinity has no literal. It is the one number beyond the largest float.
    return (
        "TRUE" if (cut > 0) == lower else f"{score} {side} {_number(math.copysign(sys.float_info.max, cut))}"
    )


def _number(cut: float) -> str:
    """A literal that is compared as a double, since a decimal would be rounded to a float32 column's type."""
    if isinstance(cut, int) and abs(cut) >= 2**53:
        return str(cut)
    # SQLite can misread digits that lie near the middle between two floats, so those get more.
    for text in (repr(float(cut)), f"{cut:.17g}", f"{cut:.18g}"):
        if 4 * abs(Decimal(text) - Decimal(cut)) <= Decimal(math.ulp(cut)):
            break
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def _literal(value: object, dialect: _Dialect) -> str:
    return dialect.text(value) if isinstance(value, str) else str(value).upper()
