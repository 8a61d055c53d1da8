"""The report: one HTML page that holds everything it needs."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from cutline import _words
from cutline._analysis.verdict import Check
from cutline._measures.registry import lookup
from cutline._views.charts.subject import subjects_in
from cutline._views.outline import about, outline
from cutline._views.outline.showing import Showing
from cutline._views.outline.verdict import gate
from cutline._views.report import explorer
from cutline._views.report.slider import Slider
from cutline._views.selection import Analysed
from cutline._views.wording import OUTCOMES

_STOPS_OF_SLIDER, _STOPS_OF_PAGE, _FEWEST_STOPS = 1000, 1600, 20
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": False, "allow_nan": False}
_TEMPLATES.globals.update(words=_words, lookup=lookup, outcomes=OUTCOMES)
_TEMPLATES.tests["a"] = lambda block, kind: type(block).__name__ == kind


def report(result: Analysed, asked: Sequence[str], checks: Sequence[Check] = ()) -> str:
    """The page of an evaluation or a comparison. It opens with a gate's `checks`, if there are any."""
    show, subjects = Showing(result, asked, is_page=True), subjects_in(result)
    limit = min(_STOPS_OF_SLIDER, max(_STOPS_OF_PAGE // max(len(subjects), 1), _FEWEST_STOPS))
    sliders = [Slider(each.name, each.call, each.analysis, limit) for each in subjects]
    data = explorer.data(show, sliders) if any(each.has_scores for each in sliders) else None
    return _TEMPLATES.get_template("page.html").render(
        show=show,
        title=about.title(show),
        facts=about.facts(show),
        sections=[*([gate(checks)] if checks else []), *outline(result, asked, is_page=True)],
        subjects=[each for each in sliders if each.has_scores],
        data=data,
        # A page with no chart is spared 4.7 MB.
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8") if data else "",
    )
