"""Tables written in mixed forms, then cut short or garbled: the rows that were written, or a refusal."""

import csv
import gzip
import io
import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline._errors import CODES, InputError
from tests.sources.readers.test_files import WRITERS, content
from tests.sources.reading import rows

seeds = st.integers(0, 2**32).map(random.Random)
NOTES = ["", "plain", "a,b;c|d", 'say "hi"', "two\nlines", "# no comment", "café", "y"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The rows of these bytes, or None if they are refused."""
    path = tmp_path_factory.mktemp("damage") / "scores"

    def read(data, rng):
        path.write_bytes(data)
        try:
            return rows(path, memory_budget=rng.choice([None, 1, 20_000]))
        except InputError as error:
            assert error.code in CODES  # noqa: PT017
            return None

    return read


def table(rng):
    return [(rng.randint(0, 1), rng.randint(1, 9999) / 10**4) for _ in range(rng.randint(1, 25))]


def written(rng, truth):
    """A table's text in a form drawn at random: what stands above the rows, and each row's text."""
    separator, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    quoting, mark = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(".,")
    order, pad = rng.sample(range(4), 4)[: rng.randint(0, 4)], rng.choice(["", "", " "])
    order += [index for index in (0, 1) if index not in order]

    def line(*cells):
        writer = csv.writer(out := io.StringIO(), delimiter=separator, quoting=quoting)
        writer.writerow(pad + cells[index] + pad for index in order)
        return out.getvalue().removesuffix("\r\n") + end

    header = line(rng.choice("yY"), "p", "note", "id")
    above = rng.choice(["", "Report" + end * 2, f"sep={separator}{end}", f"# run 7, final{end}"]) + header
    between = [""] * rng.choice([2, 50]) + [end, header, f"# fold 2{end}", separator * (len(order) - 1) + end]
    return above, [
        rng.choice(between)
        + line(str(label), f"{score:.4f}".replace(".", mark), rng.choice(NOTES), f"#{number}")
        for number, (label, score) in enumerate(truth)
    ]


@settings(max_examples=150)
@given(seeds)
def test_any_mixture_of_forms_gives_the_rows(read, rng):
    above, lines = written(rng, truth := table(rng))
    data = (above + "".join(lines)).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    assert read(rng.choice([bytes, gzip.compress])(data), rng) == truth


@settings(max_examples=100)
@given(seeds)
def test_text_that_is_cut_short_gives_the_rows_before_the_cut(read, rng):
    above, lines = written(rng, truth := table(rng))
    whole = rng.randrange(len(lines))
    rest = lines[whole][: rng.randrange(len(lines[whole]))]
    if found := read((above + "".join(lines[:whole]) + rest).encode(), rng):
        assert found[:whole] == truth[:whole]
        # Nothing shows that the last number has lost digits.
        for label, score in found[whole:]:
            assert label == truth[whole][0]
            assert f"{truth[whole][1]:.4f}".startswith(f"{score:.4f}".rstrip("0"))
        assert len(found) <= whole + 1


@settings(max_examples=150)
@given(seeds)
def test_a_garbled_row_changes_no_other(read, rng):
    above, lines = written(rng, truth := table(rng))
    row = rng.randrange(len(lines))
    at, junk = rng.randrange(len(lines[row]) - 1), rng.choice([*',;\t|"\n\0x% ', "", "é"])
    lines[row] = lines[row][:at] + junk + lines[row][at + rng.randint(0, 1) :]
    if found := read((above + "".join(lines)).encode(), rng):
        assert found[:row] + found[row + 1 :] == truth[:row] + truth[row + 1 :]


@pytest.mark.parametrize("form", [form for form in WRITERS if form != "csv"])
@settings(max_examples=25)
@given(seeds)
def test_other_formats_never_end_in_another_error(read, form, rng):
    truth = table(rng)
    data = bytearray(content(form, pl.DataFrame(truth, schema=["y", "p"], orient="row")))
    assert read(data, rng) == truth
    found = read(data[: rng.randrange(len(data))], rng)
    assert found is None or found == (truth[: len(found)] if form == "jsonl" else truth)
    data[rng.randrange(len(data))] = rng.randrange(256)
    found = read(data, rng)
    # Of these, only a workbook has checksums.
    assert found is None or (found == truth if form == "xlsx" else len(found) <= len(truth))
