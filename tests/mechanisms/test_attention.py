import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxbias import mechanisms

pytestmark = pytest.mark.usefixtures("float64")


@pytest.mark.parametrize(
    ("mask", "rows"),
    [
        (lambda: mechanisms.causal_mask(4), "1000 1100 1110 1111"),
        (lambda: mechanisms.window_mask(4, 2), "1000 1100 0110 0011"),
        (lambda: mechanisms.prefix_mask(4, 2), "1100 1100 1110 1111"),
        (lambda: mechanisms.full_mask(4), "1111 1111 1111 1111"),
    ],
)
def test_masks(mask, rows):
    assert_array_equal(mask(), [[digit == "1" for digit in row] for row in rows.split()])


def test_heads_match_jax_own_attention():
    queries, keys, values = jax.random.normal(jax.random.key(0), (3, 2, 5, 4))
    bias = mechanisms.alibi_slopes(2)[:, None, None] * mechanisms.linear_bias(mechanisms.distances(5))
    ours = mechanisms.attention(queries, keys, values, bias=bias, mask=mechanisms.causal_mask(5))
    by_token = (array.swapaxes(0, 1) for array in (queries, keys, values))
    # JAX takes its softmax in float32.
    assert_allclose(
        ours.swapaxes(0, 1), jax.nn.dot_product_attention(*by_token, bias, is_causal=True), atol=1e-6
    )


def test_a_query_that_sees_nothing_gets_zeros():
    ones = jnp.ones((3, 2))
    assert_array_equal(mechanisms.attention_weights(ones, ones, mask=mechanisms.window_mask(3, 0)), 0)


def test_worked_recent_mass_and_slope():
    def mass(alpha):
        weights = mechanisms.history_weights(0.0, mechanisms.linear_bias(jnp.arange(32)), alpha)
        return mechanisms.recent_mass(weights, 4)

    masses, slopes = jax.jit(jax.vmap(jax.value_and_grad(mass)))(jnp.array([0.25, 0.0]))
    assert_allclose(masses, [0.63233268281204, 4 / 32], rtol=1e-13)
    assert_allclose(slopes[0], 1.46522132421013, rtol=1e-13)


@pytest.mark.parametrize(
    ("heads", "exponents"),
    [(4, [2, 4, 6, 8]), (6, [2, 4, 6, 8, 1, 3]), (12, [1, 2, 3, 4, 5, 6, 7, 8, 0.5, 1.5, 2.5, 3.5])],
)
def test_alibi_slopes_interleave(heads, exponents):
    assert_allclose(-np.log2(mechanisms.alibi_slopes(heads)), exponents)


def test_t5_buckets():
    distances = jnp.array([0, 1, 15, 16, 18, 19, 31, 32, 64, 127, 128, 5000])
    expected = [0, 1, 15, 16, 16, 17, 21, 21, 26, 31, 31, 31]
    assert_array_equal(mechanisms.t5_bias(distances, jnp.arange(32)), expected)
    assert_array_equal(
        mechanisms.t5_bias(jnp.array([3, -3, -200]), jnp.arange(32), bidirectional=True), [3, 19, 31]
    )


def test_log_and_table_biases():
    assert_allclose(np.exp(mechanisms.log_bias(jnp.arange(3))), [1, 1 / 2, 1 / 3])
    assert_array_equal(mechanisms.table_bias(jnp.array([0, -1, 9]), jnp.array([5, 6, 7])), [5, 6, 7])


def test_rope_scores_depend_on_distance_alone():
    query, key = jax.random.normal(jax.random.key(1), (2, 1, 8))

    def score(i, j):
        return jnp.vdot(mechanisms.rope(query, jnp.array([i])), mechanisms.rope(key, jnp.array([j])))

    assert_allclose(score(7, 3), score(104, 100))
    assert abs(score(7, 3) - score(7, 4)) > 1e-3
    assert_allclose(mechanisms.rope(jnp.array([[1.0, 0.0]]), jnp.array([2])), [[np.cos(2), np.sin(2)]])
