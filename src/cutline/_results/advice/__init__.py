"""Advice in plain words. Each rule gives its finding's message, or None where it does not apply."""

from collections.abc import Callable, Mapping
from typing import Any

from cutline._findings import Finding
from cutline._results.advice import several, two
from cutline._results.evaluation import Evaluation


def findings(ev: Evaluation) -> tuple[Finding, ...]:
    """What was noticed in reading the rows, and then in judging them."""
    rules: Mapping[str, Callable[[Any], str | None]] = two.RULES if ev.task == "binary" else several.RULES
    found = (Finding(code, message) for code, rule in rules.items() if (message := rule(ev)))
    return *ev._context.findings, *found
