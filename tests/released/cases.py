"""Results that a release pickled, and what it answered. The data is synthetic, or from examples/.

`python -m tests.released.cases [NAME...]` accepts today's answers, for a wrong result that was corrected on
purpose. It keeps every recorded key. A case that has no pickle yet gets one, from the cutline on the path.
"""

import json
import math
import os
import pickle
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.naive_bayes import GaussianNB

import cutline as cl
from cutline.sklearn import ThresholdClassifier, evaluate_estimator, scorer

HERE = Path(__file__).resolve().parent
_random = np.random.RandomState(0)
KIND = _random.choice(3, 90, p=[0.5, 0.35, 0.15])
X = _random.normal(size=(90, 3)) + 1.5 * np.eye(3)[KIND]
P = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
Y, A, B = (KIND == 1).astype(int), P[:, 1], 1 - P[:, 0].round(1)
ROW = np.arange(90)
WEIGHT, CARD, SITE = 1.0 + ROW % 4, ROW // 3, np.where(ROW % 2, "north", "south")
ANIMALS = np.array(["cat", "dog", "fox"])


def streamed():
    options = {"pos_label": "malignant", "prevalence": 0.1, "memory_budget": 2000}
    return cl.evaluate("diagnosis", "p_malignant", data="examples/breast_cancer.csv", **options)


def refusal(work):
    try:
        work()
    except (cl.InputError, cl.UnreachableError) as error:
        return error


CASES = {
    "chosen": lambda: cl.evaluate(Y, A).choose(),
    "guaranteed": lambda: cl.evaluate(Y, B).choose(at_least={"recall": 0.7}, confidence=0.9),
    "other-class": lambda: cl.evaluate(Y, (A * -50).astype(int), lower_is_positive=True).at(-20).per_class[0],
    "crossed": lambda: cl.evaluate(Y, A, sample_weight=WEIGHT, cluster=CARD, by=SITE, fp_cost=2, fn_cost=ROW),
    "counts": lambda: cl.from_counts(tp=40, fp=5, fn=10, tn=945, prevalence=0.02),
    "multiclass": lambda: cl.evaluate(ANIMALS[KIND], P),
    "multilabel": lambda: cl.evaluate(np.c_[Y, KIND > 0], np.c_[A, B], threshold=0.4),
    "baseline": lambda: cl.evaluate(KIND, P).baseline,
    "folds": lambda: evaluate_estimator(GaussianNB(), X, Y, cv=2),
    "streamed": streamed,
    "comparison": lambda: cl.compare(Y, {"a": A, "b": B}),
    "verdict": lambda: cl.check(cl.compare(Y, [A, B]), at_least={"recall": 0.5}, no_worse={"roc_auc": 0.1}),
    "triage": lambda: cl.evaluate(Y, A, fp_cost=4, fn_cost=9).triage(clear={"recall": 0.9}, review_cost=1),
    "policy": lambda: cl.evaluate(Y, A).choose(at_least={"recall": 0.8}).policy,
    "monitoring": lambda: cl.monitor(CASES["policy"](), Y, B, time=np.datetime64("2026-03-02") + ROW // 3),
    "values": lambda: [
        cl.Estimate(0.5, 0.25, 0.75, 0.95, "wilson"),
        cl.Difference(0.1, p_value=0.3),
        cl.Confusion(1, 2, 3, 4),
        cl.ClassConfusion(("a", "b"), {("a", "b"): 2}),
        cl.Finding("one-class", "Only one class occurs."),
        cl.Choice({"recall": 0.9}, {}, None, "fpr", 0.95, "exact"),
    ],
    "errors": lambda: [
        refusal(lambda: cl.evaluate(Y, A[:5])),
        refusal(lambda: cl.evaluate(Y, A).choose(at_least={"recall": 0.99}, confidence=0.95)),
    ],
    "scorer": lambda: scorer("cost", threshold=0.3, fp_cost=1, fn_cost=5),
    "classifier": lambda: ThresholdClassifier(GaussianNB(), at_least={"recall": 0.9}, pos_label=0).fit(X, Y),
}


def answers(thing):
    """What a user can ask of a result, as plain JSON."""
    if isinstance(thing, list):
        return [answers(each) for each in thing]
    if isinstance(thing, Exception):
        return {"class": type(thing).__name__, "code": thing.code, "text": str(thing), **thing.details}
    if isinstance(thing, ThresholdClassifier):
        return {
            "threshold": thing.threshold_,
            "predict": "".join(map(str, thing.predict(X))),
            "decision_function": thing.decision_function(X[:3]).tolist(),
            "evaluation": thing.evaluation_.to_dict()["confusion"],
        }
    if callable(thing):
        return thing(GaussianNB().fit(X, Y), X, Y)
    if not hasattr(thing, "to_dict"):
        return {"class": type(thing).__name__, **{name: repr(each) for name, each in vars(thing).items()}}
    with mock.patch.dict(os.environ, COLUMNS="100"):
        found = {"text": str(thing).splitlines(), "json": thing.to_dict()}
    if isinstance(thing, cl.Evaluation) and thing.threshold is not None:
        found["confusion at 0.3"] = thing.at(0.3).to_dict()["confusion"]
        found["predict"] = thing.predict(
            [0.1, 0.45, -30] if thing.task == "binary" else [[0.3, 0.4]]
        ).tolist()
    return json.loads(json.dumps(found))


def with_keys_of(recorded, today):
    """Today's answer without the keys that were added since. A key that was lost raises a KeyError."""
    if isinstance(recorded, dict) and isinstance(today, dict):
        return {key: with_keys_of(each, today[key]) for key, each in recorded.items()}
    if isinstance(recorded, list) and isinstance(today, list) and len(recorded) == len(today):
        return [with_keys_of(*pair) for pair in zip(recorded, today, strict=True)]
    # Rounding is no change.
    is_same = isinstance(recorded, float) and isinstance(today, float) and math.isclose(recorded, today)
    return recorded if is_same else today


def recorded(name):
    return json.loads((HERE / "answers" / f"{name}.json").read_text("utf-8"))


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        # A stream's pickle names its source, which must be found in any checkout.
        with mock.patch("os.path.abspath", str), mock.patch("pathlib.Path.absolute", lambda path: path):
            thing = CASES[name]()
        found, path = answers(thing), HERE / "pickles" / f"{name}.pickle"
        if path.exists():
            found = with_keys_of(recorded(name), found)
        else:
            path.write_bytes(pickle.dumps(thing))
        (HERE / "answers" / f"{name}.json").write_text(json.dumps(found, indent=1) + "\n", "utf-8")
