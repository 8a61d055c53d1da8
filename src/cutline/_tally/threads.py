"""Work spread over the cores. NumPy releases the interpreter lock, so threads are enough."""

import os
from collections import deque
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
    """`work` applied to each item, in order. Of several errors, the earliest item's is raised.

    The caller's thread works too, and each takes the next item itself: handing out a task for every item
    takes longer than light work does. One item starts no thread.
    """
    if len(items) < 2 or (helpers := min(cores(), len(items)) - 1) < 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        while not errors:
            try:
                place, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = work(item)
            except BaseException as error:
                errors[place if isinstance(error, Exception) else -1] = error

    with ThreadPoolExecutor(helpers) as pool:
        for _ in range(helpers):
            pool.submit(take_turns)
        take_turns()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(items))]
