"""The arguments that say how to read a file, checked."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from cutline._errors import InputError
from cutline._sources.columns.naming import check_references
from cutline._sources.columns.roles import Field
from cutline._sources.fields import shown
from cutline._sources.layout import budget, missing_words
from cutline._sources.readers.reader import BLANKS, LARGEST_CHUNK, ReadOptions
from cutline._sources.request import Request

# In bytes, whatever the budget. A chunk takes a millisecond to check, however few its rows.
SMALLEST_CHUNK = 1 << 16
# A shell passes \t on as two characters.
_NAMED = {"space": BLANKS, "tab": "\t", "\\t": "\t"}


def read_options(request: Request, given: Mapping[str, Any], keep: Sequence[str] = ()) -> ReadOptions:
    """How to read the request's tables. `given` holds its row-wise arguments, by field."""
    check_references(given)
    names = list(keep)
    for key, value in given.items():
        if not Field(key).is_constant(value):
            names += [str(value)] if isinstance(value, str | int) else value
    skip = request.skip_lines
    if isinstance(skip, bool) or not isinstance(skip, Integral) or not 0 <= int(skip) < 2**31:
        message = f"skip_lines (--skip-lines) needs a whole number from 0 up, and got {shown(skip)}."
        raise InputError("bad-argument", message)
    return ReadOptions(
        chunk_bytes=min(max(budget(request) // 16, SMALLEST_CHUNK), LARGEST_CHUNK),
        wanted=tuple(names),
        missing=missing_words(request),
        encoding=request.encoding,
        sheet=request.sheet,
        separators=() if request.separator is None else (_separator(request.separator),),
        skip_lines=int(skip),
        keeps_blanks=not (request.needs_truth or request.is_log),
    )


def _separator(given: object) -> str:
    mark = _NAMED.get(given.lower(), given) if isinstance(given, str) else ""
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\\\r\n\0':
        message = f"separator (--separator) needs one mark, 'tab' or 'space', and got {shown(given)}."
        raise InputError("bad-argument", message)
    return mark
