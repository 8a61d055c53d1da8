"""A sample of the rows that lack their truth, kept to show whether the model's answer decided who got one."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cutline._sources.columns.forms import Meanings
from cutline._sources.columns.roles import Field
from cutline._tally.batch import Array, Batch, join, take

_MOST_ROWS, _MOST_CELLS = 1 << 14, 1 << 18
# So few rows are flagged that a sample may hold none, so this many at each end of a score are always kept.
_ENDS = 256
_KEPT = ("score", "pred")


@dataclass
class Unlabelled:
    """Some of `total` rows: each has a uniform `draw`, and is in the sample while that is under `rate`."""

    total: int = 0
    rate: float = 1.0
    # Coded columns hold their values here, since each chunk has codes of its own.
    rows: Batch = field(default_factory=dict)

    @classmethod
    def of(
        cls, batch: Batch, values: Meanings, missing: Mapping[Field, Array], fields: Mapping[str, Field]
    ) -> "Unlabelled":
        """The rows of a chunk that have every model's output, but not all of their truth."""
        wanted = ~batch["known"].all(axis=0) if "known" in batch else missing.get(fields["truth"])
        if wanted is None:
            return cls()
        for each, rows in missing.items():
            if each.key.startswith((*_KEPT, "frequency")):
                wanted = wanted & ~rows
        at = np.flatnonzero(wanted & (batch["frequency"] > 0) if "frequency" in batch else wanted)
        if not len(at):
            return cls()
        kept = [
            key
            for key in batch
            if key.startswith((*_KEPT, "frequency", "known", "binned", "amount")) or _is_by(key, fields)
        ]
        own = take({key: batch[key] for key in kept}, at)
        if "amount" in own and fields["amount"] in missing:
            own["amount"] = np.where(missing[fields["amount"]][at], 0, own["amount"])
        rate = _rate(len(at), own)
        own["draw"] = np.random.default_rng([len(at), zlib.crc32(at[:256].data)]).random(len(at))
        own = _thinned(own, rate)
        for key in own.keys() & values.keys():
            own[key] = np.array(values[key], object)[own[key]]
        if by := [own.pop(key) for key in kept if _is_by(key, fields)]:
            own["slice"] = np.stack(by)
        return cls(len(at), rate, own)

    def add(self, later: "Unlabelled") -> None:
        """Take in the rows that follow. Lists of unequal lengths are refused later, and left out here."""
        if not later.total or any(c.shape[:-1] != later.rows[key].shape[:-1] for key, c in self.rows.items()):
            return
        rows = join([self.rows, later.rows] if self.total else [later.rows])
        self.total += later.total
        self.rate = min(self.rate, later.rate, _rate(self.total, rows))
        self.rows = _thinned(rows, self.rate)


def _thinned(rows: Batch, rate: float) -> Batch:
    kept = rows["draw"] < rate
    for key, column in rows.items():
        if key.startswith("score") and column.size <= 2 * len(kept) and rate < 1 and len(kept) > _ENDS:
            order = np.argpartition(column, [_ENDS - 1, -_ENDS])
            kept[order[..., :_ENDS]] = kept[order[..., -_ENDS:]] = True
    return take(rows, np.flatnonzero(kept))


def _is_by(key: str, fields: Mapping[str, Field]) -> bool:
    return key in fields and fields[key].kind == "slice"


def _rate(total: int, columns: Batch) -> float:
    width = sum(len(column) if column.ndim == 2 else 1 for column in columns.values())
    return min(1.0, min(_MOST_ROWS, _MOST_CELLS / width) / total)
