"""How often the intervals of the metrics on request, of chosen thresholds and of gaps hold the truth."""

from collections import defaultdict
from functools import cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtri

import cutline as cl
from cutline._inference.best_threshold import threshold_interval
from cutline._inference.search import search
from cutline._policy.choice import bounds_and_goal
from study import answers

_LEVELS = {
    "recall@specificity0.9": ("recall", "specificity", 0.9),
    "recall@fpr0.01": ("recall", "specificity", 0.99),
    "recall@precision0.9": ("recall", "precision", 0.9),
    "specificity@recall0.9": ("specificity", "recall", 0.9),
    "precision@recall0.8": ("precision", "recall", 0.8),
}
_REQUESTS = {
    "recall ≥ 0.8": {"at_least": {"recall": 0.8}, "minimize": "fpr"},
    "specificity ≥ 0.9": {"at_least": {"specificity": 0.9}, "maximize": "recall"},
    "precision ≥ 0.5": {"at_least": {"precision": 0.5}, "maximize": "recall"},
    "best Youden": {"maximize": "youden"},
    "least cost": {"minimize": "cost"},
    "best F1": {"maximize": "f1"},
}
_GAPS = ("fpr", "recall", "precision", "roc_auc")
_THRESHOLDS = expit(np.linspace(25, -25, 100_001))
_QUANTILES = 20_000
_SLACK = 1e-9


def _at_levels(rates):
    return {
        name: np.nanmax(np.where(rates[held] >= level, rates[goal], 0))
        for name, (goal, held, level) in _LEVELS.items()
    }


def _logistic(terms, offset, truth, weights):
    """The last coefficient of a logistic regression."""

    def loss(coefficients):
        odds = coefficients @ terms + offset
        return weights @ (np.logaddexp(0, odds) - truth * odds), terms @ (weights * (expit(odds) - truth))

    return minimize(loss, np.zeros(len(terms)), jac=True, tol=1e-12).x[-1]


@cache
def _truth(world):
    """The population's metrics."""
    _, fp, _, tp = cells = world.cells(_THRESHOLDS)
    rates, hidden = answers.from_cells(*cells), world._positives[2]
    noise = np.tile(ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES), 3)
    truth, chance = (np.repeat(each, _QUANTILES) for each in ([False, True, True], [1.0, 1.0, -1.0]))
    shares = [1 - world.share, world.share * (1 - hidden), world.share * hidden]
    weights, scores = np.repeat(shares, _QUANTILES) / _QUANTILES, world.scores(truth, noise, chance)
    odds, ones = logit(scores).clip(-36, 36), np.ones(len(scores))
    own, at_risk = world.cells(world.threshold), world.cells(0.1)
    return _at_levels(rates) | {
        "eer": np.maximum(1 - rates["recall"], 1 - rates["specificity"]).min(),
        "gini": 2 * world.truth["roc_auc"] - 1,
        "dor": own[0] * own[3] / (own[1] * own[2]),
        "recall@10%": np.interp(0.1, tp + fp, rates["recall"]),
        "precision@10%": np.interp(0.1, tp + fp, tp) / 0.1,
        "net_benefit@0.1": at_risk[3] - at_risk[1] / 9,
        "calibration_slope": _logistic(np.array([ones, odds]), 0, truth, weights),
        "calibration_intercept": _logistic(ones[None], odds, truth, weights),
        "observed_expected": world.share / (weights @ scores),
    }


@cache
def _best_thresholds(world):
    rates, found = answers.from_cells(*world.cells(_THRESHOLDS)), {}
    for name, request in _REQUESTS.items():
        goal = request.get("maximize") or {"fpr": "specificity"}.get(request["minimize"], "cost")
        merit = np.nan_to_num(-rates[goal] if goal == "cost" else rates[goal])
        for metric, bound in request.get("at_least", {}).items():
            merit = np.where(rates[metric] >= bound, merit, -np.inf)
        # Far in a tail a rate is 0 or 1 to the last digit, and no one threshold is the best.
        if np.count_nonzero(merit == merit.max()) == 1:
            found[name] = _THRESHOLDS[merit.argmax()]
    return found


