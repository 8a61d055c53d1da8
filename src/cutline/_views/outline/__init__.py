"""What a summary says, as sections of sentences and tables. The terminal and the notebook only lay it out."""

from collections.abc import Sequence

from cutline._views.outline import binary, classes, comparison
from cutline._views.outline.parts import Section
from cutline._views.words import Document


def outline(doc: Document, metrics: Sequence[str] = ()) -> list[Section]:
    """The summary of an evaluation, a comparison or a verdict, showing `metrics` whatever else it shows."""
    if "verdict" in doc:
        sections = comparison.verdict(doc)
    elif "models" in doc:
        sections = comparison.sections(doc, metrics)
    else:
        sections = (binary if doc["task"] == "binary" else classes).sections(doc, metrics)
    return [section for section in sections if section]
