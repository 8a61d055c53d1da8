"""Times as whole numbers, and the hours, days, weeks, months, quarters and years that they fall in.

A *stamp* is one int64: the seconds since 1970 on the row's own clock, and in its last 12 bits that clock's
offset from UTC. So days follow the column's zone, and an hour that the clocks repeat is two hours.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from cutline._errors import InputError
from cutline._tally.batch import Array, Batch, channel
from cutline._tally.rows import Rows

HOUR, DAY = 3600, 86400
UNITS = ("hour", "day", "week", "month", "quarter", "year")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
# Offsets are kept in minutes from this, which leaves 0 for a time with no zone.
_OFFSET_BITS, _NO_OFFSET = 12, 2048
# 1970 began on a Thursday.
_DAYS_FROM_MONDAY = 3
_EPOCH = datetime(1970, 1, 1)
# Later than any stamp. It stands where there is none.
NO_TIME = np.iinfo(np.int64).max


def stamps(clock: Array, offsets: Array | int | None = None) -> Array:
    """The stamps of seconds on the local clock, and of that clock's seconds ahead of UTC if it has a zone."""
    return (clock << _OFFSET_BITS) + (0 if offsets is None else offsets // 60 + _NO_OFFSET)


def clock_of(stamp: Any) -> Any:
    """The seconds since 1970 on the local clock."""
    return stamp >> _OFFSET_BITS


def has_zone(times: Array) -> Array:
    """Which stamps come from a clock with a known offset."""
    return np.asarray(times & ((1 << _OFFSET_BITS) - 1) > 0)


def _offset_of(stamp: Any) -> Any:
    code = stamp & ((1 << _OFFSET_BITS) - 1)
    return (code - _NO_OFFSET) * 60 * (code > 0)


def period_numbers(unit: str, times: Array) -> Array:
    """The number of each stamp's period. Periods that follow each other have numbers that do."""
    if unit == "hour":
        return np.asarray(clock_of(times) // HOUR + -_offset_of(times) // HOUR)
    days = times // (DAY << _OFFSET_BITS)
    if unit not in _MONTHS or not len(days):
        return (days + _DAYS_FROM_MONDAY) // 7 if unit == "week" else days
    # The calendar is slow, so it is asked once for each day.
    first = days.min()
    months = np.arange(first, days.max() + 1).astype("M8[D]").astype("M8[M]").astype(np.int64)
    return np.asarray((months // _MONTHS[unit])[days - first])


def _start_on_clock(unit: str, numbers: Any, offsets: Any) -> Any:
    """The second at which each period starts, on a clock with this offset."""
    if unit == "hour":
        return (numbers - -offsets // HOUR) * HOUR
    if unit in _MONTHS:
        return np.asarray(numbers * _MONTHS[unit]).astype("M8[M]").astype("M8[s]").astype(np.int64)
    return (numbers * 7 - _DAYS_FROM_MONDAY if unit == "week" else numbers) * DAY


def locate(unit: str, first: int, batch: Batch) -> Array:
    """Each row's period, counted from the one with the number `first`."""
    return period_numbers(unit, batch["time"]) - first


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every period from the earliest row's to the latest's, empty ones included.

    For each it has the `rows`, their `weight`, and the stamps of the `earliest` and the `latest` of them.
    """

    unit: str
    zone: str | None
    first: int
    rows: Array
    weight: Array
    earliest: Array
    latest: Array

    @classmethod
    def survey(cls, rows: Rows, unit: str, zone: str | None, most: int) -> "Timeline":
        """The periods of rows that have a `time`, or a refusal if there are more than `most`."""

        def extent(batch: Batch) -> tuple[int, int]:
            times = batch["time"]
            numbers = period_numbers(unit, times if unit == "hour" else np.array([times.min(), times.max()]))
            return int(numbers.min()), int(numbers.max())

        first, last = rows.reduce(extent, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
        size = last - first + 1
        if size > most:
            begin, end = (_as_datetime(_start_on_clock(unit, number, 0)).date() for number in (first, last))
            raise InputError(
                "too-many-windows",
                f"The times run from {begin} to {end}, which is {size:,} {unit}s, past the limit of "
                f"{most:,}. Take a longer period, or look for a stray date.",
                limit=most,
            )

        def summary(batch: Batch) -> tuple[Array, Array]:
            period, ends = locate(unit, first, batch), np.full((2, size), NO_TIME)
            np.minimum.at(ends[0], period, batch["time"])
            np.minimum.at(ends[1], period, -batch["time"])
            return np.array([np.bincount(period, channel(batch, c), size) for c in ("count", "weight")]), ends

        sums, ends = rows.reduce(summary, lambda a, b: (a[0] + b[0], np.minimum(a[1], b[1])))
        filled = sums[0] > 0
        if (
            unit == "hour"
            and size > 1
            and not (clock_of(np.array([ends[0], -ends[1]])[:, filled]) % DAY).any()
        ):
            raise InputError("needs-time", "time (--time) holds only dates, so it cannot tell hours apart.")
        return cls(unit, zone, first, sums[0].astype(np.int64), sums[1].astype(float), ends[0], -ends[1])

    def __len__(self) -> int:
        return len(self.rows)

    def start(self, index: int) -> datetime:
        """When a period starts, or for one past the last, when that ends. It has a zone if the column has."""
        stamp = self._nearest_stamp(index)
        offset = int(_offset_of(stamp))
        local = _as_datetime(_start_on_clock(self.unit, self.first + index, offset))
        if not has_zone(stamp):
            return local
        fixed = local.replace(tzinfo=timezone(timedelta(seconds=offset)))
        # Two times in one named zone compare by the clock, which would make a repeated hour's starts equal.
        return (
            fixed if self.zone is None or self.unit == "hour" else local.replace(tzinfo=ZoneInfo(self.zone))
        )

    def _nearest_stamp(self, index: int) -> Any:
        """The stamp of the row that is most likely to share its offset with the start of this period."""
        filled = np.flatnonzero(self.rows)
        after = int(filled.searchsorted(index))
        near = [*self.latest[filled[:after][-1:]], *self.earliest[filled[after : after + 1]]]
        if self.unit == "hour" and index in filled[after : after + 1]:
            return near[-1]
        number = self.first + index
        return min(near, key=lambda s: abs(clock_of(s) - _start_on_clock(self.unit, number, _offset_of(s))))

    def elapsed(self) -> Array:
        """The seconds from each period's end to the latest row. They are negative for the last period."""
        latest = self.latest[-1]
        ends = _start_on_clock(self.unit, self.first + 1 + np.arange(len(self)), _offset_of(latest))
        return np.asarray(clock_of(latest) - ends)

    def cut_short(self) -> tuple[bool, bool]:
        """Whether the rows clearly miss the start of the first period, and the end of the last.

        Nights and weekends are often empty, so a gap is judged by the same gap in the other periods. A lone
        period may lack a long weekend, or three quarters of a day or an hour, or have all rows at one time.
        """
        filled = np.flatnonzero(self.rows)
        earliest, latest = self.earliest[filled], self.latest[filled]
        starts = _start_on_clock(self.unit, self.first + filled, _offset_of(earliest))
        ends = _start_on_clock(self.unit, self.first + filled + 1, _offset_of(latest))
        before, after, length = clock_of(earliest) - starts, ends - clock_of(latest), ends[0] - starts[0]
        if len(filled) == 1:
            allowed = 3 * DAY + length / 20 if length > DAY else 3 * length / 4
            short = bool(allowed < before[0] + after[0] < length)
            return short and bool(before[0] > after[0]), short and bool(before[0] <= after[0])
        # By chance, a gap exceeds seven times the mean distance between rows about once in a thousand.
        chance = length * max(0.01, 7 / np.median(self.rows[filled]))
        return bool(before[0] > np.median(before[1:]) + chance), bool(
            after[-1] > np.median(after[:-1]) + chance
        )


def _as_datetime(clock: Any) -> datetime:
    return _EPOCH + timedelta(seconds=int(clock))
