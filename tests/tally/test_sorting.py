import numpy as np
import pytest

from cutline._tally.sorting import search_ascending


@pytest.mark.parametrize(
    "sizes", [(17_000, 17_000), (99_000, 17_000), (4000, 17_000), (900, 17_000), (0, 17_000)]
)
@pytest.mark.parametrize("shift", [-9, -1, 0, 2, 9])
@pytest.mark.parametrize("places", [1, 9])
def test_ascending_keys_are_placed_as_a_binary_search_places_them(sizes, shift, places):
    rng = np.random.default_rng(0)
    ordered, keys = (
        np.sort(rng.normal(mean, 1, size).round(places)) for mean, size in zip((0, shift), sizes, strict=True)
    )
    np.testing.assert_array_equal(search_ascending(ordered, keys), ordered.searchsorted(keys))
