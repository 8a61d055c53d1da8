"""The order that a column's values have of themselves: numbers, months, weekdays, ranges and categories."""

import re
from collections.abc import Collection, Sequence

from cutline._sources.spelling import Label

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
# A minus sign is one unless it joins two things, as in 18-25 or 2024-03.
_NUMBER = re.compile(r"((?<![\w)\]] )(?<!\w)-)?(inf\b|\d{1,3}(?:,\d{3})+\b|\d+(?:\.\d+)?)(k\b|m\b)?")
_BELOW = re.compile(r"<|≤|under\b|below\b|less\b|up to\b")
_PERIOD_THEN_YEAR = re.compile(r"[qhw]?\d\d?[/ ]\d{4}|[qhw]\d\d?-\d{4}")
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6}


def places(
    values: Collection[Label], categories: Sequence[Label] = ()
) -> dict[Label, tuple[float, ...]] | None:
    """A sort key for each value, or None unless all fit one order. `categories` is a stated one."""
    stated: dict[Label, tuple[float, ...]] = {value: (at,) for at, value in enumerate(categories)}
    if stated and stated.keys() >= set(values):
        return {value: stated[value] for value in values}
    for place in (lambda text: _named(text, _MONTHS), lambda text: _named(text, _DAYS), _numbered):
        found = {each: place(each.strip().lower()) if isinstance(each, str) else (each,) for each in values}
        if all(found.values()):
            return found
    return None


def _named(text: str, names: str) -> tuple[float, ...]:
    """The place of a month or a day, in full or cut short, after the year if it has one."""
    found = re.fullmatch(r"(\d{4})?\W*([a-z]{3,})\W*(\d{4}|\d\d)?", text)
    known = [at for at, name in enumerate(names.split()) if found and name.startswith(found[2])]
    return (int(found[1] or found[3] or 0), known[0]) if found and known else ()


def _numbered(text: str) -> tuple[float, ...]:
    """The numbers in text such as "<18", "18-25", "(100, 500]", "10k+" or "Q3 2024", the weightiest first."""
    numbers = [
        float(sign + digits.replace(",", "")) * _MULTIPLES[multiple]
        for sign, digits, multiple in _NUMBER.findall(text)
    ]
    if _PERIOD_THEN_YEAR.fullmatch(text):
        numbers.reverse()
    return tuple([-float("inf"), *numbers] if numbers and _BELOW.match(text) else numbers)
