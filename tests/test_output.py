import errno

import pytest

from cutline._errors import InputError
from cutline._output import replacing, write_whole


def test_text_is_utf8_and_replaces_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    write_whole(path, "größer\n")
    assert path.read_bytes() == "größer\n".encode()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    def write():
        with replacing(path) as draft:
            draft.write(b"half")
            raise failure

    path = tmp_path / "sweep.csv"
    path.write_text("old")
    with pytest.raises(seen):
        write()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_kept_under_any_of_its_names(tmp_path):
    source, alias = tmp_path / "scores.csv", tmp_path / "alias.csv"
    source.write_text("data")
    alias.hardlink_to(source)
    for path in (source, alias):
        with pytest.raises(InputError, match="is an input") as caught:
            write_whole(path, "report", [str(source)])
        assert caught.value.code == "cannot-write"
    assert source.read_text() == "data"


@pytest.mark.parametrize("name", [".", "absent/report.html", "x" * 5000])
def test_an_impossible_path_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        write_whole(tmp_path / name, "report")
