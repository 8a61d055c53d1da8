"""Every command that an error suggests is run."""

import json
import shlex

import pytest

from cutline._cli import main

FILES = {
    "won.csv": "P_Won0,P_Won1,Won\n.9,.1,0\n.2,.8,1\n.4,.6,0\n.7,.3,0\n.45,.55,1\n",
    "sent.csv": "Id,Survived\n1,0\n2,1\n3,1\n4,0\n",
    "solution.csv": "Id,Survived\n4,1\n3,1\n2,1\n1,0\n",
    "churn.csv": "age,Churn,Label,Score\n30,0,0,0.1\n31,1,1,0.9\n32,0,1,0.6\n33,1,0,0.4\n",
    "rated.csv": "truth,rating\n0,1\n0,3\n1,2\n1,5\n",
    "my scores.csv": "card id,mobile,is fraud,amount,new model\n1,0,1,20.5,0.9\n2,1,0,33.5,0.1\n",
}


@pytest.mark.parametrize(
    ("typed", "blanks", "metric", "value"),
    [
        ("evaluate won.csv --truth Won", {"--score": "P_Won1"}, "roc_auc", 5 / 6),
        ("choose won.csv --truth Won --at-least recall=1", {"--score": "P_Won1"}, "precision", 2 / 3),
        ("evaluate sent.csv --truth-file solution.csv --key Id", {"--pred": "Survived"}, "accuracy", 0.75),
        ("evaluate rated.csv", {"--score": "rating"}, "roc_auc", 0.75),
        ("evaluate churn.csv", {"--truth": "Churn"}, "roc_auc", 0.75),
        ("evaluate 'my scores.csv'", {"--truth": "is fraud", "--score": "new model"}, "roc_auc", 1),
        ("evaluate --score 'new model' -- 'my scores.csv'", {"--truth": "is fraud"}, "roc_auc", 1),
    ],
)
def test_the_suggestion_keeps_the_flags_and_leaves_a_blank(
    tmp_path, monkeypatch, capsys, typed, blanks, metric, value
):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert main(shlex.split(typed)) == 2
    program, *words = shlex.split(capsys.readouterr().err.splitlines()[-1].replace('"', "'"))
    assert program == "cutline"
    assert [word for word in words if word not in (*blanks, "COLUMN")] == shlex.split(typed)
    assert main(words) == 2
    assert "no such column" in capsys.readouterr().err
    filled = [blanks[words[index - 1]] if word == "COLUMN" else word for index, word in enumerate(words)]
    assert main([filled[0], "--json", *filled[1:]]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"][metric]["value"] == pytest.approx(value)
