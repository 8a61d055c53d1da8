import subprocess
import sys
import tracemalloc
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

from tests.sources.reading import dataset, refusal, rows


class Tensor:
    """Like torch's, it gives its values only once detached."""

    def __init__(self, values, attached=True):
        self.values, self.attached = values, attached

    def detach(self):
        return Tensor(self.values, attached=False)

    def __array__(self, dtype=None, copy=None):
        assert not self.attached
        return np.array(self.values)


COLUMNS = {
    "list": list,
    "generator": iter,
    "numpy": lambda cells: np.array(cells, object if None in cells else None),
    "masked": lambda cells: np.ma.array(
        [cells[0] if c is None else c for c in cells], mask=[c is None for c in cells]
    ),
    "tensor": Tensor,
    "pandas": pd.Series,
    "pandas nullable": lambda cells: pd.Series(pd.array(cells)),
    "pandas categorical": lambda cells: pd.Series(pd.Categorical(pd.array(cells))),
    "pandas on arrow": lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells))),
    "polars": pl.Series,
    "chunked arrow": lambda cells: pa.chunked_array([(whole := pa.array(cells))[:1], whole[1:]]),
    "arrow dictionary": lambda cells: pa.array(cells).dictionary_encode(),
}
TABLES = {
    "dict": dict,
    "pandas frame": lambda columns: pd.DataFrame({name: pd.array(cells) for name, cells in columns.items()}),
    "polars frame": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "arrow table": pa.table,
    "arrow reader": lambda columns: pa.table(columns).to_reader(2),
    "arrow dataset": lambda columns: pyarrow.dataset.dataset(pa.table(columns)),
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
}
SCORES = [0.9, 0.25, 0.5, 0.125]


@pytest.fixture(params=[*COLUMNS, *TABLES])
def given(request):
    """Columns as arguments of `rows`, in one kind of container."""

    def given(**columns):
        if request.param in TABLES:
            return {"data": TABLES[request.param](columns)} | {name: name for name in columns}
        return {name: COLUMNS[request.param](cells) for name, cells in columns.items()}

    return given


def test_obvious_labels(given):
    for no, yes in [(0, 1), (-1, 1), (False, True), ("no", "yes"), ("False", "True"), (0.0, 1.0)]:
        found = dataset(**given(truth=[yes, no, no, yes], score=SCORES))
        assert found.classes == (no, yes)
        assert found.rows.batch["truth"].tolist() == [True, False, False, True]


def test_other_labels_need_a_positive_class(given):
    for labels in ([2, 1, 1, 1], ["fraud", "ok", "ok", "ok"]):
        error = refusal("needs-positive", **given(truth=labels, score=SCORES))
        assert f"{labels[1]!r} (3 rows), {labels[0]!r} (1 row)" in str(error)
        refusal("unknown-positive", **given(truth=labels, score=SCORES), pos_label=3)
        assert dataset(**given(truth=labels, score=SCORES), pos_label=labels[0]).classes[1] == labels[0]


def test_labels_that_are_not_two_classes(given):
    assert refusal("third-label", **given(truth=[0, 1, 2, 1], score=SCORES)).row == 2
    assert refusal("fractional-labels", **given(truth=[0.0, 1.0, 0.8, 1.0], score=SCORES)).row == 2
    refusal("scores-as-truth", **given(truth=SCORES, score=[0, 1, 0, 1]))
    refusal("scores-as-predictions", score=None, **given(truth=[0, 1, 0, 1], pred=SCORES))


@pytest.mark.parametrize("name", ["truth", "score", "sample_weight"])
def test_missing_values(given, name):
    columns = {"truth": [1, 0, 0, 1], "score": list(SCORES), "sample_weight": [1, 2, 3, 4]}
    columns[name][1] = columns[name][2] = None
    error = refusal("missing-values", **given(**columns))
    assert (error.count, error.row) == (2, 1)
    assert rows(**given(**columns), drop_missing=True) == [(1, 0.9, 1), (1, 0.125, 4)]


def test_scores_are_kept_exactly(given):
    for scores in ([2**60 + 1, 2**60, -5, 0], [np.inf, -np.inf, 5e-324, 0.25000000000000006]):
        assert [row[1] for row in rows(**given(truth=[1, 0, 0, 1], score=scores))] == scores


def test_weights(given):
    columns = {"truth": [1, 0, 2, 1], "score": SCORES}
    assert rows(**given(**columns, sample_weight=[1e160, 2e160, 0.0, 1e160]))[1:] == [
        (0, 0.25, 2e160),
        (1, 0.125, 1e160),
    ]
    assert refusal("bad-weight", **given(**columns, sample_weight=[1, 1, -1, 1])).row == 2
    refusal("bad-frequency", **given(**columns, frequency=[1.0, 1.5, 0.0, 1.0]))


def test_slices(given):
    found = rows(**given(truth=[1, 0, 0, 1], score=SCORES, by=["NA", None, "DE", "NA"]))
    assert [row[2] for row in found] == ["NA", None, "DE", "NA"]


