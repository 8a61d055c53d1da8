"""The one way in: any input becomes checked rows, or an `InputError`."""

from cutline._errors import InputError
from cutline._sources.quick import quick
from cutline._sources.request import Dataset, Request


def load(request: Request) -> Dataset:
    """Read and check what the user handed over."""
    if dataset := quick(request):
        return dataset
    from cutline._sources.from_memory import from_memory, is_in_memory

    if (request.truth_file is None) != (request.key is None) or (
        request.key is not None and request.data is None
    ):
        raise InputError(
            "bad-argument", "truth_file (--truth-file) and key (--key) go together, and with data=."
        )
    if any(kind.__module__.startswith("pyspark.") for kind in type(request.data).__mro__):
        from cutline._sources.spark.reading import from_spark

        return from_spark(request)
    if request.truth_file is None and is_in_memory(request.data):
        return from_memory(request)
    from cutline._sources.from_tables import from_tables

    return from_tables(request)
