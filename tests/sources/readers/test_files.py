import gzip
import io
import os
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

from tests.sources.reading import dataset, refusal, rows

ROWS = [(1, 0.123456789012345), (0, 1e-12), (1, 0.5), (0, 0.25)]
FRAME = pl.DataFrame(ROWS, schema=["y", "p"], orient="row")
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "xlsx": pl.DataFrame.write_excel,
}


def content(form, frame=FRAME):
    WRITERS[form](frame, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_whatever_its_name(save, budget, form):
    assert rows(save(content(form), "scores.dat"), "Y", "@2", memory_budget=budget) == ROWS


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_from_standard_input(monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content(form))))
    assert rows("-") == ROWS


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_names_the_row_of_a_missing_score(save, form):
    error = refusal(
        "missing-values", save(content(form, FRAME.with_columns(p=pl.Series([0.5, 0.5, None, 0.5]))))
    )
    unit, number = {"csv": ("line", 4), "xlsx": ("row", 4), "jsonl": ("line", 3)}.get(form, ("row", 3))
    assert error.details[unit] == number


@pytest.mark.parametrize("form", ["csv", "parquet", "arrow"])
def test_a_name_is_never_a_pattern_or_a_partition(save, form):
    save(content(form, FRAME.reverse()), f"y=7/run1.{form}")
    assert rows(save(content(form), f"y=7/run[1].{form}")) == ROWS


def test_several_files_match_columns_by_name(save, tmp_path):
    paths = [save(content("csv"), "a.csv"), save(content("parquet", FRAME.select(P="p", Y="y")), "b.parquet")]
    assert rows(paths) == rows(paths, "@1", "@2") == rows(tmp_path / "*") == ROWS * 2
    refusal("bad-argument", [paths[0], tmp_path / "." / "a.csv"])
    assert refusal("unknown-column", [paths[0], save("y,q\n1,0.5\n", "c.csv")]).file.endswith("c.csv")


def test_a_folder_of_parts_with_partitions(save, tmp_path):
    for name in ("g=NA/part-0.parquet", "g=a%20b/part-0", "g=__HIVE_DEFAULT_PARTITION__/x.parquet"):
        save(content("parquet"), name)
    for name in ("_SUCCESS", ".part-0.crc", "_temporary/part-1.parquet", "notes.csv"):
        save("no data", name)
    assert rows(tmp_path, by="g") == [(*row, slice_) for slice_ in ("NA", None, "a b") for row in ROWS]
    save("{}", "_delta_log/0.json")
    refusal("unknown-format", tmp_path)


@pytest.mark.parametrize("form", ["parquet", "arrow", "arrows", "xlsx", "gzip", "json", "jsonl"])
def test_a_truncated_file_is_refused(save, form):
    whole = gzip.compress(content("csv")) if form == "gzip" else content(form)
    refusal("bad-json" if "json" in form else "corrupt-file", save(whole[:-5]))


def test_what_cannot_be_read(save, tmp_path, monkeypatch):
    refusal("no-rows", tmp_path)
    refusal("no-such-file", tmp_path / "absent.csv")
    refusal("no-such-file", "")
    for empty in ("", "y,p\n", "[]", content("parquet", FRAME.clear())):
        refusal("no-rows", save(empty))
    refusal("unknown-format", save(b"\xd0\xcf\x11\xe0\xa1\xb1"))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "y,p")
    refusal("unknown-format", tmp_path / "a.zip")
    refusal("bad-argument", save(content("csv")), truth=[1, 0, 1, 0])
    refusal("bad-argument", 7)

    def forbid(*_):
        raise PermissionError(13, os.strerror(13))

    monkeypatch.setattr(Path, "open", forbid)
    refusal("unreadable-file", tmp_path / "a.zip")


@pytest.mark.parametrize(("kind", "second"), [(str, 10), (int, 2)])
def test_score_columns_follow_the_labels_as_they_were_stored(tmp_path, kind, second):
    frame = pl.DataFrame({"y": [kind(label) for label in range(1, 11)], "p": [[0.1] * 10] * 10})
    frame.write_parquet(path := tmp_path / "scored.parquet")
    assert dataset(path).classes[1] == second
    assert list(map(str, dataset(path).classes)) == list(map(str, dataset(frame).classes))


@pytest.mark.parametrize("form", WRITERS)
def test_picking_sees_the_same_rows_under_any_budget(save, form):
    frame = pl.DataFrame(
        {"label": [0, 1, 2]} | {f"p_{k}": [0.25 + (n == k) / 4 for n in range(3)] for k in range(3)}
    )
    assert rows(save(content(form, frame)), None, None, memory_budget=1) == rows(frame, None, None)
