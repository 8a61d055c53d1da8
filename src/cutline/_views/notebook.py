"""Sections as compact HTML, in the notebook's own styles."""

import html
from collections.abc import Sequence

from cutline._views.sections import Point, Section, Table
from cutline._words import safe

_SIDES = {"<": "left", ">": "right"}


def notebook(sections: Sequence[Section]) -> str:
    """The HTML for `_repr_html_`."""
    blocks = filter(None, ("".join(map(_block, section.written())) for section in sections))
    body = "".join(f'<div style="margin:0.6em 0">{each}</div>' for each in blocks)
    # These classes keep MathJax 2 and 3 away from dollar signs in users' text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _block(block: str | Table | Point) -> str:
    if isinstance(block, Table):
        titles, sides, columns = zip(*block.columns(), strict=True)
        head = _row("th", titles, sides) if block.header else ""
        body = "".join(_row("td", row, sides) for row in zip(*columns, strict=True))
        return f'<table style="margin:0.3em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
    text = html.escape(safe(block))
    return f'<ul style="margin:0"><li>{text}</li></ul>' if isinstance(block, Point) else f"<div>{text}</div>"


def _row(tag: str, cells: Sequence[str], sides: Sequence[str]) -> str:
    shown = (
        f'<{tag} style="text-align:{_SIDES[side]}">{html.escape(safe(cell))}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"<tr>{''.join(shown)}</tr>"
