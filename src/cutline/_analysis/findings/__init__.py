"""Advice in plain words. Each rule gives its finding's message, or None where it does not apply."""

from collections.abc import Callable, Mapping
from typing import Any

from cutline._analysis.analysis import Analysis, once
from cutline._analysis.findings import binary, multiclass
from cutline._findings import Finding


@once
def findings(analysis: Analysis) -> tuple[Finding, ...]:
    """What was noticed in reading the rows, and then in judging them."""
    rules: Mapping[str, Callable[[Any], str | None]] = (
        binary.RULES if analysis.task == "binary" else multiclass.RULES
    )
    found = (Finding(code, message) for code, rule in rules.items() if (message := rule(analysis)))
    return *analysis.context.findings, *found
