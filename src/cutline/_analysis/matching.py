"""Models set to the same budget, so that a comparison is of the models and not of their thresholds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from cutline import _arguments as arguments
from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._errors import InputError, UnreachableError
from cutline._measures.registry import lookup
from cutline._policy.choice import Choice
from cutline._words import safe


def matched(models: Mapping[str, Analysis], match: Mapping[str, float | str]) -> ComparisonAnalysis:
    """The comparison with each model at the best threshold under the bounds, each pointing its good way."""
    if not isinstance(match, Mapping) or not match:
        raise arguments.bad_argument("match", "maps a metric to its bound, as in {'alerts': 200}.")
    least, most = (
        {name: cast(float, bound) for name, bound in match.items() if lookup(name).higher_is_better == side}
        for side in (True, False)
    )
    found = {}
    for name, analysis in models.items():
        if not isinstance(analysis, BinaryAnalysis):
            raise InputError(
                "unsupported", f"match (--match) needs two classes, and this data is {analysis.task}."
            )
        context = replace(analysis.context, is_matched=True)
        try:
            found[name] = replace(analysis, context=context).choose(Choice(least, most))
        except (InputError, UnreachableError) as error:
            raise type(error)(error.code, f"Cannot match {safe(name)}. {error}", **error.details) from None
    numbers, _ = arguments.without_periods("match", match)
    bounds = {lookup(name).name: float(bound) for name, bound in numbers.items()}
    return ComparisonAnalysis(found, bounds)
