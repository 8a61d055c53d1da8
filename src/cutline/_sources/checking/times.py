"""What all the times of a column must agree on: whether they have a zone, and which comes first in a date."""

from dataclasses import dataclass, field

import numpy as np

from cutline._sources.columns.forms import Times
from cutline._sources.columns.roles import Field
from cutline._sources.fields import Place, Spot
from cutline._tally.periods import NO_TIME, has_zone

_DAY, _MONTH, _EITHER, _ZONE, _NO_ZONE = "the day first", "the month first", "either", "a zone", "none"


@dataclass
class TimeSummary:
    """The names of the `zones` that chunks came in, and the first row of each of the `forms` that occurs."""

    zones: set[str | None] = field(default_factory=set)
    forms: dict[str, Spot] = field(default_factory=dict)

    @classmethod
    def of(cls, column: Times, place: Place) -> "TimeSummary":
        readings = np.atleast_2d(column.values)
        zoned = has_zone(readings.min(axis=0) if len(readings) == 2 else readings[0])
        marks = {_ZONE: zoned, _NO_ZONE: ~zoned}
        if len(readings) == 2:
            not_day, not_month = readings == NO_TIME
            marks |= {_DAY: not_month, _MONTH: not_day, _EITHER: readings[0] != readings[1]}
        present = {form: rows & ~column.missing for form, rows in marks.items()}
        forms = {form: place.at(int(rows.argmax())) for form, rows in present.items() if rows.any()}
        return cls({column.zone} if forms else set(), forms)

    def add(self, later: "TimeSummary") -> None:
        self.zones |= later.zones
        self.forms = later.forms | self.forms

    @property
    def zone(self) -> str | None:
        """The name of the zone that all rows share, if they came with one."""
        return next(iter(self.zones)) if len(self.zones) == 1 else None

    def is_month_first(self, column: Field) -> bool:
        """How to read 03/04/2026. A column that leaves it open, or that contradicts itself, is refused."""
        forms = self.forms
        for one, other in ((_DAY, _MONTH), (_ZONE, _NO_ZONE)):
            if one in forms and other in forms:
                message = f"{column} has {one} at {forms[one]}, and {other} at {forms[other]}."
                raise column.refusal("ambiguous-time", f"{message} Write all times one way.", forms[other])
        if _EITHER in forms and _DAY not in forms and _MONTH not in forms:
            message = (
                f"{column} holds dates that could have the day or the month first, as at {forms[_EITHER]}, "
                "and no day past the 12th settles it. Write them as 2026-03-04, with the year first."
            )
            raise column.refusal("ambiguous-time", message, forms[_EITHER])
        return _MONTH in forms
