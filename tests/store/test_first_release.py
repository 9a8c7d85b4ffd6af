"""What was written against commit aa14a52, or stored by it. It made first-release/, less its reports and figures."""

import inspect
import json
import operator
import shlex
import shutil
from pathlib import Path

import pytest
import typer
import xarray

import jaxbias as jb
from jaxbias.cli import app

FOLDER = Path(__file__).parent / "first-release"
# With the projection. CHANGELOG.md has the upgrade step.
CUT = {f"audit --{flag}" for flag in ("share", "retrain-events", "temperature")}
CUT |= {f"jaxbias.audit {name}=!" for name in ("share", "retrain_events", "temperature")}
SURFACE = json.loads((FOLDER / "surface.json").read_bytes())
STORED = {verb: jb.load_run(FOLDER / verb) for verb in ("verify", "falsify")}


@pytest.fixture(autouse=True)
def beside_the_claims(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True))


def test_every_function_takes_what_it_took():
    """In the listing, = marks a default and ! a parameter that must be named."""
    for name, listed in SURFACE["python"].items():
        found = operator.attrgetter(name.removeprefix("jaxbias."))(jb)
        if listed is None:
            continue
        listed = " ".join(word for word in listed.split() if f"{name} {word}" not in CUT)
        now = [
            p.name + "=" * (p.default is not p.empty) + "!" * (p.kind is p.KEYWORD_ONLY)
            for p in inspect.signature(found).parameters.values()
        ]
        gathering = [p.name for p in inspect.signature(found).parameters.values() if p.kind is p.VAR_KEYWORD]
        positional = [word for word in listed.split() if "!" not in word and word not in gathering]
        assert [word.rstrip("=") for word in now[: len(positional)]] == [
            word.rstrip("=") for word in positional
        ], name
        # One that was required may have gained a default.
        assert set(listed.split()) <= {*now, *(word.replace("=", "") for word in now)}, name
        assert all("=" in word for word in set(now) - {*listed.split(), *gathering}), name


def test_every_command_has_its_flags():
    for name, flags in SURFACE["flags"].items():
        command = typer.main.get_command(app)
        for word in name.split():
            command = command.commands[word]
        kept = {flag for flag in flags.split() if f"{name} {flag}" not in CUT}
        assert kept <= {flag for parameter in command.params for flag in parameter.opts}, name


def test_its_claims_get_the_same_verdicts_keys_and_values():
    stored, again = STORED["verify"], jb.verify("released.py")
    for old, new in zip(stored.results["claims"], again.to_dict()["claims"], strict=True):
        assert old.keys() <= new.keys()
        assert [old[key] for key in ("id", "verdict", "points", "grid")] == [
            new[key] for key in ("id", "verdict", "points", "grid")
        ]
        xarray.testing.assert_allclose(stored.data(old["id"]).observed, again[old["id"]].data.observed)


@pytest.mark.parametrize(
    "stored",
    [claim for run in STORED.values() for claim in run.results["claims"] if claim["counterexample"]],
    ids=lambda claim: claim["id"],
)
def test_its_counterexamples_replay(cli, stored):
    (again,) = cli(*shlex.split(stored["replay_counterexample"])[1:], "--json").json["claims"]
    assert (again["verdict"], again["counterexample"]) == ("refuted", stored["counterexample"])
    assert again["witness"]["observed"] == pytest.approx(stored["witness"]["observed"], rel=1e-12)


def test_its_unfinished_run_is_taken_up_and_judged_by_the_present_rules():
    resumed = jb.verify("released.py::line", checkpoint="unfinished", resume=True)
    assert (resumed.verdict, resumed.points, resumed.confirmed) == ("refuted", 72, True)
