"""The rows split into parts that are measured apart: slices, or folds."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from cutline._tally.batch import Batch
from cutline._tally.rows import Rows


@dataclass(frozen=True)
class Partition:
    """Parts of the rows. The batch column `codes` gives each row's part, as a place in `keys`."""

    # The user's columns that make the parts, and for each part their values.
    columns: tuple[str, ...] = ()
    keys: tuple[tuple[Any, ...], ...] = ()
    codes: str = "slice"
    # Each part's own rows, where the whole has no such column.
    kept_apart: tuple[Rows, ...] = ()

    def values(self, key: Any) -> dict[str, Any]:
        """Each column's value in the part that has this key of `split`."""
        return dict(zip(self.columns, key if len(self.columns) > 1 else [key], strict=True))

    def split(self, rows: Rows) -> dict[Any, Rows]:
        """Each part's rows by its value, or by a tuple of values for several columns."""
        if self.kept_apart:
            return dict(enumerate(self.kept_apart))
        rows = rows if self.codes == "slice" else rows.derive(partial(_sliced_by, self.codes))
        return {key if len(key) > 1 else key[0]: rows.slice(code) for code, key in enumerate(self.keys)}


WHOLE = Partition()


def _sliced_by(codes: str, batch: Batch) -> Batch:
    return batch | {"slice": batch[codes]}
