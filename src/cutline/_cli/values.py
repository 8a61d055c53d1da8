"""The text of a flag becomes a value. Labels, costs and columns stay text, for the library to match."""

import csv
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from typing import Any

from cutline._errors import InputError


def usage_error(message: str) -> InputError:
    return InputError("bad-argument", message)


def number(text: str) -> int | float:
    """An integer stays one: past 2^53 a float would change it."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    raise ArgumentTypeError(f"{text!r} is not a number")


def level(text: str) -> float | None:
    return None if text.lower() == "none" else number(text)


def labels(text: str) -> list[str]:
    """One line of CSV, so that a label with a comma can be quoted."""
    try:
        return [label.strip() for label in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error:
        raise ArgumentTypeError(f"{text!r} is not a list such as a,b,c") from None


def class_names(text: str) -> list[str] | dict[str, str]:
    names = labels(text)
    return dict(map(setting, names)) if all("=" in name for name in names) else names


def setting(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise ArgumentTypeError(f"{text!r} does not have the form NAME=VALUE")
    return name.strip(), value.strip()


def bound(text: str) -> tuple[str, float]:
    name, value = setting(text)
    return name, number(value)


def threshold(text: str) -> tuple[str | None, float]:
    """A threshold, with the model that it is for if one is named."""
    return bound(text) if "=" in text else (None, number(text))


class Once(Action):
    """Store a value. A second one is refused, where argparse would drop the first unseen."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        if self.dest in namespace:
            raise ArgumentError(self, "can be given only once")
        setattr(namespace, self.dest, value)


class Mapped(Action):
    """Gather NAME=VALUE pairs."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        pairs = vars(namespace).setdefault(self.dest, {})
        name, setting = value
        if name in pairs:
            raise ArgumentError(self, f"is given twice for {name or 'all models'}")
        pairs[name] = setting


class InOrder(Action):
    """Gather (flag, value) pairs of several flags, whose order matters."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        vars(namespace).setdefault(self.dest, []).append((flag, value))
