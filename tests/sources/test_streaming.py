import errno
import gc
import io
import pickle
import tempfile

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cutline as cl
from cutline._sources import builder
from cutline._tally.backends.disk import DiskRows
from cutline._tally.backends.memory import MemoryRows
from cutline._tally.progress import reporter
from tests.sources.reading import dataset, refusal


def frame(seed=0, size=200, levels=10**9, share=0.4):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < share
    truth[:2] = True, False
    score, other = ((rng.integers(levels, size=size) / levels + truth) / 2**truth for _ in range(2))
    return pl.DataFrame(
        {"y": truth.astype(int), "p": score, "q": other, "w": rng.random(size) + 0.1}
        | {"n": rng.integers(1, 4, size), "g": rng.choice(["a", "b"], size)}
    )


def assert_close(found, expected, path=""):
    """Documents that agree: counts exactly, and values to 1e-12."""
    if isinstance(expected, dict | list):
        assert len(found) == len(expected), path
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_close(found[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, float):
        # An interval takes the root of a variance, and so of its rounding error where it is near 0.
        error = 1e-9 if path.endswith(("/low", "/high")) else 1e-12
        assert found == pytest.approx(expected, rel=error, abs=error), path
    else:
        assert found == expected, path


@pytest.fixture
def path(tmp_path):
    frame().write_parquet(tmp_path / "scores.parquet")
    return tmp_path / "scores.parquet"


@pytest.fixture
def spills(monkeypatch):
    """Every temporary file that is made."""
    made, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: made.append(make(**how)) or made[-1])
    return made


@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    levels=st.sampled_from([1, 4, 10**9]),
    share=st.sampled_from([0.03, 0.5]),
    cuts=st.lists(st.integers(0, 200), max_size=4),
    budget=st.integers(1500, 7000),
    options=st.fixed_dictionaries(
        {},
        optional={"sample_weight": st.just("w"), "frequency": st.just("n"), "by": st.just("g")}
        | {"lower_is_positive": st.just(True), "prevalence": st.just(0.1)},
    ),
    costs=st.sampled_from([{}, {"fp_cost": 2, "fn_cost": "w"}]),
)
def test_any_split_gives_the_answer_of_memory(
    tmp_path_factory, seed, levels, share, cuts, budget, options, costs
):
    whole, folder = frame(seed, 200, levels, share), tmp_path_factory.mktemp("parts")
    for number, (start, stop) in enumerate(zip([0, *sorted(cuts)], [*sorted(cuts), 200], strict=True)):
        whole[start:stop].write_parquet(folder / f"{number}.parquet")
    assert isinstance(dataset(folder, memory_budget=budget).rows, DiskRows)
    streamed = cl.evaluate("y", "p", data=folder, memory_budget=budget, **options, **costs)
    held = cl.evaluate("y", "p", data=whole, **options, **costs)
    assert_close(streamed.to_dict(), held.to_dict())
    assert_close(streamed.choose().to_dict(), held.choose().to_dict())
    np.testing.assert_allclose(streamed.sweep().to_numpy(), held.sweep().to_numpy(), rtol=1e-12, atol=1e-12)


def test_comparisons_and_several_classes_stream(path, examples):
    streamed, held = (cl.compare("y", ["p", "q"], data=path, memory_budget=size) for size in (2000, None))
    assert_close(streamed.to_dict(), held.to_dict())
    streamed, held = (
        cl.evaluate(data=examples / "digits.csv", memory_budget=size) for size in ("500kB", None)
    )
    assert_close(streamed.to_dict(), held.to_dict())


def test_only_what_passes_a_quarter_of_the_budget_is_spilled(path):
    for source in (path, frame().lazy(), duckdb.from_arrow(frame().to_arrow())):
        assert isinstance(dataset(source, memory_budget=4 * 9 * 200).rows, MemoryRows)
        assert isinstance(dataset(source, memory_budget=4 * 9 * 200 - 1).rows, DiskRows)
    refusal("bad-argument", path, memory_budget="plenty")


def test_a_refusal_counts_over_all_batches(path):
    frame().with_columns(p=pl.when(pl.int_range(200) % 60 != 59).then("p")).write_parquet(path)
    error = refusal("missing-values", path, memory_budget=1000)
    assert (error.count, error.row) == (3, 60)


def test_clusters_need_memory(path):
    assert "--cluster" in str(refusal("unsupported", path, cluster="n", memory_budget=1000))
    assert dataset(path, cluster="n", memory_budget="1MB").clustered


def test_a_pickle_reads_its_source_again_from_any_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    sources = (path.name, frame().lazy(), duckdb.from_arrow(frame().to_arrow()))
    results = [cl.evaluate("y", "p", data=source, by="g", memory_budget=2000) for source in sources]
    monkeypatch.chdir(path.parent.parent)
    for result in results:
        assert_close(pickle.loads(pickle.dumps(result)).at(0.3).to_dict(), result.at(0.3).to_dict())


@pytest.mark.parametrize("change", [{"p": pl.col("p").reverse()}, {"y": 1 - pl.col("y")}, {"p": None}])
def test_a_source_that_changed_since_is_refused(path, change):
    result = cl.evaluate("y", "p", data=path, memory_budget=2000)
    saved = pickle.dumps(result)
    frame().with_columns(**change).write_parquet(path)
    with pytest.raises(cl.InputError) as caught:
        pickle.loads(saved)
    assert caught.value.code == "source-changed"
    assert result.at(0.3).confusion == cl.evaluate("y", "p", data=frame(), threshold=0.3).confusion


@pytest.mark.parametrize("more", ["1,0.5\n", "1"])
def test_a_file_that_grows_while_it_is_read_is_refused(save, more):
    path = save(frame().select("y", "p").write_csv())

    def append(chunks, label, total):
        yield next(chunks)
        with path.open("a") as stream:
            stream.write(more)
        yield from chunks

    token = reporter.set(append)
    try:
        refusal("source-changed", path, memory_budget=2000)
    finally:
        reporter.reset(token)


@pytest.mark.parametrize("room", [0, 1000, 2500])
def test_a_full_disk(path, monkeypatch, room):
    class Full(io.FileIO):
        def write(self, data):
            if self.tell() + len(data) > room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **_: Full(tempfile.mkstemp(dir=path.parent)[0], "r+")
    )
    with pytest.raises(cl.InputError, match="No space left") as caught:
        cl.evaluate("y", "p", data=path, memory_budget=2000).metric("roc_auc")
    assert caught.value.code == "disk-full"


def test_the_spill_goes_with_the_result(path, spills):
    result = cl.evaluate("y", "p", data=path, memory_budget=2000)
    result.metric("roc_auc")
    assert [file.closed for file in spills] == [False, True]
    del result
    gc.collect()
    assert spills[0].closed


def test_the_spill_goes_at_an_interrupt(path, spills, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(builder, "make_plan", interrupt)
    with pytest.raises(KeyboardInterrupt) as held:
        dataset(path, memory_budget=2000)
    assert held.traceback
    assert [file.closed for file in spills] == [True]
