"""What the first lines of a text file show: its separator and header, or why it may not be read rightly."""

import _csv
import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cutline._errors import InputError
from cutline._sources.fields import Spot
from cutline._sources.readers.files import find, first_bytes, opening
from cutline._sources.readers.grid import check_width
from cutline._sources.readers.header import FIRST_ROWS, Header, Record
from cutline._sources.readers.quoting import blanks_to_tabs, standardise_quotes
from cutline._sources.readers.reader import BLANKS, SEPARATORS, ReadOptions
from cutline._sources.readers.text import LONGEST_LINE, Text
from cutline._sources.spelling import tidy


class Dialect:
    """The separator under which the first lines look most like a table, and the header that goes with it."""

    def __init__(self, text: Text, options: ReadOptions) -> None:
        self.file, self.first_line = text.file, options.skip_lines + 1
        lines = self.lines = _first_lines(text, self.first_line)
        marks = options.separators or SEPARATORS
        marks = tuple(mark for mark in marks if any(mark in line for line in lines)) or marks[-1:]
        if told := lines and re.fullmatch(r'"?sep=([\t;|,:~^])"?[\t;,]*', lines[0], re.IGNORECASE):
            marks, lines[0] = (told[1],), ""
        headers = {mark: Header(self._records(mark), options) for mark in marks}
        self.separator = max(headers, key=lambda mark: headers[mark].fit)
        self.header = headers[self.separator]
        # R's write.table quotes its row names, and gives them no cell in the header.
        self.has_row_names = all(re.match(r'"\d+"|$', line) for line in lines[1:])

    def _records(self, separator: str) -> Iterator[Record]:
        block, done = "\n".join([*self.lines, ""]).encode(), 0
        if separator == BLANKS:
            block, separator = blanks_to_tabs(block, comments=False), "\t"
        with csv_rows(block, separator, strict=False) as rows:
            for row in rows:
                check_width(len(row), Spot(self.file, "line", self.first_line + done))
                yield self.first_line + done, row
                done = rows.line_num

    @property
    def advice(self) -> str:
        """What to add to a refusal of the columns or rows, if the file's form may be the cause."""
        marks = [line.strip().lower().partition(" ")[0] for line in self.lines]
        if "@relation" in marks:
            skip = self.first_line + marks.index("@data") if "@data" in marks else "N"
            how = f"skip its lines down to @data with --skip-lines {skip}, and give columns by position"
            return f"{self.file} is an ARFF file. Save it as CSV, or {how}."
        header, spaced = (
            self.header,
            self.header.width == 1 and any(" " in x.strip() for x in self.lines[-3:]),
        )
        blanks = 'If blanks part the cells, pass separator="space" (--separator space). ' * spaced
        if header.width == 1 and not spaced:
            blanks = "If another character parts the cells, name it with separator (--separator). "
        return blanks + header.advice


def text_rows(path: str | os.PathLike[str]) -> list[list[str]]:
    """All the cells of a small text file, without its blank lines and comments. Blanks may part them."""
    with ExitStack() as stack:
        files = find([path], stack)
        if len(files) != 1:
            raise InputError("bad-argument", f"{path} stands for several files, and one is needed.")
        with opening(files[0].name):
            first_bytes(files[0].path)
        text = Text(files[0], None)
        dialect, block = Dialect(text, ReadOptions(0)), b"".join(each for each, _ in text.blocks(1 << 20))
    separator = dialect.separator
    if dialect.header.width == 1:
        block, separator = blanks_to_tabs(block, comments=True), "\t"
    with csv_rows(block, separator, strict=False) as records:
        rows = [[tidy(cell) for cell in row] for row in records]
    return [row for row in rows if any(row) and not row[0].startswith(("# ", "sep="))]


def _first_lines(text: Text, first: int) -> list[str]:
    lines: list[str] = []
    for block, _ in text.blocks(1 << 16, first):
        lines += block.decode().split("\n", FIRST_ROWS - len(lines))[:-1]
        sizes = list(map(len, lines))
        if len(lines) == FIRST_ROWS or sum(sizes[10:]) > 1 << 18 or sum(sizes) > LONGEST_LINE:
            break
    return lines


@contextmanager
def csv_rows(block: bytes, separator: str, strict: bool) -> Iterator["_csv.Reader"]:
    """Python's reader of these lines, with its limit on a cell's length lifted for the while."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        text = io.StringIO(standardise_quotes(block, separator).decode())
        yield csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    finally:
        csv.field_size_limit(limit)
