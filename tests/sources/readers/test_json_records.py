import json

import pytest

from tests.sources.readers.test_files import FRAME, ROWS
from tests.sources.reading import refusal, rows


@pytest.mark.parametrize("join", ["\n\n".join, "\n".join, lambda lines: f"[{','.join(lines)}]"])
def test_json_as_python_writes_it(save, join):
    def text(*pairs):
        return save(join([json.dumps({"y": y, "p": p}) for y, p in pairs]))

    assert rows(text((1, 0.5), (0, float("nan")), ("0", "0.25")), drop_missing=True) == [(1, 0.5), (0, 0.25)]
    assert rows(text((1, 2**60 + 1), (0, 2**60))) == [(1, 2**60 + 1), (0, 2**60)]
    assert rows(text((1, 1e300), (0, 0.5))) == [(1, 1e300), (0, 0.5)]
    lists = [("a", [0.5, 0.25, 0.25]), ("c", [0, 0, 1]), ("b", [0, 1, 0])]
    assert rows(text(*lists)) == lists
    refusal("bad-shape", text(*lists, ("a", [1, 0])))


@pytest.mark.parametrize(
    "text",
    [
        '{"y": [1, 0], "p": [0.9, 0.1]}',
        '{\n"y": 1\n}',
        "[[1, 0.5]]",
        '[{"y": 1, "p": 1}] [{"y": 0, "p": 0}]',
        '[{"y": 1, "p": 1},]',
        "// a\n{}",
    ],
)
def test_other_shapes_of_json_are_refused(save, text):
    refusal("bad-json", save(text, "scores.json"))


@pytest.mark.parametrize("indent", [None, 2])
def test_the_default_json_of_pandas(save, budget, indent):
    frame = FRAME.to_pandas().set_axis([7, 3, 5, 1])
    text = frame.to_json(indent=indent, double_precision=15)
    assert rows(save(text), memory_budget=budget) == ROWS
    refusal("bad-json", save(frame.to_json(orient="index", indent=indent)))
    refusal("bad-json", save(text[:-5]))
    refusal("bad-json", save('{"y": {"0": 1, "1": 0}, "p": {"0": 0.9}}'))


def test_lines_that_begin_with_a_record_are_no_columns(save):
    lines = [json.dumps({"meta": {"n": 1}, "y": y, "p": p}) for y, p in ROWS]
    assert rows(save("\n".join(lines))) == ROWS


@pytest.mark.parametrize("sign", [1, -1])
def test_large_integers_in_lists_are_exact(save, sign):
    table = [(y, [sign * (2**60 + n), 0, 1]) for n, y in enumerate("abc")]
    assert rows(save("".join(json.dumps({"y": y, "p": p}) + "\n" for y, p in table))) == table
