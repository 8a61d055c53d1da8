"""The first release, from git's history, timed in the same run and on the same arrays as today's code."""

import compileall
import contextlib
import functools
import importlib
import io
import math
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from unittest import mock

import cutline
from bench.tools import timed_once

RELEASE = "c81065a"
_PATIENCE = 2.0
# The release's modules, while they are out of `sys.modules`.
_modules = {}


@functools.cache
def _checkout():
    folder = tempfile.TemporaryDirectory()
    command = ["git", "archive", "--format=zip", f"{RELEASE}:src"]
    archive = subprocess.run(command, cwd=Path(__file__).parent.parent, check=True, stdout=subprocess.PIPE)
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder.name)
    compileall.compile_dir(folder.name, quiet=1)
    return folder


def _swap_modules():
    loaded = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "cutline"}
    sys.modules.update(_modules)
    _modules.clear()
    _modules.update(loaded)


@contextlib.contextmanager
def released():
    """The release's package. Within the block it is what `import cutline` finds, in new processes too."""
    source = _checkout().name
    with mock.patch.object(sys, "path", [source, *sys.path]), mock.patch.dict(os.environ, PYTHONPATH=source):
        _swap_modules()
        try:
            package = importlib.import_module("cutline")
            assert Path(package.__file__).is_relative_to(source)
            yield package
        finally:
            _swap_modules()


def beside_release(job, patience=_PATIENCE):
    """The shortest time and the result of `job(cutline)`: today's, then the release's. They take turns."""
    _checkout()
    now = before = math.inf
    began, turns = time.perf_counter(), 0
    # A first turn pays for imports, so a quick job gets several.
    while time.perf_counter() - began < patience * (3 if turns < 3 else 1):
        duration, answer = timed_once(lambda: job(cutline))
        with released() as package:
            earlier, expected = timed_once(lambda: job(package))
        now, before, turns = min(now, duration), min(before, earlier), turns + 1
    return (now, answer), (before, expected)
