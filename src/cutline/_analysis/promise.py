"""A gate with no bounds of its own checks those that the policy was chosen under."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cutline import _arguments as arguments
from cutline._analysis.analysis import Analysis
from cutline._analysis.triage import TriageAnalysis
from cutline._analysis.verdict import Check, judge, judge_reviews, on_each_slice, outcome
from cutline._errors import InputError
from cutline._findings import Finding
from cutline._policy.choice import Choice
from cutline._policy.fields import promised
from cutline._policy.triage import TriageRequest
from cutline._words import listed


def check_promise(
    analysis: Analysis, by_value: bool, each_slice: bool = False
) -> tuple[tuple[Check, ...], list[Finding]]:
    """The checks of the policy's bounds on rates, and what their verdict does not show."""
    policy = analysis.policy
    totals: list[str] = []
    request: dict[str, dict[str, float | str]] = {"at_least": {}, "at_most": {}}
    if policy is not None:
        at_least, at_most, totals = promised(policy)
        request = {"at_least": {**at_least}, "at_most": {**at_most}}
        if isinstance(asked := policy.request, Choice) and asked.per and analysis.context.has_time:
            totals.remove("alerts")
            for kind, bounds in request.items():
                if "alerts" in (own := getattr(asked, kind)):
                    bounds["alerts"] = f"{own['alerts']:f}/{asked.per}"
    reviews: list[Check] = []
    if isinstance(analysis, TriageAnalysis) and (workload := analysis.workload):
        totals.remove("capacity")
        reviews.append(judge_reviews(analysis, workload.limit, workload.per, by_value))
    left_out = f"The policy's bound on {listed(totals)} is not checked, since a total depends on the rows."
    if totals and policy is not None and _is_by_period(policy.request) and not analysis.context.has_time:
        left_out = f"The policy's bound on {listed(totals)} is not checked, since it needs time (--time)."
    if not any(request.values()) and not reviews:
        why = f"{left_out} So there" if totals else "There"
        raise InputError("bad-argument", f"{why} is nothing to check: give at_least, at_most or no_worse.")
    judged = partial(_checks, request=request, by_value=by_value)
    checks = (*(on_each_slice(analysis, judged) if each_slice else judged(analysis)), *reviews)
    notes = [Finding("total-not-checked", left_out)] if totals else []
    if outcome(checks) == "inconclusive":
        message = (
            "The promise is not shown to be broken. A threshold sits close to its bound by design, so a "
            "sound policy is often inconclusive."
        )
        notes.insert(0, Finding("not-shown-broken", message))
    return checks, notes


def _checks(
    analysis: Analysis, request: dict[str, dict[str, float | str]], by_value: bool
) -> Iterator[Check]:
    if analysis.task != "multilabel":
        yield from judge(analysis, request, by_value)
        return
    # The labels share the level, so that many of them raise no more false failures than one.
    intervals = analysis.context.intervals
    shared = replace(intervals, level=intervals.level and 1 - (1 - intervals.level) / len(analysis.classes))
    for part in analysis.per_class:
        own = replace(part, context=replace(part.context, intervals=shared))
        for check in judge(own, request, by_value):
            yield replace(check, message=f"{part.context.names[1]}: {check.message}")


def _is_by_period(request: Choice | TriageRequest | None) -> bool:
    if isinstance(request, TriageRequest):
        return arguments.rate("capacity", request.capacity)[1] is not None
    return request is not None and request.per is not None
