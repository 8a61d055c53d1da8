"""What is said of a result, as sections. A new one is a function that yields it, listed in `_SECTIONS`."""

from collections.abc import Sequence

from cutline._analysis.triage import TriageAnalysis
from cutline._views.outline import (
    about,
    binary,
    classes,
    comparison,
    grids,
    metrics,
    opening,
    slices,
    validation,
)
from cutline._views.outline.showing import Showing
from cutline._views.outline.triage import triage_outline
from cutline._views.sections import Section
from cutline._views.selection import Analysed

# In the order of the text. The page keeps that order within each of its places.
_SECTIONS = (
    about.rows,
    opening.lead,
    binary.outcomes,
    binary.thresholds,
    comparison.outcomes,
    comparison.swaps,
    validation.threshold,
    binary.costs,
    metrics.scorecard,
    metrics.folds,
    comparison.differences,
    grids.outcomes,
    classes.report,
    classes.mistakes,
    slices.slices,
    validation.gaps,
    validation.gains,
    validation.mistakes,
    validation.measures,
    metrics.others,
    about.advice,
)


def outline(result: Analysed, asked: Sequence[str] = (), is_page: bool = False) -> list[Section]:
    """The sections of a result, with the `asked` metrics whatever else they show."""
    if isinstance(result, TriageAnalysis):
        return triage_outline(result, asked, is_page)
    show = Showing(result, asked, is_page)
    return [section for build in _SECTIONS for section in build(show) if section.blocks]
