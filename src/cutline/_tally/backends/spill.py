"""Rows that do not fit in memory, kept in a temporary file."""

import errno
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cutline._errors import InputError
from cutline._tally.backends.memory import MemoryRows, group_by_slice
from cutline._tally.batch import Array, Batch, length
from cutline._tally.progress import track
from cutline._tally.rows import Change, Rows

if TYPE_CHECKING:
    from cutline._tally.ranking import Ranking

T = TypeVar("T")


@dataclass(frozen=True)
class Stored:
    """Where a batch lies in a spill: each column's offset, type and shape for one row."""

    columns: dict[str, tuple[int, np.dtype[Any], tuple[int, ...]]]
    rows: int


class Spill:
    """A file without a name, which the system removes however the process ends."""

    def __init__(self) -> None:
        try:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the result
        except OSError as error:
            raise no_room(error) from None
        self._lock, self._size = threading.Lock(), 0
        self.close = weakref.finalize(self, self._file.close)

    def put(self, batch: Batch) -> Stored:
        """Append a batch."""
        columns = {}
        for name, column in batch.items():
            data = np.ascontiguousarray(column.T).reshape(-1).view(np.uint8).data
            with self._lock:
                columns[name] = (self._file.seek(self._size), column.dtype, column.shape[:-1])
                self._size += len(data)
                try:
                    while data:
                        data = data[self._file.write(data) :]
                except OSError as error:
                    raise no_room(error) from None
        return Stored(columns, length(batch))

    def get(self, stored: Stored, start: int = 0, stop: int | None = None) -> Batch:
        """Read a batch, or some of its rows, back."""
        rows = (stored.rows if stop is None else min(stop, stored.rows)) - start
        batch = {}
        for name, (offset, dtype, shape) in stored.columns.items():
            column = np.empty((rows, *shape), dtype)
            data = column.reshape(-1).view(np.uint8).data
            with self._lock:
                self._file.seek(offset + start * dtype.itemsize * math.prod(shape))
                while data:
                    if not (read := self._file.readinto(data)):
                        raise OSError(errno.EIO, "a temporary file ended early")
                    data = data[read:]
            batch[name] = column.T
        return batch


def no_room(error: OSError) -> InputError:
    """The refusal when a temporary file cannot be written."""
    return InputError(
        "disk-full",
        f"A temporary file for the data cannot be written ({error.strerror}). Free some space, point TMPDIR "
        "at a larger disk, or raise memory_budget (--memory-budget).",
    )


class DiskRows(Rows):
    """Stored batches, each with the change that finishes it. They pickle as the `step` that made them."""

    def __init__(
        self, spill: Spill, pieces: Sequence[tuple[Stored, Change]], budget: int, step: tuple[Any, ...] = ()
    ) -> None:
        self.spill, self.budget, self._pieces, self._step = spill, budget, pieces, step

    def __reduce__(self) -> tuple[Any, ...]:
        return call, self._step

    def batches(self, label: str) -> Iterator[Batch]:
        """Each finished batch in turn."""
        for stored, finish in track(self._pieces, label, len(self._pieces)):
            yield finish(self.spill.get(stored))

    def map(self, work: Callable[[Batch], T]) -> Iterable[T]:
        return (result for batch in self.batches("Counting") for result in MemoryRows(batch).map(work))

    def derive(self, change: Change) -> Rows:
        pieces = [(stored, partial(_then, finish, change)) for stored, finish in self._pieces]
        return DiskRows(self.spill, pieces, self.budget, (self, "derive", change))

    def slice(self, code: int) -> Rows:
        pieces = [
            (_narrowed(stored, starts[code], starts[code + 1]), dict)
            for stored, starts in self._by_slice
            if code + 1 < len(starts) and starts[code] < starts[code + 1]
        ]
        return DiskRows(self.spill, pieces, self.budget, (self, "slice", code))

    def rank(self, view: Change) -> "Ranking":
        from cutline._tally.backends.merge import DiskRanking

        return DiskRanking(self, view)

    @cached_property
    def _by_slice(self) -> list[tuple[Stored, Array]]:
        grouped = (group_by_slice(batch) for batch in self.batches("Slicing"))
        return [(self.spill.put(batch), starts) for batch, starts in grouped]


def _then(first: Change, second: Change, batch: Batch) -> Batch:
    return second(first(batch))


def call(rows: Rows, method: str, argument: Any) -> Any:
    """Repeat, on rows that have just been read again, the step that made something from them."""
    return getattr(rows, method)(argument)


def _narrowed(stored: Stored, start: int, stop: int) -> Stored:
    columns = {
        name: (offset + int(start) * dtype.itemsize * math.prod(shape), dtype, shape)
        for name, (offset, dtype, shape) in stored.columns.items()
    }
    return Stored(columns, int(stop - start))
