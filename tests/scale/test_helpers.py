"""Claims that other processes check."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import xarray

import jaxbias as jb
from jaxbias.engine.evaluation.identity import identity
from jaxbias.runtime import helpers

pytestmark = pytest.mark.long

CLAIMS = """
import multiprocessing, os, pathlib
import jaxbias as jb

is_helper = multiprocessing.parent_process() is not None
if is_helper:
    from jaxbias.runtime import journal
    journal.SECONDS_BETWEEN_CHECKPOINTS = 0
    pathlib.Path("helped").touch()
shift = 9.0 * (is_helper and os.path.exists("differs"))

def observed(x):
    if is_helper and os.path.exists("crashes"):
        os._exit(9)
    return x * x - shift

claims = [jb.Claim(f"c{power}", "", {"x": jb.Range(0.0, 2.0)}, observed, jb.at_most(3.0 + power)) for power in (0, 2)]
"""


@pytest.fixture
def helper_first(monkeypatch, tmp_path):
    """This process takes no claim until its helper has had one."""
    run = helpers.Helper.run

    def then_let_in(helper, job, hear):
        try:
            return run(helper, job, lambda *news: (hear(*news), heard.append(news[0])))
        finally:
            if not opened:
                opened.append(teams[0].free.put(None))

    def start_empty(team):
        team.free = helpers.queue.SimpleQueue()
        teams.append(team)

    teams, opened, heard = [], [], []
    monkeypatch.setattr(helpers.Crew, "__init__", start_empty)
    monkeypatch.setattr(helpers.Helper, "run", then_let_in)
    for module in ("verification", "proving"):
        monkeypatch.setattr(f"jaxbias.api.{module}.helpers_for", lambda *_: 1)
    (tmp_path / "claims.py").write_text(CLAIMS)
    return heard


@pytest.mark.parametrize("helper", ["works", "crashes", "differs"])
def test_a_helper_gives_the_same_run(cli, tmp_path, helper_first, helper):
    (tmp_path / helper).touch()
    finished = cli("verify", "claims.py", "--set", "x=0:2:9", "--out", "run", "--json")
    alone = jb.verify("claims.py", over={"x": "0:2:9"})
    assert (tmp_path / "helped").exists()
    assert ("checkpoint" in helper_first) == (helper == "works")
    for shared, own in zip(finished.json["claims"], alone.to_dict()["claims"], strict=True):
        assert json.dumps(shared | {"seconds": 0}) == json.dumps(own | {"seconds": 0})
        xarray.testing.assert_identical(jb.load_run("run").data(own["id"]), alone[own["id"]].data)
        assert (tmp_path / "run" / "figures" / f"{own['id']}.pdf").stat().st_size > 1000


@pytest.mark.parametrize("helper", ["works", "differs"])
def test_a_helpers_proof_counts_only_for_the_same_claim(cli, tmp_path, helper_first, helper):
    (tmp_path / helper).touch()
    assert [claim["verdict"] for claim in cli("prove", "claims.py", "--json").json["claims"]] == [
        "refuted",
        "proved",
    ]
    assert ("identity" in helper_first) == (helper == "works")


def test_any_change_in_a_claim_changes_its_identity(float64):
    def claim(observed=lambda x, y: x - 2 * y, bound=1.0, high=1.0, end=lambda x: x, **options):
        over = {"x": jb.Range(0.0, high), "y": jb.Range(0.0, end)}
        return jb.Claim("same", "", over, observed, jb.at_most(bound), **options)

    others = [
        claim(lambda x, y: y - 2 * x),
        claim(lambda x, y: x - (2 + 1e-15) * y),
        claim(bound=lambda: 1.5),
        claim(high=2.0),
        claim(end=lambda x: x * x),
        claim(assume=lambda x: x > 0.5),
    ]
    assert identity(claim()) == identity(claim(lambda x, y: x - 2 * y))
    assert len(set(map(identity, [claim(), *others]))) == 1 + len(others)


ENDLESS = """
import multiprocessing, pathlib, signal
import jaxbias as jb
from jaxbias.runtime import helpers

helpers.spare_cores = lambda: 1
# A shell starts a job in the background with Ctrl-C ignored.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN and not multiprocessing.parent_process():
    signal.signal(signal.SIGINT, signal.default_int_handler)

def endless(x):
    pathlib.Path("helper" if multiprocessing.parent_process() else "first").touch()
    while True:
        pass

claims = [jb.Claim(f"c{at}", "", {"x": jb.Range(0.0, 1.0)}, endless, jb.at_most(1), traced=TRACED) for at in range(6)]
"""


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("verb", "traced", "number"),
    [
        ("verify", False, signal.SIGINT),
        ("verify", False, signal.SIGTERM),
        ("prove", True, signal.SIGTERM),
        ("prove", True, signal.SIGKILL),
    ],
)
def test_a_command_that_is_stopped_leaves_no_process(tmp_path, verb, traced, number):
    """Its claims never end, so it can only pass by abandoning them."""
    (tmp_path / "claims.py").write_text(ENDLESS.replace("TRACED", str(traced)))
    words = [sys.executable, "-m", "jaxbias", verb, "claims.py", *["--seconds", "600"] * traced]
    command = subprocess.Popen(words, cwd=tmp_path)
    family = [psutil.Process(command.pid)]
    try:
        while not (tmp_path / ("helper" if traced else "first")).exists() and command.poll() is None:
            time.sleep(0.1)
        family += family[0].children(recursive=True)
        os.kill(command.pid, number)
        assert command.wait(60) in (128 + number, -number)
        deadline = time.monotonic() + 60
        while any(map(is_alive, family)):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    finally:
        for process in filter(is_alive, family):
            process.kill()
