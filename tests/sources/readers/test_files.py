import gzip
import io
import json
import os
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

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


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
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


def test_sheets(save):
    table = [["Report"], [], ["Y", "P"], *ROWS[:2], [], ["Y", "P"], *ROWS[2:]]
    assert rows(save(workbook(Notes=[["Read me"]], Empty=[], Scores=table))) == ROWS
    path = save(workbook(Train=table[:5], Test=table, Sum=[*table, ["Total", 0.9]]))
    assert refusal("needs-sheet", path).sheets == ["Train", "Test", "Sum"]
    assert rows(path, sheet="test") == rows(path, sheet=1) == rows(path, sheet="@2") == ROWS
    refusal("needs-sheet", path, sheet="Other")
    assert refusal("not-data", path, sheet="Sum").row == 10


def test_cells_of_a_sheet_keep_their_spelling(save):
    table = [["y", "p", "g"], [True, "85%", "007"], [False, 0.25, 7]]
    assert rows(save(workbook(Scores=table)), by="g") == [(True, 0.85, "007"), (False, 0.25, "7")]


@pytest.mark.parametrize("join", ["\n\n".join, "\n".join, lambda lines: f"[{','.join(lines)}]"])
def test_json_as_python_writes_it(save, join):
    def text(*pairs):
        return save(join([json.dumps({"y": y, "p": p}) for y, p in pairs]))

    assert rows(text((1, 0.5), (0, float("nan")), ("0", "0.25")), drop_missing=True) == [(1, 0.5), (0, 0.25)]
    assert rows(text((1, 2**60 + 1), (0, 2**60))) == [(1, 2**60 + 1), (0, 2**60)]
    assert rows(text((1, 1e300), (0, 0.5))) == [(1, 1e300), (0, 0.5)]
    lists = [("a", [0.5, 0.25, 0.25]), ("c", [0, 0, 1]), ("b", [0, 1, 0])]
    assert rows(text(*lists)) == lists
    refusal("bad-shape", text(*lists, ("a", [1, 0])))


@pytest.mark.parametrize(
    "text",
    [
        '{"y": [1, 0], "p": [0.9, 0.1]}',
        '{\n"y": 1\n}',
        "[[1, 0.5]]",
        '[{"y": 1, "p": 1}] [{"y": 0, "p": 0}]',
        '[{"y": 1, "p": 1},]',
        "// a\n{}",
    ],
)
def test_other_shapes_of_json_are_refused(save, text):
    refusal("bad-json", save(text, "scores.json"))


SCORES = "id,p\n7,0.9\n8,0.2\n9,0.6\n"


@pytest.mark.parametrize("form", WRITERS)
def test_truth_from_a_second_file(save, budget, form):
    truth = save(content(form, pl.DataFrame({"ID": [9.0, 7.0, 8.0], "label": [0, 1, 0]})), "truth")
    for data in (save(SCORES), pl.read_csv(SCORES.encode())):
        found = rows(data, None, truth_file=truth, key="id", memory_budget=budget)
        assert found == [(1, 0.9), (0, 0.2), (0, 0.6)]


@pytest.mark.parametrize(
    ("scores", "truth", "code", "count", "key", "file"),
    [
        ("", "7,1\n8,0\n9,0\n8,1\n", "repeated-keys", 1, "8", "truth.csv"),
        ("7,0.1\n7,0.3\n", "7,1\n8,0\n9,0\n", "repeated-keys", 2, "7", "scores.csv"),
        ("", "7,1\n", "unmatched-keys", 2, "8", "scores.csv"),
        ("", "7,1\n8,0\n9,0\n007,1\n", "unmatched-keys", 1, "007", "truth.csv"),
    ],
)
def test_keys_must_match_one_to_one(save, budget, scores, truth, code, count, key, file):
    options = {"truth_file": save("id,y\n" + truth, "truth.csv"), "key": "id", "memory_budget": budget}
    error = refusal(code, save(SCORES + scores), **options)
    assert (error.count, error.value, Path(error.file).name) == (count, key, file)


def test_rows_without_truth_are_dropped_when_asked(save):
    options = {"truth_file": save("id,y\n9,0\n7,1\n5,1\n", "truth.csv"), "key": "id", "drop_missing": True}
    assert rows(save(SCORES), **options) == [(1, 0.9), (0, 0.6)]
    assert dataset(save(SCORES), **options).dropped_rows == 1


def test_a_bad_label_is_placed_in_the_truth_file(save):
    truth = save("id,y\n9,0\n8,1\n7,\n", "truth.csv")
    error = refusal("missing-values", save(SCORES), truth_file=truth, key="id")
    assert (error.file, error.line) == (str(truth), 4)
    refusal("bad-argument", save(SCORES), truth_file=truth)


@pytest.mark.parametrize(("kind", "second"), [(str, 10), (int, 2)])
def test_score_columns_follow_the_labels_as_they_were_stored(tmp_path, kind, second):
    frame = pl.DataFrame({"y": [kind(label) for label in range(1, 11)], "p": [[0.1] * 10] * 10})
    frame.write_parquet(path := tmp_path / "scored.parquet")
    assert dataset(path).classes[1] == second
    assert list(map(str, dataset(path).classes)) == list(map(str, dataset(frame).classes))
