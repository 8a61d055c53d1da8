"""A text file in any encoding, plain or gzip, as blocks of whole UTF-8 lines."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from cutline._errors import InputError
from cutline._sources.fields import Spot, shown
from cutline._sources.readers.tables import parsing, remark

LONGEST_LINE = 16 << 20
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNICODE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_WINDOWS = [*(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)), "gb18030"]


class Text:
    """A file's text. The encoding is settled by the first bytes that are not ASCII."""

    def __init__(self, path: Path, file: str, encoding: str | None) -> None:
        self.path, self.file, self.encoding = path, file, encoding
        try:
            "a".encode(encoding or "ascii")
        except (LookupError, TypeError, ValueError):
            message = f"encoding (--encoding) is {shown(encoding)}, which is unknown. Try utf-8 or cp1252."
            raise InputError("bad-argument", message) from None

    def pieces(self, size: int) -> Iterator[bytes]:
        """The text as UTF-8, cut anywhere."""
        with self.path.open("rb") as stream:
            packed = stream.read(2) == b"\x1f\x8b"
        decoder, first = None, True
        with (
            parsing(self.file, EOFError, zlib.error),
            gzip.open(self.path) if packed else self.path.open("rb") as stream,
        ):
            while raw := stream.read(size):
                if not self.encoding and (not raw.isascii() or (first and b"\0" in raw[:4])):
                    raw += (more := stream.read(1 << 16))
                    self.encoding = self._detect(raw, cut=len(more) == 1 << 16)
                if self.encoding:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    raw = self._decode(decoder, raw)
                yield raw.removeprefix(codecs.BOM_UTF8) if first else raw
                first = False
            if decoder:
                yield self._decode(decoder, b"")

    def blocks(self, size: int) -> Iterator[tuple[bytes, int]]:
        """Whole lines, each ending in a line feed, and the number of the first."""
        rest, line = bytearray(), 1
        for piece in self.pieces(size):
            room = LONGEST_LINE - len(rest)
            if len(piece) > room and not re.search(rb"[\r\n]", piece[: max(room, 0) + 1]):
                raise too_long(Spot(self.file, "line", line))
            # A last carriage return waits for the line feed that may follow it.
            end = max(feed := piece.rfind(b"\n"), piece.rfind(b"\r", feed + 1, -1)) + 1
            if end:
                block, rest = _line_feeds(b"".join([rest, memoryview(piece)[:end]])), bytearray()
                yield block, line
                line += count(block, "\n")
            rest += piece[end:]
        if last := bytes(rest).rstrip(b"\x1a"):
            yield _line_feeds(last + b"\n"), line

    def _detect(self, raw: bytes, cut: bool) -> str:
        # charset-normalizer takes some valid UTF-8 for a code page, so it is asked only about the rest.
        wide = b"\0" in raw[:64] and raw.count(b"\0", 0, 1024) > len(raw[:1024]) // 8
        with suppress(UnicodeError):
            if not wide and codecs.getincrementaldecoder("utf_8")().decode(raw, final=not cut):
                return "utf_8"
        from charset_normalizer import from_bytes

        # Long stretches of digits say nothing. UTF-16 has no lines until it is decoded.
        lines = [line for line in raw.splitlines()[: -1 if cut else None] if not line.isascii()]
        sample = raw[: 1 << 16] if wide or raw[:2] in _MARKS or not lines else b"\n".join(lines[:1000])
        best = from_bytes(sample, cp_isolation=_UNICODE + _WINDOWS, preemptive_behaviour=False).best()
        if best is None:
            raise self._undecodable("is not text in any encoding that could be detected")
        remark(f"Read {self.file} as {best.encoding}. If that is wrong, pass encoding (--encoding).")
        return best.encoding

    def _decode(self, decoder: codecs.IncrementalDecoder, raw: bytes) -> bytes:
        try:
            return decoder.decode(raw, final=not raw).encode()
        except UnicodeError as error:
            start = getattr(error, "start", 0)
            near = getattr(error, "object", raw)[max(start - 20, 0) : start + 10]
            raise self._undecodable(f"is not {self.encoding} near {near!r}") from None

    def _undecodable(self, cause: str) -> InputError:
        message = f"{self.file} {cause}. If it is text, name its encoding with encoding (--encoding)."
        return InputError("bad-encoding", message, file=self.file)


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def count(block: bytes, character: str) -> int:
    """How often a character occurs. NumPy counts three times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def too_long(spot: Spot) -> InputError:
    """The refusal of a line past the limit."""
    message = (
        f"is longer than the limit of {LONGEST_LINE >> 20} MiB. Is a quote left open, or is it no table?"
    )
    return spot.refusal("line-too-long", message)
