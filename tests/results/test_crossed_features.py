"""Every feature and every pair of them, with everything that can be done to a result.

Each works and agrees with a direct count, or is in `REFUSED`.
"""

import itertools
import json

import jsonschema
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import cutline as cl
from cutline._words import number

ROWS = 150
TASKS = ("multiclass", "multilabel")
OPTIONS = {
    "weights": {"sample_weight": "weight"},
    "frequency": {"frequency": "times"},
    "prevalence": {"prevalence": 0.2},
    "costs": {"fp_cost": 1, "fn_cost": "weight"},
    "clusters": {"cluster": "patient"},
    "slices": {"by": "site"},
    "lower": {"lower_is_positive": True},
    "streaming": {"memory_budget": 2000},
}
FEATURES = [*TASKS, "hard", *OPTIONS]
CASES = [case for size in range(3) for case in itertools.combinations(FEATURES, size) if case != TASKS]
REFUSED = {*itertools.product(TASKS, ("prevalence", "costs")), ("clusters", "streaming")}
PLOTS = ("confusion", "roc", "pr", "threshold", "scores", "calibration", "cost", "gains")


@pytest.fixture(scope="module")
def schema(root):
    return jsonschema.Draft202012Validator(json.loads((root / "docs" / "schema.json").read_text("utf-8")))


def make(case, folder):
    """The arguments for two models, and the share of weight that each one gets right."""
    rng = np.random.default_rng(0)
    table = {
        "weight": rng.uniform(1, 2, ROWS),
        "times": rng.integers(1, 4, ROWS),
        "patient": np.arange(ROWS) // 2,
        "site": np.arange(ROWS) % 2,
    }

    def columns(name, values):
        values = values.T.astype(float if values.dtype.kind == "f" else int)
        own = {name: values} if values.ndim == 1 else {f"{name}{'xyz'[k]}": v for k, v in enumerate(values)}
        table.update(own)
        return name if values.ndim == 1 else list(own)

    several, labels = "multiclass" in case, "multilabel" in case
    y = rng.integers(0, 2 + several, (ROWS, 3) if labels else ROWS)
    weight = (table["weight"] if "weights" in case else 1) * (
        table["times"] if "frequency" in case else np.ones(ROWS)
    )
    if "prevalence" in case and not several and not labels:
        weight = np.where(y, 0.2 / weight[y == 1].sum(), 0.8 / weight[y == 0].sum()) * weight
    models, accuracies = {}, []
    for name in ("old", "new"):
        # Few distinct scores keep the reports quick.
        votes = rng.multinomial(5, 0.2 + 0.4 * np.eye(3)[y]) if several else rng.binomial(5, 0.3 + 0.4 * y)
        scores = votes / 5
        predicted = scores.argmax(axis=1) if several else scores >= 0.5
        models[name] = columns(
            name, predicted if "hard" in case else 1 - scores if "lower" in case else scores
        )
        accuracies.append(np.average((predicted == y).reshape(ROWS, -1).all(axis=1), weights=weight))
    options = {"y_true": columns("truth", y), "data": folder / "rows.parquet"}
    pl.DataFrame(table).write_parquet(options["data"])
    options |= {name: value for feature in case for name, value in OPTIONS.get(feature, {}).items()}
    return options | {"y_pred" if "hard" in case else "y_score": models}, accuracies


def refusal(call):
    """The code that the call is refused with, or None if it works."""
    try:
        call()
    except cl.InputError as error:
        return error.code
    return None


