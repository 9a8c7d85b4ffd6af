import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxbias as jb
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.state import unpack
from jaxbias.store import runs
from jaxbias.store.snapshots import CHECKPOINT, read_snapshot, ungroup

RESULTS = {"format": 1, "arrays": {}}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_finished_run_is_replaced_only_when_asked(tmp_path):
    runs.write_run(tmp_path, RESULTS, {"old.txt": b"old"}, overwrite=False)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(jb.InputError, match="--overwrite"):
        runs.write_run(tmp_path, RESULTS, {"new.txt": b"new"}, overwrite=False)
    runs.write_run(tmp_path, RESULTS, {"new.txt": b"new"}, overwrite=True)
    assert contents(tmp_path).keys() == {"results.json", "new.txt", "notes.txt"}


def test_a_users_own_file_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(jb.InputError, match="belongs to no finished run"):
        runs.write_run(tmp_path, RESULTS, {"report.html": b"ours"}, overwrite=True)


@pytest.mark.parametrize("target", ["first", "second"])
def test_a_full_disk_leaves_what_was_there(tmp_path, monkeypatch, target):
    runs.write_run(tmp_path / "first", RESULTS, {"a.txt": b"old"}, overwrite=False)
    before = contents(tmp_path)

    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(runs.os, "fsync", full)
    with pytest.raises(jb.InputError, match="No space left"):
        runs.write_run(tmp_path / target, RESULTS, {"a.txt": b"new"}, overwrite=True)
    assert contents(tmp_path) == before


@pytest.fixture
def model(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "model")
    results = json.loads((folder / "results.json").read_bytes())
    results["files"].append("model.safetensors")
    (folder / "results.json").write_text(json.dumps(results))
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "rec probe model",
        "rec probe link/model.safetensors",
        "rec probe elsewhere --loop model",
        "rec recommend model u3",
        "audit model/report.html",
        "rec train synthetic --items model/report.html",
        "rec loop model/report.html",
        "rollout --layers 2 --against model/report.html",
        "bench --compare model model",
    ],
)
def test_no_command_replaces_its_own_input(cli, model, command):
    Path("link").symlink_to(model)
    before = contents(model)
    assert cli(*command.split(), "--out", model, "--overwrite").refused("own input")
    assert contents(model) == before


def test_saving_spares_the_input_from_any_working_folder(model, monkeypatch):
    monkeypatch.chdir(model.parent)
    found, before = jb.rec.recommend("model", "u3"), contents(model)
    monkeypatch.chdir(model)
    with pytest.raises(jb.InputError, match="own input"):
        found.save(".", overwrite=True)
    assert contents(model) == before


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps({**RESULTS, "format": 99, "files": []}))
    with pytest.raises(jb.InputError, match="Upgrade jaxbias"):
        jb.load_run(tmp_path)


def test_a_stored_run_of_format_1_opens_whole():
    run = jb.load_run(Path(__file__).parent / "format-1")
    assert run.results["claims"][0]["counterexample"] == {"σ": 1.0, "kind": "square"}
    assert run.data("stored").sel(σ=0.5, kind="square").observed == 0.25


def test_a_stored_model_of_format_1_recommends_as_it_did():
    found = jb.rec.recommend(Path(__file__).parent / "format-1", "u3", top=3)
    assert found.items == ["i16", "i28", "i14"]
    assert found.probabilities == pytest.approx([0.083776, 0.078557, 0.078290], rel=1e-4)


def test_a_stored_checkpoint_of_format_1_opens_whole():
    document, arrays = read_snapshot(Path(__file__).parent / "format-1" / CHECKPOINT, "sweep checkpoint")
    claim = jb.Claim("stored", "", {"x": jb.Range(0.0, 3.0, points=20)}, lambda x: x, jb.increasing("x"))
    place = unpack(document["state"]["stored"], ungroup("0", arrays), Record(Grid(claim, 0)))
    assert (place.visited, place.tally.broken.points) == (14, 3)
    assert place.record.arrays()["observed"][:14] == pytest.approx(np.sin(np.linspace(0, 3, 20)[:14]))
