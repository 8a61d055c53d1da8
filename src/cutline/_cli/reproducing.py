"""The command that a report offers for seeing the same rows at another threshold."""

import shlex
from collections.abc import Iterator, Sequence

from cutline._cli.commands import COMMANDS
from cutline._cli.flags import MORE

_SET_THE_THRESHOLD = ("--threshold", "--match")


def without_threshold(words: Sequence[str], is_comparison: bool) -> list[str]:
    """The command's words for a shell, less its threshold and its output. No path is among them."""
    name = words[0] if is_comparison else "evaluate"
    flags = {flag.name: flag for flag in COMMANDS[name].flags}
    kept = []
    for option, value in _options(words):
        if option not in flags or option in _SET_THE_THRESHOLD or flags[option].heading in ("output", MORE):
            continue
        if option == "--policy":
            value = "policy.json"
        elif flags[option].settings.get("metavar") == "FILE":
            value = option.lstrip("-").replace("-", "_").upper()
        kept.append(option if value is None else f"{option}={shlex.quote(value)}")
    return ["cutline", name, "FILE", *kept]


def _options(words: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each flag of a command that has been parsed, with its value if it takes one."""
    takes_value = {flag.name for flag in COMMANDS[words[0]].flags if "metavar" in flag.settings}
    rest = iter(words[1:])
    for word in rest:
        option, has_value, value = word.partition("=")
        yield option, value if has_value else next(rest) if option in takes_value else None
