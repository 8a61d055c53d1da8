"""Quoted cells in a block of delimited lines: where they lie, and their other spellings made standard."""

import re

import numpy as np

from cutline._tally.batch import Array

_QUOTE, _LINE_FEED = b'"\n'


def standardise_quotes(block: bytes, separator: str) -> bytes:
    r"""The block with no spaces after a quoted cell, and with `""` where Spark and R write `\"`.

    `"5\", x"` is one cell or two. It is two, as the standard has it, if that accounts for every quote.
    """
    if b'" ' not in block and b'\\"' not in block:
        return block
    ends = re.escape(separator) + "\n"
    standard, escaped = r'"(?:[^"]+|"")*+', r'"(?:[^"\\]+|\\.|"")*+'
    closed = [f'(?P<standard>{standard}")', f'(?P<escaped>{escaped}")']
    if b'\\"' in block and find_rows(block, separator) is None:
        closed.reverse()
    # The last two forms are cells that go on in the next block.
    forms = "|".join([*closed, rf"(?P<open>{standard}\Z)", rf"(?P<open_escaped>{escaped}\Z)"])

    def respell(found: re.Match[bytes]) -> bytes:
        form = str(found.lastgroup)
        if not form.endswith("escaped") or b'\\"' not in found[form]:
            return found[form]
        # An open cell comes here again, so its backslashes stay doubled until then.
        spellings = {b'\\"': b'""', b"\\\\": b"\\" if form == "escaped" else b"\\\\"}
        return re.sub(rb'\\["\\]', lambda pair: spellings[pair[0]], found[form])

    return re.sub(rf"(?s)(?<![^{ends}]) *+(?:{forms}) *(?![^{ends}])".encode(), respell, block)


def blanks_to_tabs(block: bytes, comments: bool) -> bytes:
    """The block with one tab for each run of blanks between cells. With `comments`, `# ` lines stay whole."""
    kept = rb'"(?:[^"\\]+|\\.)*+"?|^# ' + (rb"[^\n]*" if comments else rb"*")
    pattern = rb"(?ms)(%b)|(^[ \t]+|[ \t]+$)|[ \t]+" % kept
    return re.sub(pattern, lambda found: found[1] or (b"" if found[2] else b"\t"), block)


def find_rows(block: bytes, separator: str) -> tuple[Array, int] | None:
    """The line on which each whole row begins, counting from 0, and the bytes that those rows take.

    None if there is no whole row, or if some quote neither opens nor closes a cell.
    """
    raw = np.frombuffer(block, np.uint8)
    marks = np.flatnonzero((raw == _QUOTE) | (raw == _LINE_FEED))
    is_quote = raw.take(marks) == _QUOTE
    quotes, feeds = marks.take(np.flatnonzero(is_quote)), np.flatnonzero(~is_quote)
    # The block ends in a line feed, so its first byte too has one "before" it.
    outside = raw.take(quotes[::2] - 1).tobytes() + raw.take(quotes[1::2] + 1).tobytes()
    # A row ends at a line feed with an even number of quotes before it.
    last_lines = np.flatnonzero((feeds - np.arange(len(feeds))) & 1 == 0)
    if not len(last_lines) or outside.translate(None, b'"\n' + separator.encode()):
        return None
    return np.append(0, last_lines[:-1] + 1), int(marks[feeds[last_lines[-1]]]) + 1
