"""From the paths that the user gave to the files that they stand for."""

import glob
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from cutline._errors import InputError
from cutline._sources.fields import counted, listing
from cutline._sources.readers.tables import remark
from cutline._tally.backends.spill import no_room

PARQUET = (".parquet", ".parq", ".pq")
_OTHER_DATA = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".arrow", ".feather", ".ipc")


class File(NamedTuple):
    """One file to read."""

    path: Path
    # As the user wrote it.
    name: str
    # Its size and the time of its last change. None for a copy of a pipe.
    stamp: tuple[int, int] | None
    # The columns that folders such as `country=DE` stand for.
    partition: tuple[tuple[str, str | None], ...] = ()

    def check_unchanged(self) -> None:
        if self.stamp and (not self.path.exists() or _stamp(self.path) != self.stamp):
            message = f"{self.name} changed while it was being read. Wait until it is complete."
            raise InputError("source-changed", message, file=self.name)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def opening(name: str) -> Iterator[None]:
    """Turn the failure to open a path into a refusal."""
    try:
        yield
    except (OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        code = "no-such-file" if isinstance(error, FileNotFoundError) else "unreadable-file"
        advice = " Only local files are read." if "://" in name else ""
        cause = getattr(error, "strerror", None) or error
        raise InputError(code, f"Cannot read {name}: {cause}.{advice}", file=name) from None


def find(paths: Sequence[Any], stack: ExitStack) -> list[File]:
    """The files that these paths, folders and patterns stand for. Closing `stack` ends their reading."""
    files: dict[Path, File] = {}
    for name in map(os.fsdecode, paths):
        # A path that exists is never a pattern. On Windows, no shell has expanded those that are.
        matches = [] if os.path.lexists(name) else sorted(glob.glob(name))  # noqa: PTH207
        for file in (file for each in matches or [name] for file in _expand(each, stack)):
            if files.setdefault(file.path.resolve(), file) is not file:
                message = f"{file.name} is given twice, so its rows would count twice."
                raise InputError("bad-argument", message, file=file.name)
            # Whatever else goes wrong with a file that is being written, this is the cause.
            stack.callback(file.check_unchanged)
    return list(files.values())


def _expand(name: str, stack: ExitStack) -> list[File]:
    with opening(name):
        if name == "-":
            return [_copy(getattr(sys.stdin, "buffer", None), "standard input", stack)]
        if not name:
            raise InputError("no-such-file", "A path is empty.")
        path = Path(name if os.path.lexists(name) else os.path.expanduser(name)).absolute()  # noqa: PTH111
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            return _parts(path, name)
        if stat.S_ISREG(mode):
            return [File(path, name, _stamp(path))]
        with path.open("rb") as stream:
            return [_copy(stream, name, stack)]


def _copy(stream: Any, name: str, stack: ExitStack) -> File:
    """A pipe can be read only once, and only forwards."""
    if stream is None or stream.isatty():
        raise InputError("no-rows", f"Nothing is piped to {name}.", file=name)
    try:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "input")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    except OSError as error:
        raise no_room(error) from None
    return File(path, name, None)


def _parts(folder: Path, name: str) -> list[File]:
    """A folder's Parquet files, or else its other data files."""

    def fail(error: OSError) -> None:
        raise error

    found: list[Path] = []
    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        if "_delta_log" in folders or ".hoodie" in folders or {"data", "metadata"} <= set(folders):
            message = (
                f"{name} is a Delta, Hudi or Iceberg table, whose folder keeps old rows too. "
                "Export it, or pass a frame."
            )
            raise InputError("unknown-format", message, file=name)
        folders[:] = [each for each in folders if each[0] not in "._" or "=" in each]
        found += [Path(parent, each) for each in files if each[0] not in "._"]
    parts = [
        path for path in found if path.suffix.lower() in PARQUET or first_bytes(path).startswith(b"PAR1")
    ]
    parts = parts or [path for path in found if path.name.lower().removesuffix(".gz").endswith(_OTHER_DATA)]
    if not parts:
        raise InputError(
            "no-rows", f"The folder {name} holds no Parquet, CSV, JSON or Arrow file.", file=name
        )
    if others := sorted(set(found) - set(parts)):
        remark(
            f"Left out {counted(len(others), 'other file')} in {name}: "
            f"{listing((p.name for p in others), 3)}."
        )
    return [
        File(path, str(name / inside), _stamp(path), tuple(_partition(inside)))
        for path in sorted(parts)
        for inside in [path.relative_to(folder)]
    ]


def _partition(path: Path) -> Iterator[tuple[str, str | None]]:
    for folder in path.parent.parts:
        name, equals, value = map(unquote, folder.partition("="))
        if equals:
            yield name, None if value == "__HIVE_DEFAULT_PARTITION__" else value


def first_bytes(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    with path.open("rb") as stream:
        return stream.read(16)
