import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest

import cutline as cl
from cutline._policy.sql import _number
from tests.policy.kinds import CASES, LABELS, NAMED_LABELS, edited, unpacked


@pytest.mark.parametrize("name", CASES)
def test_duckdb_decides_every_row_rightly(name):
    case = CASES[name]()
    found = duckdb.from_arrow(case.rows.to_arrow()).query("t", f"SELECT {case.policy.to_sql()} FROM t")
    assert unpacked(case, found.fetchall()) == case.decisions


@pytest.mark.parametrize("name", CASES)
def test_sqlite_decides_every_row_rightly(name):
    case = CASES[name]()
    names = ", ".join('"' + each.replace('"', '""') + '"' for each in case.rows.columns)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({names})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * case.rows.width)})", case.rows.rows())
        found = database.execute(f"SELECT {case.policy.to_sql()} FROM t").fetchall()
    assert unpacked(case, found) == case.decisions


def test_sqlite_reads_every_threshold_as_the_float_that_it_is():
    rng = np.random.default_rng(0)
    cuts = (rng.random(20_000) * 10.0 ** rng.integers(-12, 12, 20_000)).tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        assert [database.execute(f"SELECT {_number(cut)}").fetchone()[0] for cut in cuts] == cuts


def test_labels_are_named_as_the_command_names_them():
    case = CASES["labels"]()
    found = duckdb.from_arrow(case.rows.to_arrow()).query("t", f"SELECT {case.policy.to_sql()} FROM t")
    assert found.columns == [f"decision_{label}" for label in NAMED_LABELS]


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("mysql", ["`p it's`", "THEN 'it''s'", f"ELSE _utf8mb4 X'{LABELS[2].encode().hex()}' END"]),
        ("bigquery", ["IS_NAN(`p it\\u0027s`)", "THEN 'say \\u0022no\\u0022'", "'back\\u005cslash"]),
    ],
)
def test_other_dialects_quote_as_their_manuals_say(dialect, expected):
    sql = CASES["best class"]().policy.to_sql(dialect)
    assert [text for text in expected if text not in sql] == []


def test_unnamed_scores_get_plain_names():
    assert '"score" >= 0.5e0' in cl.evaluate([0, 1], [0.2, 0.8]).policy.to_sql()
    assert '"score_a" >= "score_b"' in cl.evaluate(list("abc"), np.eye(3)).policy.to_sql()


def test_refusals():
    with pytest.raises(cl.InputError, match="ansi, spark, bigquery and mysql"):
        cl.evaluate([0, 1], [0.2, 0.8]).policy.to_sql("oracle")
    many = cl.Policy.from_dict(
        edited(CASES["best class"]().policy).to_dict()
        | {"classes": list(range(301)), "score_names": [], "class_names": []}
    )
    with pytest.raises(cl.InputError, match="at most 300 classes"):
        many.to_sql()
    named = cl.evaluate("y", "p${x}", data={"y": [0, 1], "p${x}": [0.2, 0.8]}).policy
    with pytest.raises(cl.InputError, match="Spark would fill in"):
        named.to_sql("spark")
