"""`python -m bench [PART ...]` prints the figures of docs/scale.md."""

import argparse
import importlib
import os
import platform
import time
from importlib.metadata import version

from bench.tools import options

PARTS = (
    "arrays",
    "jobs",
    "drop_in",
    "gaps",
    "processes",
    "streams",
    "applying",
    "monitoring",
    "report",
    "spark",
)

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}, training, billion")
parser.add_argument("--only", action="append", metavar="TEXT", help="run the rows whose names hold this")
parser.add_argument(
    "--shrink", type=int, metavar="N", help="divide the rows in memory by N, for a quick look"
)
parser.add_argument(
    "--cpu",
    dest="clock",
    action="store_const",
    const=time.process_time,
    help="count this process's CPU time and not the clock's, on a busy machine",
)
parts = parser.parse_args(namespace=options).parts or PARTS
packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "scikit-learn", "rapidstats"))
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {packages}")
for part in parts:
    print(f"\n## {part}\n", flush=True)
    if part == "billion":
        importlib.import_module("bench.streams").run(sizes=[10**9], shares=["rare"])
    else:
        importlib.import_module(f"bench.{part}").run()
