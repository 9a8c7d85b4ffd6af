import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose

from jaxbias import mechanisms

pytestmark = pytest.mark.usefixtures("float64")

P = np.array([0.5, 0.3, 0.15, 0.05])


def log_amplification(keys):
    return mechanisms.log_amplification(keys, jnp.array([1.0, 0, 1, 0]), jnp.asarray(P), 0, 2)


@jax.jit
def simulated(steps):
    def run(key):
        keys = mechanisms.train_keys(
            key, jnp.asarray(P), jnp.eye(4), noise=0.5, learning_rate=0.05, steps=steps
        )
        return log_amplification(keys)

    runs = jax.vmap(run)(jax.random.split(jax.random.key(0), 2000))
    return runs.mean(), runs.std() / np.sqrt(len(runs))


@pytest.mark.parametrize(
    ("time", "worked"),
    [(0.4, 0.0120), (10, 0.154), (15, 0.164), (40, 0.066), pytest.param(150, -0.135, marks=pytest.mark.slow)],
)
def test_worked_amplification(time, worked):
    mean, standard_error = simulated(round(time / 0.05))
    assert abs(mean - worked) < 4 * standard_error < abs(worked) / 2


def test_training_is_differentiable():
    def amplification(rate, noise):
        return log_amplification(
            mechanisms.train_keys_on_mean_loss(
                jnp.asarray(P), jnp.eye(4), noise=noise, learning_rate=rate, steps=3, nodes=2
            )
        )

    check_grads(jax.jit(amplification), (0.3, 0.5), order=1)


@pytest.mark.parametrize(
    ("sigma", "expected"), [(2.0, 9.97418245481472), (8.0, np.exp(32.3)), (0.0, np.exp(0.3))]
)
def test_mean_odds_by_quadrature(sigma, expected):
    def odds(sigma):
        return mechanisms.expected_odds(jnp.array([0.3, 0.0]), jnp.array([[sigma], [0.0]]), 0, 1)

    value, slope = jax.jit(jax.value_and_grad(odds))(sigma)
    assert_allclose(value, expected, rtol=1e-13)
    assert_allclose(slope, sigma * expected, rtol=1e-12, atol=1e-14)


def test_noisy_logits_have_the_factors_covariance():
    factor, draws = jnp.array([[1.0, 0.0], [0.6, 0.8]]), 40_000
    keys = jax.random.split(jax.random.key(0), draws)
    logits = jax.vmap(lambda key: mechanisms.noisy_logits(key, jnp.zeros(2), factor))(keys)
    assert_allclose(np.cov(logits.T), [[1, 0.6], [0.6, 1]], atol=4 * np.sqrt(2 / draws))
