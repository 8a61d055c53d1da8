"""Advice in plain words. Each rule gives its finding's message, or None where it does not apply."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from cutline._analysis.analysis import Analysis, once
from cutline._analysis.findings import binary, multiclass
from cutline._analysis.findings.shared import weak_slices_named
from cutline._analysis.weak_slices import watched
from cutline._findings import Finding


def findings(analysis: Analysis, asked: Sequence[str] = ()) -> tuple[Finding, ...]:
    """What was noticed in reading the rows and in judging them. Slices are watched in what was `asked`."""
    return _findings(analysis, watched(analysis, asked) if analysis.context.slices.keys else ())


@once
def _findings(analysis: Analysis, watching: tuple[str, ...]) -> tuple[Finding, ...]:
    rules: Mapping[str, Callable[[Any], str | None]] = (
        binary.RULES if analysis.task == "binary" else multiclass.RULES
    )
    rules = {**rules, "weak-slices": partial(weak_slices_named, asked=watching)}
    found = (Finding(code, message) for code, rule in rules.items() if (message := rule(analysis)))
    return *analysis.context.findings, *found
