from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from cutline import InputError
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.periods import Timeline, stamps

FREQUENCIES = {"hour": "h", "day": "D", "week": "W-SUN", "month": "M", "quarter": "Q", "year": "Y"}


def timeline(times, unit, named=True, most=10**6):
    times = pd.DatetimeIndex(times).as_unit("s")
    clock = times.tz_localize(None).asi8
    batch = {"time": stamps(clock, clock - times.asi8 if times.tz else None)}
    return Timeline.survey(MemoryRows(batch), unit, str(times.tz) if times.tz and named else None, most)


@pytest.mark.parametrize("unit", FREQUENCIES)
def test_periods_are_those_of_pandas_before_and_after_1970(unit):
    seconds = 86400 * (9 if unit == "hour" else 500)
    times = pd.to_datetime(np.random.default_rng(0).integers(-seconds, seconds, 300), unit="s")
    periods = times.to_period(FREQUENCIES[unit])
    expected = periods.value_counts().reindex(pd.period_range(periods.min(), periods.max()), fill_value=0)
    found = timeline(times, unit)
    assert found.rows.tolist() == expected.tolist()
    assert [found.start(index) for index in range(len(found))] == list(expected.index.start_time)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", 23),
        ("America/St_Johns", "2026-11-01", 25),
        ("Asia/Kolkata", "2026-12-31", 24),
    ],
)
def test_a_change_of_clocks_makes_a_short_or_a_long_day(zone, day, hours, named):
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone))
    times = pd.date_range(midnight, periods=6 * (hours + 24), freq="10min")
    daily, hourly = timeline(times, "day", named), timeline(times, "hour", named)
    assert daily.rows.tolist() == [6 * hours, 6 * 24]
    assert [daily.start(index) for index in range(3)] == [midnight + timedelta(days) for days in range(3)]
    assert hourly.rows.tolist() == [6] * (hours + 24)
    starts = [midnight.astimezone(UTC) + timedelta(hours=index) for index in range(hours + 24)]
    assert [hourly.start(index) for index in range(len(hourly))] == starts


def test_nights_and_weekends_do_not_cut_a_period_short():
    times = pd.date_range("2026-03-02", "2026-03-29", freq="20min")
    office = times[(times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)]
    assert timeline(office, "week").cut_short() == timeline(office, "day").cut_short() == (False, False)
    assert timeline(office[30:], "week").cut_short() == (True, False)
    assert timeline(office[:-22], "day").cut_short() == (False, True)
    assert timeline(office[:40], "week").cut_short() == (False, True)
    assert timeline(office[:120], "week").cut_short() == (False, False)


def test_too_many_periods_are_refused_with_their_ends():
    with pytest.raises(InputError, match="from 1970-01-01 to 2026-03-02, which is 20,515 days"):
        timeline(["1970-01-01", "2026-03-02"], "day", most=10_000)
