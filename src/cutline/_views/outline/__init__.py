"""What a summary says, as sections of sentences and tables. The terminal and the notebook only lay it out."""

from collections.abc import Sequence

from cutline._views.outline import binary, classes, comparison, parts, slices
from cutline._views.outline.parts import Section
from cutline._words import Document

# The metrics that a summary can show, and that it or a report can show for a slice. No other is worked out.
IN_SUMMARY = {
    *" ".join(parts.USUAL.values()).split(),
    *(f"{name}_{kind}" for name in classes.REPORTED for kind in ("macro", "weighted")),
}
IN_SLICES = {metric for usual in slices.USUAL.values() for metric in usual}


def outline(doc: Document, metrics: Sequence[str] = ()) -> list[Section]:
    """The summary of an evaluation, a comparison or a verdict, showing `metrics` whatever else it shows."""
    if "verdict" in doc:
        sections = comparison.verdict(doc)
    elif "models" in doc:
        sections = comparison.sections(doc, metrics)
    else:
        sections = (binary if doc["task"] == "binary" else classes).sections(doc, metrics)
    return [section for section in sections if section]
