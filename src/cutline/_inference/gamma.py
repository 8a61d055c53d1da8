"""Seeded Gamma draws: NumPy's own, but quick for the thousands of shapes that a slider asks for."""

import math
from functools import cached_property
from itertools import count

import numpy as np

from cutline._tally.batch import Array

# From this shape up, under one proposal in 300 is rejected, so the spare ones do not run out.
_LEAST_SHAPE, _SPARE = 10, 1 / 40
# Making the proposals takes as long as NumPy does for about this many shapes.
_WORTHWHILE = 50


class GammaStream:
    """What `default_rng(seed).standard_gamma(shape, size)` gives, for any shape.

    NumPy turns pairs of a normal and a uniform number into draws, and rejects a few (Marsaglia and Tsang,
    2000). The pairs take most of its time and are the same for every shape, so a busy stream keeps them.
    """

    def __init__(self, seed: tuple[int, ...], size: int) -> None:
        self._seed, self._size, self._asked = seed, size, count()

    def __call__(self, shape: float) -> Array:
        if shape >= _LEAST_SHAPE and next(self._asked) > _WORTHWHILE and self._agrees:
            return self._from_proposals(shape)
        return self._from_numpy(shape)

    def _from_numpy(self, shape: float) -> Array:
        return np.random.default_rng(self._seed).standard_gamma(shape, self._size)

    def _from_proposals(self, shape: float) -> Array:
        normal, doubtful = self._proposals
        centre = shape - 1 / 3
        root = 1 + 1 / math.sqrt(9 * centre) * normal
        cube = root * root * root
        tried = ((at, slack, cube.item(at)) for at, slack in doubtful)
        rejected = [at for at, slack, each in tried if slack >= centre * (1 - each + math.log(each))]
        return centre * (np.delete(cube, rejected) if rejected else cube)[: self._size]

    @cached_property
    def _proposals(self) -> tuple[Array, list[tuple[int, float]]]:
        """The normal numbers, and for each that some shape may reject, its place and its slack."""
        generator, pairs = np.random.default_rng(self._seed), math.ceil(self._size * (1 + _SPARE))
        in_turn = [(generator.standard_normal(), generator.random()) for _ in range(pairs)]
        normal, uniform = np.array(in_turn).T.copy()
        slack, centre = np.log(uniform) - normal**2 / 2, _LEAST_SHAPE - 1 / 3
        # The least shape rejects the most.
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        places = np.flatnonzero(slack >= centre * (1 - cube + np.log(cube)) - 1e-6)
        return normal, list(zip(places.tolist(), slack[places].tolist(), strict=True))

    @cached_property
    def _agrees(self) -> bool:
        """Whether both ways give the same bits. They would not where NumPy fuses a product with a sum."""
        return np.array_equal(self._from_proposals(_LEAST_SHAPE), self._from_numpy(_LEAST_SHAPE))
