"""What only a real process shows: pipes, signals, locales, terminals and imports."""

import importlib.metadata
import logging
import os
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import cutline as cl

COUNTS = ["counts", "--tp", "5", "--fp", "15", "--fn", "0", "--tn", "80"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, signals and terminals")


def process(*words, **settings):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([sys.executable, "-m", "cutline", *words], **streams | settings, timeout=120)


def test_version(cutline):
    assert cutline("--version").out == f"cutline {importlib.metadata.version('cutline')}\n"


def test_standard_input_in_a_narrow_ascii_terminal():
    rows = "y,p\nbösartig,0.9\n良性,0.1\nbösartig,0.4\n良性,0.2\n".encode()
    flags = ["--truth", "y", "--score", "p", "--positive", "bösartig", "--encoding", "utf-8"]
    done = process(
        "evaluate", "-", *flags, input=rows, env=os.environ | {"PYTHONIOENCODING": "ascii", "COLUMNS": "40"}
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"b\xf6sartig" in done.stdout


@posix
def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = process(*COUNTS, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
def test_a_pipe_closed_on_the_help_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = process("evaluate", "--help", stdout=writer)
    os.close(writer)
    assert done.stderr == b""


def test_ctrl_c_is_quiet(cutline, monkeypatch):
    monkeypatch.setattr("cutline.from_counts", lambda **_: signal.raise_signal(signal.SIGINT))
    # A test runner in the background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    run = cutline(" ".join(COUNTS))
    signal.signal(signal.SIGINT, before)
    assert (run.status, run.out, run.err) == (130, "", "")


def test_our_own_fault_is_not_a_failed_check(cutline, monkeypatch):
    monkeypatch.setattr("cutline.evaluate", lambda **_: 1 / 0)
    run = cutline("check fault.csv --at-least recall=0.5 --json")
    assert (run.status, run.doc["error"]["code"]) == (70, "internal-error")
    assert "ZeroDivisionError" in run.err


def test_warnings_go_to_standard_error(cutline, monkeypatch):
    from cutline import from_counts

    def warn(**counts):
        logging.getLogger("cutline").warning("mind \x1b[2J the gap")
        return from_counts(**counts)

    monkeypatch.setattr("cutline.from_counts", warn)
    assert cutline(" ".join([*COUNTS, "--json"])).err == "cutline: mind \\x1b[2J the gap\n"


def test_a_plain_run_imports_nothing_that_it_does_not_need(examples):
    words = ["evaluate", examples / "breast_cancer.csv", "--positive", "malignant"]
    done = process(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, text=True)
    assert done.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"rich", "jinja2", "plotly", "matplotlib", "pandas", "sklearn", "scipy.stats"}


@posix
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    "line",
    [
        "evaluate -",
        "evaluate scores.parquet --sweep out/sweep.csv --interval-level none",
        "apply policy.json scores.parquet --score p --out out/decisions.parquet",
    ],
)
def test_a_signal_leaves_no_file(tmp_path, number, line):
    cl.evaluate([0, 1], [0.1, 0.9]).policy.save(tmp_path / "policy.json")
    (out := tmp_path / "out").mkdir()
    scores = np.random.default_rng(0).random(500_000)
    pl.DataFrame({"y": scores > 0.3, "p": scores}).write_parquet(tmp_path / "scores.parquet")
    with subprocess.Popen(
        [sys.executable, "-m", "cutline", *line.split()],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(out)},
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test runner in the background starts with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while child.poll() is None and not [*out.glob(".cutline-*"), *out.glob("*/input")]:
            time.sleep(0.002)
        child.send_signal(number)
        assert (child.wait(60), child.stderr.read()) == (128 + number, b"")
    assert not list(out.iterdir())


def test_running_out_of_memory_is_named(cutline, monkeypatch):
    monkeypatch.setattr("cutline.evaluate", lambda **_: np.empty(2**58))
    run = cutline("evaluate t.csv --json")
    assert (run.status, run.doc["error"]["code"]) == (2, "out-of-memory")
    assert "--memory-budget" in run.err


def test_a_closed_pipe_on_windows():
    code = (
        "import errno, io, sys; from cutline._cli import main\n"
        "class Closed(io.FileIO):\n"
        "    def write(self, _): raise OSError(errno.EINVAL, 'Invalid argument')\n"
        "sys.stdout = io.TextIOWrapper(Closed(1, 'w', closefd=False), write_through=True); sys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", code, *COUNTS], capture_output=True)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_damaged_arrow_file_prints_only_its_refusal(tmp_path):
    path = tmp_path / "scores.arrow"
    pl.DataFrame({"y": [1, 0] * 20, "p": [0.1, 0.9] * 20}).write_ipc(path)
    whole = path.read_bytes()
    # The footer's last entry for the batch is the length of its body, which now passes the file's end.
    at = whole.rindex((640).to_bytes(8, "little"))
    path.write_bytes(whole[:at] + (1 << 20).to_bytes(8, "little") + whole[at + 8 :])
    done = process("evaluate", path, "--truth", "y", "--score", "p", text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("cutline: ")
    assert done.stderr.count("\n") == 1
