"""Patterns, partitions, and what Spark and Delta Lake leave in their folders."""

import gzip
import json

import pytest

from tests.sources.readers.test_files import ROWS, content
from tests.sources.reading import refusal, rows


def test_two_stars_reach_every_level(save, tmp_path, monkeypatch):
    for name in ("a.parquet", "x/b.parquet", "x/y/z/c.parquet", "x/_temporary/0/d.parquet"):
        save(content("parquet"), f"data/{name}")
    save("", "data/x/_SUCCESS")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for pattern in (tmp_path / "data/**/*.parquet", tmp_path / "data/**", "~/data/**/*.parquet"):
        assert rows(pattern) == ROWS * 3
    refusal("no-such-file", "~/data/**/*.csv")


def ways(folder, pattern):
    """The folder, a pattern in it, and the list that a shell makes of that."""
    return folder, folder / pattern, sorted(folder.glob(pattern))


@pytest.mark.parametrize("inside", ["", "g=a/"])
def test_an_unfinished_job_is_refused(save, tmp_path, inside):
    for name in (f"{inside}part-0.parquet", f"{inside}part-1.parquet", "_temporary/0/part-2.parquet"):
        save(content("parquet"), f"out/{name}")
    for data in ways(tmp_path / "out", f"{inside}*.parquet"):
        assert "_SUCCESS" in str(refusal("source-changed", data))
    save("", "out/_SUCCESS")
    for data in ways(tmp_path / "out", f"{inside}*.parquet"):
        assert rows(data) == ROWS * 2


def test_the_old_files_of_a_delta_table_are_refused(save, tmp_path):
    parts = [save(content("parquet"), f"table/g=a b/part-{n}.parquet") for n in range(3)]
    actions = [[("add", 0)], [("remove", 0), ("add", 1), ("add", 2)]]
    for version, commit in enumerate(actions):
        lines = (json.dumps({kind: {"path": f"g=a%20b/part-{n}.parquet"}}) + "\n" for kind, n in commit)
        save("".join(lines), f"table/_delta_log/{version:020}.json")
    for data in (*ways(tmp_path / "table/g=a b", "*.parquet"), *ways(tmp_path / "table", "**/*.parquet")):
        assert "Delta" in str(refusal("unknown-format", data))
    assert rows(parts[1:]) == ROWS * 2


@pytest.mark.parametrize("mark", [".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_other_versioned_tables(save, tmp_path, mark):
    save(content("parquet"), "table/data/g=a/part-0.parquet")
    save("{}", f"table/{mark}")
    refusal("unknown-format", tmp_path / "table/data/g=a")


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_partition_folders_are_columns(save, tmp_path, form):
    for folder in ("g=a", "g=b%20c"):
        save(content(form), f"data/{folder}/part-0.{form}")
    for data in ways(tmp_path / "data", f"*/*.{form}"):
        assert rows(data, by="G") == [(*row, slice_) for slice_ in ("a", "b c") for row in ROWS]
        assert rows(data, None, None) == ROWS * 2


@pytest.mark.parametrize(("form", "ending"), [("csv", "csv"), ("jsonl", "json"), ("jsonl", "json.gz")])
def test_an_empty_part_has_no_rows(save, tmp_path, form, ending):
    pack = gzip.compress if ending.endswith("gz") else bytes
    empty = save(pack(b""), f"part-00000.{ending}")
    refusal("no-rows", empty)
    save(pack(content(form)), f"part-00001.{ending}")
    assert rows(tmp_path) == rows(tmp_path / "*") == ROWS
