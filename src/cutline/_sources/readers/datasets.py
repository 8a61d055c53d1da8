"""Folders that Spark, Delta Lake and the like write, whose data files are not all the table's rows."""

import glob
import json
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from cutline._sources.readers.reader import file_refusal

# What those programs keep beside the data.
BOOKKEEPING = (
    "_temporary",
    "_SUCCESS",
    "_delta_log",
    "_committed",
    "_started",
    "_metadata",
    "_common_metadata",
)
_VERSIONED = "a Delta, Hudi or Iceberg table, whose folder keeps old rows too. Export it, or pass a frame."


def check_folder(folder: Path, name: str) -> None:
    """Refuse a folder that keeps old versions of its rows, or that a job has not finished writing."""
    if _is_versioned(folder) or all((folder / each).is_dir() for each in ("data", "metadata")):
        raise file_refusal("unknown-format", name, f"is {_VERSIONED}")
    _check_finished(folder, name)


def check_surroundings(paths: Sequence[Path], name: str, listed: bool) -> None:
    """Refuse files that lie in such a folder. Those that the user `listed` may be a table's current ones."""
    for folder in {path.parent for path in paths}:
        _check_finished(next(each for each in (folder, *folder.parents) if "=" not in each.name), name)
    parquet = {path for path in paths if path.suffix == ".parquet"}
    for folder in filter(_is_versioned, {folder for path in parquet for folder in path.parents}):
        if not listed or parquet & _removed(folder):
            raise file_refusal("unknown-format", name, f"lies in {folder}, which is {_VERSIONED}")


def _is_versioned(folder: Path) -> bool:
    marks = (folder / "_delta_log", folder / ".hoodie")
    return any(map(os.path.isdir, marks)) or bool(glob.glob("metadata/*.metadata.json", root_dir=folder))  # noqa: PTH207


def _check_finished(folder: Path, name: str) -> None:
    if os.path.isdir(folder / "_temporary") and not (folder / "_SUCCESS").exists():  # noqa: PTH112
        message = f"is incomplete: {folder} has _temporary and no _SUCCESS, so its job failed or still runs."
        raise file_refusal("source-changed", name, message)


def _removed(table: Path) -> set[Path]:
    """The files that a Delta table's log has removed, and not added again."""
    removed: dict[Path, bool] = {}
    for commit in sorted(table.glob("_delta_log/*.json")):
        for action in map(json.loads, filter(None, commit.read_bytes().splitlines())):
            removed |= {
                table / unquote(action[k]["path"]): k == "remove" for k in {"add", "remove"} & set(action)
            }
    return {path for path, is_removed in removed.items() if is_removed}
