"""Which reader a file needs."""

import re
import zipfile
from contextlib import ExitStack

from cutline._sources.readers.columnar import ARROW, open_columnar
from cutline._sources.readers.delimited import DelimitedReader
from cutline._sources.readers.files import PARQUET, File, first_bytes, opening
from cutline._sources.readers.json_records import JsonReader
from cutline._sources.readers.numpy_files import NumpyReader
from cutline._sources.readers.partitions import with_partitions
from cutline._sources.readers.reader import Reader, ReadOptions, file_refusal, parsing
from cutline._sources.readers.text import Text

_JSON = re.compile(rb'\s*(\[\s*[{\]]|\{\s*["}])')
_FOREIGN: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    (b"\x80\x04\x95", b"\x80\x05\x95"): "a pickle",
    b"SQLite format": "a SQLite database",
    b"%PDF": "a PDF",
}
_ADVICE = "Save it as CSV (plain or gzip), Parquet, Arrow, JSON or xlsx."


def open_file(file: File, options: ReadOptions, stack: ExitStack) -> Reader:
    """The file's reader, good until `stack` is closed. The first bytes tell the format, whatever the name."""
    return with_partitions(_open(file, options, stack), file, options)


def _open(file: File, options: ReadOptions, stack: ExitStack) -> Reader:
    with opening(file.name):
        start = first_bytes(file.path)
    for mark, kind in _FOREIGN.items():
        if start.startswith(mark):
            raise file_refusal("unknown-format", file.name, f"is {kind}. {_ADVICE}")
    if start.startswith(b"PK\3\4"):
        return _open_archive(file, options, stack)
    if start.startswith(b"\x93NUMPY"):
        return NumpyReader(file, options, stack)
    if start.startswith((b"PAR1", *ARROW)) or file.path.suffix.lower() in PARQUET:
        return open_columnar(file, start, options, stack)
    text = Text(file, options.encoding)
    start, _ = next(text.blocks(1 << 12, cut=True), (b"", 1))
    if _JSON.match(start) or re.search(r"\.(json|jsonl|ndjson)(\.gz)?$", file.name.lower()):
        return JsonReader(text, options, start)
    return DelimitedReader(text, options)


def _open_archive(file: File, options: ReadOptions, stack: ExitStack) -> Reader:
    with (
        parsing(file.name, zipfile.BadZipFile, RuntimeError, UnicodeError),
        zipfile.ZipFile(file.path) as archive,
    ):
        members = archive.namelist()
    if any(name.startswith("xl/") for name in members):
        from cutline._sources.readers.excel import ExcelReader  # It loads fastexcel.

        return ExcelReader(file, options)
    if members and all(name.endswith(".npy") for name in members):
        return NumpyReader(file, options, stack)
    message = "is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
    raise file_refusal("unknown-format", file.name, message)
