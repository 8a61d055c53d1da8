"""The report: one HTML page that holds everything it needs."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from cutline import _words as words
from cutline._measures.registry import lookup
from cutline._views.charts.grids import grid
from cutline._views.charts.subject import Subject
from cutline._views.outline import comparison, parts
from cutline._views.report import explorer, opening, tables
from cutline._words import Document

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": False, "allow_nan": False}
_TEMPLATES.globals.update(words=words, lookup=lookup, outcome=parts.outcome)


def render(doc: Document, subjects: Sequence[Subject], asked: Sequence[str], checked: Document | None) -> str:
    """The page of an evaluation or a comparison, with a slider over those `subjects` that have scores."""
    models = doc.get("models", {"Model": doc})
    first = next(iter(models.values()))
    scorecard = tables.scorecard(models, asked)
    data = explorer.data(subjects, "models" in doc) if any(subject.curve for subject in subjects) else None
    # A page with no chart is spared 4.7 MB.
    plotly = (files("plotly") / "package_data/plotly.min.js").read_text("utf-8") if data else ""
    return _TEMPLATES.get_template("page.html").render(
        doc=first,
        is_comparison="models" in doc,
        title=opening.title(doc),
        facts=opening.facts(doc),
        checks=checked and comparison.verdict(checked)[0],
        verdict=opening.verdict(doc),
        direction=parts.direction(doc),
        findings=parts.owned_findings(models),
        scorecard=scorecard,
        differences=[tables.differences(each, models, asked) for each in doc.get("differences", ())],
        folds=tables.folds(doc, asked),
        grid=grid(doc),
        classes=tables.classes(models),
        slices=tables.slices(models, asked),
        others=tables.others(models, asked),
        subjects=[subject for subject in subjects if subject.curve],
        data=data,
        plotly=plotly,
    )
