"""Flags that name further files to read, and tables that are written."""

import gzip

import polars as pl
import pytest


@pytest.fixture
def models(table):
    table("new.csv", id=[1, 2, 3, 4], y=[1, 0, 1, 0], p=[0.9, 0.3, 0.7, 0.1])
    table("old.csv", id=[4, 3, 2, 1], p=[0.1, 0.4, 0.6, 0.9], q=[0.1, 0.7, 0.3, 0.9])


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("flags", "gain"),
    [
        ("", 0.5),
        ("--truth y --score p --threshold 0.65", 0.5),
        ("--score p --against p", 0.5),
        ("--score p --against q", 0),
        ("--threshold old.csv=0.2 --threshold new.csv=0.2", 0),
    ],
)
def test_a_gate_against_another_file(cutline, flags, gain):
    gate = "check new.csv --against-file old.csv --key id --point-estimates"
    bound = "--no-worse recall=0"
    run = cutline(f"{gate} {bound} {flags} --json")
    assert (run.status, run.doc["checks"][0]["estimate"]["value"]) == (0, gain)


@pytest.mark.usefixtures("models")
def test_a_comparison_with_another_file(cutline):
    run = cutline("compare new.csv --against-file old.csv --key id")
    assert run.status == 0
    assert "old.csv" in run.out
    assert "--key" in cutline("compare new.csv --against-file old.csv").err
    assert "is an input" in cutline("compare new.csv --against-file old.csv --key id --html old.csv").err


def test_a_list_of_chargebacks(cutline, table):
    table(id=[1, 2, 3, 4], p=[0.9, 0.8, 0.3, 0.1])
    table("chargebacks.csv", id=[1, 3])
    run = cutline("evaluate t.csv --truth-file chargebacks.csv --key id --unmatched negative --json")
    assert run.doc["confusion"] == {"tp": 1, "fp": 1, "fn": 1, "tn": 1}


def test_separator_and_skip_lines(cutline, tmp_path):
    (tmp_path / "t.txt").write_text("run 7 of 9\n1 0.9\n0 0.1\n")
    run = cutline("evaluate t.txt --separator space --skip-lines 1 --truth @1 --score @2 --json")
    assert run.doc["confusion"] == {"tp": 1, "fp": 0, "fn": 0, "tn": 1}


def test_a_matrix(cutline, tmp_path):
    (tmp_path / "m.csv").write_text("8,1,1\n2,7,1\n0,0,20\n")
    assert (
        cutline("counts --matrix m.csv --classes 3,1,2 --json").doc["metrics"]["accuracy"]["value"] == 0.875
    )
    assert cutline("counts --matrix m.csv --html m.csv").status == 2


def test_a_sweep_in_each_format(cutline, tmp_path):
    for name in ("s.csv", "s.csv.gz", "s.parquet"):
        assert cutline(f"evaluate CANCER --sweep {name}").status == 0
    plain = (tmp_path / "s.csv").read_bytes()
    assert gzip.decompress((tmp_path / "s.csv.gz").read_bytes()) == plain
    assert pl.read_parquet(tmp_path / "s.parquet").write_csv().encode() == plain
