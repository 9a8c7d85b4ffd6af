"""Claims that other processes check."""

import json

import pytest
import xarray

import jaxbias as jb
from jaxbias.runtime import helpers

CLAIMS = """
import multiprocessing, os, pathlib
import jaxbias as jb

if multiprocessing.parent_process():
    from jaxbias.runtime import journal
    journal.SECONDS_BETWEEN_CHECKPOINTS = 0
    pathlib.Path("helped").touch()

def observed(x):
    if multiprocessing.parent_process() and os.path.exists("crash"):
        os._exit(9)
    return x * x

claims = [jb.Claim(f"c{power}", "", {"x": jb.Range(0.0, 2.0)}, observed, jb.at_most(3.0 + power)) for power in (0, 2)]
"""


@pytest.fixture
def helper_first(monkeypatch, tmp_path):
    """This process takes no claim until its helper has had one."""
    run = helpers.Helper.run

    def then_let_in(helper, job, hear):
        try:
            return run(helper, job, lambda *news: (heard.append(news), hear(*news)))
        finally:
            if not opened:
                opened.append(teams[0].free.put(None))

    def start_empty(team):
        team.free = helpers.queue.SimpleQueue()
        teams.append(team)

    teams, opened, heard = [], [], []
    monkeypatch.setattr(helpers.Crew, "__init__", start_empty)
    monkeypatch.setattr(helpers.Helper, "run", then_let_in)
    monkeypatch.setattr("jaxbias.api.verification.helpers_for", lambda found: 1)
    (tmp_path / "claims.py").write_text(CLAIMS)
    return heard


@pytest.mark.parametrize("crashes", [False, True])
def test_a_helper_gives_the_same_run(cli, tmp_path, helper_first, crashes):
    if crashes:
        (tmp_path / "crash").touch()
    finished = cli("verify", "claims.py", "--set", "x=0:2:9", "--out", "run", "--json")
    alone = jb.verify("claims.py", over={"x": "0:2:9"})
    assert (tmp_path / "helped").exists()
    assert any(len(news) == 2 for news in helper_first) != crashes  # its checkpoints
    for shared, own in zip(finished.json["claims"], alone.to_dict()["claims"], strict=True):
        assert json.dumps(shared | {"seconds": 0}) == json.dumps(own | {"seconds": 0})
        xarray.testing.assert_identical(jb.load_run("run").data(own["id"]), alone[own["id"]].data)
        assert (tmp_path / "run" / "figures" / f"{own['id']}.pdf").stat().st_size > 1000
