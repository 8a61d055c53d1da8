"""What an evaluation and a comparison can both be turned into."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from cutline._analysis.analysis import Analysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._analysis.verdict import Check
from cutline._arguments import metric_names
from cutline._output import check_writable, write_whole
from cutline._results.state import State, restore, save
from cutline._views.documents import document
from cutline._views.notebook import notebook
from cutline._views.outline import outline
from cutline._views.text import summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result:
    """A document, a summary, a report and plots."""

    _analysis: Analysis | ComparisonAnalysis

    def to_dict(self, metrics: Sequence[str] = ()) -> dict[str, Any]:
        """The JSON document, with these `metrics` as well as the usual ones.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_dict()["confusion"]
        {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 1}
        """
        return document(self._analysis, metric_names(metrics))

    def to_html(self, path: str | os.PathLike[str], metrics: Sequence[str] = ()) -> None:
        """Write the report: one page that works offline, with these `metrics` as well as the usual ones.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_html("report.html")
        """
        self._write_report(path, metrics)

    def plot(self, kind: str, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw confusion, roc, pr, threshold, scores, calibration, cost or gains. `style` is for lines.

        >>> import cutline as cl
        >>> ax = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).plot("roc", linewidth=3)
        >>> ax.figure.savefig("roc.png")
        """
        from cutline._views.plots import plot

        return plot(self._analysis, kind, ax, **style)

    def _write_report(
        self, path: str | os.PathLike[str], metrics: Sequence[str], checks: Sequence[Check] = ()
    ) -> None:
        """`checks` are those of a gate on this result, for the page to open with."""
        from cutline._views.report import report

        check_writable(path, self._analysis.paths)
        write_whole(path, report(self._analysis, metric_names(metrics), checks), self._analysis.paths)

    def _summary(self, asked: Sequence[str] = ()) -> str:
        return summary(outline(self._analysis, asked))

    def __getstate__(self) -> dict[str, State]:
        return save(self._analysis)

    def __setstate__(self, state: dict[str, State]) -> None:
        vars(self)["_analysis"] = restore(state)

    def __copy__(self) -> Self:
        return self  # It is frozen, and copying it through its state would read a stream again.

    def __str__(self) -> str:
        return self._summary()

    def _repr_html_(self) -> str:
        return notebook(outline(self._analysis))
