"""What a result pickles as: a format number, and a plain state that names no private module or class.

A private object becomes a dict of its fields, with its name in `_CLASSES` under "__kind__". Those names and
fields are stored data: a new field needs a default, and a renamed one must still be read by its old name.
"""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.comparison import ComparisonAnalysis
from cutline._analysis.context import Context, Intervals
from cutline._analysis.monitoring.analysis import MonitoringAnalysis
from cutline._analysis.monitoring.request import WatchRequest
from cutline._analysis.multiclass import MulticlassAnalysis, constant_answer
from cutline._analysis.partition import Partition
from cutline._analysis.triage import AbstentionAnalysis, ThreeWayAnalysis
from cutline._errors import InputError
from cutline._old_pickles import upgrade
from cutline._policy.choice import Optimism
from cutline._policy.policy import Policy
from cutline._policy.reference import Reference, ScoreBands
from cutline._policy.triage import TriageRequest
from cutline._sources.builder import SourceRows, checksums, meaning
from cutline._sources.load import load
from cutline._sources.request import Request, Scores
from cutline._tally.backends.disk import DiskRows
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.batch import Batch, join, length
from cutline._tally.binary import BinaryProblem, Design
from cutline._tally.classes import with_best_column
from cutline._tally.known import rows_with_label
from cutline._tally.rows import Rows
from cutline._tally.sorting import Sides
from cutline._tally.view import View, reweigh
from cutline._tally.windows import sliced_as_before, sliced_by_window, with_window

# Whatever a pickle holds.
State = Any

_FORMAT, _KIND = 1, "__kind__"
_CLASSES: dict[str, type] = {
    "binary": BinaryAnalysis,
    "multiclass": MulticlassAnalysis,
    "comparison": ComparisonAnalysis,
    "three-way": ThreeWayAnalysis,
    "abstention": AbstentionAnalysis,
    "triage-request": TriageRequest,
    "monitoring": MonitoringAnalysis,
    "watch-request": WatchRequest,
    "reference": Reference,
    "score-bands": ScoreBands,
    "context": Context,
    "design": Design,
    "intervals": Intervals,
    "partition": Partition,
    "policy": Policy,
    "problem": BinaryProblem,
    "scores": Scores,
    "view": View,
}
# What `Rows.derive` may have done to rows on disk.
_CHANGES: dict[str, Callable[..., Batch]] = {
    "best": with_best_column,
    "constant": constant_answer,
    "known": rows_with_label,
    "reweigh": reweigh,
    "window": with_window,
    "by-window": sliced_by_window,
    "as-before": sliced_as_before,
}
_NAMES = {each: name for name, each in (_CLASSES | _CHANGES).items()}


def save(thing: object) -> dict[str, State]:
    """The state of an analysis or a policy. Rows that are shared are stored once."""
    return {"format": _FORMAT, "value": _plain(thing, {})}


def restore(state: dict[str, State]) -> State:
    """What `save` was given, by this release or an earlier one."""
    if "format" not in state:
        return upgrade(state, lambda part: _built(part, {}))
    if state["format"] > _FORMAT:
        raise InputError("unknown-format", "This was pickled by a later cutline. Upgrade to open it.")
    return _built(state["value"], {})


def _plain(thing: State, done: dict[int, State]) -> State:
    if type(thing) in (list, tuple):
        return type(thing)(_plain(each, done) for each in thing)
    if type(thing) is dict:
        return {key: _plain(each, done) for key, each in thing.items()}
    if id(thing) not in done and (record := _record(thing)):
        done[id(thing)] = _plain(record, done)
    return done.get(id(thing), thing)


def _record(thing: State) -> dict[str, State] | None:
    """One private object as a dict, or None for what pickles as itself. Spark's rows refuse to."""
    match thing:
        case MemoryRows():
            return {_KIND: "rows", "batch": thing.batch}
        case Optimism():
            return {_KIND: "optimism", "metric": thing.metric, "amount": thing.amount()}
        case SourceRows(request=None):
            return {_KIND: "rows", "batch": join(list(thing.batches("Saving")))}
        case SourceRows():
            request = {_KIND: "request", **vars(thing.request)}
            return {
                _KIND: "source",
                "request": request,
                "meaning": thing.meaning,
                "checksums": checksums(thing),
            }
        case DiskRows(origin=(rows, partial(func=change, args=arguments))):
            return {_KIND: "derived", "rows": rows, "change": _NAMES[change], "arguments": arguments}
        case DiskRows(origin=(rows, code)):
            return {_KIND: "slice", "rows": rows, "code": code}
    if type(thing) not in _NAMES:
        return None
    # `counted` can be counted again, `source` is the caller's own data, and `extras` are for one output.
    fields = {
        each.name: getattr(thing, each.name)
        for each in dataclasses.fields(thing)
        if each.name not in ("counted", "source", "extras")
    }
    if isinstance(thing, BinaryProblem) and thing.rows is None and thing.original is None:
        fields["ranked"] = list(thing.ranking.ranges(lambda block: block.sides))
    return {_KIND: _NAMES[type(thing)], **fields}


def _built(state: State, done: dict[int, State]) -> State:
    if type(state) in (list, tuple):
        return type(state)(_built(each, done) for each in state)
    if type(state) is not dict:
        return state
    if id(state) not in done:
        fields = {key: _built(each, done) for key, each in state.items() if key != _KIND}
        done[id(state)] = _BUILDERS[state[_KIND]](**fields) if _KIND in state else fields
    return done[id(state)]


def _problem(ranked: Sequence[Sides] | None = None, **fields: State) -> BinaryProblem:
    problem = BinaryProblem(**fields)
    if ranked is not None:
        sides = [(side, bool(truth)) for pair in ranked for truth, side in enumerate(pair)]
        rows = join([side | {"truth": np.full(length(side), truth)} for side, truth in sides])
        vars(problem)["ranking"] = MemoryRows(rows).rank(dict)
    return problem


def _read_again(request: Request, **saved: State) -> Rows:
    """The rows of a source that was too large to store, if they are what they were."""
    message = "The data was too large to be saved with this result, and has changed since. Evaluate it again."
    try:
        dataset = load(request)
    except InputError as error:
        if error.code == "disk-full":
            raise
        raise InputError("source-changed", f"{message} {error}") from None
    if saved != {"meaning": meaning(dataset), "checksums": checksums(dataset.rows)}:
        raise InputError("source-changed", message)
    return dataset.rows


_BUILDERS: dict[str, Callable[..., object]] = {
    **_CLASSES,
    "optimism": lambda metric, amount: Optimism(metric, lambda: amount),
    "problem": _problem,
    "rows": MemoryRows,
    "request": Request,
    "source": _read_again,
    "derived": lambda rows, change, arguments: rows.derive(partial(_CHANGES[change], *arguments)),
    "slice": lambda rows, code: rows.slice(code),
}
