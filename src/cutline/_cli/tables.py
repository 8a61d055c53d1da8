"""A table of any length, written a frame at a time as CSV or Parquet, whole or not at all."""

import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING

from cutline._output import replacing

if TYPE_CHECKING:
    import polars as pl

PARQUET = (".parquet", ".parq", ".pq")
# What a spreadsheet would take for a formula, unless it is a number.
_FORMULA, _NUMBER = r"^\s*[-+=@]|^[\t\r]", r"^\s*[-+][\d.,]*\d([eE][-+]?\d+)?%?\s*$|^[-+]inf$"


def write_table(path: str, frames: Iterable["pl.DataFrame"], inputs: Sequence[str]) -> None:
    """Write one or more frames with the same columns. The path's ending tells the format: CSV by default."""
    suffix = Path(path).suffix.lower()
    with replacing(path, inputs) as stream:
        if suffix in PARQUET:
            _write_parquet(stream, iter(frames))
            return
        with gzip.GzipFile("", "wb", 6, stream) if suffix == ".gz" else nullcontext(stream) as text:
            for number, frame in enumerate(frames):
                for start in range(0, len(frame) or 1, 1 << 18):
                    part = _as_plain_text(frame.slice(start, 1 << 18))
                    part.write_csv(lines := io.BytesIO(), include_header=number + start == 0)
                    text.write(lines.getbuffer())


def _as_plain_text(frame: "pl.DataFrame") -> "pl.DataFrame":
    """The frame with an apostrophe before each text, or name, that a spreadsheet would run as a formula."""
    import polars as pl

    def guarded(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA)
        return ("'" + text).zip_with(risky & ~text.str.contains(_NUMBER), text) if risky.any() else text

    names = guarded(pl.Series(frame.columns))
    texts = (pl.String, pl.Categorical, pl.Enum)
    columns = (guarded(each.cast(pl.String)) if each.dtype in texts else each for each in frame)
    return pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])


def _write_parquet(stream: IO[bytes], frames: Iterator["pl.DataFrame"]) -> None:
    """Polars writes a Parquet file in one call, so it is given the frames as a source to pull from."""
    from polars.io.plugins import register_io_source

    first = next(frames)
    register_io_source(lambda *_: chain([first], frames), schema=first.schema).sink_parquet(stream)
