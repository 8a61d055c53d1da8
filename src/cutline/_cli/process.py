"""What the command does about its process: signals that end it, and what Polars prints by itself."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from pathlib import Path
from types import FrameType

# Polars can run out of memory on a larger file, and then its own last words are all that there is.
_SMALL = 64 << 20


class Stopped(KeyboardInterrupt):
    """A signal asked the process to end. Its one argument is the signal's number."""


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that temporary files are removed."""

    def stop(number: int, _: FrameType | None) -> None:
        raise Stopped(number)

    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
            # One that is ignored, as under nohup, stays so.
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield


@contextmanager
def hiding_panics(paths: Sequence[str]) -> Iterator[None]:
    """Let only Python write to standard error, while a small Parquet or Arrow file is read.

    If the file is damaged, Polars prints a Rust panic before it raises the error that becomes the refusal.
    """
    if (stderr := sys.__stderr__) is None or sys.stderr is not stderr or not any(map(_may_panic, paths)):
        yield
        return
    with open(os.dup(2), "w", 1, stderr.encoding, "backslashreplace") as own, redirect_stderr(own):  # noqa: PTH123
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(own.fileno(), 2)


def _may_panic(name: str) -> bool:
    with suppress(OSError, ValueError):
        if (path := Path(name)).is_file() and path.stat().st_size < _SMALL:
            with path.open("rb") as stream:
                return stream.read(4) in (b"PAR1", b"ARRO", b"\xff\xff\xff\xff")
    return False
