"""A draw that is rearranged for the CPU is the draw that JAX would have made."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from numpy.testing import assert_allclose
from scipy.special import erfinv

from jaxbias.engine.evaluation.arithmetic.inverse_erf import inverse_erf
from jaxbias.engine.evaluation.arithmetic.rearranged import rearranged

pytestmark = pytest.mark.usefixtures("float64")


@pytest.mark.parametrize(
    "draw",
    [
        lambda key: jax.nn.log_softmax(random.normal(key, (2, 3)), axis=(0, 1)),
        lambda key: jax.vmap(random.poisson, (None, 0))(key, jnp.array([0.5, 40.0])),
        lambda key: jax.lax.fori_loop(0, 3, lambda i, x: x + random.exponential(random.fold_in(key, i)), 0.0),
        lambda key: random.uniform(random.wrap_key_data(jnp.tile(random.key_data(key), 2), impl="rbg")),
        lambda key: jnp.log(random.uniform(key, (3,)) - 0.3).min(),
        lambda key: (1 + random.uniform(key, (8,), jnp.bfloat16)).sum(),
    ],
    ids=["softmax", "rejection", "loop", "another generator", "NaN", "bfloat16"],
)
def test_the_draws_are_the_same(draw):
    keys = random.split(random.key(3), 16)
    ours, theirs = (jax.jit(jax.vmap(function))(keys) for function in (rearranged(draw), draw))
    assert ours.dtype == theirs.dtype
    assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-13)


def test_the_inverse_of_erf_out_to_the_last_float():
    near = np.geomspace(2.0**-53, 1, 20_000)
    x = np.r_[np.linspace(-1, 1, 20_001), near, 1 - near, near - 1, 1e-300, 1.5, -np.inf, np.nan]
    assert_allclose(inverse_erf(x), erfinv(x), rtol=1e-14)


def test_a_print_is_kept():
    seen = []

    def noisy(key):
        jax.debug.callback(seen.append, value := random.normal(key))
        return value

    value = rearranged(noisy)(random.key(0))
    jax.effects_barrier()
    assert seen == [value]
