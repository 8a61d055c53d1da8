import gzip
import json

import polars as pl
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

import cutline as cl
from tests.sources.readers.test_files import WRITERS, content

EXAMPLES = {
    "breast_cancer.csv": {"pos_label": "malignant"},
    "digits.csv": {"interval_level": None},
    "fraud.parquet": {"y_true": "is_fraud", "y_score": "champion", "by": "country", "cluster": "card_id"}
    | {"fp_cost": 5, "fn_cost": "amount", "interval_level": None},
}


def saved_again(frame):
    # A workbook holds 16 digits, and a float can need 17.
    yield from (content(form, frame) for form in WRITERS if form != "xlsx")
    yield frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n").encode("utf-8-sig")
    yield ("Export\n\n" + frame.write_csv(separator="\t", quote_style="always") + "\t\t\n").encode("utf-16")
    yield gzip.compress(frame.with_row_index("").write_csv().replace(",", " , ").encode(), 1)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_saved_again_gives_the_same_json(examples, save, name):
    frame = (pl.read_csv if name.endswith("csv") else pl.read_parquet)(examples / name).head(5000)
    expected = json.dumps(cl.evaluate(data=frame, **EXAMPLES[name]).to_dict())
    forms = [*saved_again(frame), *([content("xlsx", frame)] if name == "digits.csv" else [])]
    for number, form in enumerate(forms):
        assert json.dumps(cl.evaluate(data=save(form), **EXAMPLES[name]).to_dict()) == expected, number


# Each file's truth, positive class and model, and whether its header settles them.
REFERENCE = {
    "breast_cancer_test.csv": ("diagnosis", "malignant", "p_malignant", True),
    "churn_modelimpact.csv": ("Churn", "Yes", "Yes", False),
    "delong_1988.csv": ("popind", 1, "albumin", False),
    "hanley_mcneil_1982.csv": ("truth", "abnormal", "rating", False),
    "hpc_cv.csv": ("obs", None, "pred", True),
    "mljar_target_prediction.csv": ("target", 1, "prediction", True),
    "pathology.csv": ("pathology", "abnorm", "scan", False),
    "top1_confidence_multiclass.csv": ("true_label", None, "pred_label", True),
    "two_class_example.csv": ("truth", "Class1", "Class1", True),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_a_real_file_is_read_as_it_is(reference, name):
    truth, positive, model, settled = REFERENCE[name]
    frame = pl.read_csv(reference / name, infer_schema_length=None)
    hard = positive is None or frame[model].dtype == pl.String
    named = {} if settled else {"y_true": truth, "y_pred" if hard else "y_score": model}
    result = cl.evaluate(data=reference / name, pos_label=positive, interval_level=None, **named)
    expected = (
        accuracy_score(frame[truth], frame[model])
        if hard
        else roc_auc_score(frame[truth] == positive, frame[model])
    )
    assert result.metric("accuracy" if hard else "roc_auc").value == pytest.approx(expected, abs=1e-12)
