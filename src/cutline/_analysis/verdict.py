"""Bounds on metrics, judged by their whole intervals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutline import _arguments as arguments
from cutline._analysis.analysis import Analysis
from cutline._analysis.budget import alerts_per
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._inference.estimate import Estimate
from cutline._measures.metric import ROUNDING, Metric
from cutline._words import number, percent, safe


@dataclass(frozen=True)
class Check:
    """One bound, of the `kind` "at_least", "at_most" or "no_worse", with its own `verdict`.

    With `per`, the bound and the estimate are of the mean alerts in such a period.
    """

    metric: str
    kind: str
    bound: float
    model: str | None
    against: str | None
    estimate: Estimate
    verdict: str
    message: str
    per: str | None = None


def outcome(checks: Sequence[Check]) -> str:
    """One of "pass", "fail" and "inconclusive". One failure fails the lot."""
    verdicts = {check.verdict for check in checks}
    return next((verdict for verdict in ("fail", "inconclusive") if verdict in verdicts), "pass")


def judge(
    subject: Analysis | ComparisonAnalysis,
    request: Mapping[str, Mapping[str, float | str] | None],
    by_value: bool,
) -> Iterator[Check]:
    """A check for each bound of each kind in `request`, and in a comparison for each challenger."""
    models: Mapping[Any, Analysis] = {None: subject} if isinstance(subject, Analysis) else subject.models
    reference = next(iter(models))
    if models[reference].context.intervals.level is None and not by_value:
        raise arguments.bad_argument("point_estimates", "is needed to check a result without intervals.")
    for model in list(models)[1:] or [None]:
        for kind, given in request.items():
            numbers, per = (given, None) if kind == "no_worse" else arguments.without_periods(kind, given)
            for metric, bound in arguments.bounds(kind, numbers, margins=kind == "no_worse"):
                models[model].required(metric)
                if isinstance(subject, ComparisonAnalysis) and kind == "no_worse":
                    models[reference].required(arguments.directed(metric, "no_worse"))
                    found = subject.difference(metric.name, model)
                    yield _judged(metric, kind, bound, model, reference, found, by_value)
                elif per and metric.name == "alerts":
                    yield _judged(
                        metric, kind, bound, model, None, alerts_per(models[model], per), by_value, per
                    )
                else:
                    yield _judged(
                        metric, kind, bound, model, None, models[model].estimate(metric.name), by_value
                    )


def _judged(
    metric: Metric,
    kind: str,
    bound: float,
    model: str | None,
    against: str | None,
    found: Estimate,
    by_value: bool,
    per: str | None = None,
) -> Check:
    is_floor = kind == "at_least" or (kind == "no_worse" and metric.higher_is_better)
    limit = -bound if kind == "no_worse" and is_floor else bound
    # A difference of 0.93 and 0.95 meets a margin of 0.02, though its float is a little over.
    slack = ROUNDING * (max(abs(limit), 1e-3) if kind == "no_worse" else abs(limit))
    ends = [found.value] if by_value else [end for end in (found.low, found.high) if end is not None]
    met = {end >= limit - slack if is_floor else end <= limit + slack for end in ends}
    verdict = "inconclusive" if len(met) != 1 else "pass" if met.pop() else "fail"

    subject = metric.name + (f" per {per}" if per else "") + ("" if model is None else f" of {safe(model)}")
    subject += "" if against is None else f" less that of {safe(against)}"
    message = f"{subject} is {number(found.value)}"
    if not by_value and found.level is not None:
        message += f" ({percent(found.level)} interval {number(found.low)} to {number(found.high)})"
    message += f", and must be at {'least' if is_floor else 'most'} {limit + 0:,.15g}."
    if found.note and (math.isnan(found.value) or not ends):
        message += f" {found.note}"
    elif verdict == "inconclusive":
        message += " The interval lies on both sides, so it takes more data to tell."
    return Check(metric.name, kind, bound, model, against, found, verdict, message, per)
