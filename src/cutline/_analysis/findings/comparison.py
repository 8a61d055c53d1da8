"""Advice about models beside each other, and about a gate."""

import math
from collections.abc import Iterator, Sequence

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._analysis.findings import policy
from cutline._analysis.findings.labelling import one_sided_labels
from cutline._analysis.findings.sampling import uncounted_rows, weighted_alerts
from cutline._analysis.triage import TriageAnalysis
from cutline._analysis.verdict import Check
from cutline._findings import Finding
from cutline._measures.registry import lookup
from cutline._tally.table import FP, TP
from cutline._words import counted, number, safe, some, total

# Volumes are unequal when one is this many times the other, and the gap is more than noise.
_UNEQUAL = 1.25


def comparison_findings(comparison: ComparisonAnalysis) -> tuple[Finding, ...]:
    """What holds of the models together. Each model has its own findings as well."""
    found = []
    for model in comparison.challengers:
        if not comparison.match and (volumes := _unequal_volumes(comparison, model)):
            advice = "so their recall and precision reflect the thresholds as well as the models."
            found.append(Finding("unequal-alerts", f"{volumes}, {advice}{_how_to_match(comparison, model)}"))
        if message := _spoilt_match(comparison, model):
            found.append(Finding("unequal-alerts", message))
        if worse := comparison.worse_classes(model):
            names = dict(zip(comparison.first.classes, comparison.first.context.names, strict=True))
            message = (
                f"{safe(model)} is clearly worse than {safe(comparison.reference)} in the "
                f"{comparison.class_metric(model)} of {some([names[label] for label in worse])}."
            )
            found.append(Finding("worse-classes", message))
    return tuple(found)


def gate_findings(subject: Analysis | ComparisonAnalysis, checks: Sequence[Check]) -> Iterator[Finding]:
    """What a verdict does not show, and may be taken to."""
    first = subject if isinstance(subject, Analysis) else subject.first
    models = [first] if isinstance(subject, Analysis) else subject.models.values()
    plain = (each.plain if isinstance(each, TriageAnalysis) else each for each in models)
    if message := next(filter(None, map(one_sided_labels, plain)), None):
        yield Finding("one-sided-labels", message)
    for code in ("other-scale", "other-sampling"):
        if message := policy.RULES[code](first):
            yield Finding(code, message)
    if any(check.metric in ("alerts", "reviews") for check in checks):
        for message in dict.fromkeys(filter(None, map(uncounted_rows, models))):
            yield Finding("uncounted-alerts", message)
        if message := weighted_alerts(first):
            yield Finding("weighted-alerts", message)
    if isinstance(subject, ComparisonAnalysis):
        moved = (check for check in checks if check.kind == "no_worse" and _follows_volume(check.metric))
        for model in dict.fromkeys(check.model for check in moved):
            if model is not None and (message := _spoilt_match(subject, model)):
                yield Finding("unequal-alerts", message)
            elif model is not None and not subject.match and (volumes := _unequal_volumes(subject, model)):
                advice = "so this gate judged the thresholds as well as the models."
                yield Finding("unequal-alerts", f"{volumes}, {advice}{_how_to_match(subject, model)}")
    is_pooled = all(check.slice is None and check.kind != "max_gap" for check in checks)
    if is_pooled and (slices := len(first.context.slices.keys)):
        yield Finding(
            "whole-only",
            f"This gate judged all the rows together, and not each of the {counted(slices, 'slice')}. "
            "For that, add each_slice (--each-slice).",
        )


def _follows_volume(name: str) -> bool:
    """Whether a model can gain in this metric by flagging more rows, or fewer. Cost prices both mistakes."""
    return lookup(name).family == "threshold" and name not in ("cost", "alerts", "alert_rate")


def _unequal_volumes(comparison: ComparisonAnalysis, model: str) -> str | None:
    pair = comparison.models[model], comparison.first
    points = [each.point for each in pair if isinstance(each, BinaryAnalysis) and each.point]
    if len(points) < 2:
        return None
    ours, theirs = (each.value("alerts") for each in pair)
    rows = sum(point.table.count[[FP, TP]].sum() for point in points)
    is_noise = abs(ours - theirs) * math.sqrt(rows) <= 2 * (ours + theirs)
    if is_noise or math.isinf(ours + theirs) or not max(ours, theirs) >= _UNEQUAL * min(ours, theirs):
        return None
    return f"{safe(model)} raises {counted(ours, 'alert')} and {safe(comparison.reference)} {total(theirs)}"


def _spoilt_match(comparison: ComparisonAnalysis, model: str) -> str | None:
    """A lone bound that left two models clearly apart in its own metric. Of several, some need not bind."""
    if len(comparison.match) != 1:
        return None
    (name,) = comparison.match
    found = comparison.difference(name, model)
    if found.low is None or found.high is None or found.low <= 0 <= found.high:
        return None
    write = total if lookup(name).is_total else number
    ours, theirs = (write(each.value(name)) for each in (comparison.models[model], comparison.first))
    return (
        f"The match is not even: {safe(model)} has {name} {ours} and {safe(comparison.reference)} {theirs}, "
        "as when many scores tie. So their other metrics reflect the thresholds as well as the models."
    )


def _how_to_match(comparison: ComparisonAnalysis, model: str) -> str:
    if not all(each.problem.has_scores for each in comparison.models.values()):
        return ""
    budget = comparison.first.value("alerts") or comparison.models[model].value("alerts")
    return f" To compare them at one volume, add match (--match alerts={math.ceil(budget)})."
