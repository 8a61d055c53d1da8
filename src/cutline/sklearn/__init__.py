"""scikit-learn models evaluated directly, scored by any metric, and given a threshold."""

from importlib.util import find_spec as _find_spec

if _find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "cutline.sklearn needs the extra cutline[sklearn]. Add it with: pip install scikit-learn",
        name="sklearn",
    )

from cutline.sklearn._classifier import ThresholdClassifier
from cutline.sklearn._evaluating import evaluate_estimator, scorer

__all__ = ["ThresholdClassifier", "evaluate_estimator", "scorer"]

# Pickles then name them by their public home.
ThresholdClassifier.__module__ = scorer.__module__ = __name__
