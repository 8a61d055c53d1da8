"""Sections as GitHub's Markdown, in which users' text stays text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from cutline._views.sections import Point, Section, Table
from cutline._words import safe

# What starts emphasis, code, a link, a tag, an entity, maths or a cell. Inside a word, _ starts nothing.
_MARKUP = re.compile(r"[\\`*\[\]<&|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
# What starts a heading, a quote, a list or a rule, at the head of a line.
_BLOCK = re.compile(r"^\d+(?=[.)](?: |$))|^(?=[#>+=-])")
# A forge turns @name, #12 and :smile: into a mention, a link and a picture even after a backslash.
_REFERENCE = re.compile(r"(?<!\w)[@#](?=\w)|@(?=[\w-]+\.[a-zA-Z])|:(?=[\w+-]+:)")
_WORD_JOINER = "&#8288;"
_RULES = {"<": ":--", ">": "--:"}


def markdown(sections: Sequence[Section]) -> str:
    """Paragraphs, lists and tables. A section with a tone opens in bold."""
    return "\n\n".join(paragraph for section in sections for paragraph in _paragraphs(section)) + "\n"


def _paragraphs(section: Section) -> Iterator[str]:
    for is_list, blocks in groupby(section.written(), lambda block: isinstance(block, Point)):
        if is_list:
            yield "\n".join(f"- {_line(point)}" for point in blocks)
            continue
        for block in blocks:
            if isinstance(block, Table):
                yield _table(block)
            else:
                yield f"**{_line(block)}**" if section.tone and block is section.blocks[0] else _line(block)


def _table(table: Table) -> str:
    titles, sides, columns = zip(*table.columns(), strict=True)
    head, *body = ([_text(cell) for cell in row] for row in (titles, *zip(*columns, strict=True)))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, [_RULES[side] for side in sides], *body))


def _line(text: object) -> str:
    return _BLOCK.sub(r"\g<0>\\", _text(text))


def _text(text: object) -> str:
    return _REFERENCE.sub(rf"\g<0>{_WORD_JOINER}", _MARKUP.sub(r"\\\g<0>", safe(text).strip()))
