"""Write payments_may.parquet and payments_log.parquet: a synthetic model's scores, which get worse partway.

The model sees a normal signal that fraud shifts upwards. The first file is the month on which a threshold is
chosen, and the second the 26 weeks that follow. From the 15th of those, fraud shifts the signal less. The
last two weeks have no labels yet. payments_policy.json is the threshold that was chosen on the first file.
"""

from pathlib import Path

import numpy as np
import polars as pl

import cutline as cl

PREVALENCE, ROWS_A_DAY = 0.04, 250
SHIFT, LATER_SHIFT = 2.6, 1.9
MAY, JUNE, DROP, PENDING, END = np.array(
    ["2026-05-01", "2026-06-01", "2026-09-07", "2026-11-16", "2026-11-30"], "M8[m]"
)
CHANNELS = {"shop": 0.6, "online": 0.4}


def main() -> None:
    rng = np.random.default_rng(2026)
    minutes = int((END - MAY).astype(int))
    ts = MAY + np.sort(rng.integers(minutes, size=ROWS_A_DAY * minutes // 1440))
    is_fraud = rng.random(len(ts)) < PREVALENCE
    signal = rng.normal(is_fraud * np.where(ts < DROP, SHIFT, LATER_SHIFT))
    log_odds = np.log(PREVALENCE / (1 - PREVALENCE)) + SHIFT * signal - SHIFT**2 / 2
    payments = pl.DataFrame(
        {
            "ts": ts.astype("M8[ms]"),
            "is_fraud": pl.Series(is_fraud.astype(np.int8)).set(pl.Series(ts >= PENDING), None),
            "score": (1 / (1 + np.exp(-log_odds))).round(4),
            "channel": rng.choice(list(CHANNELS), len(ts), p=list(CHANNELS.values())),
        }
    )
    for name, rows in (("payments_may", ts < JUNE), ("payments_log", ts >= JUNE)):
        payments.filter(rows).write_parquet(Path(__file__).with_name(f"{name}.parquet"), compression_level=19)
    may = cl.evaluate("is_fraud", "score", data=payments.filter(ts < JUNE))
    policy = may.choose(at_least={"recall": 0.8}, confidence=0.95).policy
    assert policy is not None
    policy.save(Path(__file__).with_name("payments_policy.json"))


if __name__ == "__main__":
    main()
