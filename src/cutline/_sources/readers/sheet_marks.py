"""What a sheet's XML says and fastexcel does not pass on: errors, formulas, merged cells and totals."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

# A cell that is not empty: its column's letters, its row, its attributes and what it holds.
_CELL = rb'<(?:\w+:)?c(?=[^>]*? r="([A-Z]{1,3})(\d{1,9})")([^>]*+)(?<!/)>(?!</)'
_FILLED = re.compile(_CELL.replace(b"([^>]*+)", b"[^>]*+"))
_FORMULA = re.compile(_CELL + rb"\s*<(?:\w+:)?f\b[^>]*>([^<]*)(?:</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v>([^<]*))?")
_ERROR = re.compile(_CELL.replace(b"([^>]*+)", b'(?=[^>]*? t="e")[^>]*+'))
_RANGE = rb'ref="([A-Z]{1,3})(\d{1,9}):([A-Z]{1,3})(\d{1,9})"'
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell " + _RANGE)
# A formula that is nothing but a sum or a mean of the cells in its own column.
_SUM = rb"(?:SUM\(|AVERAGE\(|SUBTOTAL\(\d+,)\$?%b\$?\d+:\$?%b\$?\d+\)"


class SheetMarks:
    """The cells that need care. Rows count from 1 and columns from 0.

    Attributes:
        area: The cells from A1 to the last row and the last column that hold something.
        errors: For each row, the columns that hold an error such as `#REF!`.
        uncomputed: For each column, the first row whose formula was saved without its value.
        totals: For each row of totals, its columns.
        merged: Each merged range, as its rows and its columns.
    """

    def __init__(self, archive: ZipFile, sheet: str) -> None:
        self.area = 0
        self.errors: dict[int, set[int]] = defaultdict(set)
        self.totals: dict[int, set[int]] = defaultdict(set)
        self.uncomputed: dict[int, int] = {}
        self.merged: list[tuple[range, range]] = []
        # The first row of each column's formulas, and the columns where one is not zero.
        self._formulas: dict[int, int] = {}
        self._computed: set[int] = set()
        if "xl/workbook.xml" not in archive.namelist():  # A binary workbook, xlsb.
            return
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        ids = {
            each.get("name"): v
            for each in book.iterfind(".//{*}sheet")
            for k, v in each.items()
            if "}id" in k
        }
        member = _relations(archive, "xl/workbook.xml")[ids[sheet]]
        self._scan(archive, member)
        # A program that cannot compute formulas writes zeros, and asks Excel to compute them on opening.
        if any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")):
            self.uncomputed |= {c: row for c, row in self._formulas.items() if c not in self._computed}
        for part in _relations(archive, member).values():
            table = archive.read(part) if part.startswith("xl/tables/") else b""
            if b'totalsRowCount="1"' in table and (found := re.search(b" " + _RANGE, table)):
                rows, columns = _spans(*found.groups())
                self.totals[rows[-1]] |= set(columns)

    def _scan(self, archive: ZipFile, member: str) -> None:
        height = width = 0
        for xml in _whole_rows(archive, member):
            if filled := _FILLED.findall(xml):
                height = max(height, int(filled[-1][1]))
                width = max(width, *(_column(letters) + 1 for letters in {letters for letters, _ in filled}))
            for letters, row in _ERROR.findall(xml) if b' t="e"' in xml else ():
                self.errors[int(row)].add(_column(letters))
            for letters, row, *rest in _FORMULA.findall(xml) if re.search(rb"[<:]f[ >/]", xml) else ():
                self._note_formula(letters, int(row), *rest)
            self.merged += [_spans(*found) for found in _MERGED.findall(xml)] if b"mergeCell" in xml else []
        self.area = height * width

    def _note_formula(
        self, letters: bytes, row: int, attributes: bytes, formula: bytes, value: bytes
    ) -> None:
        column = _column(letters)
        self._formulas.setdefault(column, row)
        if not value and b't="str"' not in attributes:
            self.uncomputed.setdefault(column, row)
        if value not in (b"", b"0"):
            self._computed.add(column)
        if formula.startswith((b"SUM", b"AVERAGE", b"SUBTOTAL")) and re.fullmatch(
            _SUM % (letters, letters), formula
        ):
            self.totals[row].add(column)


def _whole_rows(archive: ZipFile, member: str) -> Iterator[bytes]:
    """A sheet's XML in pieces that end with a row."""
    rest = b""
    with archive.open(member) as stream:
        while piece := stream.read(1 << 22):
            xml, end, rest = (rest + piece).rpartition(b"row>")
            yield xml + end
    yield rest


def _relations(archive: ZipFile, member: str) -> dict[str, str]:
    """The members of the archive that this one refers to, by id."""
    folder, name = posixpath.split(member)
    if (listed := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read(listed))
    paths = {link.attrib["Id"]: posixpath.join("/", folder, link.attrib["Target"]) for link in links}
    return {name: posixpath.normpath(path).lstrip("/") for name, path in paths.items()}


def _column(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))) - 1


def _spans(left: bytes, top: bytes, right: bytes, bottom: bytes) -> tuple[range, range]:
    return range(int(top), int(bottom) + 1), range(_column(left), _column(right) + 1)
