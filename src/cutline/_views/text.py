"""A summary as plain text, fitted to the terminal."""

import shutil
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from cutline._views.sections import Point, Section, Table
from cutline._words import safe

_GAP = "  "
_NARROWEST, _WIDEST_PROSE = 24, 100


def summary(sections: Sequence[Section], width: int | None = None) -> str:
    """The sections in `width` columns, by default the terminal's."""
    width = max(width or shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns, _NARROWEST)
    texts = (
        "\n".join(line for block in each.written() for line in _lines(block, width)) for each in sections
    )
    return "\n\n".join(filter(None, texts))


def _lines(block: str | Table | Point, width: int) -> list[str]:
    if isinstance(block, Table):
        return list(_table(block, width))
    first, rest = ("- ", "  ") if isinstance(block, Point) else ("", "")
    return textwrap.wrap(
        safe(block),
        min(width, _WIDEST_PROSE),
        initial_indent=first,
        subsequent_indent=rest,
        # A number or a flag that is cut in two cannot be copied.
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table, width: int) -> Iterator[str]:
    """Columns that do not fit go on below, with the rows' names again."""
    names, *columns = (
        _padded([safe(cell) for cell in ([title, *cells] if table.header else cells)], align)
        for title, align, cells in table.columns()
    )
    panels = [[names]]
    for column in columns:
        taken = sum(len(_GAP) + _width(each[0]) for each in [*panels[-1], column])
        if taken > width and len(panels[-1]) > 1:
            panels.append([names])
        panels[-1].append(column)
    for at, panel in enumerate(panels):
        if at:
            yield ""
        yield from ((_GAP + _GAP.join(row)).rstrip() for row in zip(*panel, strict=True))


def _padded(cells: Sequence[str], align: str) -> list[str]:
    widest = max(map(_width, cells))
    spaces = [" " * (widest - _width(cell)) for cell in cells]
    return [cell + pad if align == "<" else pad + cell for cell, pad in zip(cells, spaces, strict=True)]


def _width(text: str) -> int:
    """Terminal columns: two for an East Asian letter, none for an accent that combines."""
    return sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text
    )
