"""Checked rows, wherever they are kept."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from cutline._tally.batch import Array, Batch
from cutline._tally.ranking import Ranking

T = TypeVar("T")
Change = Callable[[Batch], Batch]


class Rows(ABC):
    """Rows that are worked through a batch at a time. Work that is handed in must not refer to them."""

    @abstractmethod
    def map(self, work: Callable[[Batch], T]) -> Iterable[T]:
        """`work` done on each batch."""

    @abstractmethod
    def derive(self, change: Change) -> "Rows":
        """The rows with a picklable change made to each batch."""

    @abstractmethod
    def slice(self, code: int) -> "Rows":
        """The rows of one slice."""

    @abstractmethod
    def rank(self, view: Change) -> Ranking:
        """The ranking of the `truth` and `score` that a picklable view picks from each batch."""

    def resliced(self, change: Change, slices: int) -> "Rows":
        """The rows after a change that gives them other slices, of which this many can be asked for."""
        return self.derive(change)

    def add_up(self, work: Callable[[Batch], Array]) -> Array:
        """The sum of `work` over the batches."""
        return np.asarray(sum(self.map(work)))

    def reduce(self, work: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        """The results of `work` merged into one, in pairs of like size so that each is merged few times."""
        held: list[T] = []
        for index, result in enumerate(self.map(work), 1):
            held.append(result)
            while index % 2 == 0:
                held[-2:], index = [merge(held[-2], held[-1])], index // 2
        return functools.reduce(merge, held)
