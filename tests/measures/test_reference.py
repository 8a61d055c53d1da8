"""Real predictions, against the values of scikit-learn, pROC and cutpointr."""

import json

import polars as pl
import pytest

import cutline as cl


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.fixture(scope="module")
def cases(reference):
    return json.loads((reference / "expected.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def evaluate(reference):
    def evaluate(case, function=cl.evaluate, **options):
        table = pl.read_csv(reference / case["file"], infer_schema_length=None)
        labels = [pl.col(case[role]).cast(str) for role in ("truth", "pred") if role in case]
        return function(
            case["truth"],
            case.get("score") or case.get("scores") or case.get("pair"),
            y_pred=case.get("pred"),
            data=table.with_columns(labels),
            pos_label=case.get("positive"),
            classes=case.get("scores"),
            threshold=case.get("threshold"),
            sample_weight=case.get("weight"),
            **options,
        )

    return evaluate


def having(cases, key):
    found = [case for case in cases if key in case]
    assert found
    return found


def test_metrics(cases, evaluate):
    for case in having(cases, "metrics"):
        ev = evaluate(case, interval_level=None)
        assert {name: ev.metric(name).value for name in case["metrics"]} == close(case["metrics"]), case[
            "file"
        ]


def test_textbook_intervals(cases, evaluate):
    for case in having(cases, "delong_variance"):
        ev = evaluate(case, interval_method={"roc_auc": "delong", "recall": "wilson"})
        auc, recall = ev.metric("roc_auc"), ev.metric("recall")
        assert ((auc.value - auc.low) / 1.959963984540054) ** 2 == pytest.approx(
            case["delong_variance"], 1e-9, 0
        )
        assert [recall.low, recall.high] == close(case["recall_wilson95"])


def test_paired_p_values(cases, evaluate):
    for case in having(cases, "delong_p"):
        assert evaluate(case, cl.compare).difference("roc_auc").p_value == close(case["delong_p"])


def test_best_thresholds(cases, evaluate):
    for case in having(cases, "best"):
        ev = evaluate(case, interval_level=None, fp_cost=1, fn_cost=10)
        assert {name: ev.choose(maximize=name).metric(name).value for name in case["best"]} == close(
            case["best"]
        )
        assert ev.choose().metric("cost").value == case["least_cost_fp1_fn10"]
    for case in having(cases, "highest_threshold_with_recall_0.95"):
        chosen = evaluate(case).choose(at_least={"recall": 0.95}, maximize="threshold")
        assert chosen.threshold == close(case["highest_threshold_with_recall_0.95"])
