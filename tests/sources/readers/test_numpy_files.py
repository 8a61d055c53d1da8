import io
import pickle

import numpy as np
import pytest

from tests.sources.readers.test_files import ROWS
from tests.sources.reading import refusal, rows

TRUTH, SCORES = map(np.array, zip(*ROWS, strict=True))


def saved(writer, *arrays, **named):
    writer(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


@pytest.mark.parametrize("writer", [np.savez, np.savez_compressed])
def test_an_archive_has_a_column_for_each_array(save, budget, writer):
    path = save(saved(writer, y=TRUTH, p=SCORES.astype(">f8"), seed=7, names=np.array([{}]), two=[1, 2]))
    assert rows(path, memory_budget=budget) == rows(path, None, None) == ROWS
    refusal("unequal-lengths", path, "y", "two")
    refusal("bad-shape", path, "y", "seed")


def test_a_matrix_in_an_archive_has_a_column_for_each_class(save):
    for kind in ("U", "S"):
        path = save(saved(np.savez, y=np.array(list("abc"), kind), p=np.eye(3, dtype=np.float16)))
        assert rows(path) == list(zip("abc", np.eye(3).tolist(), strict=True))


def test_one_array(save, budget):
    assert rows(save(saved(np.save, np.array(ROWS))), "@1", "@2", memory_budget=budget) == ROWS
    assert rows(save(saved(np.save, np.array(ROWS, [("y", int), ("p", float)])))) == ROWS
    assert "np.savez" in str(refusal("ambiguous-columns", save(saved(np.save, SCORES)), None, None))


def test_nothing_is_unpickled(save, monkeypatch):
    objects = TRUTH.astype(object)
    contents = saved(np.save, objects), saved(np.savez, y=objects, p=SCORES)
    for name in ("load", "loads"):
        monkeypatch.delattr(pickle, name)
    for content in contents:
        assert "Python objects" in str(refusal("unknown-format", save(content)))


def test_a_truncated_file(save):
    for content in (saved(np.save, np.array(ROWS)), saved(np.savez, y=TRUTH, p=SCORES)):
        for end in (9, 70, -5):
            refusal("corrupt-file", save(content[:end]), "@1", "@2")
