import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxbias import mechanisms
from jaxbias.mechanisms.fast_rollout import alibi_layer
from jaxbias.runtime.compiling import compiler_options

LAYERS, HEADS = 4, 3
MASKS = [
    (1, {}),
    (37, {}),
    (12, {"window": 1}),
    (23, {"window": 2}),
    (40, {"window": 17}),
    (9, {"window": 50}),
    (30, {"prefix": 11}),
    (14, {"prefix": 14}),
]


def general(length, mixing, slopes, diagonal, weights, temperature, window=None, prefix=0):
    mask = mechanisms.window_mask(length, window) if window else mechanisms.prefix_mask(length, prefix)

    def kernel(slopes, diagonal, weights):
        return mechanisms.alibi_kernel(
            mask, slopes, diagonal=diagonal, head_weights=weights, temperature=temperature
        )

    return mechanisms.rollout_row(jax.vmap(kernel)(slopes, diagonal, weights), mixing)


def fast(length, mixing, slopes, diagonal, weights, temperature, **mask):
    return mechanisms.alibi_profile(
        length, mixing, slopes, diagonal=diagonal, head_weights=weights, temperature=temperature, **mask
    )


def configurations(count):
    """Each takes its own scale, so that all of its heads can be extreme at once."""
    random = np.random.default_rng(0)
    shape = (count, LAYERS, HEADS)

    def each(*values):
        return random.choice(values, (count, 1, 1))

    def spread():
        return np.where(each(True, False), random.uniform(-1, 1, shape), random.uniform(0.8, 1, shape))

    mixing = np.clip(random.uniform(-0.3, 1.3, shape[:2]) + each(0, 0, 2)[:, 0], 0, 1)
    slopes = (
        spread() * each(0, 1e-9, 0.01, 1, -1, 15, -15, 2000, -2000) * (random.random(shape) > each(0, 0.2))
    )
    return mixing, slopes, spread() * each(0, 3, 300, -300), random.random(shape), each(1, 1, 0.5, 3)[:, 0, 0]


def over_configurations(function, count):
    return jax.jit(jax.vmap(function), compiler_options=compiler_options(work=0))(*configurations(count))


@pytest.mark.parametrize(("length", "mask"), MASKS, ids=str)
def test_the_fast_path_equals_the_general_one(float64, length, mask):
    ours, dense = (over_configurations(lambda *a, f=f: f(length, *a, **mask), 400) for f in (fast, general))
    assert_allclose(ours, dense, rtol=1e-9, atol=1e-290)
    if length > 20:
        assert np.any((dense > 1e-280) & (dense < 1e-200))


@pytest.mark.parametrize(
    ("length", "mask"), [MASKS[1], MASKS[4], pytest.param(*MASKS[6], marks=pytest.mark.slow)], ids=str
)
def test_gradients_agree(float64, length, mask):
    def gradients(path):
        def summary(*arguments):
            return path(length, *arguments, **mask) @ jnp.cos(jnp.arange(length))

        return over_configurations(jax.grad(summary, argnums=range(5)), 200)

    for ours, dense in zip(gradients(fast), gradients(general), strict=True):
        assert_allclose(ours, dense, rtol=1e-8, atol=1e-11)


def test_forward_mode_agrees(float64):
    def tangents(path):
        return over_configurations(
            lambda *a: jax.jvp(lambda *b: path(20, *b), a, tuple(map(jnp.ones_like, a)))[1], 50
        )

    assert_allclose(tangents(fast), tangents(general), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize(
    ("length", "mask"), [(300, {}), (300, {"window": 70}), (300, {"prefix": 300})], ids=str
)
def test_nothing_overflows_in_float32(length, mask):
    profiles = over_configurations(lambda *a: fast(length, *a, **mask), 200)
    assert profiles.dtype == np.float32
    _, slopes, *_, temperature = configurations(200)
    rounding_of_largest_logit = (
        np.finfo(np.float32).eps * np.abs(slopes).max(axis=(1, 2)) * length / temperature
    )
    assert np.all(np.abs(profiles.sum(axis=1) - 1) < 1e-5 + rounding_of_largest_logit)


def test_worked_uniform_profile(float64):
    worked = [5551 / 23040, 4099 / 23040, 689 / 4608, 221 / 512]
    mixing, unnormalised = jnp.array([1 / 2, 1 / 4, 1 / 5]), jnp.stack([mechanisms.causal_mask(4)] * 3)
    assert_allclose(mechanisms.alibi_profile(4, mixing, 0.0), worked, rtol=1e-14)
    assert_allclose(mechanisms.rollout_matrix(unnormalised, mixing)[-1], worked, rtol=1e-14)


def test_the_first_layer_is_the_rightmost_factor(float64):
    first, second = kernels = np.random.default_rng(0).dirichlet(np.ones(3), (2, 3))
    assert_allclose(mechanisms.rollout_matrix(kernels, 1.0), second @ first)
    assert_allclose(mechanisms.rollout_row(kernels, 1.0, row=1), (second @ first)[1])


@pytest.mark.parametrize("length", [200, 257])
def test_a_long_causal_row_and_its_gradient(float64, length):
    slopes, diagonal = np.array([0.0, 1e-9, 0.03, 2.0, 900.0]), np.array([3.0, -800.0, 0.0, -1.0, 800.0])

    def dense(slopes, diagonal):
        kernel = mechanisms.alibi_kernel(mechanisms.causal_mask(length), slopes, diagonal=diagonal)
        return mechanisms.rollout_row(jnp.stack([kernel] * 2), 0.6)

    def by_layers(slopes, diagonal):
        row, share, weights = jnp.eye(length)[-1], 0.6, jnp.ones(5)
        for _ in range(2):
            row = alibi_layer(row, share, slopes, diagonal, weights, window=None, prefix=0, tilted=False)
        return row

    def with_gradient(path):
        profile, pull_back = jax.vjp(path, slopes, diagonal)
        return profile, *pull_back(jnp.cos(jnp.arange(length)))

    for ours, expected in zip(
        *jax.jit(lambda: [with_gradient(path) for path in (by_layers, dense)])(), strict=True
    ):
        assert_allclose(ours, expected, rtol=1e-9, atol=1e-14)


def test_a_wrong_shape_is_named():
    with pytest.raises(AssertionError, match="rank"):
        mechanisms.sample_counts(jax.random.key(0), jnp.ones((2, 3)) / 3, 5)
    with pytest.raises(AssertionError, match=r"\(2, 3, 4\)"):
        mechanisms.rollout_row(jnp.ones((2, 3, 4)), 0.5)
