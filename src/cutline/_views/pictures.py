"""Results as the plain data that plots and the report are drawn from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cutline._analysis.analysis import Analysis, refusal
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._errors import InputError, UnreachableError
from cutline._inference.cells import as_threshold_metric
from cutline._measures.registry import lookup
from cutline._policy.choice import Choice
from cutline._policy.thresholds import shortest_decimal
from cutline._tally.batch import Array
from cutline._tally.binary import BinaryProblem
from cutline._tally.block import distinct
from cutline._tally.sorting import Sides
from cutline._tally.table import FN, FP, CellSums
from cutline._views.charts.axes import score_axis
from cutline._views.charts.curves import CHARTS
from cutline._views.charts.grids import grid
from cutline._views.charts.subject import Histogram, Subject
from cutline._views.documents import document, of_estimate
from cutline._views.frames import sweep
from cutline._views.outline.classes import shown_classes
from cutline._views.outline.parts import called
from cutline._words import Document

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Result = Analysis | ComparisonAnalysis
# A model, or one class against the rest: its name, the expression that gives it, and its evaluation.
Member = tuple[str, str, BinaryAnalysis]

_ON_CURVES = ("fpr", "recall", "precision", "f1", "alert_rate")
_ON_SLIDER = ("recall", "precision", "specificity", "f1", "accuracy", "alerts")
_STOPS_OF_PLOT, _STOPS_OF_SLIDER, _STOPS_OF_PAGE = 4000, 1000, 1600
_MOST_CLASSES, _BINS = 10, 40


def report(result: Result, asked: Sequence[str], checked: Document | None = None) -> str:
    from cutline._views.report import render

    doc = document(result, asked, "report")
    members = _members(result, doc)
    limit = min(_STOPS_OF_SLIDER, max(_STOPS_OF_PAGE // max(len(members), 1), 20))
    return render(doc, [_explorable(member, limit, asked) for member in members], asked, checked)


def plot(result: Result, kind: str, ax: "Axes | None", **style: Any) -> "Axes":
    if kind not in ("confusion", *CHARTS):
        raise InputError("bad-argument", f"There is no plot {kind!r}. Try confusion, {', '.join(CHARTS)}.")
    from cutline._views.plots import draw_chart, draw_grid

    if isinstance(result, ComparisonAnalysis) and result.models[result.reference].task != "binary":
        raise InputError(
            "unsupported",
            "Models of several classes are plotted one at a time: "
            f".models[{result.reference!r}].plot({kind!r}).",
        )
    if kind == "confusion":
        if (table := grid(_values(result))) is None:
            raise refusal("plot a confusion matrix", "threshold")
        return draw_grid(table, ax, **style)
    members = _members(result)
    contexts = [analysis.context for _, _, analysis in members]
    if kind not in ("roc", "pr") and all(context.scores is None for context in contexts):
        raise refusal(f"plot {kind}", "scores")
    if kind == "calibration" and not any(context.has_probabilities for context in contexts):
        raise refusal("plot calibration", "probabilities")
    if kind == "cost":
        as_threshold_metric(lookup("cost"), members[0][2].design)  # refuses without costs
    subjects = []
    for member in members:
        analysis = member[2]
        has_curve = analysis.problem.has_scores and kind != "calibration"
        subject = _subject(member)
        if has_curve:
            keys = analysis.problem.stops(_STOPS_OF_PLOT)
            subject = _with_curve(subject, analysis, keys, analysis.problem.tables(keys))
        extend = {"scores": _with_histogram, "calibration": _with_calibration}.get(kind)
        subjects.append(extend(subject, analysis) if extend else subject)
    chart = CHARTS[kind](subjects)
    if isinstance(result, Analysis) and len(result.classes) > _MOST_CLASSES:
        chart = replace(chart, title=f"{chart.title}: the {_MOST_CLASSES} worst of {len(result.classes):,}")
    return draw_chart(chart, ax, **style)


def _values(result: Result) -> Document:
    if isinstance(result, ComparisonAnalysis):
        return {"models": {name: _values(analysis) for name, analysis in result.models.items()}}
    assert isinstance(result, Analysis)
    return document(result.bare(), detail="summary")


def _members(result: Result, doc: Document | None = None) -> list[Member]:
    found: list[tuple[str, str, Result]]
    if isinstance(result, ComparisonAnalysis):
        found = [(name, f"result.models[{name!r}]", analysis) for name, analysis in result.models.items()]
    elif isinstance(result, BinaryAnalysis):
        columns = result.context.columns
        column = columns.get("score") or columns.get("pred")
        found = [(column if isinstance(column, str) else "Model", "result", result)]
    else:
        assert isinstance(result, Analysis)
        doc = doc or _values(result)
        parts = dict(zip(doc["per_class"], zip(result.classes, result.per_class, strict=True), strict=True))
        shown = (parts[key] for key in shown_classes(doc, _MOST_CLASSES))
        found = [
            (analysis.context.names[1], f"result.per_class[{label!r}]", analysis) for label, analysis in shown
        ]
    return [(name, call, analysis) for name, call, analysis in found if isinstance(analysis, BinaryAnalysis)]


def _subject(member: Member) -> Subject:
    name, call, analysis = member
    context = analysis.context
    negative, positive = (called(each, context.columns.get("truth")) for each in context.names)
    names = [*_ON_CURVES, "roc_auc", "average_precision", *(["cost"] if context.costs else [])]
    return Subject(
        name=name,
        call=call,
        positive=positive,
        negative=negative,
        share=analysis.positive_share,
        is_rare=analysis.is_rare,
        lower_is_positive=analysis.problem.view.reverse,
        threshold=analysis.threshold,
        costs=context.costs,
        values={each: analysis.measure(lookup(each)).value for each in names},
    )


def _with_curve(
    subject: Subject, analysis: BinaryAnalysis, keys: Array, tables: Sequence[CellSums]
) -> Subject:
    design = analysis.design
    mass = np.array([table.mass() for table in tables]).T
    thresholds = analysis.problem.view.keys(keys).astype(float)
    curve = {
        "threshold": np.r_[np.nan, thresholds],
        "fp": mass[FP] * design.unit,
        "fn": mass[FN] * design.unit,
    }
    for name in [*_ON_CURVES, *(["cost"] if subject.costs else [])]:
        metric = as_threshold_metric(lookup(name), design)
        assert metric is not None
        if metric.priced:
            mass = (np.array([table.mass(priced=True) for table in tables]) * metric.factors(design)).T
            curve |= {"fp_cost": mass[FP], "fn_cost": mass[FN]}
        curve[name] = metric.value(mass)
    return replace(subject, curve=curve, score_axis=score_axis(thresholds, analysis.is_rare))


def _with_histogram(subject: Subject, analysis: BinaryAnalysis) -> Subject:
    if not subject.curve:
        return subject
    edges, first = subject.score_axis.edges(_BINS), 0.0 if subject.lower_is_positive else 1.0
    flagged = sweep(analysis.problem, edges[1:-1])
    positives, negatives = (
        np.abs(np.diff(np.r_[first, flagged[rate].to_numpy(), 1 - first])) for rate in ("recall", "fpr")
    )
    return replace(subject, histogram=Histogram(edges, np.nan_to_num(positives), np.nan_to_num(negatives)))


def _with_calibration(subject: Subject, analysis: BinaryAnalysis) -> Subject:
    if not analysis.context.has_probabilities:
        return subject
    bins = [
        (each.mean_score, each.observed.value, each.observed.low, each.observed.high)
        for each in analysis.calibration_bins
    ]
    return replace(subject, calibration=np.array(bins, float).T)


def _explorable(member: Member, limit: int, asked: Sequence[str]) -> Subject:
    """A subject with all that the report shows of it, the slider's stops included."""
    subject, analysis = _subject(member), member[2]
    problem, view = analysis.problem, analysis.problem.view
    if not problem.has_scores:
        return subject
    presets = _presets(analysis)
    named = {name: each.point.rule.key for name, each in presets.items() if each.point}
    keys = np.array([key for key in named.values() if key is not None], view.dtype)
    keys = distinct(np.concatenate([problem.stops(limit), keys]))[::-1]
    places = {name: 0 if key is None else int((keys >= key).sum()) for name, key in named.items()}
    texts = [None, *_texts(problem, keys)]
    # A threshold that was given reads as it was given, and a guaranteed one as the summary has it.
    for name in ("Default", "Start", "Chosen"):
        if places.get(name):
            texts[places[name]] = presets[name].threshold_text
    tables = problem.tables(keys)
    moving = [name for name in asked if as_threshold_metric(lookup(name), analysis.design)]
    metrics = dict.fromkeys([*_ON_SLIDER, *(["cost"] if subject.costs else []), *moving])
    stops = []
    for key, text, table in zip([None, *keys], texts, tables, strict=True):
        at = analysis.at_key(key, table)
        estimates = {name: of_estimate(at.estimate(name)) for name in metrics}
        stops.append({"text": text, "confusion": vars(at.confusion), "metrics": estimates})
    subject = _with_calibration(
        _with_histogram(_with_curve(subject, analysis, keys, tables), analysis), analysis
    )
    return replace(subject, stops=stops, presets=places or {"Start": 0})


