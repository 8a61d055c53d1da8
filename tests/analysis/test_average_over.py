"""Averages over some of the classes."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import cutline as cl
from cutline._cli import main

RNG = np.random.default_rng(0)
Y, WEIGHTS = RNG.choice(4, 400, p=[0.55, 0.2, 0.15, 0.1]), RNG.integers(1, 4, 400)
LOGITS = RNG.normal(size=(400, 4)) + 1.3 * np.eye(4)[Y]
P = np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)
FLAGS, SOME = np.eye(4, dtype=int)[Y] | (RNG.random((400, 4)) < 0.1), [1, 3]


@pytest.mark.parametrize("kind", ["macro", "micro", "weighted"])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("truth", "answers"), [(Y, P.argmax(axis=1)), (FLAGS, P >= 0.5)], ids=["classes", "labels"]
)
def test_values_are_scikit_learns(truth, answers, weights, kind):
    ev, options = (
        cl.evaluate(truth, P, sample_weight=weights, average_over=SOME),
        {"average": kind, "sample_weight": weights},
    )
    flags = truth if truth.ndim == 2 else np.eye(4)[truth]
    for name in ("precision", "recall", "f1", "roc_auc", "average_precision"):
        function, found = getattr(metrics, f"{name}_score"), ev.metric(f"{name}_{kind}")
        if name in ("roc_auc", "average_precision"):
            assert found.value == pytest.approx(function(flags[:, SOME], P[:, SOME], **options))
        else:
            assert found.value == pytest.approx(function(truth, answers, labels=SOME, **options))
        assert found.low < found.value < found.high
        assert found.note == "Averaged without 0 and 2."


def test_one_against_one_takes_the_pairs_among_them():
    rows = np.isin(Y, SOME)
    expected = np.mean([metrics.roc_auc_score(Y[rows] == each, P[rows, each]) for each in SOME])
    found = cl.evaluate(Y, P, average_over=SOME).metric("roc_auc_ovo")
    assert found.low < found.value == pytest.approx(expected)
    assert np.isnan(cl.evaluate(Y, P, average_over=[1]).metric("roc_auc_ovo").value)


def test_what_is_not_an_average_takes_every_class():
    some, every = cl.evaluate(Y, P, average_over=SOME), cl.evaluate(Y, P)
    for name in ("accuracy", "balanced_accuracy", "mcc", "log_loss"):
        assert some.metric(name) == every.metric(name)


@pytest.mark.parametrize("name", ["f1_macro", "f1_micro", "roc_auc_weighted", "average_precision_micro"])
def test_intervals_are_those_of_the_labels_alone(name):
    models, cards = [P, P.round(1)], np.arange(400) // 2
    some = cl.compare(FLAGS, models, cluster=cards, average_over=SOME)
    alone = cl.compare(FLAGS[:, SOME], [each[:, SOME] for each in models], cluster=cards)
    for read in (lambda both: both.difference(name), lambda both: both.models["model 1"].metric(name)):
        assert (read(some).low, read(some).high) == pytest.approx((read(alone).low, read(alone).high))


def test_the_flag_on_a_stream_with_slices(tmp_path, capsys, schema):
    columns = {"y": Y, "site": WEIGHTS, **{f"p{at}": P[:, at] for at in range(4)}}
    pl.DataFrame(columns).write_csv(path := tmp_path / "rows.csv")
    flags = "--truth y --score p0 --score p1 --score p2 --score p3 --by site --memory-budget 20KB --json"
    assert main(["evaluate", str(path), *flags.split(), "--average-over", "3,1"]) == 0
    schema.validate(document := json.loads(capsys.readouterr().out))
    expected = pickle.loads(pickle.dumps(cl.evaluate(Y[WEIGHTS == 1], P[WEIGHTS == 1], average_over=SOME)))
    assert document["average_over"] == SOME
    for name, found in document["slices"][0]["averages"].items():
        assert found["value"] == pytest.approx(expected.metric(name).value)


@pytest.mark.parametrize(
    ("truth", "scores", "over"), [(Y, P, [7]), (Y, P, []), (Y, P, "1"), (Y, P, 1), (Y == 1, P[:, 1], [1])]
)
def test_refusals(truth, scores, over):
    with pytest.raises(cl.InputError, match="average_over"):
        cl.evaluate(truth, scores, average_over=over)