@pytest.mark.parametrize(
    "scores",
    [
        np.array(SCORES[1:], np.float16),
        np.array(SCORES[1:], ">f8"),
        np.array(SCORES[1:])[:, None],
        pa.array([Decimal(str(score)) for score in SCORES[1:]]),
        pl.Series([[score] for score in SCORES[1:]]),
    ],
)
def test_types_of_score(scores):
    assert rows(None, np.array([1, 0, 1]), scores) == [(1, 0.25), (0, 0.5), (1, 0.125)]


def test_shapes():
    two = [[0.25, 0.75], [0.5, 0.5]]
    refusal("ambiguous-scores", None, [1, 0], two)
    assert rows(None, [1, 0], two, classes=[1, 0]) == [(1, 0.25), (0, 0.5)]
    refusal("bad-shape", None, [1, 0], np.zeros((2, 2, 2)))
    refusal("unequal-lengths", None, [1, 0], [0.5])
    refusal("no-rows", None, [], [])
    refusal("index-mismatch", None, pd.Series([1, 0]), pd.Series([0.1, 0.9], index=[1, 0]))
    refusal(
        "column-order",
        pl.DataFrame({"y": list("abc")} | dict.fromkeys("cba", [0.5] * 3)),
        "y",
        list("cba"),
        classes=list("abc"),
    )


def test_spellings_are_one_label_only_where_that_leaves_two():
    for labels in (["Fraud", "fraud", "FRAUD", "ok"], ["1", "1.0", "01", "0"]):
        found = dataset(None, labels, SCORES, pos_label=labels[1])
        assert found.rows.batch["truth"].tolist() == [True, True, True, False]
        assert [finding.code for finding in found.findings] == ["merged-labels"]
    found = dataset(None, labels := ["Cat", "cat", "dog", "fox"], None, labels)
    assert (list(found.classes), found.findings[0].code) == (labels, "similar-labels")


def test_the_short_cut_gives_what_the_long_way_does():
    scores = np.random.default_rng(0).random(300_000)
    for truth in (scores < 0.3, (scores < 0.3).astype(np.int8), np.ones(len(scores), int)):
        short, long = dataset(None, truth, scores), dataset(None, truth, scores, memory_budget="1GB")
        assert (repr(short.classes), short.models) == (repr(long.classes), long.models)
        assert np.array_equal(short.rows.batch["truth"], long.rows.batch["truth"])
    scores[-1] = np.nan
    assert refusal("missing-values", None, truth, scores).row == len(scores) - 1


def test_memory_for_many_classes_follows_the_rows():
    labels = np.arange(20_000) % 10_000
    tracemalloc.start()
    try:
        assert len(dataset(None, labels, None, labels[::-1]).classes) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_arrays_need_no_other_library():
    code = (
        "import sys; from cutline._sources.load import load; from cutline._sources.request import Request;"
        "load(Request(y_true=['no', 'yes'], models={'m': ([0.1, 0.9], None)}, by=[1, 2]));"
        "assert not {'polars', 'pandas', 'pyarrow', 'charset_normalizer', 'fastexcel'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_list_of_tensors_with_gradients():
    class Tensor:
        """What a bfloat16 tensor that requires a gradient does, without PyTorch."""

        def __init__(self, value, dtype="torch.bfloat16", attached=True):
            self.value, self.dtype, self.attached = value, dtype, attached

        def detach(self):
            return Tensor(self.value, self.dtype, False)

        def float(self):
            return Tensor(self.value, "torch.float32", self.attached)

        def __array__(self, dtype=None, copy=None):
            assert (self.dtype, self.attached) == ("torch.float32", False)
            return np.array(self.value, np.float32)

    assert rows(None, [0, 1], [Tensor(0.25), Tensor(0.75)]) == [(0, 0.25), (1, 0.75)]


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series])
def test_a_mask_whose_true_is_the_byte_255(wrap):
    mask = wrap(np.array([255, 0, 255], np.uint8).view(bool))
    assert rows(None, mask, np.array([0.9, 0.1, 0.4])) == [(True, 0.9), (False, 0.1), (True, 0.4)]
    assert rows(None, [1, 0, 0], mask, mask, by=mask) == [(1, 1, 1, True), (0, 0, 0, False), (0, 1, 1, True)]


@pytest.mark.parametrize("unit", ["datetime64[ns]", "timedelta64[ns]"])
@pytest.mark.parametrize("wrap", [np.asarray, list, pd.Series, pl.Series, pa.array])
def test_times_a_nanosecond_apart_stay_apart(unit, wrap):
    ids = wrap(np.array([1000, 1001, 1002, 1001]).astype(unit))
    found = dataset(None, [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], cluster=ids, by=ids)
    assert (len(set(found.rows.batch["cluster"])), len(found.slices)) == (3, 3)


def test_by_takes_a_list_of_columns():
    shop, day = pd.Series(["a", "b", "a"], name="shop"), np.array([1, 1, 2])
    found = dataset(None, [0, 1, 1], [0.1, 0.2, 0.3], by=[shop, day])
    assert (found.by, found.slices) == (("shop", "slice 2"), (("a", 1), ("a", 2), ("b", 1)))
    data = {"y": [0, 1, 1], "p": [0.1, 0.2, 0.3], "shop": list(shop)}
    assert dataset(data, by=["shop", day]).slices == found.slices
