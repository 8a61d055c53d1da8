"""One pass over a Spark DataFrame checks its rows, and leaves them on the executors."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from cutline._errors import InputError
from cutline._sources.checking.encode import Rules, finish
from cutline._sources.checking.plan import check_limits, decide
from cutline._sources.checking.summarise import inspect
from cutline._sources.checking.summary import Census
from cutline._sources.columns.naming import Header, check_references
from cutline._sources.columns.picking import choose
from cutline._sources.fields import Layout, Place
from cutline._sources.options import budget, inputs, settle
from cutline._sources.request import Dataset, Request
from cutline._sources.spark.columns import convert, selected
from cutline._tally.backends.spark.groups import BATCHES, Groups, only
from cutline._tally.backends.spark.rows import SparkRows
from cutline._tally.backends.spark.stages import Receipt, Record, partition, stage
from cutline._tally.backends.spark.store import Store, changed
from cutline._tally.batch import Batch

_CENSUS = BATCHES.stop
_HASH = "hash"
# A task's memory budget, over the bytes of one batch and over the rows of one range.
_BATCHES_IN_BUDGET, _BYTES_FOR_A_ROW = 16, 512


def from_spark(request: Request) -> Dataset:
    """The dataset of a request whose `data` is a Spark DataFrame."""
    data, given, allowed = request.data, inputs(request), budget(request)
    _refuse_what_cannot_be_done(request, given)
    found, fields = choose(given, Header(data.columns, None, _refuse_to_sample), request.pos_label)
    layout, options = settle(request, fields, {key: field.names for key, field in fields.items()})
    # Names may be repeated, or hold dots.
    data = data.toDF(*(f"c{index}" for index in range(len(data.columns))))
    columns = [
        selected(data, index, fields[key].column(number)).alias(f"{key}_{number}")
        for key, indexes in found.items()
        for number, index in enumerate(indexes)
    ]
    frame = data.select(columns)
    frame = frame.selectExpr("*", f"xxhash64({', '.join(frame.columns)}) as {_HASH}")
    store = Store(stage(frame, partial(_inspect, layout), partial(_tables, allowed // _BATCHES_IN_BUDGET)))
    try:
        surveyed = store.fold(lambda _, item: [(0, item)], partial(_add, layout), only(_CENSUS))
        census, store.partitions = surveyed.get(0, (Census(), 1))
        rules, dataset = decide(census, layout, options)
    except BaseException as error:
        store.release()
        if isinstance(error, InputError) and "file" in error.details:
            raise _in_partition(error) from None
        raise
    groups = Groups(store, 1, partial(_finished, rules))
    return dataset(rows=SparkRows(groups, len(rules.slices), allowed // _BYTES_FOR_A_ROW))


def _refuse_what_cannot_be_done(request: Request, given: dict[str, Any]) -> None:
    if not isinstance(request.data, DataFrame):
        kind = type(request.data)
        raise InputError(
            "unsupported",
            f"data needs a pyspark.sql.DataFrame, and got {kind.__module__}.{kind.__name__}. "
            "Convert it with to_spark() or toDF().",
        )
    refusals = {
        "A streaming DataFrame has no end. Evaluate each batch, in foreachBatch.": request.data.isStreaming,
        "cluster needs the rows in memory, and Spark's are not. Pass data.toArrow() if it fits, or leave "
        "cluster out.": "cluster" in given,
        "truth_file cannot be joined to a Spark DataFrame. Join the truth in Spark.": "key" in given,
    }
    for message, applies in refusals.items():
        if applies:
            raise InputError("unsupported", message)
    check_references(given)


def _refuse_to_sample() -> NoReturn:
    raise InputError(
        "unsupported",
        "Picking columns takes a look at the rows, and Spark's stay on the executors. "
        "Name y_true, and y_score or y_pred.",
    )


def _tables(size: int, batches: Iterable[Any], receipt: Receipt) -> Iterator[Any]:
    """Spark's small batches, joined up to about `size` bytes."""
    held, taken = [], 0
    for batch in batches:
        receipt.add(Receipt(int(batch[_HASH].to_numpy().view(np.uint64).sum())))
        held.append(batch.drop_columns(_HASH))
        if (taken := taken + held[-1].nbytes) > size:
            yield pa.Table.from_batches(held)
            held, taken = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _inspect(layout: Layout, tables: Iterator[Any]) -> Iterator[Record]:
    census, place = Census(), Place(f"partition {partition()}")
    for table in filter(len, tables):
        chunk = {
            key: convert([table[f"{key}_{number}"] for number in range(len(field.names))], field)
            for key, field in layout.fields.items()
        }
        batch, values, own = inspect(chunk, layout, place)
        # Lists that are all null have no width.
        census.add(own if own.rows else replace(own, widths={key: set() for key in own.widths}))
        check_limits(census, layout)
        if own.rows:
            yield BATCHES.start, (values, batch)
        place = place.after(len(table))
    yield _CENSUS, (census, partition() + 1)


def _add(layout: Layout, first: tuple[Census, int], later: tuple[Census, int]) -> tuple[Census, int]:
    """The census of both, and the number of partitions so far."""
    first[0].add(later[0])
    check_limits(first[0], layout)
    return first[0], later[1]


def _finished(rules: Rules, key: int, item: Any, wanted: range) -> list[tuple[int, Batch]]:
    values, batch = item
    if not rules.slices.keys() >= set(values.get("slice", ())):
        raise changed()
    return [(0, finish(rules, values, batch))]


def _in_partition(error: InputError) -> InputError:
    """The same refusal, with a partition where others have a file."""
    details = dict(error.details)
    number = int(details.pop("file").split()[-1])
    return InputError(error.code, error.message, **details, partition=number)
