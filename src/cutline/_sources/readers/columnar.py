"""Parquet and Arrow files."""

import base64
from contextlib import ExitStack, suppress
from typing import BinaryIO

import polars as pl

from cutline._sources.columns.stored_times import allowing_zones
from cutline._sources.readers.files import File
from cutline._sources.readers.frames import FrameReader
from cutline._sources.readers.reader import ReadOptions, parsing

ARROW = (b"ARROW1", b"\xff\xff\xff\xff")


def open_columnar(file: File, start: bytes, options: ReadOptions, stack: ExitStack) -> FrameReader:
    """The reader of a Parquet or Arrow file that begins with `start`."""
    with parsing(file.name):
        # Given the open file, Polars can take its name neither for a pattern nor for a partition.
        stream = stack.enter_context(file.path.open("rb"))
        stack.enter_context(allowing_zones(_arrow_schema(stream, start)))
        stream.seek(0)
        return FrameReader(_scan(stream, start), options, file.name)


def _arrow_schema(stream: BinaryIO, start: bytes) -> bytes:
    if start.startswith(ARROW):
        return stream.read(1 << 20)
    with suppress(ValueError):
        return base64.b64decode(pl.read_parquet_metadata(stream).get("ARROW:schema", ""))
    return b""


def _scan(stream: BinaryIO, start: bytes) -> pl.LazyFrame:
    if not start.startswith(b"\xff"):
        return pl.scan_ipc(stream) if start.startswith(ARROW) else pl.scan_parquet(stream)
    # Polars takes a stream that is cut between two batches for a whole one.
    if not (whole := stream.read()).endswith(b"\xff\xff\xff\xff\0\0\0\0"):
        raise OSError("the Arrow stream has no end mark")
    return pl.read_ipc_stream(whole).lazy()
