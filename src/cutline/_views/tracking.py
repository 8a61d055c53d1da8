"""Metrics as experiment trackers take them."""

import math
from collections.abc import Sequence

from cutline import _arguments as arguments
from cutline._analysis.analysis import Analysis
from cutline._measures.registry import lookup
from cutline._views.selection import held_metrics

_SIGNS = str.maketrans({"@": "_at_", "%": "pct"})


def flat_metrics(analysis: Analysis, prefix: str, asked: Sequence[str]) -> dict[str, float]:
    """Finite values by name. A metric that was asked for and that such input can never have is refused."""
    if not isinstance(prefix, str):
        raise arguments.bad_argument("prefix", f"must be text, and not {prefix!r}. Metrics go in metrics=.")
    values = {name: analysis.required(lookup(name)).value for name in held_metrics(analysis, asked)}
    if analysis.choice is not None and analysis.threshold is not None:
        values["threshold"] = analysis.threshold
    return {
        prefix + name.translate(_SIGNS): float(value)
        for name, value in values.items()
        if math.isfinite(value)
    }
