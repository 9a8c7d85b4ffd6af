import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

import jaxbias as jb
from jaxbias.engine.claims.statistics import GROUPS, Mean

CHANCES = {"x": jb.Range(0.2, 0.8, points=3)}


def evenly(x, key):
    return 2 * x * jax.random.uniform(key)


def coin(x, key):
    return jax.random.uniform(key) < x


@pytest.mark.parametrize(
    ("observed", "bounds", "evidence"),
    [(coin, None, "guaranteed"), (evenly, (0, 2), "guaranteed"), (evenly, None, "calibrated")],
)
@pytest.mark.parametrize(("factor", "verdict"), [(1.0, "holds"), (1.01, "refuted")])
def test_a_mean(check, observed, bounds, evidence, factor, verdict):
    result = check(observed, jb.equals(lambda x: factor * x), CHANCES, bounds=bounds)
    assert verdict == "refuted" or 0 < result.resolution <= 0.01
    assert (result.verdict, result.evidence) == (verdict, evidence)
    assert np.all((result.data.low <= result.data.x) & (result.data.x <= result.data.high))


def refitted(key):
    return jnp.prod(jnp.var(jax.random.normal(key, (2, 128)), axis=1))


def normal(key):
    return jax.random.normal(key)


@pytest.mark.parametrize(
    ("observed", "relation", "verdict"),
    [
        (lambda key: 1000 + normal(key), jb.equals(1003.0), "refuted"),
        (lambda key: 1000 + normal(key), jb.equals(1003.0, rtol=0.01), "holds"),
        (lambda key: 1e9 + normal(key), jb.equals(1e9 + 0.5), "refuted"),
        (refitted, jb.equals((127 / 128) ** 3), "refuted"),
        (refitted, jb.equals((127 / 128) ** 2), "holds"),
        (lambda key: normal(key) ** 2, jb.at_most(1.0), "holds"),
        (normal, jb.equals(0.0), "holds"),
        (normal, jb.equals(0.02), "refuted"),
        (lambda key: 1.0 * (abs(normal(key)) <= 2.665), jb.at_least(0.999), "refuted"),
        (lambda key: coin(1 - 1e-4, key), jb.at_least(1 - 1e-5), "refuted"),
        (lambda key: coin(1e-9, key), jb.equals(1e-9), "holds"),
        (lambda key: coin(0.0, key), jb.equals(0.3), "refuted"),
        (lambda key: 1e9 * coin(1e-9, key), jb.equals(1.0), "inconclusive"),
        (lambda key: jnp.exp(normal(key)) * jnp.exp(-normal(key)) - 1, jb.equals(0.0), "holds"),
    ],
)
def test_one_percent_is_a_resolution_and_no_slack(check, observed, relation, verdict):
    result = check(observed, relation, {})
    assert result.verdict == verdict
    assert verdict != "holds" or (result.draws >= 2**16 and result.resolution <= 0.01)


def test_events_get_the_exact_binomial_interval():
    draws = np.arange(4096).reshape(-1, GROUPS) < 3
    found = (
        Mean().summarise(Mean().reduce({"observed": 1.0 * draws}, None), 0.01, None, np.dtype(float)).estimate
    )
    assert_allclose([found.low, found.high], binomtest(3, 4096).proportion_ci(0.99, "exact"), rtol=1e-6)


@pytest.mark.parametrize(
    ("observed", "verdict"),
    [
        (lambda x, key: 100 - x / 2 + normal(key), "refuted"),
        (lambda x, key: 1e3 * normal(key) - 1e-3 * x * (1 + normal(key)), "refuted"),
        (lambda x, key: 100 + x * normal(key), "holds"),
        (lambda x, key: coin(0.01, key) * 0.01 + x < 0.6, "refuted"),
    ],
)
def test_a_trend_is_judged_on_paired_differences(check, observed, verdict):
    assert check(observed, jb.increasing("x"), CHANCES).verdict == verdict


def test_plain_sampling_of_a_heavy_tail_is_never_refuted(check):
    result = check(
        lambda x, key: jnp.exp(x * jax.random.normal(key)),
        jb.equals(lambda x: jnp.exp(x**2 / 2)),
        {"x": jb.Range(3.0, 8.0, points=3)},
    )
    assert result.verdict == "inconclusive"
    assert "heavy-tailed" in result.reason


@pytest.mark.parametrize(
    ("predicted", "bounds", "verdict"),
    [(0.0, None, "holds"), (0.3, None, "inconclusive"), (0.3, (0, 1), "refuted")],
)
def test_equal_draws_refute_only_with_bounds(check, predicted, bounds, verdict):
    def never(key):
        return 1.0 * (jax.random.gamma(key, 2.0) < 0)  # a law with no exact mean here, so that it is sampled

    assert check(never, jb.equals(predicted), {}, bounds=bounds).verdict == verdict


def test_a_draw_outside_the_bounds_is_an_error(check):
    result = check(lambda key: jax.random.normal(key), jb.equals(0.0), {}, bounds=(-1, 1))
    assert result.verdict == "error"
    assert "outside the declared bounds" in result.reason


def test_a_spent_budget_says_what_to_change(check):
    result = check(lambda key: jax.random.normal(key), jb.equals(0.0), {}, draws=2**16)
    assert (result.verdict, result.draws) == ("inconclusive", 2**16)
    assert "atol=" in result.reason


@pytest.mark.parametrize(
    ("relation", "verdict"), [(jb.increasing("x"), "holds"), (jb.decreasing("x"), "refuted")]
)
def test_a_trend_in_the_mean(check, relation, verdict):
    assert check(coin, relation, CHANCES).verdict == verdict


def test_draws_depend_on_the_seed_and_not_on_the_chunks(check):
    whole, chunked, reseeded = (
        check(coin, jb.equals(lambda x: x, rtol=0.05), CHANCES, **options)
        for options in ({}, {"chunk_size": 2}, {"seed": 1})
    )
    assert (whole.verdict, whole.draws) == (chunked.verdict, chunked.draws)
    assert_allclose(whole.data.observed, chunked.data.observed, rtol=1e-13)
    assert np.all(whole.data.observed != reseeded.data.observed)


def test_all_points_share_their_draws(check):
    result = check(lambda x, key: x + jax.random.normal(key), jb.equals(lambda x: x, atol=0.5), CHANCES)
    assert np.ptp((result.data.observed - result.data.x).values) < 1e-12


def test_a_heavy_tail_that_passes_the_check_by_luck_still_has_its_mean_inside():
    random, draws = np.random.default_rng(0), 2**18
    # Leaving out the draws that come under once in a run makes the lucky case the usual one.
    normal = random.standard_normal((40, draws // GROUPS, GROUPS))
    values = np.exp(3 * np.where(normal < 4.2, normal, 0) - 4.5)
    found = Mean().summarise(Mean().reduce({"observed": values}, None), 1e-4, None, np.dtype(float))
    assert np.sum(~found.heavy) > 10
    assert np.all(found.heavy | (np.abs(found.estimate.value - 1) < found.estimate.half_width))
