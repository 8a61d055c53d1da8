"""What users hold of a triage, but for the evaluations at its cuts."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from cutline._analysis.export import exported
from cutline._analysis.findings import findings
from cutline._analysis.triage import TriageAnalysis
from cutline._findings import Finding
from cutline._inference.estimate import Estimate
from cutline._policy.policy import Policy
from cutline._policy.wording import rule
from cutline._results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class TriageResult(Result):
    """The base of `Triage`, which stands beside `Evaluation` since each gives the other."""

    _analysis: TriageAnalysis

    @property
    def flag_threshold(self) -> float | None:
        """Rows at or beyond this are flagged with no review. None if no row is."""
        return self._cut("flag")

    @property
    def clear_threshold(self) -> float | None:
        """Other rows at or beyond this are reviewed, and the rest pass. None if no row passes unreviewed."""
        return self._cut("clear")

    @property
    def accept_threshold(self) -> float | None:
        """With several classes, a row is answered when its best score is at or beyond this."""
        return self._cut("accept")

    @property
    def counts(self) -> dict[str, dict[str, float]]:
        """The rows, or their weight, by decision and then by truth, as in `counts["review"]["positive"]`.

        Several classes have "accept" and "review", and then "right" and "wrong".
        """
        return deepcopy(self._analysis.counts)

    @property
    def policy(self) -> Policy:
        """The cuts, to be saved and applied to new rows."""
        policy = exported(self._analysis)
        assert policy is not None
        return policy

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Advice about this result, each with a stable `code` and a `message`."""
        return findings(self._analysis)

    @cached_property
    def slices(self) -> Mapping[Any, Self]:
        """Each value of `by`, a tuple for several columns, with its triage at the same cuts."""
        return MappingProxyType({key: type(self)(each) for key, each in self._analysis.slices.items()})

    def metric(self, name: str) -> Estimate:
        """`review_rate`, `cost`, a metric that a cut can bound, read at that cut, or one that needs no cut.

        >>> import cutline as cl
        >>> ev = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
        >>> ev.triage(flag={"precision": 1}, clear={"recall": 1}).metric("review_rate").value
        0.5
        """
        return self._analysis.estimate(name)

    def plot(self, kind: str = "triage", ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the scores with both cuts, or for several classes the accuracy against the share answered.

        Any other `kind` is the evaluation's, at the flag cut. `style` is for lines.

        >>> import cutline as cl
        >>> ev = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
        >>> ev.triage(flag={"precision": 1}, clear={"recall": 1}).plot().figure.savefig("triage.png")
        """
        from cutline._views.plots import plot

        return plot(self._analysis, kind, ax, **style)

    def __repr__(self) -> str:
        return f"<cutline.Triage: {' '.join(rule(self._analysis.policy))}>"

    def _cut(self, side: str) -> float | None:
        return dict(zip(self._analysis.cuts, self._analysis.policy.cuts, strict=True)).get(side)
