"""A quick, seeded cut of the study, on the cells where textbook intervals do worst."""

import numpy as np
import pytest
from scipy.special import expit, logit

import cutline as cl
from cutline._inference import cells, ranks
from cutline._inference.estimate import normal_quantile
from study import classes, guarantees, intervals
from study.worlds import World

NEAR_PERFECT = World("hidden", 143, 0.37, 0.99)
RARE = World("binormal", 200, 0.1, 0.95)
DRAWS = 120
# A method that covers 93% falls under this about one time in a thousand.
FLOOR = 0.85


def under_the_floor(coverage):
    return {name for name, share in coverage.items() if share < FLOOR}


@pytest.mark.parametrize(
    ("world", "design"),
    [(NEAR_PERFECT, "plain"), (RARE, "weighted"), (NEAR_PERFECT, "clustered"), (RARE, "prevalence")],
)
def test_intervals_cover(world, design):
    coverage = intervals.coverage(world, design, DRAWS)
    assert len(coverage) == len(world.truth) + 1
    assert under_the_floor(coverage) == set()


def test_wald_intervals_fail_the_same_check(monkeypatch):
    def wald(value, variance, level):
        return value + np.array([-1, 1]) * normal_quantile(level) * np.sqrt(variance)

    monkeypatch.setattr(cells, "modified_wilson", lambda x, size, level: wald(x, x * (1 - x) / size, level))
    monkeypatch.setattr(
        ranks, "score_interval", lambda metric, x, size, spread, loss, level: wald(x, spread, level)
    )
    assert under_the_floor(intervals.coverage(NEAR_PERFECT, "plain", DRAWS)) >= {
        "roc_auc",
        "average_precision",
    }


def test_differences_cover():
    assert under_the_floor(intervals.differences(NEAR_PERFECT, "plain", DRAWS)) == set()


def test_guarantees_hold_where_the_plain_rule_misses():
    found = guarantees.misses(World("binormal", 1000, 0.5, 0.9), "plain", DRAWS)
    for name in ("recall", "specificity", "precision", "npv", "f1", "recall and specificity"):
        assert found[name] <= 0.1, name
        assert found[f"issued {name}"] > 0.9, name
    for name in ("recall", "specificity", "precision", "npv"):
        assert found[f"plain {name}"] > 0.25, name


def test_averages_over_classes_cover(monkeypatch):
    monkeypatch.setattr(classes, "_POPULATION_CELLS", 400_000)
    assert under_the_floor(classes.coverage(classes.Classes(200, 3, 5, 2.0), "plain", DRAWS)) == set()


def test_calibrated_scores_are_seldom_called_miscalibrated():
    rng = np.random.default_rng(0)

    def share_called(power):
        scores = rng.beta(0.5, 3, (60, 2000))
        found = (cl.evaluate(rng.random(2000) < each, each**power, interval_level=None) for each in scores)
        return np.mean(["miscalibrated" in [each.code for each in ev.findings] for ev in found])

    assert share_called(1) <= 0.05
    assert share_called(0.7) >= 0.95


@pytest.mark.parametrize("prevalence", [0.01, 0.99])
def test_a_bin_that_lacks_the_downsampled_class_is_no_sign_of_miscalibration(prevalence):
    rng, truth = np.random.default_rng(0), np.arange(1000) < 500

    def share_called(offset):
        scores = expit(2 * (rng.normal(size=(40, 1000)) + 2 * truth) - 2 + offset)
        found = (cl.evaluate(truth, each, prevalence=prevalence, interval_level=None) for each in scores)
        return np.mean(["miscalibrated" in [each.code for each in ev.findings] for ev in found])

    assert share_called(logit(prevalence)) <= 0.05
    assert share_called(0) == 1
