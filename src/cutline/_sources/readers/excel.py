"""One sheet of an Excel workbook."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import listing, shown
from cutline._sources.readers.grid import Grid
from cutline._sources.readers.header import HEAD, Head, Record
from cutline._sources.readers.tables import Part, Reading, Table, parsing, remark
from cutline._sources.spelling import heading

# A sheet is held whole, with its empty cells.
MOST_CELLS, MOST_BYTES = 20_000_000, 1 << 30
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
_TYPES: tuple[fastexcel.DType, ...] = ("string", "float")


class SheetTable(Table):
    """The sheet that was named, or else the only one that has the columns."""

    file: str

    def __init__(self, path: Path, file: str, reading: Reading) -> None:
        self.file, self.reading = file, reading
        with parsing(file, *_DAMAGE):
            _check_archive(path, file)
            book = fastexcel.read_excel(path.read_bytes())
            names = book.sheet_names if reading.sheet is None else [self._named(book.sheet_names)]
            heads = {name: Head(_records(_cells(book, name, HEAD)), reading) for name in names}
            fits = {
                name: (head.evidence[0], any(head.evidence), bool(head.rows)) for name, head in heads.items()
            }
            fitting = [name for name in names if fits[name] == max(fits.values())]
            if len(fitting) != 1:
                message = f"{file} has the sheets {listing(names, 20)}. Name one with sheet (--sheet)."
                raise InputError("needs-sheet", message, file=file, sheets=names)
            if len(names) > 1:
                remark(f"Read the sheet {shown(fitting[0])} of {file}. For another, pass sheet (--sheet).")
            self.cells = _cells(book, fitting[0])
        self.grid = Grid(heads[fitting[0]], file, "row")
        self.names = self.grid.names

    def _named(self, names: list[str]) -> str:
        given = str(self.reading.sheet)
        if isinstance(self.reading.sheet, int) and given not in names:
            given = f"@{self.reading.sheet + 1}"
        ways = {f"@{index}": name for index, name in enumerate(names, 1)}
        ways |= {heading(name): name for name in names} | {name: name for name in names}
        if (found := ways.get(given, ways.get(heading(given)))) is None:
            message = (
                f"sheet (--sheet) is {shown(self.reading.sheet)}, but {self.file} has only "
                f"{listing(names, 20)}."
            )
            raise InputError("needs-sheet", message, file=self.file, sheets=names)
        return found

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Part]:
        rows = self.reading.rows(8 * self.cells.width)
        for start in range(self.grid.start - 1, len(self.cells), rows):
            yield self.grid.part(_records(self.cells.slice(start, rows), start), columns)
        start = max(len(self.cells) - HEAD, 0)
        self.grid.finish(_records(self.cells[start:], start))


def _cells(book: fastexcel.ExcelReader, name: str, rows: int | None = None) -> pl.DataFrame:
    """A sheet as text. fastexcel rounds a number's text to nine decimals, so numbers are read as such too."""
    text, numbers = (
        pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes=dtype))
        for dtype in _TYPES
    )
    return pl.DataFrame(
        exact.cast(pl.String)
        .zip_with((cells.cast(pl.Float64, strict=False) != exact).fill_null(False), cells)
        .fill_null("")
        for cells, exact in zip(text, numbers, strict=True)
    )


def _records(cells: pl.DataFrame, start: int = 0) -> list[Record]:
    return list(enumerate(cells.iter_rows(), start + 1))


def _check_archive(path: Path, file: str) -> None:
    """Refuse an archive that is no workbook, or that would take too much memory."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            message = f"{file} is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
            raise InputError("unknown-format", message, file=file)
        cells = 0
        for member in members:
            with archive.open(member) as stream:
                if extent := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', stream.read(4096)):
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(extent[1][::-1]))
                    cells = max(cells, width * int(extent[2]))
    if cells > MOST_CELLS or sum(member.file_size for member in members) > MOST_BYTES:
        message = (
            f"{file} is past the limit of {MOST_CELLS:,} cells in a sheet, or {MOST_BYTES >> 30} GiB "
            "unpacked. Save it as CSV."
        )
        raise InputError("too-large", message, file=file)
