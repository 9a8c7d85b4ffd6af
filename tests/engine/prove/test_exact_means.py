"""Exact means against quadrature and enumeration, which share no code with them."""

import itertools
from math import inf

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from scipy import integrate, stats

import jaxbias as jb

LAWS = [(random.normal, stats.norm), (random.uniform, stats.uniform), (random.exponential, stats.expon)]


def is_the_mean(proof, observed, mean, over=None, **options):
    relation = jb.equals(float(mean), atol=1e-8 * (1 + abs(mean)))
    result = proof(jb.Claim("mean", "", over or {}, observed, relation, **options))
    assert result.verdict == "proved", result
    return True


@pytest.mark.parametrize("seed", range(24))
def test_a_piecewise_function_of_one_draw(proof, seed):
    choose, (sampler, law) = np.random.default_rng(seed), LAWS[seed % 3]
    shares, (slope, cut, other) = choose.integers(-3, 4, 4), choose.integers(-3, 4, 3) / 4
    side, bend = choose.choice([-2, 1]), choose.choice([0, -0.5, 0.125]) * (law is stats.norm)

    def function(x, xp):
        smooth = sum(share * x**k for k, share in enumerate(shares)) * xp.exp(slope * x + bend * x * x)
        return xp.where(side * (x - cut) > 0, smooth, xp.maximum(x, other) ** 2)

    low, high = np.clip(law.support(), -40, 200 if law is stats.expon else 40)
    cuts = np.unique(np.clip([low, cut, other, 5, high], low, high))
    mean = sum(
        integrate.quad(lambda x: function(x, np) * law.pdf(x), *ends)[0] for ends in itertools.pairwise(cuts)
    )
    assert is_the_mean(proof, lambda key: function(sampler(key), jnp), mean)


@pytest.mark.parametrize("seed", range(6))
def test_a_threshold_between_two_draws(proof, seed):
    choose, (sampler, law) = np.random.default_rng(seed), LAWS[1 + seed % 2]
    slope, shift, power = choose.choice([-1, 0.5, 2]), choose.choice([0, 0.25]), int(choose.integers(3))

    def observed(key):
        x, y = sampler(key, (2,))
        return (x > slope * y + shift) * y**power

    kinks = [(end - shift) / slope for end in (0, 1)]
    mean = law.expect(lambda y: law.sf(slope * y + shift) * y**power, lb=0, ub=60, points=[1, *np.abs(kinks)])
    assert is_the_mean(proof, observed, mean)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", ["loop", "sum"])
def test_any_number_of_coins(proof, form, seed):
    """It is read for every count, and held against all the outcomes of 5 coins."""
    choose = np.random.default_rng(seed)
    a, b, c, power = *choose.integers(-3, 4, 3) / 2, int(choose.integers(1, 4))

    def step(x, coin):
        return a * x + (b * x + c) * coin + 1

    def looped(n, key):
        def body(i, x):
            return step(x, random.bernoulli(random.fold_in(key, i), 0.25))

        return jax.lax.fori_loop(0, n, body, 0.5) ** power

    def summed(n, key):
        return (step(jnp.arange(n), random.bernoulli(key, 0.25, (n,))).sum()) ** power

    coins = np.array(list(itertools.product([0, 1], repeat=5)))
    chances, x = (0.25**coins * 0.75 ** (1 - coins)).prod(axis=1), 0.5
    for column in coins.T:
        x = step(x, column)
    mean = chances @ (x if form == "loop" else step(np.arange(5), coins).sum(axis=1)) ** power
    # A counterexample gives the value that was read.
    claim = jb.Claim(
        "mean",
        "",
        {"n": jb.Integers(5, inf) if form == "loop" else jb.Sizes(5)},
        looped if form == "loop" else summed,
        jb.equals(float(mean) + 1),
        assume=lambda n: jnp.asarray(n) <= 5,
    )
    assert proof(claim).witness["observed"] == pytest.approx(mean, rel=1e-12)
