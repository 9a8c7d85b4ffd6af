import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb

OVER = {"x": jb.Range(0.0, 4.0), "a": jb.Range(0.5, 1.5)}


def claim(observed, over=OVER, **options):
    return jb.Claim("test", "", over, observed, jb.equals(0), **options)


def test_the_command(cli):
    words = ["solve", "position.recent-mass", "--for", "alpha", "--at", "K=4", "--json", "--target"]
    done = cli(*words, 0.63233268281204)
    assert (done.code, done.json["solution"]) == (0, {"alpha": pytest.approx(0.25, rel=1e-12)})
    done = cli(*words, 0.01)
    assert (done.code, done.json["solution"], done.json["reach"]) == (1, None, pytest.approx([0.125, 1]))
    assert "out of reach" in done.err


@pytest.mark.parametrize(
    ("observed", "target", "solutions", "words"),
    [
        (lambda x: jnp.sin(2 * x), 0.5, np.pi / 12 * np.array([1, 5, 13]), "several solutions"),
        (lambda x: (x - 1.23456) ** 2, 1e-10, [1.23455, 1.23457], "several solutions"),
        (lambda x: -x, -4.0, [4], "x = 4 meets"),
        (lambda x: jnp.minimum(x, 3), 3.0, [3], "every x from 3 to 4"),
        (lambda x: jnp.floor(x + 0.3), 1.5, [], "jumps past"),
        (lambda x: jnp.sqrt(x - 1), 1.0, [], "NaN"),
    ],
)
def test_solutions(observed, target, solutions, words):
    result = jb.solve(claim(observed), "x", target)
    assert result.solutions == pytest.approx(list(solutions), rel=1e-9)
    assert words in repr(result)


@pytest.mark.parametrize(
    ("observed", "ends", "solutions"),
    [
        (lambda x: (x - 0.3) ** 2, (0, 1), [0.3]),
        (lambda x: x * x - 0.6 * x + 0.09, (0, 1), [0.3]),
        (lambda x: jnp.abs(x * x - 2), (0, 2), [2**0.5]),
        (lambda x: jnp.cbrt(x - 0.3), (0, 1), [0.3]),
        (lambda x: jnp.sin(x), (1, np.pi), [np.pi]),
        (lambda x: 1 + jnp.cos(x), (0, 10), [np.pi, 3 * np.pi]),
        (lambda x: (x - 0.3) ** 2 + 1e-12, (0, 1), []),
        (lambda x: x % 1 + 0.1, (0, 3), []),
        (lambda x: jnp.exp(-x), (0, 50), []),
        (lambda x: 1 / (x - 0.3), (0, 1), []),
    ],
)
def test_a_target_that_is_touched_and_one_that_is_only_neared(observed, ends, solutions):
    assert jb.solve(claim(observed, {"x": jb.Range(*ends)}), "x", 0).solutions == pytest.approx(
        solutions, rel=1e-9
    )


def test_a_solution_at_the_edge_of_the_hypotheses():
    result = jb.solve(claim(lambda x: x, assume=lambda x: x > 1.00001), "x", 1.0001)
    assert result.solutions == pytest.approx([1.0001])


def test_a_whole_number():
    assert jb.solve(claim(lambda k: k**0.5, {"k": jb.Integers(1, 10**6)}), "k", 700.5).solution == {
        "k": 490_701
    }


def test_the_solution_is_differentiable(float64):
    def root(a, target):
        return jb.solve(claim(lambda x, a: a * x**2), "x", target, at={"a": a}).solution["x"]

    value, slopes = jax.jit(jax.vmap(jax.value_and_grad(root, (0, 1)), (None, 0)))(
        1.0, jnp.array([2.0, 99.0])
    )
    assert_allclose([value[0], slopes[0][0], slopes[1][0]], [2**0.5, -(2**0.5) / 2, 1 / 8**0.5], rtol=1e-12)
    assert np.isnan(value[1])


@pytest.mark.slow
def test_a_random_claims_solution_has_an_interval_and_a_right_gradient():
    coin = claim(lambda x, a, key: jax.random.uniform(key) < a * x / 6)
    found = jb.solve(coin, "x", 0.25).to_dict()
    assert abs(found["solution"]["x"] - 1.5) < found["half_width"] < 0.02
    assert jax.grad(lambda a: jb.solve(coin, "x", 0.25, at={"a": a}).solution["x"])(1.0) == pytest.approx(
        -1.5, rel=0.05
    )
