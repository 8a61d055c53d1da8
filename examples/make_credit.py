"""Make credit.parquet: synthetic loans, of which the young default more often."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

LOANS = 20_000


def main():
    rng = np.random.default_rng(0)
    age = np.minimum(19 + rng.gamma(3, 7, LOANS), 85).astype(np.int8)
    log_odds = rng.normal(-3, 1.1, LOANS) - 0.015 * (age - 40.0)
    loans = {
        "loan_id": np.arange(LOANS, dtype=np.int32) + 500_001,
        "defaulted": (rng.random(LOANS) < expit(log_odds)).astype(np.int8),
        # The model is overfitted: its log odds stray further from their mean than the true ones do.
        "pd": expit(-3.1 + 1.2 * (log_odds + 3)).round(4).clip(1e-4),
        "age": age,
        "sex": rng.choice(["female", "male"], LOANS),
    }
    pl.DataFrame(loans).write_parquet(Path(__file__).with_name("credit.parquet"), compression_level=19)


if __name__ == "__main__":
    main()
