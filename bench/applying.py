"""`cutline apply` on a Parquet file, beside a Polars query that writes the same file and checks nothing."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import parquet

import cutline
from bench.streams import measured
from bench.tools import header, row, scored, seconds, sized, wanted

_GROUP = 1_000_000
_BY_HAND = """
import sys
import polars as pl
scores, out, cut = sys.argv[1:]
pl.scan_parquet(scores).with_columns(decision=pl.col("score") >= float(cut)).sink_parquet(out)
"""


def _write(path, rows):
    schema = pa.schema({"id": pa.int64(), "score": pa.float64()})
    with parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for seed, start in enumerate(range(0, rows, _GROUP)):
            ids = np.arange(start, min(start + _GROUP, rows))
            writer.write_table(pa.table([ids, scored(len(ids), "rare", seed)[1]], schema=schema))


def _digest(path):
    """A sum that depends on every cell, and on the row that it is in."""
    cells = pl.scan_parquet(path).with_row_index().select(pl.struct(pl.all()).hash().sum())
    return cells.collect(engine="streaming").item()


def run():
    header("`cutline apply`, Parquet to Parquet", "takes", "peak memory", "a Polars query takes", "ratio")
    policy = cutline.evaluate(*scored(_GROUP, "rare")).choose(at_least={"recall": 0.8}).policy
    for rows in map(sized, (10_000_000, 100_000_000)):
        if not wanted(case := f"{rows:,} rows"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            rule, scores, out = (Path(folder, name) for name in ("rule.json", "in.parquet", "out.parquet"))
            policy.save(rule)
            _write(scores, rows)
            flags = ["--score", "score", "--keep", "id", "--out", out]
            ours, peak, _ = measured("-m", "cutline", "apply", rule, scores, *flags)
            found = _digest(out)
            out.unlink()
            theirs, *_ = measured("-c", _BY_HAND, scores, out, repr(policy.threshold))
            assert found == _digest(out)
        row(case, seconds(ours), f"{peak / 1e6:.0f} MB", seconds(theirs), f"{ours / theirs:.1f}")
