"""Work spread over the cores. NumPy releases the interpreter lock, so threads are enough."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Rows in one piece of work: few enough to stay in cache. It is fixed, so that sums are added in one
# order and no result depends on the number of threads.
PIECE = 1 << 17


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pieces(rows: int) -> list[slice]:
    """Slices that cover this many rows, and at least one."""
    return [slice(start, start + PIECE) for start in range(0, max(rows, 1), PIECE)]


def spread(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` applied to each item, in order. One item starts no thread."""
    if len(items) < 2 or cores() < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))
