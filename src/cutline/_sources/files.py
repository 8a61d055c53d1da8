"""From the paths that the user gave to tables."""

import glob
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import counted, listing
from cutline._sources.tables import LazyTable, Reading, Table, parsing, remark
from cutline._sources.text import Text
from cutline._tally.spill import no_room

_PARQUET = (".parquet", ".parq", ".pq")
_OTHER_DATA = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".arrow", ".feather", ".ipc")
_JSON = re.compile(rb'\s*(\[\s*[{\]]|\{\s*["}])')
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x93NUMPY": "a NumPy file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"SQLite format": "a SQLite database",
    b"%PDF": "a PDF",
}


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
def _opening(name: str) -> Iterator[None]:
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
    with _opening(name):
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
    parts = [path for path in found if path.suffix.lower() in _PARQUET or _start(path).startswith(b"PAR1")]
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


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(16)


def open_table(file: File, reading: Reading, stack: ExitStack) -> Table:
    """The file's table. Its first bytes tell its format, whatever its name."""
    with _opening(file.name):
        start = _start(file.path)
    for mark, kind in _FOREIGN.items():
        if start.startswith(mark):
            message = f"{file.name} is {kind}. Save it as CSV (plain or gzip), Parquet, Arrow, JSON or xlsx."
            raise InputError("unknown-format", message, file=file.name)
    if start.startswith(b"PK\3\4"):
        from cutline._sources.sheets import SheetTable

        return SheetTable(file.path, file.name, reading)
    if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")) or file.path.suffix.lower() in _PARQUET:
        # Given the open file, Polars can take its name neither for a pattern nor for a partition.
        stream = stack.enter_context(file.path.open("rb"))
        with parsing(file.name):
            if start.startswith(b"\xff"):
                # Polars takes a stream that is cut between two batches for a whole one.
                if not (whole := stream.read()).endswith(b"\xff\xff\xff\xff\0\0\0\0"):
                    raise OSError("the Arrow stream has no end mark")
                frame = pl.read_ipc_stream(whole).lazy()
            else:
                frame = pl.scan_ipc(stream) if start.startswith(b"ARROW1") else pl.scan_parquet(stream)
            own = frame.collect_schema()
        extra = {name: pl.lit(value, pl.String) for name, value in file.partition if name not in own}
        return LazyTable(frame.with_columns(**extra), reading, file.name)
    text = Text(file.path, file.name, reading.encoding)
    opening = next(text.pieces(1 << 12), b"")
    if _JSON.match(opening) or file.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson")):
        from cutline._sources.records import RecordTable

        return RecordTable(text, reading, is_array=opening.lstrip().startswith(b"["))
    from cutline._sources.delimited import DelimitedTable

    return DelimitedTable(text, reading)
