"""A hook through which long loops report their progress."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Reporter = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """The same items, shown as progress if a reporter is set."""
    report = reporter.get()
    return items if report is None else report(items, label, total)
