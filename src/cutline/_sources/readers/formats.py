"""Which reader a file needs."""

import re
from contextlib import ExitStack

import polars as pl

from cutline._errors import InputError
from cutline._sources.readers.files import PARQUET, File, first_bytes, opening
from cutline._sources.readers.tables import LazyTable, Reading, Table, parsing
from cutline._sources.readers.text import Text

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


def open_table(file: File, reading: Reading, stack: ExitStack) -> Table:
    """The file's table. Its first bytes tell its format, whatever its name."""
    with opening(file.name):
        start = first_bytes(file.path)
    for mark, kind in _FOREIGN.items():
        if start.startswith(mark):
            message = f"{file.name} is {kind}. Save it as CSV (plain or gzip), Parquet, Arrow, JSON or xlsx."
            raise InputError("unknown-format", message, file=file.name)
    if start.startswith(b"PK\3\4"):
        from cutline._sources.readers.excel import SheetTable

        return SheetTable(file.path, file.name, reading)
    if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")) or file.path.suffix.lower() in PARQUET:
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
    beginning = next(text.pieces(1 << 12), b"")
    if _JSON.match(beginning) or file.name.lower().removesuffix(".gz").endswith(
        (".json", ".jsonl", ".ndjson")
    ):
        from cutline._sources.readers.json_records import RecordTable

        return RecordTable(text, reading, is_array=beginning.lstrip().startswith(b"["))
    from cutline._sources.readers.delimited import DelimitedTable

    return DelimitedTable(text, reading)
