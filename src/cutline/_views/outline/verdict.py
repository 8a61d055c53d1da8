"""A gate's checks."""

from collections.abc import Sequence

from cutline._analysis.verdict import Check, outcome
from cutline._findings import Finding
from cutline._views.sections import Point, Section
from cutline._words import counted

_OUTCOMES = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed"}


def gate(checks: Sequence[Check], advice: Sequence[Finding] = ()) -> Section:
    verdicts = [check.verdict for check in checks]
    tally = ", ".join(
        f"{verdicts.count(each)} {word}" for each, word in _OUTCOMES.items() if each in verdicts
    )
    headline = f"{outcome(checks).upper()} ({counted(len(checks), 'check')}: {tally})"
    notes = [Point(each.message, code=each.code) for each in advice]
    return Section(
        "checks",
        "",
        [headline, *(Point(check.message, check.verdict) for check in checks), *notes],
        "lead",
        outcome(checks),
    )
