"""Write breast_cancer.csv: a logistic regression's scores on 143 held-out biopsies.

The data is the Wisconsin Diagnostic Breast Cancer set of William Wolberg, Nick Street and Olvi Mangasarian
(CC BY 4.0), as scikit-learn ships it.
"""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def main() -> None:
    data = load_breast_cancer()
    x_train, x_test, y_train, y_test = train_test_split(
        data.data, data.target, stratify=data.target, random_state=42
    )
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(x_train, y_train)
    # scikit-learn codes malignant as 0.
    table = {"diagnosis": data.target_names[y_test], "p_malignant": model.predict_proba(x_test)[:, 0]}
    pl.DataFrame(table).write_csv(Path(__file__).with_name("breast_cancer.csv"))


if __name__ == "__main__":
    main()