def numbers(frame):
    return frame.select("value", "low", "high").to_numpy()


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case) or "plain")
def test_features_work_together_or_are_refused(case, tmp_path, schema):
    options, (old, new) = make(case, tmp_path)
    if case in REFUSED:
        assert refusal(lambda: cl.compare(**options)) == "unsupported"
        return
    comparison = cl.compare(**options)
    ev = comparison.models["new"]
    assert ev.metric("accuracy").value == pytest.approx(new)
    found = comparison.difference("accuracy")
    assert found.low < found.value == pytest.approx(new - old)
    verdict = cl.check(comparison, at_least={"accuracy": 0.1}, no_worse={"accuracy": 0.5})
    assert verdict.passed
    assert cl.check(ev, at_least={"accuracy": 0.99}).verdict == "fail"
    assert all(part.rows < ev.rows for part in ev.slices.values())
    assert len(ev.slices) == 2 * ("slices" in case)

    one, results = ev.per_class[ev.classes[-1]], [comparison, verdict]
    assert refusal(ev.choose) == (
        "unsupported" if "multiclass" in case else "needs-scores" if "hard" in case else None
    )
    if "hard" not in case:
        if "multilabel" in case:
            for label, part in ev.choose().per_class.items():
                assert part.threshold == ev.per_class[label].choose().threshold
        promised = one.choose(at_least={"recall": 0.6}, confidence=0.9, maximize="threshold")
        assert promised.metric("recall").value > 0.6
        assert promised.choice.method == ("approximate" if {"weights", "clusters"} & {*case} else "exact")
        assert one.choose(maximize="f1").metric("f1").value == pytest.approx(one.sweep()["f1"].max())
        results.append(promised)
    for result in results:
        schema.validate(json.loads(json.dumps(result.to_dict(), allow_nan=False)))
        assert "accuracy" in str(result)
    frame = comparison.to_frame()
    assert frame.filter(model="new", metric="accuracy")["value"][0] == pytest.approx(new)
    if "streaming" in case:
        held = cl.compare(**options | {"memory_budget": None})
        assert numbers(frame) == pytest.approx(numbers(held.to_frame()), nan_ok=True)

    for result in (ev, comparison):
        assert_report(result, tmp_path)
    assert_plots(ev, case)
    if len(case) < 2:
        assert_plots(comparison, case)


@pytest.mark.parametrize("task", ["binary", "rare", *TASKS])
def test_slices_of_models_that_share_few_metrics(task, tmp_path, schema):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2 + (task == "multiclass"), (ROWS, 3) if task == "multilabel" else ROWS)
    y = np.arange(ROWS) < 4 if task == "rare" else y
    logits = rng.integers(-2, 3, (ROWS, 3) if task in TASKS else ROWS)
    for models in (
        {"y_score": {"a": logits, "b": -logits}},
        {"y_pred": {"a": y, "b": y[::-1]}},
        {"y_score": {"a": logits, "b": -logits}, "y_pred": {"c": y}},
        {"y_score": {"a": logits}, "y_pred": {"c": y}},
    ):
        comparison = cl.compare(y, **models, by={"site": np.arange(ROWS) % 2})
        for result in (comparison, comparison.models["a"]):
            schema.validate(result.to_dict())
            assert "site" in str(result)
            assert "site" in result._repr_html_()
            assert_report(result, tmp_path)


def assert_report(result, folder):
    result.to_html(folder / "report.html")
    ev = result if isinstance(result, cl.Evaluation) else next(iter(result.models.values()))
    name = (
        "accuracy"
        if "accuracy" in ev._analysis.usual
        else "roc_auc"
        if ev.task == "binary"
        else "roc_auc_macro"
    )
    assert f">{number(ev.metric(name).value)}<" in (folder / "report.html").read_text("utf-8")


def assert_plots(result, case):
    axes = Figure().subplots()
    for kind in PLOTS:
        expected = None
        if isinstance(result, cl.Comparison) and {*TASKS} & {*case}:
            expected = "unsupported"
        elif "hard" in case and kind not in ("confusion", "roc", "pr"):
            expected = "needs-scores"
        elif kind == "cost" and "costs" not in case:
            expected = "needs-costs"
        assert refusal(lambda kind=kind: result.plot(kind, axes)) == expected, kind
    assert axes.has_data() or expected == "unsupported"
