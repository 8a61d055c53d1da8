"""Gamma draws are NumPy's to the last bit, however many shapes were asked for before."""

import numpy as np
import pytest

from cutline._inference.gamma import GammaStream

SHAPES = [0, 0.3, 1, 9.99, *np.arange(10, 90, 0.5).tolist(), *np.geomspace(90, 1e18, 60).tolist()]


def by_numpy(seed, shape, size):
    return np.random.default_rng(seed).standard_gamma(shape, size)


@pytest.mark.parametrize(("seed", "size"), [((0, 0), 4000), ((0, 3), 4000), ((7, 1), 4000), ((1, 2), 20_000)])
def test_a_busy_stream_draws_what_numpy_does(seed, size):
    stream = GammaStream(seed, size)
    for shape in SHAPES + SHAPES[::-1]:
        np.testing.assert_array_equal(stream(shape), by_numpy(seed, shape, size))


@pytest.mark.parametrize("shape", [10, 11.5, 40, 3000])
def test_the_kept_proposals_are_rejected_where_numpy_rejects_them(shape):
    np.testing.assert_allclose(
        GammaStream((5, 0), 4000)._from_proposals(shape), by_numpy((5, 0), shape, 4000), rtol=1e-14
    )


def test_proposals_that_differ_from_numpy_in_a_bit_are_not_used():
    stream = GammaStream((0, 0), 4000)
    normal, doubtful = stream._proposals
    stream._proposals = normal * (1 + 1e-15), doubtful
    for shape in SHAPES:
        np.testing.assert_array_equal(stream(shape), by_numpy((0, 0), shape, 4000))
