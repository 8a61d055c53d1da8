"""How good a classifier really is, and where to set its threshold. Start with `evaluate`."""

from cutline._api import compare, evaluate, from_counts, metric_value
from cutline._errors import InputError, UnreachableError
from cutline._findings import Finding
from cutline._inference.estimate import Difference, Estimate
from cutline._results.choice import Choice
from cutline._results.comparison import Comparison
from cutline._results.confusion import ClassConfusion, Confusion
from cutline._results.evaluation import Evaluation
from cutline._results.verdict import Check, Verdict, check

__version__ = "0.1.0"
__all__ = [
    "Check",
    "Choice",
    "ClassConfusion",
    "Comparison",
    "Confusion",
    "Difference",
    "Estimate",
    "Evaluation",
    "Finding",
    "InputError",
    "UnreachableError",
    "Verdict",
    "check",
    "compare",
    "evaluate",
    "from_counts",
    "metric_value",
]
