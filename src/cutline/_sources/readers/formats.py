"""Which reader a file needs."""

import re
from contextlib import ExitStack
from typing import BinaryIO

import polars as pl

from cutline._sources.readers.delimited import DelimitedReader
from cutline._sources.readers.files import PARQUET, File, first_bytes, opening
from cutline._sources.readers.frames import FrameReader
from cutline._sources.readers.json_records import JsonReader
from cutline._sources.readers.reader import Reader, ReadOptions, file_refusal, parsing
from cutline._sources.readers.text import Text

_JSON = re.compile(rb'\s*(\[\s*[{\]]|\{\s*["}])')
_FOREIGN: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x93NUMPY": "a NumPy file",
    (b"\x80\x04\x95", b"\x80\x05\x95"): "a pickle",
    b"SQLite format": "a SQLite database",
    b"%PDF": "a PDF",
}
_ADVICE = "Save it as CSV (plain or gzip), Parquet, Arrow, JSON or xlsx."


def open_file(file: File, options: ReadOptions, stack: ExitStack) -> Reader:
    """The file's reader, good until `stack` is closed. The first bytes tell the format, whatever the name."""
    with opening(file.name):
        start = first_bytes(file.path)
    for mark, kind in _FOREIGN.items():
        if start.startswith(mark):
            raise file_refusal("unknown-format", file.name, f"is {kind}. {_ADVICE}")
    if start.startswith(b"PK\3\4"):
        from cutline._sources.readers.excel import ExcelReader

        return ExcelReader(file, options)
    if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")) or file.path.suffix.lower() in PARQUET:
        with parsing(file.name):
            # Given the open file, Polars can take its name neither for a pattern nor for a partition.
            frame = _scan(stack.enter_context(file.path.open("rb")), start)
            own = frame.collect_schema()
        extra = {name: pl.lit(value, pl.String) for name, value in file.partition if name not in own}
        return FrameReader(frame.with_columns(**extra), options, file.name)
    text = Text(file, options.encoding)
    start, _ = next(text.blocks(1 << 12, cut=True), (b"", 1))
    if _JSON.match(start) or re.search(r"\.(json|jsonl|ndjson)(\.gz)?$", file.name.lower()):
        return JsonReader(text, options, is_array=start.lstrip().startswith(b"["))
    return DelimitedReader(text, options)


def _scan(stream: BinaryIO, start: bytes) -> pl.LazyFrame:
    if not start.startswith(b"\xff"):
        return pl.scan_ipc(stream) if start.startswith(b"ARROW1") else pl.scan_parquet(stream)
    # Polars takes a stream that is cut between two batches for a whole one.
    if not (whole := stream.read()).endswith(b"\xff\xff\xff\xff\0\0\0\0"):
        raise OSError("the Arrow stream has no end mark")
    return pl.read_ipc_stream(whole).lazy()
