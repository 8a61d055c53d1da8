"""Write fraud.parquet: synthetic card payments, 139,317 legitimate and 237 fraudulent, scored by two models.

Each model sees a normal signal that fraud shifts upwards, and reports the probability that this implies, so
both are about calibrated. The challenger sees the champion's signal through noise. In Brazil the shift is
smaller for both. Frauds come in runs on stolen cards, and those of one card look alike. The payments span
four weeks, and are commonest by day and at the end of the week.
"""

from pathlib import Path

import numpy as np
import polars as pl

LEGITIMATE, FRAUD = 139_317, 237
CARDS, STOLEN_CARDS = 30_000, 150
COUNTRIES = {"US": 0.30, "DE": 0.19, "GB": 0.16, "BR": 0.15, "FR": 0.11, "JP": 0.06, "NA": 0.03}
SHIFT, SHIFT_IN_BRAZIL = 4.4, 2.7
CHALLENGER_CORRELATION = 0.88
CARD_CORRELATION = 0.4
FIRST_MONDAY, WEEKS = np.datetime64("2026-03-02T00:00"), 4
WEEKDAY_VOLUMES = np.array([0.9, 0.9, 0.95, 1, 1.2, 1.25, 0.8])


def probability(signal: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Bayes' rule for two unit normals that lie `shift` apart."""
    log_odds = np.log(FRAUD / LEGITIMATE) + shift * signal - shift**2 / 2
    return 1 / (1 + np.exp(-log_odds))


def times(rows: int) -> np.ndarray:
    """A minute for each row. It has its own random numbers, and says nothing about the other columns."""
    rng = np.random.default_rng(2026)
    volumes = np.tile(WEEKDAY_VOLUMES, WEEKS)
    day = rng.choice(len(volumes), rows, p=volumes / volumes.sum())
    minute = np.round(rng.normal(14 * 60, 4.5 * 60, rows)).astype(int) % 1440
    return (FIRST_MONDAY + 1440 * day + minute).astype("M8[ms]")


def main() -> None:
    rng = np.random.default_rng(2024)
    stolen = rng.choice(CARDS, STOLEN_CARDS, replace=False)
    repeats = rng.choice(stolen[: STOLEN_CARDS // 3], FRAUD - STOLEN_CARDS)
    card = np.concatenate([rng.integers(CARDS, size=LEGITIMATE), stolen, repeats])
    rows = len(card)
    is_fraud = np.arange(rows) >= LEGITIMATE
    country = rng.choice(list(COUNTRIES), CARDS, p=list(COUNTRIES.values()))[card]

    shared = CARD_CORRELATION * is_fraud
    noise = np.sqrt(shared) * rng.normal(size=CARDS)[card] + np.sqrt(1 - shared) * rng.normal(size=rows)
    shift = np.where(country == "BR", SHIFT_IN_BRAZIL, SHIFT)
    signal = shift * is_fraud + noise
    blurred = CHALLENGER_CORRELATION * signal + np.sqrt(1 - CHALLENGER_CORRELATION**2) * rng.normal(size=rows)

    payments = pl.DataFrame(
        {
            "is_fraud": is_fraud.astype(np.int8),
            "champion": probability(signal, shift),
            "challenger": probability(blurred, CHALLENGER_CORRELATION * shift),
            "amount": rng.lognormal(np.where(is_fraud, 4.6, 3.4), 1.1).round(2),
            "country": country,
            "card_id": card.astype(np.int32) + 100_000,
            "ts": times(rows),
        }
    )
    # Sorted rows and rounded scores keep the file small.
    payments = payments[rng.permutation(rows)].sort("card_id", maintain_order=True)
    payments = payments.with_columns(pl.col("champion", "challenger").round(6).clip(1e-6, 1 - 1e-6))
    payments.write_parquet(Path(__file__).with_name("fraud.parquet"), compression_level=19)


if __name__ == "__main__":
    main()
