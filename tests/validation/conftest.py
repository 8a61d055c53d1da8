import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def sample():
    """`sample(seed)` gives a truth, probabilities with ties that are too extreme, and weights."""

    def sample(seed, rows=300, places=2):
        rng = np.random.default_rng(seed)
        odds = rng.normal(-1, 1.5, rows)
        scores = expit(1.3 * odds + 0.4).round(places).clip(10**-places, 1 - 10**-places)
        return rng.random(rows) < expit(odds), scores, rng.lognormal(0, 0.7, rows)

    return sample
