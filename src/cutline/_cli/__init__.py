"""Flags become one library call, a view and an exit status."""

import errno
import io
import logging
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any

from cutline._cli.process import Stopped, hiding_panics, stopping_cleanly
from cutline._cli.run import execute, strict_json, tell
from cutline._cli.values import with_blanks
from cutline._errors import InputError, UnreachableError

_UNREACHABLE, _BAD_INPUT, _OUR_FAULT = 1, 2, 70
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"cutline: {record.getMessage()}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' labels may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, warnings = logging.getLogger("cutline"), _Warnings(logging.WARNING)
    logger.addHandler(warnings)
    try:
        words = sys.argv[1:] if argv is None else argv
        with stopping_cleanly(), hiding_panics(words):
            text, status = _answer(words)
        print(text, end="\n" if text else "", flush=True)
    except Stopped as stop:
        return 128 + int(stop.args[0])
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Python flushes again at exit, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # On Windows, a write to a closed pipe fails with EINVAL.
        if isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL:
            return _PIPE_CLOSED
        tell(f"cutline: Cannot write to standard output: {error.strerror}.")
        return _BAD_INPUT
    finally:
        logger.removeHandler(warnings)
    return status


def _answer(words: Sequence[str]) -> tuple[str, int]:
    details: dict[str, Any] = {}
    try:
        return execute(words)
    except SystemExit:  # argparse has printed the help or the version
        return "", 0
    except (KeyboardInterrupt, BrokenPipeError):
        raise
    except (InputError, UnreachableError) as error:
        status = _BAD_INPUT if isinstance(error, InputError) else _UNREACHABLE
        code, message, details = error.code, error.message, error.details
        if "needs" in details and "\n" in message:
            message = message.rpartition("\n")[0] + "\n  " + with_blanks(words, details["needs"])
    except MemoryError:
        status, code = _BAD_INPUT, "out-of-memory"
        message = (
            "There is not enough memory. A smaller --memory-budget, such as 100MB, streams the rows through "
            "temporary files. --cluster, --sweep and a joined file need their rows in memory."
        )
    # Python's own status would be 1, a failed check. A panic in Polars is not an Exception.
    except BaseException as error:
        tell(traceback.format_exc())
        status, code = _OUR_FAULT, "internal-error"
        message = f"This is a fault in cutline, and not in your input: {error!r}"
    tell(f"cutline: {message}")
    refusal = {"format": 1, "error": {"code": code, "message": message, **details}}
    return strict_json(refusal) if "--json" in words else "", status
