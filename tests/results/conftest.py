import polars as pl
import pytest

import cutline as cl


@pytest.fixture(scope="session")
def cancer(examples):
    """Evaluates the breast-cancer example, with malignant as the positive class."""
    y, scores = pl.read_csv(examples / "breast_cancer.csv")
    return lambda **options: cl.evaluate(y, scores, pos_label="malignant", **options)
