"""What an evaluation and a comparison can both be turned into."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from cutline._analysis.analysis import Analysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._analysis.context import Extras
from cutline._analysis.extras import with_extras
from cutline._arguments import metric_names, names
from cutline._output import check_writable, write_whole
from cutline._results.presented import Analysed
from cutline._views.documents import document
from cutline._views.outline import outline
from cutline._views.paper import paper, table_format
from cutline._views.sections import Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(Analysed):
    """A document, a summary, a report and plots."""

    _analysis: Analysis | ComparisonAnalysis

    def to_dict(self, metrics: Sequence[str] = ()) -> dict[str, Any]:
        """The JSON document, with these `metrics` as well as the usual ones.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_dict()["confusion"]
        {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 1}
        """
        return document(self._analysis, metric_names(metrics))

    def plot(self, kind: str, ax: "Axes | None" = None, *, band: bool = False, **style: Any) -> "Axes":
        """Draw confusion, roc, pr, threshold, scores, calibration, cost, gains or decision.

        `band` adds a pointwise interval to roc or pr, and `style` is for the lines.

        >>> import cutline as cl
        >>> ax = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).plot("roc", linewidth=3)
        >>> ax.figure.savefig("roc.png")
        """
        from cutline._views.plots import plot

        return plot(self._analysis, kind, ax, band, **style)

    def _sections(self, asked: Sequence[str]) -> Sequence[Section]:
        return outline(self._analysis, asked)

    def _page(self, asked: Sequence[str]) -> str:
        from cutline._views.report import report

        return report(self._analysis, asked)


class Tabular(Result):
    """A result with one answer for each row, which has a table for a paper and may have mistakes."""

    def to_table(self, path: str | os.PathLike[str], metrics: Sequence[str] = ()) -> None:
        """Write the table for a paper, as .md, .tex, .html or .csv. `metrics` keep the names given here.

        >>> import cutline as cl
        >>> cl.from_counts(tp=95, fp=20, fn=5, tn=880).to_table("table.md", ["dor"])
        """
        asked, write = names("metrics", metrics), table_format(path)
        check_writable(path, self._paths)
        write_whole(path, write(*paper(self._analysis, asked)), self._paths)

    def to_html(
        self,
        path: str | os.PathLike[str],
        metrics: Sequence[str] = (),
        *,
        mistakes: int | None = None,
        show: Sequence[str] = (),
    ) -> None:
        """Write the report: one page that works offline, with these `metrics` as well as the usual ones.

        It holds no rows, unless you ask for the worst `mistakes`, with the columns of `data` to `show`.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_html("report.html", mistakes=2)
        """
        asked = self if mistakes is None and not show else self._with(Extras(mistakes=mistakes, show=show))
        Analysed.to_html(asked, path, metrics)

    def _with(self, extras: Extras) -> Self:
        """The result with some of the `Extras` in its output."""
        changed = object.__new__(type(self))
        vars(changed)["_analysis"] = with_extras(self._analysis, extras)
        return changed
