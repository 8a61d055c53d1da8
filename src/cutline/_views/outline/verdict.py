"""A gate's checks."""

import re
from collections.abc import Sequence

from cutline._analysis.verdict import Check, clauses, outcome
from cutline._findings import Finding
from cutline._measures.registry import lookup
from cutline._views.sections import Block, Cell, Point, Row, Section, Table
from cutline._views.wording import cell, interval_title
from cutline._words import counted, listed, safe

_OUTCOMES = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed"}
_NEXT = {
    "fail": "Hold this model back, or find a threshold that meets the bounds with cutline choose.",
    "inconclusive": "Add labelled rows, which narrow the intervals. Until then nothing is shown either way.",
    "pass": "The model can go ahead, as far as these bounds go. Check it again as new rows are labelled.",
}
_BY_VALUE = "The values alone were judged (--point-estimates), so chance may have decided this."
_BY_INTERVAL = (
    "A check passes if its whole interval meets the bound, and fails if none of it does. "
    "To judge the values alone, add --point-estimates."
)


def gate(checks: Sequence[Check], advice: Sequence[Finding] = ()) -> Section:
    """The verdict, each check, and what they do not show."""
    headline = f"{outcome(checks).upper()} ({counted(len(checks), 'check')}: {', '.join(_tally(checks))})"
    points = [Point(check.message, check.verdict) for check in checks]
    notes = [Point(each.message, code=each.code) for each in advice]
    return Section("checks", "", [headline, *points, *notes], "lead", outcome(checks))


def gate_on_page(checks: Sequence[Check], advice: Sequence[Finding], by_value: bool) -> Section:
    """The same with the failures first, and what to do next."""
    verdict = outcome(checks)
    ordered = sorted(checks, key=lambda check: list(_OUTCOMES).index(check.verdict))
    interval = "" if by_value else interval_title(check.estimate for check in checks)
    # Checks on slices share their level, and others beside them do not.
    is_mixed = bool(interval) and len({check.estimate.level for check in checks} - {None}) > 1
    interval = "interval" if is_mixed else interval
    header = ["Check", f"Value{interval and f' and {interval}'}", "Must be"]
    blocks: list[Block] = [
        f"{_OUTCOMES[verdict].capitalize()}. Of {counted(len(checks), 'check')}, {listed(_tally(checks))}.",
        Table(header, [_row(check, by_value, is_mixed) for check in ordered]),
        *(Point(safe(each.message)) for each in advice),
        Point(_NEXT[verdict], "Next"),
        Point(_BY_VALUE if by_value else _BY_INTERVAL, code="method"),
    ]
    return Section("checks", "", blocks, "lead", verdict)


def _tally(checks: Sequence[Check]) -> list[str]:
    verdicts = [check.verdict for check in checks]
    return [f"{verdicts.count(each)} {word}" for each, word in _OUTCOMES.items() if each in verdicts]


def _row(check: Check, by_value: bool, names_level: bool) -> Row:
    subject, bound, remark = clauses(check)
    # The capacity of a triage is no metric, and is counted as alerts are.
    metric = lookup("alerts" if check.per else check.metric)
    found = cell(metric.name, check.estimate)
    name = re.sub(
        rf"(^|: |gap in ){re.escape(metric.name)}\b", lambda hit: hit[1] + metric.title, subject, count=1
    )
    level = interval_title([check.estimate]) if names_level else ""
    return Row(
        name.removesuffix(","),
        [
            Cell(found.text, "" if by_value else found.interval),
            Cell(bound.replace("at least", "≥").replace("at most", "≤")),
        ],
        " ".join(filter(None, [level and f"{level}.", remark])),
        check.verdict,
    )
