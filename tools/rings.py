"""Fail if any of the package's files import each other in a ring.

Imports inside functions and under TYPE_CHECKING count. import-linter's contracts compare packages with their
siblings, and so miss a ring through an `__init__.py`.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

graph = grimp.build_graph("cutline", cache_dir=None)
imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
try:
    TopologicalSorter(imports).prepare()
except CycleError as error:
    sys.exit("These files import each other in a ring:\n  " + "\n  imports ".join(reversed(error.args[1])))
print(f"No ring among {len(imports)} files.")
