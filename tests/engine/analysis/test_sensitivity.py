from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.engine.analysis.sobol import MOST_SAMPLES, DomainAnalysis
from jaxbias.runtime.settings import Settings, no_progress

UNIT = jb.Range(0.0, 1.0)


def analyse(observed, over, *, assume=None, **options):
    return jb.sensitivity(
        jb.Claim("test", "", over, observed, jb.equals(0), assume=assume), **options
    ).to_dict()


def test_ishigami():
    def ishigami(x, y, z):
        return jnp.sin(x) * (1 + 0.1 * z**4) + 7 * jnp.sin(y) ** 2

    found = analyse(ishigami, dict.fromkeys("xyz", jb.Range(-np.pi, np.pi)), at={"x": 1.0, "z": 2.0})
    assert found["sobol_first"] == pytest.approx({"x": 0.3139, "y": 0.4424, "z": 0}, abs=0.005)
    assert found["sobol_total"] == pytest.approx({"x": 0.5576, "y": 0.4424, "z": 0.2437}, abs=0.005)
    low, high = found["sobol_first_interval"]["z"]
    assert low < 0 < high
    assert found["sobol_first"]["z"] != 0
    assert found["gradient"] == pytest.approx({"x": 2.6 * np.cos(1), "y": 0, "z": 3.2 * np.sin(1)}, rel=1e-12)
    assert found["elasticity"]["z"] == pytest.approx(6.4 / 2.6)
    assert found["ranking"] == ["x", "y", "z"]
    assert all(found["derivative_based"][name]["total_bound"] > found["sobol_total"][name] for name in "xyz")


def test_the_g_function_with_a_vector_as_one_group():
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    parts = 1 / (3 * (1 + a) ** 2)
    variance = np.prod(1 + parts) - 1

    def g(x, rest):
        return jnp.prod((jnp.abs(4 * jnp.append(x, rest) - 2) + a) / (1 + a))

    found = analyse(g, {"x": UNIT, "rest": jb.Box(0.0, 1.0, 7)})
    first = {"x": parts[0] / variance, "rest": (np.prod(1 + parts[1:]) - 1) / variance}
    assert found["sobol_first"] == pytest.approx(first, abs=0.005)
    assert found["sobol_total"] == pytest.approx({"x": 1 - first["rest"], "rest": 1 - first["x"]}, abs=0.005)
    assert len(found["gradient"]["rest"]) == 7


def test_choices_and_integers_are_factors_too():
    over = {"n": jb.Choice(3, 1), "k": jb.Integers(0, 1), "p": jb.Simplex("n")}
    found = analyse(lambda n, k, p: n + 2 * k * p.sum(), over)
    assert found["sobol_total"] == pytest.approx({"n": 0.5, "k": 0.5, "p": 0}, abs=0.005)
    assert (found["gradient"]["n"], found["gradient"]["k"]) == (None, None)
    assert_allclose(found["gradient"]["p"], 0, atol=1e-15)


def test_a_constant_has_no_indices():
    found = analyse(lambda x: 192.53 * (jnp.sin(x) ** 2 + jnp.cos(x) ** 2), {"x": UNIT})
    assert (found["constant"], found["sobol_first"], found["gradient"]) == (True, None, {"x": 0})
    assert "192.53" in found["sobol_refused"]


def test_nor_has_a_cancellation_that_leaves_only_rounding():
    found = analyse(lambda x, y: (x + y) ** 2 - x**2 - y**2 - 2 * x * y, {"x": UNIT, "y": UNIT}, samples=1024)
    assert (found["constant"], found["sobol_first"]) == (True, None)
    assert "constant: 0 " in found["sobol_refused"]


def test_nan_is_an_error_and_never_zeros():
    found = analyse(lambda x, y: jnp.sqrt(y - x), {"x": UNIT, "y": UNIT}, at={"x": 0.1})
    assert found["sobol_total"] is None
    assert "of 262,144 points" in found["error"]
    assert found["error_point"]["x"] > found["error_point"]["y"]


def test_indices_are_refused_where_the_hypotheses_cut_the_domain():
    found = analyse(lambda x, y: x * y, {"x": UNIT, "y": UNIT}, assume=lambda x, y: x <= y)
    assert (found["sobol_first"], found["gradient"]) == (None, {"x": 0.5, "y": 0.5})
    assert "cuts the domain" in found["sobol_refused"]


@pytest.mark.parametrize("p", [0.3, 0.0])
def test_a_gradient_through_discrete_draws_is_whole(p):
    found = analyse(
        lambda p, s, key: p + (jax.random.uniform(key) < p) + s * s * (1 + jax.random.normal(key)),
        {"p": UNIT, "s": UNIT},
        at={"p": p},
        samples=2048,
    )
    assert abs(found["gradient"]["p"] - 2) < 2 * found["gradient_half_width"]["p"] < 0.2
    assert abs(found["gradient"]["s"] - 1) < 2 * found["gradient_half_width"]["s"] < 0.01
    assert "differences" in found["gradient_method"]["p"]
    assert list(found["derivative_based"]) == ["s"]
    low, high = found["sobol_first_interval"]["p"]
    assert abs(found["sobol_first"]["p"] - (1 / 3) / (1 / 3 + 4 / 45)) < high - low < 0.05


