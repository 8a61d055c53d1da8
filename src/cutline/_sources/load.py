"""The one way in: any input becomes checked rows, or an `InputError`."""

from cutline._sources.memory import from_columns
from cutline._sources.options import inputs
from cutline._sources.quick import quick
from cutline._sources.request import Dataset, Request


def load(request: Request) -> Dataset:
    """Read and check what the user handed over."""
    return quick(request) or from_columns(
        request, {key: [value] for key, value in inputs(request).items()}, {}
    )
