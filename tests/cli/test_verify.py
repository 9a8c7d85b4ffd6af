import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import jaxbias as jb

HEADER = "import jax.numpy as jnp, jaxbias as jb\nX = {'x': jb.Range(0.0, 1.0)}\n"
TRUE = "true = jb.Claim('mine.true', 'x² ≤ x', X, lambda x: x**2, jb.at_most(lambda x: x))\n"
FALSE = "false = jb.Claim('mine.false', 'It rises.', X, lambda x: jnp.sin(3 * x), jb.increasing('x'))\n"


def write(*claims):
    Path("mine.py").write_text(HEADER + "".join(claims), encoding="utf-8")
    return "mine.py"


def test_the_example_holds_and_leaves_a_run_folder(cli, root):
    done = cli("verify", root / "examples" / "mine.py", "--out", "run", "--set", "gap=0.3")
    assert done.code == 0
    assert str(Path("run/report.html").absolute()) in done.out
    run = jb.load_run("run")
    assert run.results["claims"][0]["verdict"] == "holds"
    assert run.results["provenance"].keys() >= {"seed", "versions", "device", "precision", "inputs"}
    assert run.data("mine.odds").observed.shape == (17, 1)
    assert Path("run/figures/mine.odds.pdf").read_bytes().startswith(b"%PDF")


def test_json_is_alone_on_stdout_and_a_surprise_exits_1(cli):
    done = cli("verify", write("print('chatter')\n", TRUE, FALSE), "--json")
    assert (done.code, done.json["format"]) == (1, 1)
    assert [
        (c["id"], c["verdict"], c["expected"], c["points"], c["counterexample"]) for c in done.json["claims"]
    ] == [
        ("mine.true", "holds", "holds", 17, None),
        ("mine.false", "refuted", "holds", 17, {"x": 1.0}),
    ]


@pytest.mark.parametrize("target", ["mine.py::mine.false", "position.any-bias", "feedback.every-run"])
def test_the_replay_command_shows_the_same_counterexample(cli, target):
    write(TRUE, FALSE)
    (first,) = cli("verify", target, "--json", "--seed", 3).json["claims"]
    (again,) = cli(*shlex.split(first["replay_counterexample"])[1:], "--json").json["claims"]
    assert again["points"] <= 2
    assert again["counterexample"] == first["counterexample"]
    assert again["witness"]["observed"] == pytest.approx(first["witness"]["observed"], rel=1e-12)


def test_a_claim_that_raises_does_not_stop_the_others(cli):
    broken = "broken = jb.Claim('mine.broken', '', X, lambda x: x.nothing, jb.equals(0))\n"
    done = cli("verify", write(broken, TRUE), "--json")
    assert [claim["verdict"] for claim in done.json["claims"]] == ["error", "holds"]
    assert "mine.py:3" in done.json["claims"][0]["reason"]


@pytest.mark.parametrize(("assignment", "points"), [("x=0.5", 1), ("x=0:1:5", 5), ("x=1e-3:1:4:log", 4)])
def test_set_replaces_an_axis(cli, assignment, points):
    assert cli("verify", write(TRUE), "--set", assignment, "--json").json["claims"][0]["points"] == points


def test_a_files_constants_are_exact(cli):
    claim = (
        "TENTH = jnp.array(0.1)\nc = jb.Claim('c', '', {}, lambda: TENTH * 10, jb.equals(1, rtol=1e-15))\n"
    )
    assert cli("verify", write(claim)).code == 0


@pytest.mark.parametrize(
    ("claims", "words", "expected"),
    [
        ([], ["position.slop3"], ["position.slope"]),
        ([], ["missing.py"], ["missing.py", "does not exist"]),
        ([], ["mine.py"], ["holds no claim"]),
        (["def broken(:\n"], ["mine.py"], ["mine.py:3", "SyntaxError"]),
        ([TRUE], ["mine.py::other"], ["other"]),
        ([TRUE, TRUE.replace("true =", "twin =")], ["mine.py"], ["mine.true", "repeated"]),
        ([TRUE.replace("lambda x: x**2", "lambda y: y")], ["mine.py"], ["`y`", "not in `over`"]),
        ([TRUE], ["mine.py", "--set", "xx=1"], ["unknown axis `xx`", "Did you mean x?"]),
        ([TRUE], ["mine.py", "--set", "x=1:0:5"], ["reversed"]),
        ([TRUE], ["mine.py", "--set", "x=nan"], ["finite"]),
        ([TRUE], ["mine.py", "--set", "x"], ["NAME=VALUE"]),
        ([TRUE], ["mine.py", "--set", "x=0:1:1e12"], ["past the limit"]),
        ([TRUE], ["mine.py", "--precision", "half"], ["float64 or float32"]),
        ([TRUE], ["mine.py", "--seed", "-1"], ["seed"]),
        ([TRUE], ["mine.py", "--out", "mine.py"], ["is a file"]),
    ],
)
def test_bad_input(cli, claims, words, expected):
    write(*claims)
    assert cli("verify", *words).refused(*expected)
    assert not Path("jaxbias-runs").exists()


def test_list_show_and_version(cli):
    assert [claim["id"] for claim in cli("list", "latent.tail", "--json").json["claims"]] == [
        "latent.tail",
        "latent.tail.median",
    ]
    shown = cli("show", "position.any-bias").out
    assert all(word in shown for word in ("expected: refuted", "Hypotheses", "our reconstruction"))
    assert cli("--version").out == f"jaxbias {jb.__version__}\n"


def test_with_the_compiler_options_that_ship(root, tmp_path):
    """The other tests turn most of XLA's optimising off. These are a small program, draws and a long sweep."""
    long = "'long', '', {'x': jb.Range(0.0, 1.0, points=2**21)}, lambda x: jnp.exp(x * jnp.arange(16)).sum()"
    text = (root / "examples" / "mine.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(
        f"{text}long = jb.Claim({long}, jb.at_least(16.01), expect='refuted')", "utf-8"
    )
    environment = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    command = [sys.executable, "-m", "jaxbias", "verify", "mine.py", "--json"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    odds, sweep = json.loads(done.stdout)["claims"]
    assert (odds["verdict"], sweep["counterexample"]) == ("holds", {"x": 0.0})
