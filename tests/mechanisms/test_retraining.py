import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from jaxbias import mechanisms

pytestmark = pytest.mark.usefixtures("float64")

KEYS = 20_000


def over_keys(function):
    return np.asarray(jax.jit(jax.vmap(function))(jax.random.split(jax.random.key(0), KEYS)))


def test_worked_kept():
    outcomes = jax.jit(lambda p: mechanisms.enumerate_kept(p, events=3, synthetic=2, rounds=3))(
        jnp.array([0.25, 0.75])
    )
    assert_allclose(outcomes.expect(mechanisms.hhi), [0.75, 0.77, 0.7716, 0.771728], rtol=1e-13)


def test_worked_fresh():
    outcomes = jax.jit(lambda p: mechanisms.enumerate_fresh(p, events=5, share=0.6, rounds=3))(
        jnp.array([3, 2, 1]) / 6
    )
    assert_allclose(outcomes.expect(mechanisms.hhi)[1:], [23 / 45, 3073 / 5625, 391253 / 703125], rtol=1e-13)


@pytest.mark.parametrize(
    ("regime", "amount"),
    [("kept", {"synthetic": 2}), ("fresh", {"share": 0.6}), ("accumulated", {"synthetic": 2})],
)
def test_sampling_agrees_with_enumeration(regime, amount):
    organic, options = jnp.array([0.5, 0.3, 0.2]), {"events": 3, "rounds": 2, **amount}
    exact = jax.jit(
        lambda: getattr(mechanisms, f"enumerate_{regime}")(organic, **options).expect(mechanisms.entropy)
    )()
    runs = over_keys(
        lambda key: mechanisms.entropy(getattr(mechanisms, f"retrain_{regime}")(key, organic, **options))
    )
    assert np.all(np.abs(runs.mean(axis=0) - exact) <= 4 * runs.std(axis=0) / np.sqrt(KEYS) + 1e-12)


def test_counts_are_multinomial():
    counts = over_keys(
        lambda key: mechanisms.sample_counts(key, jnp.array([0.2, 0.0, 0.8, 0.0]), 4, max_events=9)
    )
    assert_array_equal(counts.sum(axis=1), 4)
    assert_array_equal(counts[:, [1, 3]], 0)
    seen = np.bincount(counts[:, 0].astype(int))
    assert stats.chisquare(seen, KEYS * stats.binom.pmf(range(5), 4, 0.2)).pvalue > 1e-3


def test_events_past_the_bound_give_nan():
    assert np.isnan(mechanisms.sample_counts(jax.random.key(0), jnp.ones(2) / 2, 5, max_events=4)).all()


def test_enumeration_is_differentiable():
    def concentration(share):
        outcomes = mechanisms.enumerate_fresh(jnp.array([0.7, 0.3]), events=3, share=share, rounds=2)
        return outcomes.expect(mechanisms.hhi)[-1]

    check_grads(jax.jit(concentration), (0.5,), order=1)


def test_sharpening_keeps_an_unused_item_unused():
    models = mechanisms.retrain_sharpened(jnp.array([0.75, 0.25, 0.0]), share=1.0, temperature=0.5, rounds=1)
    assert_allclose(models[1], [0.9, 0.1, 0.0])


def test_metrics():
    counts = jnp.array([6, 3, 1, 0])
    assert_allclose(mechanisms.gini(counts), 0.5)
    assert_allclose(mechanisms.hhi(counts), 0.46)
    assert_allclose(mechanisms.unbiased_hhi(counts), 0.4)
    assert_allclose([mechanisms.entropy(jnp.ones(n)) for n in (10, 1000)], [2.303, 6.908], atol=5e-4)
    assert_allclose(mechanisms.effective_size(jnp.array([2, 2, 0])), 2)
    assert np.isfinite(jax.grad(mechanisms.entropy)(counts * 1.0)).all()
