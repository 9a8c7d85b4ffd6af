import shlex
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbias as jb

X = {"x": jb.Range(0.0, 1.0, points=2)}


def search(observed, relation, over=X, *, assume=None, bounds=None, **options):
    claim = jb.Claim("test", "A test.", over, observed, relation, assume=assume, bounds=bounds)
    return jb.falsify(claim, **options)["test"]


def test_a_needle_in_100_dimensions_that_the_grid_misses():
    centre = np.random.default_rng(0).uniform(-0.8, 0.8, 100)
    claim = jb.Claim(
        "needle",
        "",
        {"v": jb.Box(-1.0, 1.0, 100)},
        lambda v: 1 - 2 * jnp.exp(-jnp.sum((v - centre) ** 2)),
        jb.at_least(0.0),
    )
    assert jb.verify(claim).data.margin.min() > 0
    assert np.sum((jb.falsify(claim).counterexample["v"] - centre) ** 2) < np.log(2)


def test_integers_and_choices_are_searched_and_the_find_is_shrunk():
    over = {
        "n": jb.Choice(64, 2, 8),
        "k": jb.Integers(0, 10_000, points=2),
        "x": jb.Range(0.0, 1.0, points=2),
    }
    result = search(
        lambda n, k, x: (n >= 8) * (k > 700) * (k < 900) * (0.01 - (x - 0.31) ** 2), jb.at_most(0.0), over
    )
    assert result.counterexample == {"n": 8, "k": 701, "x": 0.3}


def test_a_find_stays_on_the_simplex_and_in_a_log_range():
    over = {"p": jb.Simplex(20), "s": jb.Range(1e-9, 1.0, log=True, points=2)}
    point = search(lambda p, s: p[3] - (jnp.log10(s) + 6) ** 2, jb.at_most(0.9), over).counterexample
    assert point["p"][3] > 0.9
    assert min(point["p"]) > 0
    assert sum(point["p"]) == pytest.approx(1)
    assert 4e-7 < point["s"] < 3e-6


@pytest.mark.parametrize(("limit", "verdict"), [(0.9, "refuted"), (1.0, "inconclusive")])
def test_the_search_keeps_to_narrow_hypotheses(limit, verdict):
    result = search(
        lambda v: v[0], jb.at_most(limit), {"v": jb.Box(-2.0, 2.0, 30)}, assume=lambda v: 1 - v @ v
    )
    assert result.verdict == verdict
    assert result.points > 0


@pytest.mark.parametrize(
    "axis", [jb.Range(0.0, 100.0, points=2), jb.Integers(0, 100, points=2), jb.Choice(0, 41, 43, 100)]
)
def test_a_dip_between_the_grids_points(axis):
    result = search(lambda x: x - 9 * jnp.exp(-((x - 43.0) ** 2) / 2), jb.increasing("x"), {"x": axis})
    assert result.witness["against"]["x"] < result.counterexample["x"] < 46


@pytest.mark.parametrize(
    ("observed", "relation"),
    [
        (lambda x: (x + 1) ** 2 - 1.69, jb.equals(lambda x: (x - 0.3) * (x + 2.3))),
        (lambda x: jnp.tanh(60 * x), jb.increasing("x", strict=True)),
        (lambda x, key: 1 + x * jax.random.normal(key), jb.equals(1.0)),
    ],
    ids=["a formula that crosses 0", "a rise that fades", "noise"],
)
def test_rounding_and_noise_are_no_counterexample(observed, relation):
    result = search(observed, relation, {"x": jb.Range(0.0, 1.0)})
    assert (result.verdict, result.counterexample) == ("inconclusive", None)
    assert "smallest margin" in result.reason
    assert result.as_expected


def test_a_random_claim_is_refuted_where_its_mean_is_off():
    result = search(
        lambda x, key: jax.random.uniform(key) < 0.5 + 0.1 * (abs(x - 0.4) < 0.1),
        jb.equals(0.5),
        bounds=(0, 1),
    )
    assert 0.3 <= result.counterexample["x"] <= 0.5
    assert result.witness["interval"][0] > 0.5


@pytest.mark.parametrize(("order", "verdict"), [(3, "inconclusive"), (4, "refuted")])
def test_an_order_of_approximation(order, verdict):
    over = {"s": jb.Range(1e-3, 0.5, log=True), "a": jb.Range(0.0, 2.0)}
    relation = jb.approximates(lambda s, a: a * s, small="s", order=order)
    assert search(lambda s, a: jnp.sin(a * s), relation, over).verdict == verdict


def test_errors():
    assert search(lambda x: jnp.sqrt((x - 0.4) * (x - 0.6)), jb.at_least(0.0)).verdict == "error"
    assert __file__ in search(lambda x: x.nothing, jb.at_least(0.0)).reason
    assert "hypotheses" in search(lambda x: x, jb.at_least(9.0), assume=lambda x: x > 2).reason


@pytest.mark.parametrize("id", ["position.any-bias", "rollout.any-kernel"])
def test_a_find_is_saved_and_replayed_with_one_command(cli, id):
    assert cli("falsify", id, "--out", "run").code == 0
    (saved,) = jb.load_run("run").results["claims"]
    (again,) = cli(*shlex.split(saved["replay_counterexample"])[1:], "--json").json["claims"]
    assert (again["verdict"], again["counterexample"]) == ("refuted", saved["counterexample"])


@pytest.mark.parametrize(("expect", "code"), [("holds", 0), ("refuted", 1)])
def test_finding_nothing_is_a_surprise_only_if_a_find_was_expected(cli, expect, code):
    claim = f"jb.Claim('c', '', {{'x': jb.Range(0, 1)}}, lambda x: x, jb.at_most(2), expect='{expect}')"
    Path("mine.py").write_text(f"import jaxbias as jb\nc = {claim}")
    done = cli("falsify", "mine.py", "--json")
    assert (done.code, done.json["claims"][0]["verdict"], done.json["claims"][0]["gap"]) == (
        code,
        "inconclusive",
        1,
    )