def test_a_gradient_through_sampled_counts():
    def concentration(p, key):
        return jb.mechanisms.hhi(jb.mechanisms.sample_counts(key, p, 4))

    found = analyse(concentration, {"p": jb.Simplex(2)}, at={"p": [0.8, 0.2]}, samples=128)
    assert np.all(
        np.abs(np.array(found["gradient"]["p"]) - [0.45, -0.45])
        < 2 * np.array(found["gradient_half_width"]["p"])
    )


@pytest.mark.parametrize(
    ("observed", "at", "slope", "words"),
    [
        (lambda x: jnp.where(x == 0, 1, jnp.expm1(2 * x) / (2 * x)), 0.0, 1, "disagree"),
        (lambda x: x * jax.lax.stop_gradient(x), 0.5, 1, "disagree"),
        (lambda x: jnp.maximum(x, 0), 0.0, 0.5, "kink"),
        (lambda x: x**3, 0.0, 0, "automatic differentiation"),
    ],
)
def test_autodiff_is_held_against_differences(observed, at, slope, words):
    found = analyse(observed, {"x": jb.Range(-1.0, 1.0)}, at={"x": at}, samples=256)
    assert found["gradient"]["x"] == pytest.approx(slope, abs=1e-8)
    assert words in found["gradient_method"]["x"]
    assert ("disagree" in found["gradient_method"]["x"]) == (slope != 0)


@pytest.mark.parametrize(
    "observed",
    [
        lambda x, y: 1 / x + y,
        lambda x, y: jnp.exp(-((x - 0.3) ** 2 + (y - 0.6) ** 2) / 1e-5),
        lambda x, y: 1.0 * (jnp.abs(x - 0.5) + jnp.abs(y - 0.5) < 1e-6),
    ],
)
def test_a_variance_that_rests_on_few_samples_is_not_settled(observed):
    found = analyse(observed, {"x": UNIT, "y": UNIT})
    assert found["sobol_total"] is None
    assert "not settled" in found["sobol_refused"]


def test_intervals_cover_the_indices_of_a_skewed_product():
    mean, square = 1 / 9, 1 / 17
    first = (square - mean**2) * mean**4 / (square**3 - mean**6)
    claim = jb.Claim("skewed", "", dict.fromkeys("xyz", UNIT), lambda x, y, z: (x * y * z) ** 8, jb.equals(0))
    with Settings().active():
        analysis = DomainAnalysis(claim, None, Settings())
        found = np.array(
            [list(analysis.run(MOST_SAMPLES, seed, no_progress).first.values()) for seed in range(60)]
        )
    assert np.all(np.sum((found[..., 1] <= first) & (first <= found[..., 2]), axis=0) >= 54)


def test_a_staircase_is_refused_a_silent_zero():
    found = analyse(lambda x, y: jnp.floor(7.5 * x) + jnp.tanh(900 * (y - 0.3)), {"x": UNIT, "y": UNIT})
    assert found["gradient"]["x"] is None
    assert "jumps" in found["gradient_method"]["x"]
    assert "jumps" not in found["gradient_method"]["y"]


def test_the_command_on_a_catalogue_claim(cli):
    done = cli(
        "sensitivity", "position.recent-mass", "--at", "alpha=0.25", "--at", "K=4", "--json", "--out", "run"
    )
    assert (done.code, done.json["gradient"]["alpha"]) == (0, pytest.approx(1.46522132421013, rel=1e-12))
    assert Path("run/figures/responses-1.pdf").exists()


def test_the_gradient_of_a_rollouts_trough(cli, root):
    config = root / "examples" / "decoder.yaml"
    found = cli("sensitivity", config, "--at", "length=32", "--json").json
    mixing, slopes = np.array(jb.rollout(config).to_dict()["mixing"]), 0.25 ** np.arange(1, 5)
    for name, start in {"mixing": mixing, "slopes": slopes}.items():
        step = 1e-6 * np.eye(len(start))[2]
        up, down = (
            jb.rollout(config, length=32, **{name: start + side * step}).trough_depth for side in (1, -1)
        )
        assert found["gradient"][name][2] == pytest.approx((up - down) / 2e-6, rel=1e-5)
        assert up != down


@pytest.mark.parametrize("command", ["sensitivity {}", "solve {} --for {} --target 0.5"])
@pytest.mark.parametrize(
    ("claim", "name", "words"),
    [
        ("position.recent-mass --at alpah=1", "alpha", "Did you mean alpha?"),
        ("position.recent-mass --at K=999", "alpha", "outside the domain"),
        ("position.recent-mass --at n=7", "alpha", "outside the domain"),
        ("position.recent-mass --at K=100 --at n=32", "alpha", "outside the hypotheses"),
        ("feedback.every-run", "share", "--index"),
        ("feedback.every-run --index 11", "share", "no index [11]"),
        ("position.trade-off", "alpha", "names 5 claims"),
    ],
)
def test_bad_input(cli, command, claim, name, words):
    assert cli(*command.format(claim, name).split()).refused(words)
