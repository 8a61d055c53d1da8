"""Each exact case through every entry point: alone, with weights, and as a slice."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cutline as cl
from cutline._cli import main
from tests.sources.cases import CASES

pytestmark = pytest.mark.filterwarnings("error")
ANSWERED = [name for name, case in CASES.items() if not case.code]
REFUSED = [name for name, case in CASES.items() if case.code]
# No table can hold these.
ONLY_COLUMNS = ("pandas-index", "length-mismatch")
FLAGS = {"y_true": "truth", "y_score": "score", "y_pred": "pred", "sample_weight": "weight"}
METRICS = {"auc": "roc_auc", "ap": "average_precision"}


def arguments(case):
    return case.columns | ({"frequency": case.repeat} if case.repeat else {})


def check(result, case, scale=1):
    result = result.choose(**case.choose) if case.choose else result
    for name, expected in case.metrics.items():
        estimate = result.metric(name)
        if expected is None:
            assert math.isnan(estimate.value)
            assert estimate.note
        else:
            assert estimate.value == pytest.approx(expected, abs=1e-12)
    if case.cells:
        table = result.confusion
        assert (table.tp, table.fp, table.fn, table.tn) == tuple(scale * cell for cell in case.cells)
    if case.chosen:
        assert result.threshold == case.chosen
    if case.wide_interval:
        estimate = result.metric(case.wide_interval)
        assert estimate.high - estimate.low > 0.05


def compare(**given):
    """The same model twice."""
    twice = {
        name: dict.fromkeys("ab", given[name]) for name in ("y_score", "y_pred", "threshold") if name in given
    }
    return cl.compare(**given | twice)


def command(case, folder, capsys):
    """The exit status and the document of the command line."""
    columns = {FLAGS.get(name, name): column for name, column in arguments(case).items()}
    series = {
        name: pl.from_pandas(c) if isinstance(c, pd.Series) else np.array(c) for name, c in columns.items()
    }
    pl.DataFrame(series).write_parquet(folder / "case.parquet")
    words = ["choose" if case.choose else "evaluate", str(folder / "case.parquet"), "--json"]
    words += [f"--{name}={name}" for name in columns] + [f"--metric={name}" for name in case.metrics]
    for name, value in (case.options | (case.choose or {})).items():
        parts = (
            [f"{key}={each}" for key, each in value.items()] if isinstance(value, dict) else np.ravel(value)
        )
        words += [f"--{name.replace('_', '-')}", ",".join(map(str, parts))]
    return main(words), json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", ANSWERED)
def test_evaluate(name):
    case = CASES[name]
    columns = (
        {key: np.repeat(each, case.repeat) for key, each in case.columns.items()}
        if case.repeat
        else case.columns
    )
    before = {key: np.array(column) for key, column in columns.items()}
    check(result := cl.evaluate(**columns, **case.options), case)
    assert not case.finding or case.finding in [finding.code for finding in result.findings]
    assert all(np.array_equal(columns[key], before[key]) for key in columns)


@pytest.mark.parametrize("name", ANSWERED)
def test_compare_and_metric_value(name):
    case = CASES[name]
    for result in compare(**arguments(case), **case.options).models.values():
        check(result, case)
    for metric, expected in ({} if case.choose else case.metrics).items():
        value = cl.metric_value(metric, **arguments(case), **case.options)
        assert value == pytest.approx(math.nan if expected is None else expected, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("name", ANSWERED)
@pytest.mark.parametrize("scale", [2.0**-560, 2.0**400])
def test_with_weights(name, scale):
    case = CASES[name]
    weights = scale * np.array(case.columns.get("sample_weight", [1] * len(case.columns["y_true"])), float)
    check(cl.evaluate(**arguments(case) | {"sample_weight": weights}, **case.options), case, scale)


@pytest.mark.parametrize("name", ANSWERED)
def test_as_a_slice(name):
    case = CASES[name]
    # The other slice has the same rows with the truth in another order.
    columns = {
        key: np.concatenate([column, np.roll(column, int(key == "y_true"), axis=0)])
        for key, column in arguments(case).items()
    }
    by = np.repeat(["own", "other"], len(case.columns["y_true"]))
    check(cl.evaluate(**columns, by=by, **case.options).slices["own"], case)


@pytest.mark.parametrize("name", ANSWERED)
def test_command_line(name, tmp_path, capsys):
    case = CASES[name]
    status, doc = command(case, tmp_path, capsys)
    assert status == 0
    values = {name: doc["metrics"][METRICS.get(name, name)]["value"] for name in case.metrics}
    assert values == pytest.approx(case.metrics, abs=1e-12)
    assert not case.cells or doc["confusion"] == dict(zip(("tp", "fp", "fn", "tn"), case.cells, strict=True))
    assert not case.chosen or doc["threshold"] == case.chosen


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(name, tmp_path, capsys):
    case = CASES[name]
    ones = np.ones(len(case.columns["y_true"]))
    for call in (cl.evaluate, compare, lambda **given: cl.metric_value("roc_auc", **given)):
        for more in (
            {},
            {"sample_weight": ones},
            *([{"by": ones}] if call in (cl.evaluate, compare) else []),
        ):
            with pytest.raises(cl.InputError) as caught:
                call(**more | case.columns)
            assert caught.value.code == case.code
            assert case.row is None or caught.value.row == case.row
    if name not in ONLY_COLUMNS:
        status, doc = command(case, tmp_path, capsys)
        assert (status, doc["error"]["code"]) == (2, case.code)
