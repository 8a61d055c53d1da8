"""Chunks become a dataset: in memory while they fit the budget, and in a spill once they do not."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._sources.checking.encode import finish
from cutline._sources.checking.plan import check_limits, decide
from cutline._sources.checking.summarise import inspect
from cutline._sources.checking.summary import Census
from cutline._sources.columns.forms import Chunk
from cutline._sources.fields import Layout, Place
from cutline._sources.options import Options, budget
from cutline._sources.request import Dataset, Request
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.backends.spill import DiskRows, Spill, Stored
from cutline._tally.batch import Batch, join
from cutline._tally.rows import Rows

# Sorting and counting rows in memory takes about this many times their own size.
_COPIES = 4


def gather(
    chunks: Iterable[tuple[Chunk, Place]],
    layout: Layout,
    options: Options,
    request: Request,
    again: Callable[[], Dataset] | None,
) -> Dataset:
    """Check every chunk, in one pass. `again` reads the source anew, if it can be, after pickling."""
    census, allowed = Census(), budget(request)
    held: list[Batch] = []
    stored: list[Stored] = []
    meanings: list[dict[str, Any]] = []
    size, spill = 0, None
    try:
        for chunk, place in chunks:
            batch, values, own = inspect(chunk, layout, place)
            census.add(own)
            check_limits(census, layout)
            if not own.rows:
                continue
            held.append(batch)
            meanings.append(values)
            size += sum(column.nbytes for column in batch.values())
            if size * _COPIES > allowed and _may_spill(layout, request):
                spill = spill or Spill()
                while held:
                    stored.append(spill.put(held.pop(0)))
        rules, partial_dataset = decide(census, layout, options)
        finishes = [partial(finish, rules, values) for values in meanings]
        if spill is None:
            return partial_dataset(rows=MemoryRows(join([each(held.pop(0)) for each in finishes])))
        rows = SourceRows(spill, list(zip(stored, finishes, strict=True)), allowed)
        if any(dtype.kind != "f" for dtype in rules.score_types.values()):
            # Only finishing shows whether huge integers stand beside fractions.
            deque(rows.batches("Checking"), maxlen=0)
        dataset = partial_dataset(rows=rows)
        rows.again, rows.meaning = again, _meaning(dataset)
        return dataset
    except BaseException:
        if spill is not None:
            spill.close()
        raise


def _may_spill(layout: Layout, request: Request) -> bool:
    if "cluster" in layout.fields and request.memory_budget is not None:
        raise InputError(
            "unsupported",
            "cluster (--cluster) needs the rows in memory, and they exceed memory_budget (--memory-budget) "
            f"of {budget(request):,} bytes. Raise the budget, or leave either out.",
        )
    return "cluster" not in layout.fields


class SourceRows(DiskRows):
    """Spilled rows that pickle as the way to read them again, with a checksum to tell if they changed."""

    again: Callable[[], Dataset] | None
    meaning: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        if self.again is None:
            return MemoryRows, (join(list(self.batches("Saving"))),)
        return _reload, (self.again, self.meaning, _checksums(self))


def _meaning(dataset: Dataset) -> tuple[Any, ...]:
    return dataset.classes, dataset.slices, dataset.weight_unit, dataset.dropped_rows


def _checksums(rows: Rows) -> dict[str, int]:
    """A sum for each column, the same however the rows are cut into batches."""
    sums: dict[str, int] = {}
    for batch in rows.map(dict):
        for name, column in batch.items():
            sums[name] = zlib.crc32(np.ascontiguousarray(column.T).data, sums.get(name, 0))
    return sums


def _reload(again: Callable[[], Dataset], meaning: tuple[Any, ...], checksums: dict[str, int]) -> Rows:
    message = "The data was too large to be saved with this result, and has changed since. Evaluate it again."
    try:
        dataset = again()
    except InputError as error:
        if error.code == "disk-full":
            raise
        raise InputError("source-changed", f"{message} {error}") from None
    if _meaning(dataset) != meaning or _checksums(dataset.rows) != checksums:
        raise InputError("source-changed", message)
    return dataset.rows
