"""New rows under a policy that was set on others."""

import numpy as np
import polars as pl
import pytest

import cutline as cl


def month(seed, rows=4000, signal=2.0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.2
    risk = 1 / (1 + np.exp(-(rng.normal(size=rows) + signal * truth - 1.5)))
    return pl.DataFrame(
        {
            "status": np.where(truth, "bad", "good"),
            "safety": 1 - risk,
            "loss": rng.integers(1, 99, rows),
            "w": rng.random(rows),
        }
    )


MAY, JUNE, DECAYED = month(0), month(1), month(2, signal=0.5)
READ = {
    "pos_label": "bad",
    "lower_is_positive": True,
    "fp_cost": 2,
    "fn_cost": "loss",
    "class_names": {"bad": "default"},
}


@pytest.fixture(scope="module")
def policy():
    ev = cl.evaluate("status", "safety", data=MAY, **READ)
    return ev.choose(at_least={"recall": 0.8}, at_most={"alerts": 3000}, minimize="fpr").policy


def test_it_supplies_the_rule_the_columns_and_the_costs(policy, tmp_path):
    policy.save(tmp_path / "policy.json")
    by_hand = cl.evaluate("status", "safety", data=JUNE, threshold=policy.threshold, **READ)
    for given in (policy, tmp_path / "policy.json"):
        found = cl.evaluate(data=JUNE, policy=given)
        assert found.to_dict() == by_hand.to_dict()
        assert (found.choice, vars(found.policy)) == (None, vars(policy))
    assert cl.evaluate(JUNE["status"], JUNE["safety"], policy=policy).confusion == by_hand.confusion
    assert (
        cl.evaluate(y_score="new", data=JUNE.rename({"safety": "new"}), policy=policy).confusion
        == by_hand.confusion
    )


def test_a_batch_without_positives_keeps_the_classes(policy):
    found = cl.evaluate(data=JUNE.filter(status="good"), policy=policy)
    assert (found.classes, found.positives) == (("good", "bad"), 0)


@pytest.mark.parametrize(
    "conflict", [{"threshold": 0.5}, {"pos_label": "good"}, {"score_type": "logit"}, {"task": "multiclass"}]
)
def test_a_conflict_is_refused(policy, conflict):
    with pytest.raises(cl.InputError, match="but the policy's is"):
        cl.evaluate(data=JUNE, policy=policy, **conflict)


def test_the_direction_cannot_be_turned_and_agreement_is_no_conflict(policy):
    with pytest.raises(cl.InputError, match="lower_is_positive"):
        cl.evaluate([0, 1], [0.2, 0.8], policy=cl.evaluate([0, 1], [0.2, 0.8]).policy, lower_is_positive=True)
    assert cl.evaluate(data=JUNE, policy=policy, threshold=policy.threshold, **READ).policy == policy


def test_scores_on_another_scale_are_refused_or_doubted(policy):
    with pytest.raises(cl.InputError, match="lies from 0 to 1"):
        cl.evaluate(data=JUNE.with_columns(pl.col("safety") * 100), policy=policy)
    points = cl.evaluate(MAY["status"], 900 * MAY["safety"], pos_label="good").choose().policy
    assert "other-scale" in [
        each.code for each in cl.evaluate(JUNE["status"], JUNE["safety"], policy=points).findings
    ]


def test_sampling_is_not_inherited_and_that_is_said():
    weighted = cl.evaluate("status", "safety", data=MAY, sample_weight="w", prevalence=0.01, **READ).policy
    found = cl.evaluate(data=JUNE, policy=weighted)
    assert not found.to_dict()["weighted"]
    assert (
        "with prevalence and sample_weight"
        in {each.code: each.message for each in found.findings}["other-sampling"]
    )
    again = cl.evaluate(data=JUNE, policy=weighted, sample_weight="w", prevalence=0.02)
    assert "other-sampling" not in [each.code for each in again.findings]


def test_check_takes_the_bounds_on_rates_and_names_the_totals(policy, schema):
    verdict = cl.check(cl.evaluate(data=JUNE, policy=policy))
    assert [(each.metric, each.kind, each.bound) for each in verdict.checks] == [("recall", "at_least", 0.8)]
    assert verdict.verdict == "inconclusive"
    text = " ".join(str(verdict).split())
    assert "not shown to be broken" in text
    assert "alerts is not checked" in text
    schema.validate(verdict.to_dict())
    broken = cl.check(cl.evaluate(data=DECAYED, policy=policy))
    assert broken.verdict == "fail"
    assert "not shown to be broken" not in str(broken)


def test_check_with_no_bound_left_is_refused():
    ev = cl.evaluate("status", "safety", data=MAY, **READ)
    with pytest.raises(cl.InputError, match="alerts"):
        cl.check(cl.evaluate(data=JUNE, policy=ev.choose(at_most={"alerts": 100}).policy))
    with pytest.raises(cl.InputError, match="nothing to check"):
        cl.check(cl.evaluate(data=JUNE, policy=ev.policy))


def test_a_triage_policy_is_checked_at_each_cut():
    triage = cl.evaluate("status", "safety", data=MAY, **READ).triage(
        flag={"precision": 0.8}, clear={"recall": 0.95}
    )
    found = cl.evaluate(data=JUNE, policy=triage.policy)
    assert found.confusion == found.at(triage.flag_threshold).confusion
    assert "reviews-not-shown" in [each.code for each in found.findings]
    assert {each.metric: each.estimate for each in cl.check(found).checks} == {
        "precision": found.metric("precision"),
        "recall": found.at(triage.clear_threshold).metric("recall"),
    }
    assert found.triage().clear_threshold == triage.clear_threshold
    assert found.predict([0.0, 1.0]).tolist() == ["flag", "pass"]
    with pytest.raises(cl.InputError, match="would hide"):
        cl.check(found, at_least={"f1": 0.5})


@pytest.mark.parametrize("factor", [1, 100, 7])
def test_two_columns_make_the_score_that_they_made(factor):
    def columns(rows):
        return rows.select("status", p_good=factor * pl.col("safety"), p_bad=factor * (1 - pl.col("safety")))

    options = {"classes": ["good", "bad"], "pos_label": "bad"}
    chosen = cl.evaluate("status", ["p_good", "p_bad"], data=columns(MAY), **options).choose()
    by_hand = cl.evaluate(
        "status", ["p_good", "p_bad"], data=columns(JUNE), threshold=chosen.threshold, **options
    )
    assert cl.evaluate(data=columns(JUNE), policy=chosen.policy).confusion == by_hand.confusion
    with pytest.raises(cl.InputError, match="do not make one score"):
        cl.evaluate(data=columns(JUNE), policy=chosen.per_class["good"].policy)


def test_several_classes_keep_their_order():
    scores = np.array([[0.7, 0.2, 0.1], [0.2, 0.7, 0.1], [0.1, 0.2, 0.7]])
    policy = cl.evaluate(list("zyx"), scores, classes=list("zyx")).policy
    assert cl.evaluate(list("zyx"), scores, policy=policy).metric("accuracy").value == 1
    with pytest.raises(cl.InputError, match="in that order"):
        cl.evaluate(list("zyx"), scores, policy=policy, classes=list("xyz"))
