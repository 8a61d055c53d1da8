"""Workers that are forked from a process that holds a spilled result."""

import multiprocessing
import sys

import numpy as np
import polars as pl
import pytest

import cutline as cl

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
# What the workers inherit.
SHARED = {}


def confusion(threshold):
    return SHARED["result"].slices[int(threshold * 100) % 2].at(threshold).confusion


def read(path):
    try:
        return cl.evaluate("y", "p", data=path).rows
    except cl.InputError as error:
        return error.message


@pytest.fixture
def path(tmp_path):
    rng = np.random.default_rng(0)
    columns = {"y": rng.integers(2, size=40_000), "p": rng.random(40_000), "g": rng.integers(2, size=40_000)}
    pl.DataFrame(columns).write_parquet(tmp_path / "rows.parquet")
    return tmp_path / "rows.parquet"


@pytest.mark.parametrize("is_ranked", [False, True])
def test_workers_read_their_parents_rows_and_sort_their_own(path, is_ranked, monkeypatch):
    thresholds = np.linspace(0.01, 0.99, 48).tolist()
    monkeypatch.setitem(SHARED, "result", cl.evaluate("y", "p", data=path, by="g"))
    right = list(map(confusion, thresholds))
    SHARED["result"] = cl.evaluate("y", "p", data=path, by="g", memory_budget=100_000)
    if is_ranked:
        assert list(map(confusion, thresholds[:4])) == right[:4]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(confusion, thresholds, 1).get(120) == right
    assert list(map(confusion, thresholds[:4])) == right[:4]


def test_a_worker_that_would_hang_on_a_file_is_told_to_spawn(path):
    assert read(path) == 40_000
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert "spawn" in pool.apply_async(read, (path,)).get(60)
