"""Bounds on metrics, judged by their whole intervals."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cutline._errors import InputError
from cutline._inference.estimate import Estimate
from cutline._measures.metric import ROUNDING, Metric
from cutline._results import arguments
from cutline._results.comparison import Comparison
from cutline._results.evaluation import Evaluation
from cutline._views.words import number, percent, safe


@dataclass(frozen=True)
class Check:
    """One bound, of the `kind` "at_least", "at_most" or "no_worse", with its own `verdict`."""

    metric: str
    kind: str
    bound: float
    model: str | None
    against: str | None
    estimate: Estimate
    verdict: str
    message: str


@dataclass(frozen=True)
class Verdict:
    """The outcome of `check`. It is true only if it passed."""

    checks: tuple[Check, ...]

    @property
    def verdict(self) -> str:
        """One of "pass", "fail" and "inconclusive". One failure fails the lot."""
        outcomes = {check.verdict for check in self.checks}
        return next((outcome for outcome in ("fail", "inconclusive") if outcome in outcomes), "pass")

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The JSON document."""
        from cutline._results.documents import FORMAT, of_estimate

        checks = [vars(check) | {"estimate": of_estimate(check.estimate)} for check in self.checks]
        return {"format": FORMAT, "verdict": self.verdict, "checks": checks}

    def __str__(self) -> str:
        from cutline._views.text import summary

        return summary(self.to_dict())

    def _repr_html_(self) -> str:
        from cutline._views.notebook import table

        return table(self.to_dict())


def check(
    result: Evaluation | Comparison,
    *,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    no_worse: Mapping[str, float] | None = None,
    point_estimates: bool = False,
) -> Verdict:
    """Judge bounds on metrics: a check passes if its whole interval meets the bound, and fails if none does.

    In a comparison they apply to every model but the reference, and `no_worse` gives the most that each may
    lose against it. With `point_estimates` the values alone are judged.
    """
    if not isinstance(result, Evaluation | Comparison):
        raise InputError("bad-argument", f"check takes an evaluation or a comparison, and not {result!r}.")
    if no_worse and isinstance(result, Evaluation):
        raise arguments.bad_argument("no_worse", "needs a comparison, whose first model is the reference.")
    request = {"at_least": at_least, "at_most": at_most, "no_worse": no_worse}
    checks = tuple(_checks(result, request, arguments.switch("point_estimates", point_estimates)))
    if not checks:
        raise InputError("bad-argument", "There is nothing to check: give at_least, at_most or no_worse.")
    return Verdict(checks)


def _checks(
    result: Evaluation | Comparison, request: Mapping[str, Mapping[str, float] | None], by_value: bool
) -> Iterator[Check]:
    models: Mapping[Any, Evaluation] = result.models if isinstance(result, Comparison) else {None: result}
    reference = next(iter(models))
    if models[reference]._context.intervals.level is None and not by_value:
        raise arguments.bad_argument("point_estimates", "is needed to check a result without intervals.")
    for model in list(models)[1:] or [None]:
        for kind, given in request.items():
            for metric, bound in arguments.bounds(kind, given, margins=kind == "no_worse"):
                models[model]._required(metric)
                if isinstance(result, Comparison) and kind == "no_worse":
                    models[reference]._required(metric)
                    yield _judged(
                        metric, kind, bound, model, reference, result.difference(metric.name, model), by_value
                    )
                else:
                    yield _judged(
                        metric, kind, bound, model, None, models[model].metric(metric.name), by_value
                    )


def _judged(
    metric: Metric,
    kind: str,
    bound: float,
    model: str | None,
    against: str | None,
    found: Estimate,
    by_value: bool,
) -> Check:
    is_floor = kind == "at_least" or (kind == "no_worse" and metric.higher_is_better)
    limit = -bound if kind == "no_worse" and is_floor else bound
    # A difference of 0.93 and 0.95 meets a margin of 0.02, though its float is a little over.
    slack = ROUNDING * (max(abs(limit), 1e-3) if kind == "no_worse" else abs(limit))
    ends = [found.value] if by_value else [end for end in (found.low, found.high) if end is not None]
    met = {end >= limit - slack if is_floor else end <= limit + slack for end in ends}
    verdict = "inconclusive" if len(met) != 1 else "pass" if met.pop() else "fail"

    subject = metric.name if model is None else f"{metric.name} of {safe(model)}"
    subject += "" if against is None else f" less that of {safe(against)}"
    message = f"{subject} is {number(found.value)}"
    if not by_value and found.level is not None:
        message += f" ({percent(found.level)} interval {number(found.low)} to {number(found.high)})"
    message += f", and must be at {'least' if is_floor else 'most'} {limit + 0:,.15g}."
    if found.note and (math.isnan(found.value) or not ends):
        message += f" {found.note}"
    elif verdict == "inconclusive":
        message += " The interval lies on both sides, so it takes more data to tell."
    return Check(metric.name, kind, bound, model, against, found, verdict, message)
