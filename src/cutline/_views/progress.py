"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cutline._tally.progress import reporter
from cutline._views.words import safe

_PATIENCE = 1.0  # seconds; quick work shows no bar, and does not pay for importing rich


@dataclass(eq=False)
class _Loop:
    label: str
    total: int | None
    done: int = 0


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the library's long loops while the block runs, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    loops = [_Loop("Working", None)]

    def follow(items: Iterable[Any], label: str, total: int | None) -> Iterator[Any]:
        loops.append(loop := _Loop(safe(label), total))
        try:
            for item in items:
                yield item
                loop.done += 1
        finally:
            loops.remove(loop)

    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=(loops, finished), daemon=True)
    token = reporter.set(follow)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
        reporter.reset(token)


def _paint(loops: list[_Loop], finished: threading.Event) -> None:
    if finished.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        shown, task = loops[0], bar.add_task(loops[0].label, total=None)
        while not finished.wait(0.1):
            # The outermost loop says most about what is left.
            current = loops[:2][-1]
            if current is not shown:
                bar.remove_task(task)
                shown, task = current, bar.add_task(current.label, total=current.total)
            bar.update(task, completed=current.done)
