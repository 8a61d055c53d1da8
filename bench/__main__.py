"""`python -m bench [PART ...]` prints the figures of docs/scale.md."""

import argparse
import importlib
import os
import platform
from importlib.metadata import version

PARTS = ("arrays", "processes", "streams", "report", "spark")

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}, or billion")
parts = parser.parse_args().parts or PARTS
packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "scikit-learn", "rapidstats"))
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {packages}")
for part in parts:
    print(f"\n## {part}\n", flush=True)
    if part == "billion":
        importlib.import_module("bench.streams").run(sizes=[10**9], shares=["rare"])
    else:
        importlib.import_module(f"bench.{part}").run()
