import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cutline._inference.drift import Sample, causes, merged_classes, score_changes, stability_index
from study import monitoring

BANDED = np.array([[10, 40, 150, 800], [50, 30, 15, 5]])


def sample(weights):
    weights = np.array(weights, float)
    return Sample(weights, weights.sum(axis=-1))


@pytest.mark.parametrize("change", monitoring.CHANGES)
def test_each_cause_alone_is_named(change):
    assert monitoring.rightly_named(change, 2000, 0.05, 20) >= 0.9


def test_a_change_gives_its_quantity_before_and_after():
    worse = np.array([BANDED[0], [10, 20, 30, 40]])
    (change,) = causes(sample(10 * BANDED), sample([BANDED, worse]), 0.05)
    truth, scores = [0] * 4 + [1] * 4, [4, 3, 2, 1] * 2
    aucs = [roc_auc_score(truth, scores, sample_weight=each.ravel()) for each in (BANDED, worse)]
    assert change[:3] == ("ranking-decay", 1, 1)
    assert change[3:5] == pytest.approx(aucs)
    (change,) = causes(sample(10 * BANDED), sample([BANDED * [[1], [3]]]), 0.05)
    assert change[:5] == ("prevalence-shift", 0, 0, pytest.approx(1 / 11), pytest.approx(3 / 13))


def test_a_trifle_is_not_named_however_many_rows_show_it():
    slightly = BANDED * [[1], [1.1]] + [[0, 0, 10, 0], [0, 0, 1, 0]]
    assert causes(sample(1e7 * BANDED), sample([1e7 * slightly] * 3), 0.05) == []


def test_empty_windows_and_a_lone_class_name_nothing():
    assert causes(sample(BANDED), sample([0 * BANDED, BANDED * [[0.01], [0]]]), 0.05) == []
    assert causes(sample(BANDED * [[1], [0]]), sample([BANDED]), 0.05) == []


def test_psi_is_the_textbook_sum_over_tenths():
    reference, later = np.full(100, 10.0), np.linspace(1, 30, 100)
    tenths = later.reshape(10, 10).sum(axis=1) / later.sum()
    found = stability_index(sample([reference]), sample([[later], [reference], [0 * later]]))
    assert found[:2] == pytest.approx([((tenths - 0.1) * np.log(tenths / 0.1)).sum(), 0])
    assert np.isnan(found[2])
    assert [
        each.last for each in score_changes(sample([reference]), sample([[reference], [later]]), 0.05)
    ] == [1]


def test_a_few_rows_have_a_large_psi_but_show_no_change():
    few = sample([[np.eye(100)[[3, 50, 52]].sum(axis=0)]])
    assert stability_index(sample([np.full(100, 10)]), few)[0] > 0.1
    assert score_changes(sample([np.full(100, 10)]), few, 0.05) == []


def test_merged_classes_have_kish_size():
    weights = np.array([10.0] * 6 + [1.0] * 4)
    merged = merged_classes(Sample(np.array([[60.0], [4.0]]), np.array([6, 4])))
    assert merged.sizes == pytest.approx([weights.sum() ** 2 / np.square(weights).sum()])


def test_one_bad_positive_in_a_small_window_is_no_decay():
    lone = [[0, 1, 5, 30], [0, 0, 0, 1]]
    assert causes(sample(100 * np.array([BANDED[0], [90, 8, 1, 1]])), sample([lone]), 0.05) == []
    assert monitoring.rightly_named("no change", 100, 0.02, 20) >= 0.95
