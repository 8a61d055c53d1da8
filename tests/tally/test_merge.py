import numpy as np

from cutline._tally.backends import merge
from cutline._tally.backends.spill import Stored


def test_a_tiny_budget_sorts_with_reads_in_proportion_to_the_rows(monkeypatch):
    rng, reads, read = np.random.default_rng(0), [], Stored.read
    truth, scores = rng.random(2000) < 0.5, rng.random(2000)
    monkeypatch.setattr(Stored, "read", lambda stored: reads.append(stored) or read(stored))
    batches = ({"truth": truth[at : at + 10], "score": scores[at : at + 10]} for at in range(0, 2000, 10))
    ranges = list(merge.sorted_ranges(batches, budget=1))[::-1]
    for label in (0, 1):
        found = np.concatenate([sides[label]["score"] for sides in ranges])
        assert found.tolist() == sorted(scores[truth == label])
    assert 0 < len(reads) < len(scores) / 10
