"""Policies on real predictions, against Polars' own counts."""

import polars as pl

import cutline as cl


def test_a_policy_of_spring_flights_is_applied_and_checked_on_the_rest(reference, tmp_path):
    flights = pl.read_parquet(reference / "flights.parquet")
    spring, rest = flights[:15_000], flights[15_000:]
    cl.evaluate("late", "p_late", data=spring).choose(at_least={"recall": 0.6}, confidence=0.95).policy.save(
        tmp_path / "p.json"
    )
    policy = cl.Policy.load(tmp_path / "p.json")
    flagged = rest["p_late"].cast(float) >= policy.threshold
    assert policy.apply(data=rest).tolist() == flagged.to_list()
    (check,) = cl.check(cl.evaluate(data=rest, policy=policy)).checks
    assert check.estimate.value == flagged.filter(rest["late"].cast(bool)).mean()
