"""Arrays in memory, against scikit-learn and rapidstats."""

import tracemalloc

import numpy as np
import rapidstats
from scipy.special import softmax
from sklearn import metrics as sklearn

import cutline as cl
from bench.tools import SHARES, check_equal, header, row, scored, seconds, timed, times

ROWS = 10_000_000
_PEERS = (
    (sklearn.roc_auc_score, sklearn.average_precision_score),
    (rapidstats.metrics.roc_auc, rapidstats.metrics.average_precision),
)


def _ours(truth, scores, names=("roc_auc", "average_precision"), **options):
    found = cl.evaluate(truth, scores, interval_level=None, **options)
    return [part.metric(name).value for part in found.slices.values() or [found] for name in names]


def _race(case, ours, *peers, sort=None):
    duration, answer = timed(ours)
    cells = [""] * 2
    for index, peer in enumerate(peers):
        theirs, expected = timed(peer)
        check_equal(answer, expected)
        cells[index] = times(theirs / duration)
    row(
        case,
        seconds(duration),
        *cells,
        "" if sort is None else f"{duration / timed(lambda: np.sort(sort))[0]:.1f}",
    )


def _auc_and_ap(case, truth, scores, weights=None, count=2):
    names = ("roc_auc", "average_precision")[:count]
    peers = (
        lambda peer=peer: [each(truth, scores, sample_weight=weights) for each in peer[:count]]
        for peer in _PEERS
    )
    _race(case, lambda: _ours(truth, scores, names, sample_weight=weights), *peers, sort=scores)


def _slices(truth, scores):
    by = np.random.default_rng(1).integers(1000, size=len(truth))

    def looped(peer):
        groups = np.split(np.argsort(by.astype(np.int16), kind="stable"), np.bincount(by).cumsum()[:-1])
        return [each(truth[rows], scores[rows]) for rows in groups for each in peer]

    _race("1,000 slices", lambda: _ours(truth, scores, by=by), *(lambda p=p: looped(p) for p in _PEERS))


def _classes():
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=ROWS)
    predicted = np.where(rng.random(ROWS) < 0.8, truth, rng.integers(20, size=ROWS))

    def report():
        parts = cl.evaluate(truth, y_pred=predicted, interval_level=None).per_class.values()
        return [
            [part.metric(name).value for name in ("precision", "recall", "f1")] + [part.positives]
            for part in parts
        ]

    def theirs():
        found = sklearn.classification_report(truth, predicted, output_dict=True)
        return [list(found[str(label)].values()) for label in range(20)]

    _race("per-class report, 20 classes", report, theirs)
    few = truth[: ROWS // 10]
    scores = softmax(rng.normal(size=(len(few), 20)) + 2 * np.eye(20)[few], axis=1)
    _race(
        "macro AUC, 20 classes, 1 million rows",
        lambda: _ours(few, scores, ["roc_auc_macro"]),
        lambda: [sklearn.roc_auc_score(few, scores, multi_class="ovr")],
    )


def _intervals_and_memory():
    header("10 million rows", "summary", "with intervals", "ratio", "peak memory over the input's size")
    for share in SHARES:
        truth, scores = scored(ROWS, share)
        bare, full = (
            timed(lambda level=level, y=truth, s=scores: str(cl.evaluate(y, s, interval_level=level)))[0]
            for level in (None, 0.95)
        )
        tracemalloc.start()
        _ours(truth, scores)
        peak = tracemalloc.get_traced_memory()[1] / (truth.nbytes + scores.nbytes)
        tracemalloc.stop()
        row(share, seconds(bare), seconds(full), f"{full / bare:.2f}", f"{peak:.2f}")
    truth, scores = scored(ROWS // 10, "rare")
    ours, found = timed(lambda: cl.evaluate(truth, scores).metric("average_precision"))
    theirs, (_, value, _) = timed(lambda: rapidstats.Bootstrap(100, seed=0).average_precision(truth, scores))
    check_equal(found.value, value)
    print(
        f"\nAP interval, 1 million rows: {seconds(ours)}, {times(theirs / ours)} rapidstats' 100 resamples."
    )


def run():
    header("AUC and AP of 10 million rows", "cutline", "scikit-learn", "rapidstats", "in sorts")
    rare, (truth, scores) = scored(ROWS, "rare"), scored(ROWS, "balanced")
    order, weights = np.argsort(scores), np.random.default_rng(1).lognormal(size=ROWS)
    _auc_and_ap("0.17% positive", *rare)
    _auc_and_ap("balanced", truth, scores)
    _auc_and_ap("float32", truth, scores.astype(np.float32))
    _auc_and_ap("heavy ties", truth, scores.round(2))
    _auc_and_ap("sorted", truth[order], scores[order])
    _auc_and_ap("weighted AUC, 0.17% positive", *rare, weights, count=1)
    _auc_and_ap("weighted AUC, balanced", truth, scores, weights, count=1)
    _slices(truth, scores)
    _auc_and_ap("1,000 rows", *scored(1000, "balanced"))
    _classes()
    _intervals_and_memory()
