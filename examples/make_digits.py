"""Write digits.csv: a logistic regression's out-of-fold probabilities for 1,797 handwritten digits.

The data is the Optical Recognition of Handwritten Digits set of E. Alpaydin and C. Kaynak (CC BY 4.0),
as scikit-learn ships it.
"""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def main() -> None:
    images, digit = load_digits(return_X_y=True)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    probabilities = cross_val_predict(model, images, digit, cv=5, method="predict_proba")
    table = pl.DataFrame({"digit": digit} | {f"p_{k}": probabilities[:, k] for k in range(10)})
    table.with_columns(pl.exclude("digit").round_sig_figs(7)).write_csv(
        Path(__file__).with_name("digits.csv")
    )


if __name__ == "__main__":
    main()
