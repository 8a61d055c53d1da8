"""How often the intervals of several classes or labels hold the population's value."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

import cutline as cl
from cutline._measures.registry import lookup

_POPULATION_CELLS = 4_000_000
_AVERAGES = (
    "f2_macro",
    "specificity_macro",
    "npv_macro",
    "youden_macro",
    "mcc_macro",
    "mcc_micro",
    "lift_macro",
    "lr_positive_macro",
    "lr_negative_macro",
    "dor_macro",
    "dor_micro",
    "gini_macro",
    "ks_macro",
    "eer_macro",
)
_ONE_CLASS_A_ROW = ("top2_accuracy", "kappa_linear", "kappa_quadratic", "ece")


@dataclass(frozen=True)
class Classes:
    """The true class's score leads by `lead`. The commonest class is `skew` times as common as the rarest."""

    rows: int
    classes: int
    skew: float
    lead: float
    multilabel: bool = False

    def _draw(self, rows, design, rng):
        shares = np.geomspace(1, 1 / self.skew, self.classes)
        shares /= shares.sum()
        unit = np.sort(rng.integers(rows // 2, size=rows)) if design == "clustered" else np.arange(rows)
        if self.multilabel:
            truth = members = (rng.random((rows, self.classes)) < shares)[unit]
        else:
            truth = rng.choice(self.classes, rows, p=shares)[unit]
            members = truth[:, None] == np.arange(self.classes)
        noise = (rng.normal(size=members.shape)[unit] + rng.normal(size=members.shape)) / np.sqrt(2)
        logits = self.lead * (noise + self.lead * members) + np.log(shares)
        options = {"weighted": {"sample_weight": rng.lognormal(0, 0.7, rows)}, "clustered": {"cluster": unit}}
        scores = expit(logits - self.lead**2 / 2) if self.multilabel else softmax(logits, axis=1)
        return cl.evaluate(truth, scores, classes=range(self.classes), **options.get(design, {}))

    @cached_property
    def truth(self):
        """The values on a sample so large that its own error does not matter."""
        found = self._draw(_POPULATION_CELLS // self.classes, "plain", np.random.default_rng(1))
        names = [*found._analysis.usual, *_AVERAGES, *([] if self.multilabel else _ONE_CLASS_A_ROW)]
        return {name: found._analysis.measure(lookup(name)).value for name in names}


GRID = [
    Classes(150, 3, 1, 3.0),
    Classes(300, 4, 10, 1.5),
    Classes(1000, 10, 10, 3.0),
    Classes(400, 20, 1, 2.0),
    Classes(300, 5, 5, 2.0, multilabel=True),
]


def coverage(world, design, replicates, seed=0, names=None):
    rng, covered = np.random.default_rng(seed), defaultdict(list)
    for _ in range(replicates):
        found = world._draw(world.rows, design, rng)
        for name, truth in world.truth.items():
            if (names is None or name in names) and (estimate := found.metric(name)).low is not None:
                covered[name].append(estimate.low <= truth <= estimate.high)
    return {name: float(np.mean(values)) for name, values in covered.items()}