def _note(covered, name, low, high, truth):
    if low is not None:
        covered[name].append(low - _SLACK <= truth <= high + _SLACK)


def _means(covered):
    return {name: float(np.mean(values)) for name, values in covered.items()}


def coverage(world, design, replicates, seed=0):
    """The coverage of each metric, of its paired difference, and of each request's threshold."""
    rng, covered = np.random.default_rng(seed), defaultdict(list)
    thresholds = [world.rival.threshold, world.threshold]
    for replicate in range(replicates):
        truth, scores, rival, options = world.draw(design, rng)
        both = cl.compare(
            truth, [rival, scores], threshold=thresholds, seed=replicate, **answers.COSTS, **options
        )
        found = both.models["model 2"]
        problem = found._analysis.problem
        for name, actual in _truth(world).items():
            own, paired = found.metric(name), both.difference(name)
            _note(covered, name, own.low, own.high, actual)
            _note(covered, f"difference {name}", paired.low, paired.high, actual - _truth(world.rival)[name])
        for name, actual in _best_thresholds(world).items():
            # The search is called as `choose` calls it, which spares the optimism and the refusals' advice.
            bounds, goal = bounds_and_goal(
                cl.Choice(**_REQUESTS[name]), problem.design, found._analysis.alerts_allowed
            )
            if (best := search(problem, bounds, goal)) is not None:
                ends = threshold_interval(
                    problem, bounds, goal, best.keys[0] if best.flagged[0] else None, 0.95
                )
                _note(covered, f"threshold for {name}", ends.low, ends.high, actual)
    return _means(covered)


def on_ratings(world, design, replicates, seed=0):
    """The coverage at a level when scores are rounded to a scale of six."""
    rng, covered = np.random.default_rng(seed), defaultdict(list)
    rates = answers.from_cells(*world.cells(_THRESHOLDS))
    progress = (rates["recall"] + 1 - rates["specificity"]) / 2
    edges = _THRESHOLDS[progress.searchsorted(np.arange(5, 0, -1) / 6)]
    actual = _at_levels(answers.from_cells(*world.cells(np.append(edges, 1e-300))))
    for _ in range(replicates):
        truth, scores, _, options = world.draw(design, rng)
        found = cl.evaluate(truth, edges.searchsorted(scores, "right"), **options)
        for name, value in actual.items():
            _note(covered, name, found.metric(name).low, found.metric(name).high, value)
    return _means(covered)


def gaps(world, design, replicates, seed=0):
    """The coverage of gaps between two slices. With clusters, each cluster has rows in both."""
    rng, covered = np.random.default_rng(seed), defaultdict(list)
    own, theirs = (
        answers.from_cells(*each.cells(world.threshold)) | {"roc_auc": each.truth["roc_auc"]}
        for each in (world, world.rival)
    )
    own["fpr"], theirs["fpr"] = 1 - own["specificity"], 1 - theirs["specificity"]
    for _ in range(replicates):
        first = world.draw(design, rng)
        second = first if design == "clustered" else world.draw(design, rng)
        options = {
            name: np.concatenate([value, second[3][name]]) if np.ndim(value) else value
            for name, value in first[3].items()
        }
        truth, scores = np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[2]])
        found = cl.evaluate(
            truth, scores, by=np.arange(len(truth)) < len(first[0]), threshold=world.threshold, **options
        )
        for name in _GAPS:
            gap = found.gaps(name, reference=False).row(0, named=True)
            _note(covered, f"gap in {name}", gap["low"], gap["high"], own[name] - theirs[name])
            _note(covered, f"ratio of {name}", gap["ratio_low"], gap["ratio_high"], own[name] / theirs[name])
    return _means(covered)
