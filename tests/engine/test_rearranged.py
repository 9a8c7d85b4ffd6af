"""A draw that is rearranged for the CPU is the draw that JAX would have made."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import erfinv

from jaxbias.engine.evaluation.arithmetic.inverse_erf import inverse_erf
from jaxbias.engine.evaluation.arithmetic.rearranged import rearranged
from jaxbias.engine.meaning.equations import all_jaxprs

pytestmark = pytest.mark.usefixtures("float64")


def bits(key):
    many = random.split(key, (2, 3))
    crossed = jax.vmap(jax.vmap(random.fold_in, (None, 0)), (0, None))(many[0], jnp.arange(2))
    return [
        random.bits(key, (3,), np.uint8),
        random.bits(random.fold_in(key, 2**32 - 1), (2, 2), np.uint64),
        random.key_data(crossed),
        jax.vmap(lambda own: random.bits(own, (), np.uint32))(many[1]),
    ]


@pytest.mark.parametrize("partitionable", [True, False])
def test_the_bits_are_the_same(partitionable):
    with jax.threefry_partitionable(partitionable):
        for ours, theirs in zip(rearranged(bits)(random.key(7)), jax.jit(bits)(random.key(7)), strict=True):
            assert_array_equal(ours, theirs, strict=True)


def test_no_hash_is_left_to_jax():
    jaxpr = jax.make_jaxpr(rearranged(bits))(random.key(0))
    names = {equation.primitive.name for each in all_jaxprs(jaxpr) for equation in each.eqns}
    assert names.isdisjoint(["random_bits", "random_fold_in", "random_split", "threefry2x32"])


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
