import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose

from jaxbias import theory

pytestmark = pytest.mark.usefixtures("float64")


@pytest.mark.parametrize(
    ("formula", "worked"),
    [
        (lambda: theory.recent_mass(0.25, 4, 32), 0.63233268281204),
        (lambda: theory.recent_mass(0.0, 4, 32), 4 / 32),
        (lambda: theory.recent_mass(-500.0, 31, 32), np.exp(-500)),
        (lambda: theory.recent_mass_slope(0.25, 4, jnp.zeros(32), -jnp.arange(32.0)), 1.46522132421013),
        (lambda: theory.instability(0.0, 32), 1 / 32),
        (lambda: theory.neutral_log_amplification(jnp.array([0.4, 10]), 0.5, 0.15, 4), [0.01225, 0.30625]),
        (lambda: theory.mean_odds(0.3, 2.0), 9.97418245481472),
        (lambda: theory.odds_tail(0.3, 2.0, np.exp(0.3)), 0.5),
        (lambda: theory.kept_concentration(10 / 16, 3, 2 / 5, jnp.arange(4)), [0.75, 0.77, 0.7716, 0.771728]),
        (
            lambda: theory.fresh_concentration(14 / 36, 5, 3 / 5, jnp.arange(1, 4)),
            [23 / 45, 3073 / 5625, 391253 / 703125],
        ),
        (lambda: theory.fresh_limit(0.3, 10**12, 1.0), 1.0),
        (lambda: theory.accumulated_concentration(0.5, 2, 2, jnp.arange(2)), [0.75, 1 - 0.25 * 14 / 16]),
        (lambda: theory.vanishing_chance(0.25, 2), 9 / 16),
    ],
)
def test_worked_numbers(formula, worked):
    assert_allclose(jax.jit(formula)(), worked, rtol=1e-13)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: theory.recent_mass(x, 4, 32),
        lambda x: theory.instability(x, 3),
        lambda x: theory.mean_odds(0.3, x),
        lambda x: theory.kept_concentration(0.4, 3, x, jnp.arange(3)),
        lambda x: theory.fresh_concentration(0.4, 3, x, jnp.arange(3)),
        lambda x: theory.accumulated_concentration(x, 3, 2, 4),
        lambda x: theory.vanishing_chance(1 - x, jnp.arange(3)),
    ],
)
def test_gradients_are_right_at_the_ends_too(formula):
    check_grads(jax.jit(jax.vmap(formula)), (jnp.array([0.0, 0.5, 1.0]),), order=1, modes=["rev"])
