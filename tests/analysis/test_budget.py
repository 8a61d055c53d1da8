import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cutline as cl


def log(days=10.0, start="2026-03-02", rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.3
    ts = pd.Timestamp(start) + pd.to_timedelta(rng.integers(int(days * 86400), size=rows), unit="s")
    return pd.DataFrame(
        {"y": truth, "p": rng.normal(truth).round(2), "ts": ts, "w": rng.integers(1, 9, rows)}
    )


def chosen(table, limit, **options):
    return cl.evaluate("y", "p", data=table, time="ts", **options).choose(at_most={"alerts": limit})


def test_a_rate_is_its_total_over_all_days_empty_ones_included():
    table = log().query("ts.dt.day not in (5, 6)")
    found = chosen(table, "20/day")
    assert found.threshold == chosen(table, 200).threshold
    assert (found.choice.at_most, found.choice.per) == ({"alerts": 20}, "day")
    daily = (table.p >= found.threshold).groupby(table.ts.dt.floor("D")).sum()
    assert found.to_dict()["budget"] == {
        "limit": 20,
        "per": "day",
        "periods": 10,
        "empty": 2,
        "partial": 0,
        "mean": daily.sum() / 10,
        "over": (daily > 20).sum(),
        "mean_excess": pytest.approx(daily[daily > 20].mean() - 20),
        "most": daily.max(),
        "busiest": daily.idxmax().isoformat(),
    }
    assert {"budget-overflow", "empty-periods"} <= {each.code for each in found.findings}
    assert "alerts at most 20 per day" in " ".join(str(found).split())


@pytest.mark.parametrize(
    "options", [{}, {"sample_weight": "w"}, {"frequency": "w"}, {"memory_budget": 30_000}]
)
def test_part_weeks_at_the_ends_lend_no_budget(options, tmp_path):
    table = log(days=18, start="2026-03-07")
    table.to_parquet(path := tmp_path / "log.parquet")
    whole = table[(table.ts >= "2026-03-09") & (table.ts < "2026-03-23")]
    weight = whole.w if "w" in options.values() else whole.w * 0 + 1
    loosest = min(cut for cut in table.p.unique() if weight[whole.p >= cut].sum() <= 2 * 150)
    found = chosen(path, "150/week", **options)
    assert found.threshold == table.p[table.y & (table.p >= loosest)].min()
    assert [found.to_dict()["budget"][key] for key in ("periods", "partial")] == [2, 2]


def test_check_judges_the_mean_by_how_the_days_vary():
    table = log()
    evaluation = cl.evaluate("y", "p", data=table, time="ts", threshold=0)
    daily = (table.p >= 0).groupby(table.ts.dt.day).sum()
    (check,) = cl.check(evaluation, at_most={"alerts": "100/day"}).checks
    assert (check.verdict, check.per, check.bound, check.estimate.value) == ("fail", "day", 100, daily.mean())
    half = stats.t.ppf(0.975, 9) * np.sqrt(max(daily.var(), daily.mean()) / 10)
    assert check.estimate.high == pytest.approx(daily.mean() + half)
    assert cl.check(evaluation, at_most={"alerts": "300/day"})


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"at_most": {"alerts": "200/fortnight"}}, "hour, day, week or month"),
        ({"at_most": {"recall": "1/day"}}, "only alerts"),
        ({"at_most": {"alerts": "200/day"}, "at_least": {"alerts": 5}}, "same period"),
        ({"at_most": {"alerts": "200/day"}, "confidence": 0.9}, "cannot be guaranteed"),
        ({"at_most": {"alerts": "200/month"}}, "no whole month"),
        ({"at_most": {"alerts": "5/hour"}}, "only dates"),
    ],
)
def test_refusals(asked, words):
    table = log(rows=200)
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate(table.y, table.p, time=table.ts.dt.date).choose(**asked)


def test_a_rate_needs_times():
    with pytest.raises(cl.InputError, match="--time"):
        cl.evaluate([0, 1], [0.2, 0.8]).choose(at_most={"alerts": "1/day"})


@pytest.mark.parametrize("noun", ["alerts", "reviews"])
def test_rows_without_labels_use_up_a_budget_too(noun):
    scores = np.tile([0.9, 0.9, 0.9, 0.1, 0.1, 0.1], 200)
    days = np.datetime64("2026-03-02") + np.arange(1200) // 60
    truth = np.where(np.arange(1200) % 3, np.nan, scores > 0.5)
    ev = cl.evaluate(truth, scores, time=days, drop_missing=True)
    if noun == "alerts":
        chosen = ev.choose(at_most={"alerts": "15/day"})
    else:
        halves = np.where(np.arange(1200) % 12 == 0, 0, truth)
        ev = cl.evaluate(halves, scores, time=days, drop_missing=True, fp_cost=9, fn_cost=9)
        chosen = ev.triage(review_cost=1, capacity="15/day")
    # Each day has 10 such rows with a label, and 20 without.
    assert "about 400 in all" in {each.code: each.message for each in chosen.findings}["uncounted-alerts"]
    verdict = cl.check(chosen)
    assert (verdict.verdict, verdict.checks[0].estimate.value) == ("inconclusive", 10)
    assert "uncounted-alerts" in [each.code for each in verdict.findings]
    assert cl.check(ev, at_most={"alerts": "40/day"})
    with pytest.raises(cl.InputError, match="needs time"):
        cl.check(cl.evaluate([1, 0], [0.9, 0.1], policy=chosen.policy))


def test_a_capacity_in_weights_is_said_to_be():
    ev = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1], sample_weight=[10, 20, 30, 40])
    found = {each.code: each.message for each in ev.triage(flag={"precision": 1}, capacity=50).findings}
    assert "and not rows: 2 rows are reviewed" in found["weighted-alerts"]
