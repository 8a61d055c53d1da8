"""The two errors that users catch, and every code that they carry."""

from typing import Any

CODES = {
    "bad-argument": "An argument or flag has a value that it cannot take, or clashes with another.",
    "unknown-metric": "No metric has this name. The message lists the nearest.",
    "needs-scores": "The request needs scores, and only hard predictions or counts were given.",
    "needs-costs": "`cost` needs both `fp_cost` and `fn_cost`.",
    "needs-threshold": "The request needs a threshold, and the scores have no default one.",
    "unsupported": "These features have no sound method together. The message names them.",
    "source-changed": "The data changed while it was being read, or since it was first read.",
    "disk-full": "There is no room for the temporary files of data that is larger than memory.",
    "cannot-write": "An output file cannot be written, or would replace an input.",
    "unreachable": "No threshold meets the bounds on these rows.",
    "cannot-guarantee": "These rows are too few to promise the bounds at that confidence.",
}


class _Refusal(ValueError):
    """An error with a stable `code`. Its other fields are attributes, and are listed in `details`."""

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(code, message)
        self.code, self.message, self.details = code, message, details
        vars(self).update(details)

    def __str__(self) -> str:
        return self.message


class InputError(_Refusal):
    """The input is broken or ambiguous. `code` is stable, and the message says what would settle it."""


class UnreachableError(_Refusal):
    """No threshold meets the request. `positives_needed` is set where more positives would do it."""

    positives_needed: int | None = None
