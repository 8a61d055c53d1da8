"""A temporary file that batches are written to, and read back from."""

import errno
import io
import math
import os
import tempfile
import threading
import weakref
from dataclasses import dataclass

import numpy as np

from cutline._errors import InputError
from cutline._tally.batch import Batch, DType, length


class _File:
    """A file without a name, which the system removes however the process ends. Only its maker writes."""

    def __init__(self) -> None:
        self._file: io.FileIO = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives with the result
        self._lock, self._size, self.maker = threading.Lock(), 0, os.getpid()
        self.close = weakref.finalize(self, self._file.close)

    def append(self, data: memoryview) -> int:
        """Write the bytes, and give their offset."""
        with self._lock:
            offset = self._file.seek(self._size)
            self._size += len(data)
            while data:
                data = data[self._file.write(data) :]
        return offset

    def fill(self, data: memoryview, offset: int) -> None:
        """Read the bytes from an offset."""
        while data:
            # Forked processes share a file's position. Windows, which lacks `preadv`, does not fork.
            if hasattr(os, "preadv"):
                read = os.preadv(self._file.fileno(), [data], offset)
            else:
                with self._lock:
                    self._file.seek(offset)
                    read = self._file.readinto(data)
            if not read:
                raise OSError(errno.EIO, "a temporary file ended early")
            data, offset = data[read:], offset + read


@dataclass(frozen=True)
class Stored:
    """Where a batch lies in a file: each column's offset, type and shape for one row."""

    file: _File
    columns: dict[str, tuple[int, DType, tuple[int, ...]]]
    rows: int

    def part(self, start: int, stop: int) -> "Stored":
        """Where the rows from `start` up to `stop`, or the end, lie."""
        columns = {
            name: (offset + start * dtype.itemsize * math.prod(shape), dtype, shape)
            for name, (offset, dtype, shape) in self.columns.items()
        }
        return Stored(self.file, columns, min(stop, self.rows) - start)

    def read(self) -> Batch:
        """The batch."""
        batch = {}
        for name, (offset, dtype, shape) in self.columns.items():
            column = np.empty((self.rows, *shape), dtype)
            self.file.fill(column.reshape(-1).view(np.uint8).data, offset)
            batch[name] = column.T
        return batch


class Spill:
    """Room on disk for batches. A forked process reads what its parent stored, and writes its own file."""

    _file: _File | None = None

    def put(self, batch: Batch) -> Stored:
        """Store a batch."""
        columns = {}
        try:
            if (file := self._file) is None or file.maker != os.getpid():
                self._file = file = _File()
            for name, column in batch.items():
                offset = file.append(np.ascontiguousarray(column.T).reshape(-1).view(np.uint8).data)
                columns[name] = offset, column.dtype, column.shape[:-1]
        except OSError as error:
            raise no_room(error) from None
        return Stored(file, columns, length(batch))

    def close(self) -> None:
        """Free the room now, and not when the last batch in it is collected."""
        if self._file is not None:
            self._file.close()


def no_room(error: OSError) -> InputError:
    """The refusal when a temporary file cannot be written."""
    return InputError(
        "disk-full",
        f"A temporary file for the data cannot be written ({error.strerror}). Free some space, point TMPDIR "
        "at a larger disk, or raise memory_budget (--memory-budget).",
    )
