"""A temporary file that batches are written to, and read back from."""

import errno
import math
import tempfile
import threading
import weakref
from dataclasses import dataclass

import numpy as np

from cutline._errors import InputError
from cutline._tally.batch import Batch, DType, length


@dataclass(frozen=True)
class Stored:
    """Where a batch lies in a spill: each column's offset, type and shape for one row."""

    columns: dict[str, tuple[int, DType, tuple[int, ...]]]
    rows: int

    def part(self, start: int, stop: int) -> "Stored":
        """Where the rows from `start` up to `stop`, or the end, lie."""
        columns = {
            name: (offset + start * dtype.itemsize * math.prod(shape), dtype, shape)
            for name, (offset, dtype, shape) in self.columns.items()
        }
        return Stored(columns, min(stop, self.rows) - start)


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

    def get(self, stored: Stored) -> Batch:
        """Read a batch back."""
        batch = {}
        for name, (offset, dtype, shape) in stored.columns.items():
            column = np.empty((stored.rows, *shape), dtype)
            data = column.reshape(-1).view(np.uint8).data
            with self._lock:
                self._file.seek(offset)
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
