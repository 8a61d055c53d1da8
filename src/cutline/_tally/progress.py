"""A hook through which long loops report their progress."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")


class Reporter(Protocol):
    """Gives the items back, and shows how many of `total` have gone by."""

    def __call__(self, items: Iterable[T], label: str, total: int | None, /) -> Iterable[T]: ...


reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """The same items, shown as progress if a reporter is set."""
    report = reporter.get()
    return items if report is None else report(items, label, total)
