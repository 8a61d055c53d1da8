"""What an evaluation and a comparison can both be turned into."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cutline._results.arguments import metric_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(ABC):
    """A document, a summary, a report and plots."""

    def to_dict(self, metrics: Sequence[str] = ()) -> dict[str, Any]:
        """The JSON document, with these `metrics` as well as the usual ones."""
        return self._document(metric_names(metrics))

    def to_html(self, path: str | os.PathLike[str], metrics: Sequence[str] = ()) -> None:
        """Write the report: one page that works offline, with these `metrics` as well as the usual ones."""
        self._write_report(path, metrics)

    def plot(self, kind: str, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw confusion, roc, pr, threshold, scores, calibration, cost or gains. `style` is for lines."""
        from cutline._results.pictures import plot

        return plot(self, kind, ax, **style)

    @property
    @abstractmethod
    def _paths(self) -> tuple[str, ...]:
        """The files that were read."""

    @abstractmethod
    def _document(self, asked: Sequence[str] = (), detail: str = "full") -> dict[str, Any]:
        """The document, or for a "report" or a "summary" only as much of it as they show."""

    def _write_report(
        self, path: str | os.PathLike[str], metrics: Sequence[str], checked: dict[str, Any] | None = None
    ) -> None:
        """`checked` is the document of a verdict on this result, for the page to open with."""
        from cutline._results.pictures import report
        from cutline._views.output import check_writable, write_whole

        check_writable(path, self._paths)
        write_whole(path, report(self, metric_names(metrics), checked), self._paths)

    def _summary(self, asked: Sequence[str] = ()) -> str:
        from cutline._views.text import summary

        return summary(self._document(asked, "summary"), asked)

    def __str__(self) -> str:
        return self._summary()

    def _repr_html_(self) -> str:
        from cutline._views.notebook import table

        return table(self._document(detail="summary"))

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields, since the rest can be worked out again."""
        return {name: vars(self)[name] for name in vars(type(self))["__dataclass_fields__"]}
