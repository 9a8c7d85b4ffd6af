import jax.numpy as jnp
import numpy as np
import pytest

import jaxbias as jb
from jaxbias.engine.claims.budget import BUDGETS, Budget

SMALL = {"x": jb.Range(1e-4, 0.5, log=True)}


@pytest.mark.parametrize(
    ("observed", "relation", "verdict"),
    [
        (lambda x: jnp.sin(x) ** 2 + jnp.cos(x) ** 2, jb.equals(1.0), "holds"),
        (lambda x: x, jb.equals(lambda x: x * (1 + 1e-7)), "refuted"),
        (lambda x: x, jb.equals(lambda x: x * (1 + 1e-7), rtol=1e-6), "holds"),
        (lambda x: x, jb.equals(lambda x: x + 1e-3, atol=2e-3), "holds"),
        (lambda x: x * 1e-30, jb.equals(lambda x: x * 1.05e-30), "refuted"),
        (lambda x: 10 ** (-25 * x), jb.equals(lambda x: 10 ** (-25 * x) + 1e-26), "refuted"),
        (lambda x: jnp.sin(2 * jnp.pi * x), jb.equals(lambda x: -jnp.sin(2 * jnp.pi * (1 - x))), "holds"),
        (lambda x: x**2, jb.at_most(lambda x: x), "holds"),
        (lambda x: x**2, jb.at_least(lambda x: x), "refuted"),
        (lambda x: jnp.minimum(x, 0.5), jb.increasing("x"), "holds"),
        (lambda x: jnp.minimum(x, 0.5), jb.increasing("x", strict=True), "refuted"),
        (lambda x: jnp.tanh(40 * x), jb.increasing("x", strict=True), "holds"),
        (lambda x: -x, jb.decreasing("x", strict=True), "holds"),
        (lambda x: 1 - 0.01 * x, jb.increasing("x", atol=0.002), "refuted"),
        (lambda x: x * jnp.arange(3), jb.increasing(axis=0), "holds"),
        (lambda x: x * jnp.arange(3), jb.decreasing(axis=-1), "refuted"),
        (lambda x: x, jb.increasing(axis=0), "error"),
    ],
)
def test_verdicts(check, observed, relation, verdict):
    assert check(observed, relation).verdict == verdict


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"order": 3}, "holds"),
        ({"order": 4}, "refuted"),
        ({"order": 3, "constant": 1 / 6}, "holds"),
        ({"order": 3, "constant": 1 / 7}, "refuted"),
    ],
)
def test_orders_of_approximation(check, options, verdict):
    assert (
        check(lambda x: jnp.sin(x), jb.approximates(lambda x: x, small="x", **options), SMALL).verdict
        == verdict
    )


def test_a_counterexample_is_the_worst_point_with_both_values(check):
    result = check(lambda x: jnp.array([1.0, 1 + x * (1 - x)]), jb.equals(1.0))
    assert result.counterexample == {"x": 0.5}
    assert result.witness == {"observed": 1.25, "predicted": 1.0, "index": [1]}


@pytest.mark.parametrize("block", [2**18, 3])
def test_a_fall_is_held_against_the_running_maximum(check, monkeypatch, block):
    monkeypatch.setitem(BUDGETS, (True, False), Budget(block=block))
    result = check(lambda x: 1 - (x - 0.25) ** 2, jb.increasing("x"))
    assert (result.counterexample, result.witness["against"]) == ({"x": 1.0}, {"x": 0.25})


def test_one_point_shows_no_trend(check):
    assert check(lambda x: x, jb.increasing("x"), {"x": jb.Range(1.0, 1.0)}).verdict == "inconclusive"


def test_a_constant_output_is_reported_as_constant(check):
    result = check(lambda x: 192.53 * (jnp.sin(x) ** 2 + jnp.cos(x) ** 2), jb.increasing("x"))
    assert result.verdict == "holds"
    assert "constant: 192.53" in result.reason
    assert "constant" not in check(lambda x: x, jb.increasing("x")).reason


@pytest.mark.parametrize("assume", [lambda x: x <= 0.5, lambda x: 0.5 - x])
def test_points_outside_the_hypotheses_are_skipped(check, assume):
    result = check(lambda x: jnp.sqrt(0.5 - x), jb.at_least(0.0), assume=assume)
    assert (result.verdict, result.points) == ("holds", 9)


def test_no_point_is_no_pass(check):
    result = check(lambda x: x, jb.equals(7.0), assume=lambda x: x > 2)
    assert result.verdict == "inconclusive"
    assert "hypotheses" in result.reason


def test_nan_is_an_error_with_its_count_and_a_point(check):
    axis = jb.Range(0.0, 1.0, points=5)
    result = check(lambda x, y: jnp.sqrt(y - x), jb.at_least(0.0), {"x": axis, "y": axis})
    assert result.verdict == "error"
    assert "10 of 25 points" in result.reason
    assert result.error_point["x"] > result.error_point["y"]


def test_float32_rounding_inside_a_claim_refutes_nothing(check):
    result = check(lambda x: x * np.float32(0.1) + jnp.float32(0.1) * 3, jb.equals(lambda x: x * 0.1 + 0.3))
    assert result.verdict == "holds"
    assert "float32" in result.strength


def test_a_step_that_float32_cannot_see_is_seen_in_balls(check):
    claim = lambda x: 1 + x / 2**20, jb.increasing("x", strict=True)
    assert check(*claim).verdict == check(*claim, precision="float32").verdict == "holds"


def test_float32_gives_the_verdicts_of_float64(check):
    def cancelled(x):
        return (x + 1e5) - 1e5 * jnp.cos(0 * x)

    over = {"x": jb.Range(0.1, 0.2)}
    assert check(cancelled, jb.equals(lambda x: x), over, precision="float32").verdict == "holds"
    assert check(cancelled, jb.equals(lambda x: 1.01 * x), over, precision="float32").verdict == "refuted"


def test_an_overflow_in_float32_must_survive_in_float64(check):
    result = check(lambda x: jnp.exp(100 * x), jb.at_least(1.0), precision="float32")
    assert result.verdict == "inconclusive"
    assert "precision may be the cause" in result.reason
