"""Checked rows that are kept on the executors, a batch to a record."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn, TypeVar

import numpy as np

from cutline._tally.backends.memory import group_by_slice
from cutline._tally.backends.spark.groups import Groups, Prefetcher, only
from cutline._tally.backends.spark.ranking import Rankings, SparkRanking
from cutline._tally.backends.spark.shipping import Payload
from cutline._tally.backends.spark.store import Merge
from cutline._tally.batch import Array, Batch, take
from cutline._tally.ranking import Ranking
from cutline._tally.rows import Change, Rows

T = TypeVar("T")
_Cut = Callable[[Batch, range], Iterable[tuple[int, Batch]]]


@dataclass(frozen=True, eq=False)
class SparkRows(Rows):
    """The rows of one `group`. All the `groups` share their Spark jobs, through `answers` and `rankings`."""

    groups: Groups[Batch]
    slices: int
    # The rows in one range of a shuffle.
    range_size: int
    group: int = 0
    answers: Prefetcher = field(default_factory=lambda: Prefetcher({}))
    rankings: dict[Change, Rankings] = field(default_factory=dict)

    def __reduce__(self) -> NoReturn:
        self.groups.store.__reduce__()

    def map(self, work: Callable[[Batch], T]) -> Iterable[T]:
        return self.reduce(lambda batch: [work(batch)], operator.iadd)

    def reduce(self, work: Callable[[Batch], T], merge: Merge[T]) -> T:
        return self.answers.answer(self.groups, self.group, work, merge)

    def add_up(self, work: Callable[[Batch], Array]) -> Array:
        return self.reduce(work, np.add)

    def derive(self, change: Change) -> "SparkRows":
        return self._regrouped(1, lambda batch, wanted: [(0, change(batch))])

    def resliced(self, change: Change, slices: int) -> "SparkRows":
        return replace(self.derive(change), slices=slices)

    def slice(self, code: int) -> "SparkRows":
        return replace(self._first_slice, slices=0, group=code)

    def rank(self, view: Change) -> Ranking:
        is_new = view not in self.answers.sizes
        self.answers.sizes[view] = 0
        if is_new and self.groups.size > 1:
            # The view may be this slice's own, and of no use to the others.
            return self.derive(dict).rank(view)
        if view not in self.rankings:
            self.rankings[view] = Rankings(self.groups, view, self.range_size, Prefetcher(self.answers.sizes))
        return SparkRanking(self.rankings[view], self.group)

    @cached_property
    def _first_slice(self) -> "SparkRows":
        return self._regrouped(self.slices, _by_slice)

    def _regrouped(self, size: int, cut: _Cut) -> "SparkRows":
        """The first of the groups that `cut` makes of each batch of these rows."""
        split, own = self.groups.split, only(self.group)

        def split_again(key: int, item: Payload, wanted: range) -> Iterable[tuple[int, Batch]]:
            return (pair for _, batch in split(key, item, own) for pair in cut(batch, wanted))

        groups = Groups(self.groups.store, size, split_again)
        return SparkRows(groups, self.slices, self.range_size, answers=Prefetcher(self.answers.sizes))


def _by_slice(batch: Batch, wanted: range) -> Iterator[tuple[int, Batch]]:
    inside = (batch["slice"] >= wanted.start) & (batch["slice"] < wanted.stop)
    ordered, starts = group_by_slice(take(batch, np.flatnonzero(inside)))
    for code in np.flatnonzero(np.diff(starts)).tolist():
        yield code, take(ordered, np.s_[starts[code] : starts[code + 1]])
