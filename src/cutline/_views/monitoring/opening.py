"""The answer in words: whether the bounds hold, since when one has not, why, and what to do."""

import numpy as np

from cutline._analysis.monitoring.analysis import MonitoringAnalysis
from cutline._analysis.monitoring.findings import explanation, latest_changes
from cutline._analysis.monitoring.series import Watch
from cutline._policy.fields import promised
from cutline._views.sections import Point, Section
from cutline._words import counted, listed, number, percent, some

_TONES = {"alarm": "fail", "no-alarm": "pass", "too-early": "inconclusive"}
_MOST_TOLD = 3


def opening(watched: MonitoringAnalysis) -> Section:
    """The first sentence is the headline. The promise about false alarms comes last, as a lesser point."""
    subject = "the promise" if watched.origin == "policy" else "a bound"
    if watched.broken:
        sentences = [f"ALARM: {subject} is broken.", *_broken(watched)]
    elif watched.status == "no-alarm":
        sentences = [f"NO ALARM: there is no sign that {subject} is broken.", *_unbroken(watched)]
    else:
        sentences = [f"TOO EARLY to tell: no {watched.log.unit} can be judged yet.", *_warning(watched)]
        if (watched.log.complete() & watched.log.ready).any():
            names = some(list(dict.fromkeys(each.series.metric.name for each in watched.watches)))
            sentences.insert(1, f"The rows with labels leave {names} undefined.")
    return Section("status", "", [*sentences, *map(Point, _terms(watched))], "lead", _TONES[watched.status])


def _broken(watched: MonitoringAnalysis) -> list[str]:
    of_all = [each for each in watched.broken if each.series.part is None]
    told = (of_all or watched.broken)[:_MOST_TOLD]
    sentences = [_breach(each) for each in told]
    if of_all:
        sentences += explanation(watched, told)
    else:
        sentences += [
            "The rows as a whole show no such sign. A slice may never have met a bound that was set on all.",
            "What to do: choose a threshold on that slice's recent rows, or retrain the model.",
        ]
    if others := [each.series.title for each in watched.broken if each not in told]:
        sentences.append(f"Also broken: {some(others, 80)}.")
    return sentences


def _warning(watched: MonitoringAnalysis) -> list[str]:
    changes = latest_changes(watched)
    return [f"In the latest {watched.log.unit}s, though, {listed(changes)}."] if changes else []


def _breach(watch: Watch) -> str:
    assert watch.breach is not None
    series, log, stretch = watch.series, watch.series.log, watch.stretch
    before = f" ({number(series.reference.value)} in the reference)" if series.reference else ""
    since, by = watch.breach.since, watch.breach.by
    text = (
        f"{series.title} must be {watch.limit}, but was {number(series.over(stretch))} "
        f"{log.span(stretch[0], stretch[-1])}{before}. The {log.unit} of {log.name(by)} raised the alarm"
        + ("." if since == by else f", and the bound most likely broke in that of {log.name(since)}.")
    )
    later = np.flatnonzero(watch.judged & (np.arange(log.size) > stretch[-1]))
    if len(later):
        text += (
            f" After the {log.unit} of {log.name(stretch[-1])} it is {number(series.over(later))}, over "
            f"{counted(len(later), log.unit)}. An alarm stands for as long as the log has the rows that "
            "raised it."
        )
    return text


def _unbroken(watched: MonitoringAnalysis) -> list[str]:
    of_all, unit = [each for each in watched.watches if each.series.part is None], watched.log.unit
    judged = {each: each.series.over(np.flatnonzero(each.judged)) for each in of_all if each.judged.any()}
    sentences = [
        f"{watch.series.title} must be {watch.limit}, and is {number(value)} over "
        f"{counted(int(watch.judged.sum()), unit)}, up to that of "
        f"{watched.log.name(np.flatnonzero(watch.judged)[-1])}."
        + " That falls short, but so far chance could explain it."
        * bool(watch.misses(value))
        for watch, value in sorted(judged.items(), key=lambda pair: not pair[0].misses(pair[1]))[:_MOST_TOLD]
    ]
    if waiting := [each.series.title for each in of_all if each not in judged]:
        sentences.append(f"It is too early to tell for {some(waiting, 60)}.")
    return [
        *sentences,
        *_warning(watched),
        "No alarm is not proof: a small or a recent fall takes more rows to show.",
    ]


def _terms(watched: MonitoringAnalysis) -> list[str]:
    """What the bounds are, and what is and is not promised of the alarm."""
    log, risk = watched.log, percent(round(1 - watched.request.confidence, 12))
    if watched.origin == "reference":
        terms = [
            "The policy bounds no rate, so the bounds are the lower ends of its reference's intervals. "
            "Those are estimates, and carry no promise about false alarms."
        ]
    else:
        about = "" if all(each.is_exact for each in watched.watches) else "about "
        terms = [f"While the bounds hold, the chance of ever raising an alarm is at most {about}{risk}."]
    if watched.origin != "given" and (totals := promised(watched.policy)[2]):
        terms.append(f"The policy's limit on {listed(totals)} is a total, which raises no alarm.")
    if log.is_open and not log.delayed[-1]:
        terms.append(
            f"The {log.unit} of {log.name(log.size - 1)} is not over in this log, so it is not judged yet."
        )
    return terms
