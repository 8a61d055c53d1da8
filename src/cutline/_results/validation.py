"""The tables that a validation or a paper takes from an evaluation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cutline import _arguments as arguments
from cutline._analysis import usefulness
from cutline._analysis.analysis import Analysis, refusal
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.gaps import gaps
from cutline._analysis.mistakes import MOST_MISTAKES, mistakes
from cutline._errors import InputError
from cutline._inference.estimate import Estimate
from cutline._measures.registry import lookup
from cutline._results.calibrator import Calibrator, fit_calibrator
from cutline._results.result import Tabular

if TYPE_CHECKING:
    import polars as pl


class Validation(Tabular):
    """The methods of `Evaluation` that go beyond one metric at one threshold."""

    _analysis: Analysis

    @property
    def threshold_interval(self) -> Estimate | None:
        """After `choose`, where the threshold would lie if the request were put to the whole population.

        An end is infinite where the rows set no limit. It is None for a threshold that was not chosen.

        >>> import cutline as cl
        >>> ev = cl.evaluate([n % 2 for n in range(100)], list(range(100))).choose(at_least={"recall": 0.8})
        >>> ev.threshold, ev.threshold_interval.low, ev.threshold_interval.high
        (21.0, 8.0, 31.0)
        """
        if self._analysis.choice is None:
            return None
        return self._binary("threshold_interval").threshold_interval

    def gains(self, bands: int = 10) -> "pl.DataFrame":
        """The gains table: bands of equal weight from the top score down. A tie is never split.

        `rows` and `positives` are a band's own. `recall`, `precision`, `lift` and `ks` are of flagging it and
        all above it, which is to say the scores from its `threshold`.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).gains(4)["recall"].to_list()
        [0.5, 0.5, 1.0, 1.0]
        """
        from cutline._views.frames import records

        self._analysis.blind.refuse("give the gains")
        return records(
            usefulness.gains(self._scored("gains"), arguments.count("bands", bands, usefulness.MOST_BANDS))
        )

    def decision_curve(self, thresholds: Sequence[float] | None = None) -> "pl.DataFrame":
        """The net benefit of acting from each of these risks up, beside that of acting on every row.

        By default the risks are 0.01 to 0.99. Acting on no row has a net benefit of 0.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).decision_curve([0.2]).row(0)
        (0.2, 0.4375, 0.375)
        """
        from cutline._views.frames import records

        analysis = self._scored("decision_curve", probabilities=True)
        analysis.blind.refuse("give the decision curve")
        risks = usefulness.RISKS if thresholds is None else arguments.risks("thresholds", thresholds)
        return records(usefulness.decision_curve(analysis, risks))

    def calibration(self, bins: int = 10, strategy: str = "uniform") -> "pl.DataFrame":
        """The reliability table: each bin of probability that holds rows, and their share of positives.

        "uniform" bins are equally wide. "quantile" bins hold equal weight, which rare positives need.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.95, 0.95, 0.15, 0.15]).calibration()["observed"].to_list()
        [0.5, 0.5]
        """
        from cutline._views.frames import reliability

        if strategy not in ("uniform", "quantile"):
            raise InputError("bad-argument", f"strategy is 'uniform' or 'quantile', and not {strategy!r}.")
        analysis = self._scored("calibration", probabilities=True)
        return reliability(
            analysis.reliability(arguments.count("bins", bins, usefulness.MOST_BANDS), strategy == "quantile")
        )

    def calibrator(self, method: str = "logistic") -> Calibrator:
        """A map from these scores to probabilities: a "logistic" line, or the best "isotonic" steps.

        Judge it on other rows than these, where it is bound to look right. Thresholds stay on the scores.

        >>> import cutline as cl
        >>> print(cl.evaluate([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]).calibrator())
        Logistic calibrator: probability = expit(-4.2491 + 1.21403 * score)
        """
        return fit_calibrator(self._scored("calibrator"), method)

    def gaps(self, metric: str, reference: Any = None) -> "pl.DataFrame":
        """How each slice differs in a metric from the `reference` slice, which by default is the largest.

        A row has the `difference` and the `ratio`, each with its interval, and the difference's `p_value`.
        Each row stands alone: to gate on all pairs at once, use `check` with `max_gap`.

        >>> import cutline as cl
        >>> ev = cl.evaluate([0] * 6, y_pred=[1, 0, 0, 0, 1, 0], by=list("aaaabb"))
        >>> ev.gaps("fpr").select("slice", "difference", "ratio").row(0)
        ('b', 0.25, 2.0)
        """
        from cutline._views.frames import gap_table

        return gap_table(gaps(self._analysis, lookup(metric), reference)[1])

    def mistakes(self, n: int = 20, show: Sequence[str] = ()) -> "pl.DataFrame":
        """The `n` costliest mistakes, or without costs those furthest past the threshold, the worst first.

        `row` counts from 0 through all the data, dropped rows included. `show` names more columns of `data`.
        The data is read again, so it must not have changed.

        >>> import cutline as cl
        >>> data = {"y": [1, 0, 1], "p": [0.9, 0.6, 0.1], "id": ["a", "b", "c"]}
        >>> cl.evaluate("y", "p", data=data).mistakes(show=["id"]).rows()
        [(2, 1, 0.1, 'c'), (1, 0, 0.6, 'b')]
        """
        import polars as pl

        columns = mistakes(
            self._analysis, arguments.count("n", n, MOST_MISTAKES), arguments.names("show", show)
        )
        return pl.DataFrame(columns, strict=False)

    def _binary(self, method: str) -> BinaryAnalysis:
        """The analysis, for a method that works on two classes only."""
        analysis = self._analysis
        if isinstance(analysis, BinaryAnalysis):
            return analysis
        raise InputError(
            "unsupported",
            f"{method} works on two classes, and this data is {analysis.task}. Take one class against the "
            f"rest: in Python, .per_class[{analysis.classes[0]!r}].{method}(...).",
        )

    def _scored(self, method: str, probabilities: bool = False) -> BinaryAnalysis:
        analysis = self._binary(method)
        if not analysis.problem.has_scores:
            raise refusal(f"give the {method.replace('_', ' ')}", "scores")
        if probabilities and not analysis.context.has_probabilities:
            raise refusal(f"give the {method.replace('_', ' ')}", "probabilities")
        return analysis
