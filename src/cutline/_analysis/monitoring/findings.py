"""What changed in a log, which of that explains a broken bound, and what is still waiting for labels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cutline._analysis.budget import Periods
from cutline._analysis.findings.policy import RULES
from cutline._analysis.monitoring.analysis import MonitoringAnalysis
from cutline._analysis.monitoring.series import Series, Watch
from cutline._errors import InputError
from cutline._findings import Finding
from cutline._inference.drift import Change
from cutline._policy.choice import Choice
from cutline._tally.batch import WEIGHT, Array
from cutline._words import counted, listed, number, percent, safe

_REMEDIES = {
    "ranking-decay": "retrain the model",
    "score-drift": "recalibrate the scores, or choose the threshold again on recent rows",
    "prevalence-shift": "choose the threshold again on recent rows",
    "scores-changed": "label some rows, since without labels the cause is unknown",
}
# Higher scores in both classes flag more rows. These metrics then rise, or fall.
_WITH_SCORES = dict.fromkeys(("recall", "npv", "fpr", "alert_rate"), 1) | dict.fromkeys(
    ("precision", "specificity", "fnr", "lr_positive", "lr_negative"), -1
)
# A cause is worth naming if it accounts for this share of a metric's move.
_WORTH_NAMING = 0.2
_MOST_DESCRIBED = 3

Labelled = tuple[int | None, Change]


def findings(watched: MonitoringAnalysis) -> tuple[Finding, ...]:
    """What was noticed in reading the log, each kind of change that it shows, and the labels it lacks."""
    analysis = watched.analysis
    # A log has the prevalence that the policy's rows were weighted to.
    sampling = tuple(name for name in watched.policy.sampling if name != "prevalence")
    judged = analysis.under(replace(watched.policy, sampling=sampling))
    messages = {code: RULES[code](judged) for code in ("other-scale", "other-sampling")}
    for code in _REMEDIES:
        if own := _clearest([each for each in watched.changes if each[1].code == code]):
            told = sorted(own[:_MOST_DESCRIBED], key=lambda each: each[1].last)
            sentences = [_described(watched, *each) for each in told]
            if len(own) > len(told):
                sentences.append(f"Other classes have {counted(len(own) - len(told), 'more such change')}.")
            if any(_still_shows(watched, *each) for each in own):
                sentences.append(f"It still shows: {_remedy(watched, code)}.")
            elif code != "scores-changed":
                sentences.append(f"The {watched.log.unit}s since, taken together, do not show it.")
            messages[code] = " ".join(sentences)
    messages |= {"budget-overflow": _overflow(watched), "labels-pending": _pending(watched)}
    return *analysis.context.findings, *(Finding(code, text) for code, text in messages.items() if text)


def explanation(watched: MonitoringAnalysis, watches: Sequence[Watch]) -> list[str]:
    """Sentences on why these bounds on all the rows are broken, and on what to do about the first."""
    causes = [_causes(watched, watch) for watch in watches]
    whys = {
        watch.series.title: _why(watched, watch, *own) for watch, own in zip(watches, causes, strict=True)
    }
    if len(set(whys.values())) == 1:
        sentences = [f"Why: {whys.popitem()[1]}"]
    else:
        sentences = [f"Why, for {title}: {why}" for title, why in whys.items()]
    code = next((changes[0].code for changes, _ in causes if changes), "prevalence-shift")
    meanwhile = " Until then, choose the threshold again on recent rows." * (
        code == "ranking-decay"
        and watches[0].series.metric.family == "threshold"
        and bool(watched.policy.cuts)
    )
    return [*sentences, f"What to do: {_remedy(watched, code)}.{meanwhile}"]


def latest_changes(watched: MonitoringAnalysis) -> list[str]:
    """What has changed and still shows at the end of the log, in words."""
    changes = (each for each in _clearest(watched.changes) if _still_shows(watched, *each))
    return list(dict.fromkeys(_cause(watched, change) for _, change in changes))


def _causes(watched: MonitoringAnalysis, watch: Watch) -> tuple[list[Change], bool]:
    """The changes behind a broken bound, the chief first, and whether prevalence explains most of it."""
    series, stretch = watch.series, watch.stretch
    during = [
        (label, change)
        for label, change in watched.changes
        if series.label in (None, label) and change.last >= stretch[0] and change.first <= stretch[-1]
    ]
    share = _share_of_prevalence(series, stretch)
    bearing = [each for each in _clearest(during)[::-1] if _bears_on(watch, each[1], share)]
    # A change that only touches the broken windows is no reason, where another runs through them.
    lasting = [each for each in bearing if watched.lasts(*each, stretch)]
    found = {change.code: change for _, change in lasting or bearing}
    is_mostly = share >= 0.5 and "prevalence-shift" in found
    order = dict.fromkeys(["prevalence-shift"] * is_mostly + list(_REMEDIES))
    return [found[code] for code in order if code in found], is_mostly


def _why(watched: MonitoringAnalysis, watch: Watch, changes: Sequence[Change], is_mostly_first: bool) -> str:
    if not watched.can_name_causes(watch.stretch):
        unknown = "that is unknown. It takes labels for all rows, and a policy with a full reference."
        return unknown + " The scores did change." * any(each.code == "scores-changed" for each in changes)
    if not changes:
        return "no one cause stands out. The change may be small, or the bound may never have been met."
    first, *others = (_cause(watched, change) for change in changes)
    return f"{'mostly, ' * is_mostly_first}{first}." + f" Also, {listed(others)}." * bool(others)


def _still_shows(watched: MonitoringAnalysis, label: int | None, change: Change) -> bool:
    """Whether a change was seen in the latest window that could show it, or is true of those since."""
    log = watched.log
    if change.code == "scores-changed":
        seen = (each.last for of, each in watched.changes if (of, each.code) == (label, change.code))
        return max(seen) == log.size - 1
    later = np.flatnonzero(log.complete() & log.ready & (np.arange(log.size) > change.last))
    return watched.lasts(label, change, later)


def _remedy(watched: MonitoringAnalysis, code: str) -> str:
    """A policy that answers with the best class has no threshold to choose again."""
    has_none = not watched.policy.cuts and code in ("score-drift", "prevalence-shift")
    return "recalibrate the scores, or retrain, on recent rows" if has_none else _REMEDIES[code]


def _described(watched: MonitoringAnalysis, label: int | None, change: Change) -> str:
    """One change as a sentence."""
    when, before, after = watched.log.span(change.first, change.last), change.before, change.after
    noun = "label" if watched.analysis.task == "multilabel" else "class"
    of = "" if label is None else f" for {noun} {safe(watched.analysis.context.names[label], 32)}"
    match change.code:
        case "prevalence-shift":
            effect = _effect_on_precision(watched, label, change)
            return (
                f"Positives{of} were {percent(after)} of rows {when}, and {percent(before)} in the "
                f"reference.{effect}"
            )
        case "score-drift":
            way = _way(watched, change)
            return (
                f"The scores{of} of positives and negatives alike ran {way} {when}. A row scored {way} than "
                f"a reference row of its class {percent(round(max(after, 1 - after), 2))} of the time."
            )
        case "ranking-decay":
            return (
                f"The ranking{of} was worse {when}: its AUC was about {number(after)}, and "
                f"{number(before)} in the reference."
            )
    return f"The scores{of} changed {when}, with a PSI of {number(after, 2)}."


def _clearest(changes: Sequence[Labelled]) -> list[Labelled]:
    """The surest sighting of each kind and direction of change in each class, the surest and latest first."""
    found: dict[object, Labelled] = {}
    for label, change in sorted(changes, key=lambda each: (each[1].p_value, -each[1].last)):
        found.setdefault((label, change.code, change.after > change.before), (label, change))
    return list(found.values())


def _share_of_prevalence(series: Series, windows: Array) -> float:
    """How much of a metric's move is gone at the reference's prevalence. NaN if that is unknown."""
    actual, adjusted = series.over(windows), series.at_reference_prevalence(windows)
    if series.reference is None or series.reference.value == actual:
        return math.nan
    return (adjusted - actual) / (series.reference.value - actual)


def _bears_on(watch: Watch, change: Change, share: float) -> bool:
    """Whether a change pushes the metric towards the wrong side of its bound."""
    metric, rises = watch.series.metric, change.after > change.before
    if change.code == "prevalence-shift":
        formula = watch.series.formula
        if formula is None or watch.series.log.analysis.task == "multiclass":
            return metric.name != "roc_auc"
        # The change itself must be the way that the stretch's own prevalence went.
        return share >= _WORTH_NAMING and rises == _is_commoner(watch.series, watch.stretch, change.before)
    if change.code == "score-drift":
        way = _WITH_SCORES.get(metric.name)
        return metric.family != "ranking" and (way is None or ((way > 0) == rises) != watch.at_least)
    return True


def _is_commoner(series: Series, windows: Array, before: float) -> bool:
    cells = series.tables.sums[windows, WEIGHT].sum(axis=0)
    return bool(cells[2:].sum() > before * cells.sum())


def _cause(watched: MonitoringAnalysis, change: Change) -> str:
    if change.code == "prevalence-shift" and watched.analysis.task == "multiclass":
        return "the mix of classes changed"
    more = "more" if change.after > change.before else "fewer"
    return {
        "prevalence-shift": f"there are {more} positives",
        "score-drift": f"the scores run {_way(watched, change)}",
        "ranking-decay": "the model ranks worse",
        "scores-changed": "the scores changed",
    }[change.code]


def _way(watched: MonitoringAnalysis, change: Change) -> str:
    return "higher" if (change.after > change.before) != watched.policy.lower_is_positive else "lower"


def _effect_on_precision(watched: MonitoringAnalysis, label: int | None, change: Change) -> str:
    """How much of a move in precision the prevalence accounts for."""
    if watched.analysis.task == "multiclass":
        return ""
    series = watched.series("precision")[label or 0]
    windows = change.first + np.flatnonzero(watched.log.complete()[change.first : change.last + 1])
    share, actual = _share_of_prevalence(series, windows), series.over(windows)
    if series.reference is None or not share >= _WORTH_NAMING:
        return ""
    move = "rise" if actual > series.reference.value else "fall"
    return (
        f" That is {'most' if share >= 0.5 else 'part'} of the {move} in precision, from "
        f"{number(series.reference.value)} to {number(actual)}: at the reference's prevalence it would be "
        f"{number(series.at_reference_prevalence(windows))}."
    )


def _overflow(watched: MonitoringAnalysis) -> str | None:
    request, analysis = watched.policy.request, watched.analysis
    if isinstance(request, Choice) and request.per and watched.policy.kind == "threshold" and analysis.rule:
        # A log that is shorter than the period says nothing of its budget.
        with suppress(InputError):
            workload = Periods(analysis, request.per).workload(
                request.at_most.get("alerts", math.inf), analysis.rule
            )
            return workload.sentences() if workload.over else None
    return None


def _pending(watched: MonitoringAnalysis) -> str | None:
    return " ".join(_waiting(watched)) or None


def _waiting(watched: MonitoringAnalysis) -> Iterator[str]:
    log = watched.log
    if len(delayed := np.flatnonzero(log.delayed)):
        yield f"label_delay holds back {counted(len(delayed), log.unit)}, from {log.name(delayed[0])}."
    missing = log.counts()[:, 0] * ~log.delayed
    if len(windows := np.flatnonzero(missing)):
        yield (
            f"{counted(int(missing.sum()), 'row has', 'rows have')} no label, in "
            f"{counted(len(windows), log.unit)} from {log.name(windows[0])}. A {log.unit} counts towards a "
            "bound only when every row that the metric rests on has its label."
        )
    if not log.has_label_column:
        name = watched.policy.columns.get("truth")
        lacks = f"The log has no column {safe(name)}" if isinstance(name, str) else "No labels were given"
        yield f"{lacks}: if it has labels, name them as y_true (--truth)."
    elif (log.counts()[windows[:-1], 1] > 0).any() and not log.complete().any():
        yield "If only a random sample is ever labelled, watch those rows alone, with their weights."
