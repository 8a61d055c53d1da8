"""Parquet files larger than the memory budget. Peak memory is read as Linux and macOS report it."""

import json
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from bench.release import RELEASE, beside_release
from bench.tools import SHARES, check_equal, header, python, row, scored, seconds, wanted

_GROUP = 1_000_000
_FITS_IN_MEMORY = 100_000_000
# A small process starts the command, since a child inherits its parent's peak.
_MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _write(path, rows, share):
    schema = pa.schema({"label": pa.int64(), "score": pa.float64()})
    with parquet.ParquetWriter(path, schema, use_dictionary=["label"]) as writer:
        for seed in range(rows // _GROUP):
            writer.write_table(pa.table(list(scored(_GROUP, share, seed)), schema=schema))


def measured(*arguments):
    """The seconds and peak bytes of a new Python process, and what it prints."""
    start = time.perf_counter()
    printed, _, peak = python("-c", _MEASURED, *arguments).strip().rpartition(b"\n")
    return time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024), printed


def _evaluate(path, *flags):
    """Peak bytes, the confusion table and the metrics."""
    command = ["-m", "cutline", "evaluate", path, "--truth", "label", "--score", "score", "--json", *flags]
    _, peak, document = measured(*command)
    found = json.loads(document)
    return peak, found["confusion"], [estimate["value"] for estimate in found["metrics"].values()]


def run(sizes=(10_000_000, 100_000_000), shares=SHARES):
    header(
        "`cutline evaluate` on Parquet", "takes", "times the first", "peak memory", f"time over {RELEASE}'s"
    )
    for share in shares:
        first = None
        for rows in sizes:
            if not wanted(case := f"{rows:,} rows, {share}"):
                continue
            with tempfile.TemporaryDirectory() as folder:
                _write(path := Path(folder) / "scored.parquet", rows, share)
                (duration, (peak, confusion, values)), (before, _) = beside_release(
                    lambda _, path=path: _evaluate(path)
                )
                assert sum(confusion.values()) == rows
                if rows <= _FITS_IN_MEMORY:
                    *_, in_memory, expected = _evaluate(path, "--memory-budget", "64GB")
                    assert confusion == in_memory
                    check_equal(values, expected, 1e-12)
            first = first or duration
            row(
                case,
                seconds(duration),
                f"{duration / first:.1f}",
                f"{peak / 1e6:.0f} MB",
                f"{duration / before:.2f}",
            )
