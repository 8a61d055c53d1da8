"""One sheet of an Excel workbook."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence

import fastexcel
import polars as pl

from cutline._errors import InputError
from cutline._sources.fields import listing, shown
from cutline._sources.readers.files import File
from cutline._sources.readers.grid import Grid
from cutline._sources.readers.header import FIRST_ROWS, Header, Record
from cutline._sources.readers.reader import RawChunk, Reader, ReadOptions, file_refusal, parsing, remark
from cutline._sources.spelling import heading

# A sheet is held whole, with its empty cells.
MOST_CELLS, MOST_BYTES = 20_000_000, 1 << 30
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)
_TYPES: tuple[fastexcel.DType, ...] = ("string", "float")


class ExcelReader(Reader):
    """The sheet that was named, or else the only one that has the columns."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        self.file, self.options = file.name, options
        with parsing(file.name, *_DAMAGE):
            _check_archive(file)
            book = fastexcel.read_excel(file.path.read_bytes())
            names = book.sheet_names
            names = names if options.sheet is None else [_named(file, options.sheet, names)]
            headers = {name: Header(_records(_cells(book, name, FIRST_ROWS)), options) for name in names}
            fits = {name: (h.evidence[0], any(h.evidence), bool(h.rows)) for name, h in headers.items()}
            best = [name for name in names if fits[name] == max(fits.values())]
            if len(best) != 1:
                message = f"has the sheets {listing(names, 20)}. Name one with sheet (--sheet)."
                raise file_refusal("needs-sheet", file.name, message, sheets=names)
            if len(names) > 1:
                remark(f"Read the sheet {shown(best[0])} of {file.name}. For another, pass sheet (--sheet).")
            self.cells = _cells(book, best[0])
        self.grid = Grid(headers[best[0]], file.name, "row")
        self.names = self.grid.names

    def read(self, columns: Sequence[int], numeric: Collection[int] = ()) -> Iterator[RawChunk]:
        rows = self.options.chunk_rows(8 * self.cells.width)
        for start in range(self.grid.start - 1, len(self.cells), rows):
            yield self.grid.chunk(_records(self.cells.slice(start, rows), start), columns)
        start = max(len(self.cells) - FIRST_ROWS, 0)
        self.grid.finish(_records(self.cells[start:], start))


def _named(file: File, sheet: str | int, names: list[str]) -> str:
    """The sheet of this name in any case, at `@n` from 1, or at an int's position from 0."""
    given = f"@{sheet + 1}" if isinstance(sheet, int) and str(sheet) not in names else str(sheet)
    ways = {f"@{index}": name for index, name in enumerate(names, 1)}
    ways |= {heading(name): name for name in names} | {name: name for name in names}
    if (found := ways.get(given, ways.get(heading(given)))) is None:
        message = f"sheet (--sheet) is {shown(sheet)}, but {file.name} has only {listing(names, 20)}."
        raise InputError("needs-sheet", message, file=file.name, sheets=names)
    return found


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


def _check_archive(file: File) -> None:
    """Refuse an archive that is no workbook, or that would take too much memory."""
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            message = "is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
            raise file_refusal("unknown-format", file.name, message)
        cells = 0
        for member in members:
            with archive.open(member) as stream:
                if extent := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', stream.read(4096)):
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(extent[1][::-1]))
                    cells = max(cells, width * int(extent[2]))
    if cells > MOST_CELLS or sum(member.file_size for member in members) > MOST_BYTES:
        limit = f"the limit of {MOST_CELLS:,} cells in a sheet, or {MOST_BYTES >> 30} GiB unpacked"
        raise file_refusal("too-large", file.name, f"is past {limit}. Save it as CSV.")
