import numpy as np
import pytest

from cutline._tally.buckets import Locator

SHAPES = {
    "probabilities": lambda normal: 1 / (1 + np.exp(-4 * normal)),
    "logits": lambda normal: normal,
    "ties": lambda normal: normal.round(1),
    "crowded": lambda normal: 1 + normal * 1e-9 + (normal > 2),
    "extremes": lambda normal: np.where(np.abs(normal) > 2, normal * np.inf, normal.round(2) * 1e-30),
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("edges", [40, 5000])
def test_the_table_places_scores_as_a_binary_search_does(shape, dtype, edges):
    scores = SHAPES[shape](np.random.default_rng(edges).normal(size=20_000)).astype(dtype)
    edges = np.unique(scores[:edges])
    expected = 2 * len(edges) - edges.searchsorted(scores, "left") - edges.searchsorted(scores, "right")
    np.testing.assert_array_equal(Locator(edges)(scores), expected)
