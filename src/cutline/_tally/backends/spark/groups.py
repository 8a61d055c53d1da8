"""Stored rows as numbered groups: one for the whole, or one for each slice. One job serves many groups."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cutline._tally.backends.spark.shipping import for_executors
from cutline._tally.backends.spark.store import Merge, Store, changed

T = TypeVar("T")

# The keys of batches of rows.
BATCHES = range(1)
# The bytes that one job brings back for groups that have not asked yet.
_AHEAD = 1 << 20
_REMEMBERED = 32


@dataclass(frozen=True)
class Groups:
    """`split` gives the pieces that a record holds of some groups, and `keys` the records that may."""

    store: Store
    size: int
    split: Callable[[int, Any, range], Iterable[tuple[int, Any]]]
    keys: Callable[[range], range] = lambda wanted: BATCHES
    # How many pieces each group must have, where that is fixed.
    pieces: Sequence[int] | None = None

    def fold(self, wanted: range, work: Callable[[int, Any], T], merge: Merge[T]) -> dict[int, T]:
        """`work` done on each piece of these groups, and merged within each."""
        split = self.split

        def of_record(key: int, item: Any) -> Iterable[tuple[int, tuple[int, T]]]:
            return ((group, (1, work(group, piece))) for group, piece in split(key, item, wanted))

        found = self.store.fold(of_record, lambda a, b: (a[0] + b[0], merge(a[1], b[1])), self.keys(wanted))
        for group in wanted:
            if group not in found or (self.pieces is not None and found[group][0] != self.pieces[group]):
                raise changed()
        return {group: found[group][1] for group in wanted}


@dataclass(frozen=True)
class Answers:
    """Slices are asked the same things in turn, so work that comes again is done for the next groups too."""

    # The size of an answer to each work so far, shared with the rows that these were sliced from.
    sizes: dict[Any, int]
    _latest: dict[bytes, Mapping[int, bytes]] = field(default_factory=dict)

    def of(self, groups: Groups, group: int, work: Callable[[Any], T], merge: Merge[T]) -> T:
        """The merged result of `work`, which must be of about the same size in every group."""
        name = hashlib.sha256(for_executors((work, merge))).digest()
        answers = self._latest.pop(name, {})
        if group not in answers:
            ahead = _AHEAD // self.sizes.get(name, _AHEAD)
            wanted = range(group, min(group + max(ahead, 1), groups.size))
            found = groups.fold(wanted, lambda _, piece: work(piece), merge)
            answers = {each: pickle.dumps(result) for each, result in found.items()}
            self.sizes[name] = max(map(len, answers.values()))
        self._latest[name] = answers
        for oldest in list(self._latest)[:-_REMEMBERED]:
            self._latest.pop(oldest, None)
        result: T = pickle.loads(answers[group])
        return result


def only(group: int) -> range:
    """One group, where several could be wanted."""
    return range(group, group + 1)
