from datetime import timedelta

import duckdb
import pandas as pd
import polars as pl
import pytest

from tests.sources.reading import dataset, refusal, rows

CELLS = {
    "b": [1, 0, 1, 0],
    "p": [0.9, 0.2, 0.4, 0.6],
    "c": [0.9, 0.8, 0.6, 0.7],
    "k": [0, 1, 2, 1],
    "i": [5, 6, 7, 8],
}


@pytest.fixture(params=["file", "frame"])
def table(request, save):
    def table(header):
        frame = pd.DataFrame(
            {name: CELLS[kind] for name, kind in (part.split(":") for part in header.split())}
        )
        return frame if request.param == "frame" else save(frame.to_csv(index=False))

    return table


@pytest.mark.parametrize(
    ("header", "truth", "model"),
    [
        ("id:i y_true:b y_score:p amount:c", "y_true", {"score": "y_score"}),
        ("Target:b Prediction:p", "Target", {"score": "Prediction"}),
        ("target:b prediction:b", "target", {"pred": "prediction"}),
        ("label:b pred:b proba:p", "label", {"score": "proba"}),
        ("sick:b p_1:p p_0:p", "sick", {"score": "p_1"}),
        ("true_label:b pred_label:b confidence:c", "true_label", {"pred": "pred_label"}),
        ("label:k pred:k score:c", "label", {"pred": "pred"}),
        ("digit:k p_0:p p_1:p p_2:p", "digit", {"score": ["p_0", "p_1", "p_2"]}),
    ],
)
def test_a_header_that_leaves_no_doubt(table, header, truth, model):
    found = dataset(table(header), None, None)
    assert (found.columns["truth"], found.models[0].columns) == (truth, model)


@pytest.mark.parametrize(
    "header",
    [
        "label:b target:b score:p",
        "label:b score:p prob:p",
        "label:b champion:p challenger:p",
        "is_mobile:b fraud:b score:p",
        "label:b score:c",
        "label:b confidence:c",
        "label:b age:i",
        "label:b p_0:p",
    ],
)
def test_in_doubt_nothing_is_picked(table, header):
    refusal("ambiguous-columns", table(header), None, None)


def test_the_call_to_try_has_a_blank_for_each_column_in_doubt(save):
    path = save("card id,is fraud,amount,new model\n1,1,20.5,0.9\n2,0,3.5,0.1\n")
    error = refusal("ambiguous-columns", path, None, None)
    assert error.columns == ["card id", "is fraud", "amount", "new model"]
    assert str(error).endswith("cutline.evaluate(..., y_true=COLUMN, y_score=COLUMN)")


def test_names(save):
    path = save("Is Fraud,p,P,q,q,5\n1,0.1,0.2,0.3,0.4,2\n0,0.1,0.2,0.3,0.4,3\n")
    assert [rows(path, "is_fraud", name)[0][1] for name in ("p", "P", "@5")] == [0.1, 0.2, 0.4]
    assert "@4 or @5" in str(refusal("ambiguous-columns", path, "@1", "q"))
    assert "Did you mean 'Is Fraud'" in str(refusal("unknown-column", path, "isfraud"))
    refusal("unknown-column", path, "@0")
    refusal("unknown-column", path, "@7")
    assert dataset(path, "@1", fp_cost="1", fn_cost="@6").costs == (1.0, "5")


def test_picking_takes_any_other_column_and_uses_up_none():
    frame = pl.DataFrame({"y": [1, 0], "p": [0.9, 0.2], "tags": [[1], [1, 2]], "wait": [timedelta(1)] * 2})
    once = {"y": iter([1, 0]), "p": iter([0.9, 0.2]), "run": 7}
    for data in (frame, frame.to_pandas(), duckdb.from_arrow(frame.to_arrow()), once):
        assert rows(data, None, None) == [(1, 0.9), (0, 0.2)]
    refusal("ambiguous-columns", frame.drop("y"), None, None)
    refusal("no-rows", pl.DataFrame(), None, None)
