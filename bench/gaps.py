"""Gaps in the false-positive rate between groups, with intervals, against fairlearn's bootstrap."""

import numpy as np
from fairlearn.metrics import MetricFrame, false_positive_rate

import cutline as cl
from bench.tools import check_equal, header, row, scored, seconds, sized, timed, timed_once, times

ROWS, GROUPS, RESAMPLES = 100_000, 5, 100


def run():
    truth, scores = scored(sized(ROWS), "balanced")
    given = {"y_true": truth, "y_pred": (scores >= 0.5).astype(int)}
    groups = np.random.default_rng(1).integers(GROUPS, size=len(truth))
    ours, gaps = timed(lambda: cl.evaluate(**given, by=groups).gaps("fpr", reference=0))
    bootstrap = {"n_boot": RESAMPLES, "ci_quantiles": [0.025, 0.975], "random_state": 0}
    theirs, frame = timed_once(
        lambda: MetricFrame(metrics=false_positive_rate, **given, sensitive_features=groups, **bootstrap)
    )
    rates = frame.by_group.to_numpy()
    check_equal(gaps["difference"], rates[1:] - rates[0])
    header("", "cutline", f"fairlearn, {RESAMPLES} resamples", "ratio")
    case = f"FPR gaps with intervals, {GROUPS} groups, {len(truth):,} rows"
    row(case, seconds(ours), seconds(theirs), times(theirs / ours))
