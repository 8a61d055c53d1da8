import json
import shlex
from dataclasses import dataclass

import pytest

from cutline._cli import main

SHORTHANDS = {
    "CANCER": "{}/breast_cancer.csv --truth diagnosis --score p_malignant --positive malignant",
    "FRAUD": "{}/fraud.parquet --truth is_fraud",
    "DIGITS": "{}/digits.csv --truth digit " + " ".join(f"--score p_{k}" for k in range(10)),
}


@dataclass
class Run:
    status: int
    out: str
    err: str
    doc: dict | None

    @property
    def words(self):
        """Standard output, however it was wrapped and padded."""
        return " ".join(self.out.split())


@pytest.fixture
def cutline(capsys, monkeypatch, tmp_path, examples, schema):
    """Run a command line in an empty folder. What it prints with --json must fit the schema."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")

    def run(line):
        words = [
            part.format(examples) if word in SHORTHANDS else part
            for word in shlex.split(line)
            for part in (SHORTHANDS[word].split() if word in SHORTHANDS else [word])
        ]
        status = main(words)
        out, err = capsys.readouterr()
        assert status != 70 or "fault" in line, err
        doc = json.loads(out, parse_constant=pytest.fail) if "--json" in words else None
        if doc is not None:
            schema.validate(doc)
        return Run(status, out, err, doc)

    return run


@pytest.fixture
def table(tmp_path):
    """Write columns as a CSV file in the folder where commands run."""

    def write(name="t.csv", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / name
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        return path

    return write
