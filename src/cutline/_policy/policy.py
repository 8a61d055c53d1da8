"""What to do with a score."""

import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cutline import _arguments as arguments
from cutline._errors import InputError
from cutline._output import write_whole
from cutline._policy import file, sql, wording
from cutline._policy.deciding import compared, decide, misfit, read_scores, undecided
from cutline._policy.fields import PolicyFields
from cutline._tally.batch import Array


class Policy(PolicyFields):
    """A decision rule that can be saved, applied and verified. A result's `policy` gives one.

    It is frozen and holds no rows. Two are equal when their rules are, whatever they were chosen for.

    >>> import cutline as cl
    >>> policy = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).choose(at_least={"recall": 1}).policy
    >>> print(policy)
    Flag score >= 0.4. The positive class is 1.
    Chosen for the fewest false alarms with recall at least 1 on the rows that set it.
    Set on 4 rows, with recall 1.000, precision 0.667, alert_rate 0.750 and roc_auc 0.750.
    """

    def apply(
        self,
        scores: Any = None,
        *,
        data: Any = None,
        y_pred: Any = None,
        amount: Any = None,
        drop_missing: bool = False,
    ) -> Array:
        """Decide new rows. It warns if their scores seem to be on another scale than the policy's.

        Args:
            scores: As `evaluate` takes them. With `data` they are the policy's own columns, unless named.
            data: A path or a table. For Spark's, use `to_sql`.
            y_pred: The predicted classes, for a policy whose scores are a confidence.
            amount: Each row's amount, for a policy that ranks by expected loss. With `data` it is the
                policy's own column, unless named.
            drop_missing: Give a masked array, masked where a score is missing, instead of refusing.

        Returns:
            Flags, with a column for each of several labels, or the best of several classes. Triage gives
            "flag", "review" or "pass", and with several classes "accept" or "review".

        Example:
            >>> import cutline as cl
            >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).at(0.4).policy.apply([0.4, 0.39])
            array([ True, False])
        """
        if scores is None and data is None:
            raise InputError("bad-argument", "There is nothing to decide: give scores, or a table as data=.")
        drop_missing = arguments.switch("drop_missing", drop_missing)
        read = read_scores(self, scores, data=data, y_pred=y_pred, amount=amount, drop_missing=drop_missing)
        if doubt := misfit(self, read.values):
            warnings.warn(doubt, stacklevel=2)
        decisions, gaps = decide(self, compared(self, read)), undecided(self, read)
        return np.ma.array(decisions, mask=False if gaps is None else gaps) if drop_missing else decisions

    def to_sql(self, dialect: str = "ansi") -> str:
        """An SQL expression that decides each row as `apply` does, and is NULL where a score is NULL or NaN.

        `dialect` is "ansi", which DuckDB and SQLite take, "spark", "bigquery" or "mysql". Several labels give
        a list of expressions, each named decision_<label>.

        >>> import cutline as cl
        >>> print(cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).policy.to_sql("mysql"))
        CASE WHEN `score` IS NULL THEN NULL
          WHEN `score` >= 0.5e0 THEN TRUE
          ELSE FALSE END
        """
        return sql.to_sql(self, dialect)

    def to_dict(self) -> dict[str, Any]:
        """The JSON document that `save` writes.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).policy.to_dict()["cuts"]
        {'threshold': 0.5}
        """
        return file.stored(self)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Policy":
        """The policy of a document from `to_dict`. One that is damaged or too new raises an `InputError`.

        >>> import cutline as cl
        >>> policy = cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).policy
        >>> cl.Policy.from_dict(policy.to_dict()) == policy
        True
        """
        return cls(**file.restored(document))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as JSON, whole or not at all.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).policy.save("policy.json")
        """
        write_whole(path, file.as_text(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a policy that was saved. This runs no code, whatever the file holds.

        >>> import cutline as cl
        >>> cl.evaluate([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]).policy.save("policy.json")
        >>> cl.Policy.load("policy.json").threshold
        0.5
        """
        return cls(**file.restored(file.read(path), str(path)))

    def __str__(self) -> str:
        return "\n".join(wording.described(self))

    def __repr__(self) -> str:
        return f"<cutline.Policy: {' '.join(wording.rule(self)[:3])}{' ...' * (len(self.cuts) > 3)}>"

    def __reduce__(self) -> tuple[Callable[..., "Policy"], tuple[dict[str, Any]]]:
        return Policy.from_dict, (self.to_dict(),)
