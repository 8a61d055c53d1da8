import gc
import os
import shutil

import pytest
from pyarrow import parquet
from pyspark.sql.pandas.types import from_arrow_schema

from cutline._tally.backends.spark.store import Store
from tests.spark import servers


@pytest.fixture(scope="module")
def spark(request, require, tmp_path_factory):
    """The session that the module's SERVER names."""
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Spark needs Java 17, and there is no java")
    with getattr(servers, request.module.SERVER)(tmp_path_factory.mktemp("spark")) as session:
        yield session
        gc.collect()


@pytest.fixture
def frame(spark, tmp_path_factory):
    """`frame(table)` is a DataFrame that reads an Arrow table from Parquet, in two partitions."""

    def frame(table):
        folder, half = tmp_path_factory.mktemp("parts"), len(table) // 2
        for name, part in (("a", table.slice(0, half)), ("b", table.slice(half))):
            parquet.write_table(part, folder / f"{name}.parquet")
        return spark.read.schema(from_arrow_schema(table.schema)).parquet(str(folder))

    return frame


@pytest.fixture
def passes(monkeypatch):
    """The persisted frame that each pass over the rows has read."""
    frames, fold = [], Store.fold

    def noted(store, *arguments):
        frames.append(store.frame)
        return fold(store, *arguments)

    monkeypatch.setattr(Store, "fold", noted)
    return frames
