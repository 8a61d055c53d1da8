"""A summary as plain text, fitted to the terminal."""

import shutil
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from cutline._views.outline import outline
from cutline._views.outline.parts import Point, Table
from cutline._words import Document, safe

_GAP = "  "
_NARROWEST, _WIDEST_PROSE = 24, 100


def summary(doc: Document, metrics: Sequence[str] = (), width: int | None = None) -> str:
    """An evaluation, a comparison or a verdict in `width` columns. It always shows `metrics`."""
    width = max(width or shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns, _NARROWEST)
    return "\n\n".join(
        "\n".join(line for block in section for line in _lines(block, width))
        for section in outline(doc, metrics)
    )


def _lines(block: str | Table | Point, width: int) -> list[str]:
    if isinstance(block, Table):
        return list(_table(block, width))
    text, first, rest = (block.text, "- ", "  ") if isinstance(block, Point) else (block, "", "")
    return textwrap.wrap(
        safe(text),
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
        _padded(
            [safe(cell) for cell in ([table.header[at], *cells] if table.header else cells)], table.align[at]
        )
        for at, cells in enumerate(zip(*table.rows, strict=True))
        if at == 0 or any(cells)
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
