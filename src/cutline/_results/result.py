"""What an evaluation and a comparison can both be turned into."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from cutline._analysis.analysis import Analysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._arguments import metric_names
from cutline._results.presented import Presented
from cutline._results.state import State, restore, save
from cutline._views.documents import document
from cutline._views.outline import outline
from cutline._views.sections import Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(Presented):
    """A document, a summary, a report and plots."""

    _analysis: Analysis | ComparisonAnalysis

    def to_dict(self, metrics: Sequence[str] = ()) -> dict[str, Any]:
        """The JSON document, with these `metrics` as well as the usual ones.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_dict()["confusion"]
        {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 1}
        """
        return document(self._analysis, metric_names(metrics))

    def plot(self, kind: str, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw confusion, roc, pr, threshold, scores, calibration, cost or gains. `style` is for lines.

        >>> import cutline as cl
        >>> ax = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).plot("roc", linewidth=3)
        >>> ax.figure.savefig("roc.png")
        """
        from cutline._views.plots import plot

        return plot(self._analysis, kind, ax, **style)

    def _sections(self, asked: Sequence[str]) -> Sequence[Section]:
        return outline(self._analysis, asked)

    def _page(self, asked: Sequence[str]) -> str:
        from cutline._views.report import report

        return report(self._analysis, asked)

    @property
    def _paths(self) -> tuple[str, ...]:
        return self._analysis.paths

    def __getstate__(self) -> dict[str, State]:
        return save(self._analysis)

    def __setstate__(self, state: dict[str, State]) -> None:
        vars(self)["_analysis"] = restore(state)

    def __copy__(self) -> Self:
        return self  # It is frozen, and copying it through its state would read a stream again.