def _presets(analysis: BinaryAnalysis) -> dict[str, BinaryAnalysis]:
    """The thresholds that have a button. The slider opens at the first."""
    presets = {}
    if analysis.choice is not None or analysis.threshold is not None:
        presets["Start" if analysis.choice is None else "Chosen"] = analysis
    if "Start" not in presets and analysis.context.has_probabilities:
        presets["Default"] = analysis.at(0.5)
    with suppress(UnreachableError):
        presets["Best F1"] = analysis.bare().choose(Choice(maximize="f1"))
    if analysis.context.costs:
        presets["Least cost"] = analysis.bare().choose(Choice(minimize="cost"))
    return presets


def _texts(problem: BinaryProblem, keys: Array) -> list[str]:
    """For each key, the shortest decimal that flags the same rows. It takes one pass for all of them."""

    def nearest_under(sides: Sides) -> Array:
        places = [(side["score"], side["score"].searchsorted(keys) - 1) for side in sides]
        return np.concatenate([scores[np.unique(at[at >= 0])] for scores, at in places])

    # A given threshold lies between two scores. Counting it as one keeps the texts in order.
    view, under = problem.view, distinct(np.concatenate([keys, *problem.ranking.parts(nearest_under)]))
    return [
        shortest_decimal(view.threshold(key), view.threshold(under[at - 1]) if at else None, view.reverse)
        for key, at in zip(keys, under.searchsorted(keys), strict=True)
    ]
