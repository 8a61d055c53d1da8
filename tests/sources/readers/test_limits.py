"""Past a limit, the command refuses before it spends the memory."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from cutline._sources.readers import excel, json_records
from tests.sources.readers.test_files import content
from tests.sources.reading import dataset, refusal

# The cap is on the heap: threads reserve address space by the core, and never touch it.
CAPPED = (
    "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2);"
    "from cutline._cli import main; sys.exit(main())"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    ids = pl.DataFrame({"id": np.arange(10**6)}).with_columns(y=pl.col("id") % 2, p=pl.col("id") / 10**6)
    ids.write_csv(folder / "ids.csv")
    ids.write_parquet(folder / "ids.parquet")
    (folder / "line.csv").write_bytes(b"y,p\n1,0.5\n0," + b"7" * (20 << 20))
    (folder / "quote.csv").write_bytes(b'y,p\n1,0.5\n0,"0.5\n' + (b"1,0." + b"5" * 200 + b"\n") * 10**5)
    (folder / "wide.csv").write_bytes(b"a," * 7 * 10**6)
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("ids.csv --truth id --score p", "too-many-classes"),
        ("ids.parquet --truth y --pred id", "too-many-classes"),
        ("ids.parquet --truth y --score p --by id", "too-many-slices"),
        ("line.csv", "line-too-long"),
        ("quote.csv --truth y --score p", "line-too-long"),
        ("wide.csv", "too-many-columns"),
    ],
)
def test_a_limit_is_refused_under_a_memory_cap(folder, words, code):
    command = [sys.executable, "-c", CAPPED, "evaluate", *words.split(), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=60)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, code)


@pytest.mark.parametrize("form", [np.asarray, lambda ids: [f"a{each}" for each in ids]])
def test_the_limits_are_exact(form):
    most, more = form(range(10_000)), form(range(10_001))
    assert len(dataset(None, most, None, most).classes) == 10_000
    refusal("too-many-classes", None, more, None, more)
    assert len(dataset(None, np.ones(10_000), np.ones(10_000), by=most).slices) == 10_000
    refusal("too-many-slices", None, np.ones(10_001), np.ones(10_001), by=more)


def test_crossed_slices_count_together():
    row = np.arange(101 * 101)
    refusal("too-many-slices", None, row % 2, row / len(row), by={"a": row % 101, "b": row // 101})


def test_formats_that_are_held_whole(save, monkeypatch):
    monkeypatch.setattr(json_records, "LARGEST_ARRAY", 50)
    refusal("too-large", save(content("json")))
    monkeypatch.setattr(excel, "MOST_CELLS", 9)
    refusal("too-large", save(content("xlsx")))
