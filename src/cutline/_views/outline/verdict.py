"""A gate's checks."""

from collections.abc import Sequence

from cutline._analysis.verdict import Check, outcome
from cutline._views.sections import Point, Section
from cutline._words import counted

_OUTCOMES = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed"}


def gate(checks: Sequence[Check]) -> Section:
    verdicts = [check.verdict for check in checks]
    tally = ", ".join(
        f"{verdicts.count(each)} {word}" for each, word in _OUTCOMES.items() if each in verdicts
    )
    headline = f"{outcome(checks).upper()} ({counted(len(checks), 'check')}: {tally})"
    return Section(
        "checks",
        "",
        [headline, *(Point(check.message, check.verdict) for check in checks)],
        "lead",
        outcome(checks),
    )
