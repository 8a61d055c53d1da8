"""Triage: what is done with the rows, how many get each decision, and how well that serves."""

from collections.abc import Iterator, Sequence

from cutline._analysis.triage import TriageAnalysis
from cutline._measures.registry import lookup
from cutline._policy.fields import promised
from cutline._policy.triage import BOUNDED
from cutline._policy.wording import chosen_for, rule
from cutline._views.charts.triage import triage_chart
from cutline._views.outline import about
from cutline._views.outline.showing import Showing
from cutline._views.sections import Row, Section, Table
from cutline._views.wording import cell, interval_title, model_column, sides
from cutline._words import counted, percent, safe, total

_MOST_SLICES = 8
_MAIN = ("cost", "review_rate", "accuracy", "precision", "specificity", "recall", "npv")
_READ_AT = {"flag": "flag cut", "clear": "clear cut", "accept": "answered rows"}
_MEANINGS = {
    "flag": "Reviewed rows count as passed.",
    "clear": "Reviewed rows count as flagged.",
    "accept": "Reviewed rows are left out.",
}


def triage_outline(
    analysis: TriageAnalysis, asked: Sequence[str] = (), is_page: bool = False
) -> list[Section]:
    """The sections of a triage, with the `asked` metrics whatever else they show."""
    show, wanted = Showing(analysis, asked, is_page), wanted_metrics(analysis, asked)
    sections = [
        *about.rows(show),
        Section(
            "rule", "", [*chosen_for(analysis.policy), *rule(analysis.policy), *_workload(analysis)], "lead"
        ),
        Section("decisions", "Decisions", [_decisions(show, analysis)], "opening"),
        Section("metrics", "How well it serves", [_metrics(show, analysis, wanted)], "opening"),
        Section("cuts", "The cuts", [triage_chart(analysis)] if is_page else [], "body"),
        *_slices(show, analysis, wanted),
        *about.advice(show),
    ]
    return [section for section in sections if section.blocks]


def triage_title(analysis: TriageAnalysis) -> str:
    model = safe(model_column(analysis) or "the model")
    return (
        f"Flag, review or pass, by {model}"
        if analysis.task == "binary"
        else f"When {model} is sure enough to answer"
    )


def wanted_metrics(analysis: TriageAnalysis, asked: Sequence[str]) -> list[str]:
    """The metrics that were asked for, and those that the request bounds."""
    at_least, at_most, _ = promised(analysis.policy)
    return list(dict.fromkeys([*(lookup(name).name for name in asked), *at_least, *at_most]))


def _workload(analysis: TriageAnalysis) -> list[str]:
    return [analysis.workload.sentences("review")] if analysis.workload else []


def _decisions(show: Showing, analysis: TriageAnalysis) -> Table:
    truths = list(map(show.name, sides(analysis))) if analysis.task == "binary" else ["right", "wrong"]
    everything = sum(sum(own.values()) for own in analysis.counts.values())
    rows = [
        Row(
            show.heading(decision),
            [
                total(sum(own.values())),
                percent(min(sum(own.values()) / everything, 1)),
                *map(total, own.values()),
            ],
        )
        for decision, own in analysis.counts.items()
    ]
    return Table(["", show.heading("rows"), show.heading("share"), *truths], rows)


def _metrics(show: Showing, analysis: TriageAnalysis, wanted: Sequence[str]) -> Table:
    usual = [name for name in analysis.usual if show.is_page or name in _MAIN]
    estimates = {name: analysis.estimate(name) for name in [*usual, *wanted]}
    side_of = {name: side for side in analysis.cuts for name in BOUNDED[side]}
    rows = [
        Row(
            show.metric(name),
            [cell(name, estimate), _READ_AT.get(side_of.get(name, ""), "")],
            f"{lookup(name).meaning} {_MEANINGS.get(side_of.get(name, ''), '')}".strip(),
        )
        for name, estimate in estimates.items()
    ]
    header = [show.corner, show.heading("value"), show.heading("read at")]
    return Table(header, rows, align="<><", interval_title=interval_title(estimates.values()))


def _slices(show: Showing, analysis: TriageAnalysis, wanted: Sequence[str]) -> Iterator[Section]:
    if not analysis.slices:
        return
    partition, names = analysis.context.slices, list(dict.fromkeys(["review_rate", *wanted]))
    keys = list(analysis.slices)
    is_cut = len(keys) > _MOST_SLICES and not show.is_page
    largest = set(
        sorted(keys, key=lambda key: -analysis.slices[key].size)[: _MOST_SLICES if is_cut else None]
    )
    rows = [
        Row(
            ", ".join(map(show.name, partition.values(key).values())),
            [total(part.size), *(cell(name, part.estimate(name)) for name in names)],
        )
        for key, part in analysis.slices.items()
        if key in largest
    ]
    by = ", ".join(map(show.name, partition.columns))
    more = ". Here are the largest; the JSON (--json) has them all" if is_cut else ""
    caption = f"{counted(len(keys), 'slice')} by {by}{more}:"
    header = [by, show.heading("rows"), *map(show.metric, names)]
    yield Section("slices", "Each slice", [Table(header, rows, caption, "<>" + "<" * len(names))])
