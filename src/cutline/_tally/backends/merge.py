"""A ranking larger than memory: sorted runs on disk, merged one range of scores at a time."""

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from cutline._tally.backends.spill import Spill, Stored, call
from cutline._tally.batch import CHANNELS, Array, Batch, filled, join, length, masses, take
from cutline._tally.block import Block, cut_into_ranges, distinct, run_starts, sum_between, totals
from cutline._tally.progress import track
from cutline._tally.ranking import Ranking, Tally, offsets
from cutline._tally.rows import Change
from cutline._tally.sorting import Sides, sort_by_class, sort_sides
from cutline._tally.threads import cores, spread

if TYPE_CHECKING:
    from cutline._tally.backends.spill import DiskRows

T = TypeVar("T")

# Sorting a run takes several copies of it, beside what the reader and the tallies hold.
RUNS_IN_BUDGET = 8


@dataclass(frozen=True)
class _Run:
    """One stored side, with every `stride`-th score at hand to find a range in it."""

    stored: Stored
    marks: Array
    stride: int

    def between(self, spill: Spill, low: Any, high: Any) -> Batch:
        first = 0 if low is None else max(int(np.searchsorted(self.marks, low)) - 1, 0)
        last = len(self.marks) if high is None else int(np.searchsorted(self.marks, high))
        side = spill.get(self.stored, first * self.stride, last * self.stride)
        return take(
            side, slice(*(None if end is None else side["score"].searchsorted(end) for end in (low, high)))
        )


class DiskRanking(Ranking):
    """Blocks in the rows' spill, read back a few at a time."""

    # Each slice has a ranking, and all their tallies together could be as large as the data.
    _with_tallies: ClassVar[deque["weakref.ref[DiskRanking]"]] = deque()

    def __init__(self, rows: "DiskRows", view: Change) -> None:
        self._rows, self._view = rows, view
        self._stored: list[list[Stored]] = []
        sums = []
        for sides in _ranges(rows, view):
            for block in cut_into_ranges(sides):
                self._stored.append([rows.spill.put(side) for side in block])
                sums.append(totals(block))
        self._above, self.total = offsets(sums)

    def __reduce__(self) -> tuple[Any, ...]:
        return call, (self._rows, "rank", self._view)

    def ranges(self, work: Callable[[Block], T]) -> Iterable[T]:
        def one(index: int) -> T:
            negatives, positives = map(self._rows.spill.get, self._stored[index])
            return work(Block((negatives, positives), self._above[index], self.total))

        blocks, step = range(len(self._stored)), 16 * cores()
        for start in track(blocks[::step], "Counting", len(blocks[::step])):
            yield from spread(one, blocks[start : start + step])

    def tally(self) -> Tally:
        if "_tally" not in vars(self):
            self._with_tallies.append(weakref.ref(self))
            if len(self._with_tallies) > 4 and (oldest := self._with_tallies.popleft()()) is not None:
                vars(oldest).pop("_tally", None)
        return self._tally


def _ranges(rows: "DiskRows", view: Change) -> Iterator[Sides]:
    """Sorted sides in ranges of score that fit the budget, highest first."""
    size, scratch = rows.budget // RUNS_IN_BUDGET, None
    runs: list[list[_Run]] = []
    try:
        for batch, is_last in _gathered(map(view, rows.batches("Sorting")), size):
            sides = sort_by_class(batch)
            if is_last and not runs:
                yield sides
                return
            scratch = scratch or Spill()
            runs.append([_store(scratch, side, length(batch)) for side in without_ties(sides)])
        assert scratch is not None
        marks = np.sort(np.concatenate([run.marks for pair in runs for run in pair]))
        step = max(len(marks) // len(runs), 1)
        cuts = [None, *distinct(marks[step::step])[::-1], None]
        for high, low in track(pairwise(cuts), "Merging", len(cuts) - 1):
            parts = alike([run.between(scratch, low, high) for pair in runs for run in pair])
            sides = join(parts[0::2]), join(parts[1::2])
            del parts
            yield sort_sides(sides)
    finally:
        if scratch is not None:
            scratch.close()


def _gathered(batches: Iterator[Batch], size: int) -> Iterator[tuple[Batch, bool]]:
    """Batches joined up to about `size` bytes, each with whether it is the last."""
    held: list[Batch] = []
    taken = 0
    for batch in batches:
        if held and taken >= size:
            full, held, taken = join(held), [], 0
            yield full, False
        held.append({"truth": batch["truth"], "score": batch["score"], **masses(batch)})
        taken += sum(column.nbytes for column in held[-1].values())
    yield join(held), True


def without_ties(sides: Sides) -> Iterator[Batch]:
    """Tied rows as one. A tie cannot be split between ranges, so a large one would not fit in memory."""
    for side in sides:
        scores = side["score"]
        longest = max(len(scores) // 1024, 1)
        if not np.any(scores[longest:] == scores[:-longest]):
            yield side
            continue
        starts = run_starts(scores)
        sums = sum_between(side, np.append(starts, len(scores)))
        yield {"score": scores[starts], **dict(zip(CHANNELS, sums, strict=False))}


def _store(spill: Spill, side: Batch, rows: int) -> _Run:
    stride = max(rows // 4096, 1)
    return _Run(spill.put(side), side["score"][::stride].copy(), stride)


def alike(sides: list[Batch]) -> list[Batch]:
    """The sides with the same channels, since merging ties gives some of them more."""
    names = dict.fromkeys(name for side in sides for name in side)
    return [{name: filled(side, name) for name in names} for side in sides]
