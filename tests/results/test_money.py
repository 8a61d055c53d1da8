"""Amounts and the cost of a catch, against sums over the rows."""

import pickle

import numpy as np
import polars as pl
import pytest

import cutline as cl

ROWS = 300
RNG = np.random.default_rng(0)
TRUTH = RNG.random(ROWS) < 0.3
DATA = pl.DataFrame(
    {
        "y": TRUTH,
        "p": (RNG.random(ROWS) * 0.7 + 0.3 * TRUTH).round(2),
        "q": RNG.random(ROWS) * 0.8 + 0.2 * TRUTH,
        "amount": RNG.lognormal(2, 1, ROWS).round(2) * (RNG.random(ROWS) < 0.95),
        "review": RNG.uniform(0, 12, ROWS),
        "w": RNG.uniform(0.5, 3, ROWS),
        "n": RNG.integers(1, 4, ROWS),
        "card": RNG.integers(80, size=ROWS),
        "shop": RNG.choice(["a", "b"], ROWS),
    }
)
P, AMOUNT, REVIEW = (DATA[name].to_numpy() for name in ("p", "amount", "review"))
DESIGNS = {
    "plain": {},
    "weighted": {"sample_weight": "w", "frequency": "n"},
    "clustered": {"cluster": "card"},
    "prevalence": {"prevalence": 0.1},
    "streamed": {"memory_budget": 20_000, "sample_weight": "w"},
}
every_design = pytest.mark.parametrize("design", DESIGNS)


def evaluate(design="plain", **options):
    return cl.evaluate("y", "p", data=DATA.lazy(), **DESIGNS[design], **options)


def weights(design):
    found = np.ones(ROWS)
    for argument in ("sample_weight", "frequency"):
        if argument in DESIGNS[design]:
            found = found * DATA[DESIGNS[design][argument]].to_numpy()
    return np.where(TRUTH, 1, 9 * TRUTH.sum() / (~TRUTH).sum()) if design == "prevalence" else found


def shares(flagged, money):
    caught = money[flagged & TRUTH].sum()
    return caught / money[TRUTH].sum(), caught / money[flagged].sum()


def values(found):
    return found.metric("amount_recall").value, found.metric("amount_precision").value


@every_design
def test_amounts_weigh_their_own_metrics_and_no_other(design):
    found, money = evaluate(design, amount="amount", by="shop"), weights(design) * AMOUNT
    assert values(found) == pytest.approx(shares(P >= 0.5, money))
    assert values(found.slices["a"]) == pytest.approx(
        shares(P >= 0.5, money * (DATA["shop"] == "a").to_numpy())
    )
    assert values(pickle.loads(pickle.dumps(found.at(0.7)))) == pytest.approx(shares(P >= 0.7, money))
    swept = found.sweep([0.3]).select("amount_recall", "amount_precision").row(0)
    assert swept == pytest.approx(shares(P >= 0.3, money))
    for name, metric in evaluate(design).to_dict()["metrics"].items():
        assert vars(found.metric(name)) == pytest.approx(metric), name


@every_design
def test_the_strictest_threshold_that_catches_a_share_of_the_money(design):
    best = evaluate(design, amount="amount").choose(at_least={"amount_recall": 0.8}, maximize="threshold")
    assert best.threshold == max(t for t in P if shares(t <= P, weights(design) * AMOUNT)[0] >= 0.8)


def test_uneven_amounts_widen_the_interval_and_even_ones_give_an_exact_binomial_one():
    even = cl.evaluate(TRUTH, P, amount=np.full(ROWS, 7)).metric("amount_recall")
    exact = cl.evaluate(TRUTH, P, interval_method="clopper-pearson").metric("recall")
    assert (even.low, even.high) == pytest.approx((exact.low, exact.high), abs=0.006)
    uneven = evaluate(amount="amount").metric("amount_recall")
    assert uneven.high - uneven.low > 1.2 * (even.high - even.low)


def test_positives_without_money_have_no_share_of_it():
    found = cl.evaluate([1, 0], [0.9, 0.8], amount=[0, 5]).metric("amount_recall")
    assert found.note == "Undefined, since there are no positives with an amount above 0."


@every_design
@pytest.mark.parametrize(("miss", "catch"), [(9, 2), ("amount", 5), (9, "review"), ("amount", "review")])
def test_a_catch_has_its_cost(design, miss, catch):
    found = evaluate(design, fp_cost=3, fn_cost=miss, tp_cost=catch)
    missed, caught = ({"amount": AMOUNT, "review": REVIEW}.get(cost, cost) for cost in (miss, catch))

    def cost(threshold):
        return weights(design) @ np.where(threshold <= P, np.where(TRUTH, caught, 3), TRUTH * missed)

    for each in (found, found.per_class[False]):
        estimate, totals = each.metric("cost"), each.to_dict()["costs"]
        assert estimate.low < estimate.value == pytest.approx(cost(0.5))
        ends = (cost(2), cost(0)) if each is found else (cost(0), cost(2))
        assert (totals["flag_nothing"], totals["flag_everything"]) == pytest.approx(ends)
    assert found.choose().metric("cost").value == pytest.approx(min(map(cost, [*P, 2])))
    assert found.to_dict()["costs"]["tp_cost"] == catch
    assert f"a catch costs {'its review' if catch == 'review' else catch}." in " ".join(str(found).split())


@pytest.mark.parametrize("design", ["plain", "clustered"])
def test_a_catch_that_costs_what_a_miss_does_leaves_the_positives_out_of_a_difference(design):
    def difference(**costs):
        found = cl.compare("y", ["p", "q"], data=DATA, fp_cost=30, **costs, **DESIGNS[design]).difference(
            "cost"
        )
        return found.value, found.low, found.high

    assert difference(fn_cost="review", tp_cost="review") == pytest.approx(difference(fn_cost=0))


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("needs-amount", lambda: evaluate().metric("amount_recall")),
        ("needs-amount", lambda: evaluate().choose(maximize="amount_precision")),
        ("needs-costs", lambda: evaluate(tp_cost=1)),
        ("bad-cost", lambda: evaluate(fp_cost=1, fn_cost=1, tp_cost=-1)),
        ("bad-amount", lambda: cl.evaluate([0, 1], [0.1, 0.9], amount=[-1, 2])),
        ("missing-values", lambda: cl.evaluate([0, 1], [0.1, 0.9], amount=[None, 2])),
        ("unsupported", lambda: cl.evaluate([0, 1, 2], y_pred=[0, 1, 2], amount=[1, 2, 3])),
    ],
)
def test_refusals(code, call):
    with pytest.raises(cl.InputError) as caught:
        call()
    assert caught.value.code == code
