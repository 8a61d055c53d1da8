"""Files are written whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cutline._errors import InputError


def check_writable(path: str | os.PathLike[str], inputs: Sequence[str] = ()) -> None:
    """Refuse an output that is bound to fail, so that no long work is done for nothing."""
    try:
        obstacle = _obstacle(Path(path).expanduser(), inputs)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise _refusal(path, obstacle)


def write_whole(path: str | os.PathLike[str], text: str, inputs: Sequence[str] = ()) -> None:
    """Write this text as UTF-8."""
    with replacing(path, inputs) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Sequence[str] = ()) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` only if the block ends without an error."""
    check_writable(path, inputs)
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".cutline-{os.urandom(8).hex()}")
    try:
        # Only this call creates the draft. A writer that was given its name could do so after an interrupt.
        with draft.open("wb") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _refusal(path, error.strerror or str(error)) from error
    finally:
        draft.unlink(missing_ok=True)


def _obstacle(target: Path, inputs: Sequence[str]) -> str | None:
    if target.exists():
        # Moving a file into place would replace a device such as /dev/null.
        if not target.is_file():
            return "it is a folder or a device, and not a file"
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            return "it is an input, and would be lost"
        if not os.access(target, os.W_OK):
            return "it is read-only"
    folder = target.resolve().parent
    if not folder.is_dir():
        return f"there is no folder {folder}"
    if not os.access(folder, os.W_OK):
        return f"the folder {folder} is read-only"
    return None


def _refusal(path: str | os.PathLike[str], reason: str) -> InputError:
    return InputError("cannot-write", f"Cannot write {path}: {reason}.", file=str(path))
