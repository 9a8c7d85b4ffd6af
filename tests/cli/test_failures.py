"""What the command does when it is itself at fault, or is stopped at a bad moment."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jaxbias as jb
from jaxbias.store import runs

CLAIM = """import jaxbias as jb
c = jb.Claim("c", "{}", {{"x": jb.Choice("{}", "b"), "y": jb.Range(0, 1)}}, lambda y: y, jb.at_most({}))"""


@pytest.mark.parametrize(
    ("words", "broken"),
    [
        (["verify", "position.monotone"], "jaxbias.api.verification.select"),
        (["audit", "synthetic"], "jaxbias.store.runs.write_run"),
    ],
)
def test_a_failure_of_our_own_exits_4(cli, monkeypatch, words, broken):
    monkeypatch.setattr(broken, lambda *_, **__: 1 / 0)
    done = cli(*words)
    assert done.code == 4 and "the command itself failed" in done.err and "ZeroDivisionError" in done.err


def test_sigterm_while_files_move_in_leaves_a_whole_run(cli, monkeypatch):
    Path("mine.py").write_text(CLAIM.format("", "a", 2))
    assert cli("verify", "mine.py", "--out", "run").code == 0
    Path("mine.py").write_text(CLAIM.format("", "a", 0.5))
    own_files = runs._own_files

    def then_terminate(folder):
        if list(folder.glob(".unfinished-*")):
            os.kill(os.getpid(), signal.SIGTERM)
        return own_files(folder)

    monkeypatch.setattr(runs, "_own_files", then_terminate)
    assert cli("verify", "mine.py", "--out", "run", "--overwrite").code == 143
    run = jb.load_run("run")
    assert run.results["claims"][0]["verdict"] == "refuted"
    assert all((run.folder / name).exists() for name in run.results["files"])


def test_an_escape_code_that_matplotlib_warns_of_is_printed_as_text(tmp_path):
    (tmp_path / "mine.py").write_text(CLAIM.format(r"\x1b[2J", r"\x1b[31m", 0.5))
    done = subprocess.run(
        [sys.executable, "-m", "jaxbias", "verify", "mine.py"], cwd=tmp_path, capture_output=True, check=False
    )
    assert done.returncode == 1 and b"\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("observed", "relation", "digits"),
    [
        (lambda x: 1.00000001 + 0 * x, jb.equals(1.0), "1.00000001"),
        (
            lambda x: x + 1.00000001,
            jb.approximates(lambda x: x, small="x", order=1, constant=1.0),
            "an error of 1.00000001, where 1 is",
        ),
    ],
)
def test_a_miss_in_the_ninth_digit_shows(observed, relation, digits):
    assert digits in jb.verify(jb.Claim("c", "", {"x": jb.Range(1.0, 2.0)}, observed, relation)).reason


def test_a_point_in_the_ninth_digit_shows():
    assert (
        "x=1.00000001,"
        in jb.verify(
            jb.Claim("c", "", {"x": jb.Range(0.0, 1.00000001)}, lambda x: x > 1, jb.equals(0))
        ).reason
    )
