"""The ways in which every result is shown."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from cutline._arguments import metric_names
from cutline._output import check_writable, write_whole
from cutline._results.state import State, restore, save
from cutline._views.markdown import markdown
from cutline._views.notebook import notebook
from cutline._views.sections import Section
from cutline._views.text import summary


class Presented(ABC):
    """A result that prints, displays in a notebook, and is written as Markdown or as a page."""

    def to_markdown(self, metrics: Sequence[str] = ()) -> str:
        """The summary for a pull request or a job's page, with these `metrics` as well as the usual ones.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_markdown().splitlines()[0]
        '4 rows, 2 (50%) of them positive. Positive class: 1.'
        """
        return markdown(self._sections(metric_names(metrics)))

    def to_html(self, path: str | os.PathLike[str], metrics: Sequence[str] = ()) -> None:
        """Write the report: one page that works offline, with these `metrics` as well as the usual ones.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).to_html("report.html")
        """
        check_writable(path, self._paths)
        write_whole(path, self._page(metric_names(metrics)), self._paths)

    def __str__(self) -> str:
        return self._summary()

    def _repr_html_(self) -> str:
        return notebook(self._sections(()))

    def _summary(self, asked: Sequence[str] = ()) -> str:
        return summary(self._sections(asked))

    @abstractmethod
    def _sections(self, asked: Sequence[str]) -> Sequence[Section]:
        """What the summary says."""

    @abstractmethod
    def _page(self, asked: Sequence[str]) -> str:
        """The report's HTML. Import `_views.report` inside, since it loads Jinja2."""

    @property
    @abstractmethod
    def _paths(self) -> tuple[str, ...]:
        """The files that were read, which no output may replace."""


class Analysed(Presented):
    """A result that is a facade on one analysis, and is pickled as that analysis's state."""

    _analysis: Any

    @property
    def _paths(self) -> tuple[str, ...]:
        return tuple(self._analysis.paths)

    def __getstate__(self) -> dict[str, State]:
        return save(self._analysis)

    def __setstate__(self, state: dict[str, State]) -> None:
        vars(self)["_analysis"] = restore(state)

    def __copy__(self) -> Self:
        return self  # It is frozen, and copying it through its state would read a stream again.
