"""A summary as compact HTML, in the notebook's own styles."""

import html
from collections.abc import Sequence

from cutline._views.outline import outline
from cutline._views.outline.parts import Point, Table
from cutline._words import Document, safe

_SIDES = {"<": "left", ">": "right"}


def table(doc: Document) -> str:
    """An evaluation, a comparison or a verdict, for `_repr_html_`."""
    sections = "".join(
        f'<div style="margin:0.6em 0">{"".join(map(_block, section))}</div>' for section in outline(doc)
    )
    # These classes keep MathJax 2 and 3 away from dollar signs in users' text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{sections}</div>'


def _block(block: str | Table | Point) -> str:
    if isinstance(block, Table):
        kept = [at for at, cells in enumerate(zip(*block.rows, strict=True)) if any(cells)]
        head = _row("th", block.header, block.align, kept) if block.header else ""
        body = "".join(_row("td", row, block.align, kept) for row in block.rows)
        return f'<table style="margin:0.3em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
    if isinstance(block, Point):
        return f'<ul style="margin:0"><li>{_escaped(block.text)}</li></ul>'
    return f"<div>{_escaped(block)}</div>"


def _row(tag: str, cells: Sequence[str], align: str, kept: Sequence[int]) -> str:
    shown = (f'<{tag} style="text-align:{_SIDES[align[at]]}">{_escaped(cells[at])}</{tag}>' for at in kept)
    return f"<tr>{''.join(shown)}</tr>"


def _escaped(text: str) -> str:
    return html.escape(safe(text))
