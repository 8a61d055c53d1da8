"""The row-wise inputs, and the words that a refusal uses to point at one of their cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from cutline._errors import InputError
from cutline._tally.batch import Array

# The most classes, and the most slices.
MOST = 10_000
# float64 holds every whole number up to here.
EXACT = 2**53
# Past this, the squares of costs could overflow.
MOST_COST, COST_RULE = 1e100, "Costs must lie between 0 and 1e100."


class Role(NamedTuple):
    """What a column is for."""

    argument: str
    noun: str
    numeric: bool


ROLES = {
    "truth": Role("y_true (--truth)", "label", False),
    "score": Role("y_score (--score)", "score", True),
    "pred": Role("y_pred (--pred)", "prediction", False),
    "weight": Role("sample_weight (--weight)", "weight", True),
    "frequency": Role("frequency (--frequency)", "frequency", True),
    "fp_cost": Role("fp_cost (--fp-cost)", "cost", True),
    "fn_cost": Role("fn_cost (--fn-cost)", "cost", True),
    "cluster": Role("cluster (--cluster)", "cluster id", False),
    "by": Role("by (--by)", "slice", False),
    "key": Role("key (--key)", "key", False),
}


@dataclass(frozen=True)
class Field:
    """One input. `key` is its role, numbered where there can be several: truth, score0, by1."""

    key: str
    # The names of its columns, where they have names.
    names: tuple[str, ...] = ()
    # Whether it was picked from the header, and not named by the user.
    picked: bool = False

    @property
    def role(self) -> str:
        return self.key.rstrip("0123456789")

    @property
    def numeric(self) -> bool:
        return ROLES[self.role].numeric

    def __str__(self) -> str:
        argument = ROLES[self.role].argument
        if not self.names:
            return argument
        return f"column{'s' * (len(self.names) > 1)} {listing(self.names)} of {argument}"

    def column(self, index: int) -> "Field":
        """One of its columns."""
        return Field(self.key, self.names[index : index + 1], self.picked)

    def refusal(self, code: str, message: str, spot: "Spot | None" = None, **details: Any) -> InputError:
        """An error about this input, or about one of its cells."""
        if len(self.names) == 1:
            details["column"] = self.names[0]
        return InputError(
            code,
            message[0].upper() + message[1:] if self.names else message,
            **(spot.details if spot else {}),
            **details,
        )


class Spot(NamedTuple):
    """One row of the input."""

    file: str | None
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.unit} {self.number}" + (f" of {self.file}" if self.file else "")

    @property
    def details(self) -> dict[str, Any]:
        return {self.unit: self.number} | ({"file": self.file} if self.file else {})

    def refusal(self, code: str, message: str) -> InputError:
        """An error about this whole row. The message goes on from its name."""
        return InputError(code, f"{str(self)[0].upper()}{str(self)[1:]} {message}", **self.details)


@dataclass(frozen=True)
class Place:
    """Where a chunk's rows come from. Arrays and frames count from 0, and files from 1."""

    file: str | None = None
    unit: str = "row"
    first: int = 0
    # Each row's own number, where they are not consecutive.
    numbers: Array | None = None
    # Where their labels come from, if that is another file.
    truth: "Place | None" = None

    def of(self, field: Field) -> "Place":
        return self.truth if self.truth and field.key == "truth" else self

    def at(self, row: int) -> Spot:
        number = self.first + row if self.numbers is None else self.numbers[row]
        return Spot(self.file, self.unit, int(number))

    def after(self, rows: int) -> "Place":
        """The place of what follows this many consecutive rows."""
        return Place(self.file, self.unit, self.first + rows)

    def take(self, rows: Array) -> "Place":
        """The place of the rows at these positions."""
        numbers = self.first + rows if self.numbers is None else self.numbers[rows]
        return Place(self.file, self.unit, 0, numbers, self.truth and self.truth.take(rows))


@dataclass(frozen=True)
class Layout:
    """All that is known before any row is read."""

    fields: dict[str, Field]
    # Further spellings of a missing value.
    missing: tuple[str, ...] = ()
    # Labels that the user named, which are never taken for missing values.
    named: tuple[Any, ...] = ()
    # Files have no types to trust: there, the text "1" is the label 1.
    from_file: bool = False
    # Whether the truth's file tells text from numbers all the same, as Parquet does.
    has_types: bool = False


def shown(value: Any) -> str:
    """A user's value, quoted if it is text, and cut short if it is long."""
    text = repr(value[:200] if isinstance(value, str) else value)
    return text if len(text) <= 62 else f"{text[:58]}...{text[-1]}"


def listing(values: Iterable[Any], most: int = 8) -> str:
    """The first few values, for a message."""
    first = [shown(value) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in `1 row` and `1,200 rows`."""
    plural = noun[:-1] + "ies" if noun.endswith("cy") else noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"
