"""Means and probabilities, which must be sampled."""

import jax.numpy as jnp
from jax import random
from jax.scipy.special import ndtr
from pairs import pair

from jaxbias import Box, Choice, Integers, Range, at_least, at_most, decreasing, equals, increasing

SCALE = {"s": Range(0.5, 2.0, points=4)}


def shared_birthday(n, key):
    days = random.randint(key, (n,), 0, 365)
    return jnp.sum(days[:, None] == days) > n


def no_shared_birthday(n, days):
    return jnp.prod(1 - jnp.arange(n) / days)


def walk(n, key):
    return jnp.sum(random.rademacher(key, (32,)), where=jnp.arange(32) < n)


CLAIMS = [
    *pair(
        "absolute-normal",
        "E|sZ| = s√(2/π).",
        SCALE,
        lambda s, key: jnp.abs(s * random.normal(key)),
        equals(lambda s: s * jnp.sqrt(2 / jnp.pi)),
        equals(lambda s: 0.79 * s),
    ),
    *pair(
        "fourth-moment",
        "E(sZ)⁴ = 3s⁴.",
        SCALE,
        lambda s, key: (s * random.normal(key)) ** 4,
        equals(lambda s: 3 * s**4),
        equals(lambda s: 3.1 * s**4),
    ),
    *pair(
        "odd-moment",
        "E(sZ)³ = 0.",
        SCALE,
        lambda s, key: (s * random.normal(key)) ** 3,
        equals(0.0),
        equals(lambda s: 0.05 * s**3),
    ),
    *pair(
        "bessel",
        "The sample variance needs n − 1.",
        {"n": Choice(50, 200)},
        lambda n, key: jnp.var(random.normal(key, (n,)), ddof=1),
        equals(1.0),
        None,
        observed_false=lambda n, key: jnp.var(random.normal(key, (n,))),
        over_false={"n": Choice(200)},
    ),
    *pair(
        "largest-uniform",
        "The largest of n uniforms has the mean n/(n + 1).",
        {"n": Choice(30, 60)},
        lambda n, key: random.uniform(key, (n,)).max(),
        equals(lambda n: n / (n + 1)),
        equals(lambda n: 1 - 1 / n),
        bounds=(0, 1),
    ),
    *pair(
        "laplace-transform",
        "E exp(−sX) = 1/(1 + s) for exponential X.",
        SCALE,
        lambda s, key: jnp.exp(-s * random.exponential(key)),
        equals(lambda s: 1 / (1 + s)),
        equals(lambda s: 1 / (1.02 + s)),
    ),
    *pair(
        "gumbel",
        "A Gumbel variable has its location plus Euler's constant as mean.",
        {"m": Range(100.0, 200.0, points=3)},
        lambda m, key: m + random.gumbel(key),
        equals(lambda m: m + jnp.euler_gamma),
        equals(lambda m: m + 0.5),
    ),
    *pair(
        "normal-tail",
        "P(Z > t) = Φ(−t).",
        {"t": Range(0.0, 6.0, points=7)},
        lambda t, key: random.normal(key) > t,
        equals(lambda t: ndtr(-t)),
        equals(lambda t: ndtr(-1.02 * t)),
    ),
    *pair(
        "three-sigma",
        "A normal draw is within 3σ with probability at least 0.9973.",
        SCALE,
        lambda s, key: jnp.abs(s * random.normal(key)) < 3 * s,
        at_least(0.9973),
        at_least(0.998),
    ),
    *pair(
        "birthday",
        "The chance of a shared birthday.",
        {"n": Choice(10, 23)},
        shared_birthday,
        equals(lambda n: 1 - no_shared_birthday(n, 365)),
        equals(lambda n: 1 - no_shared_birthday(n, 355)),
    ),
    *pair(
        "random-walk",
        "A walk's mean square is its length.",
        {"n": Integers(1, 32, points=4)},
        lambda n, key: walk(n, key) ** 2,
        equals(lambda n: n),
        equals(lambda n: n + 0.05),
    ),
    *pair(
        "khintchine",
        "E|Σ ε_i a_i| ≥ ‖a‖/√2.",
        {"a": Box(0.0, 1.0, 4, points=16)},
        lambda a, key: jnp.abs(a @ random.rademacher(key, (4,))),
        at_least(lambda a: jnp.linalg.norm(a) / 2**0.5),
        at_least(lambda a: 0.72 * jnp.linalg.norm(a)),
    ),
    *pair(
        "hoeffding-lemma",
        "E exp(sε) ≤ exp(s²/2) for a random sign.",
        {"s": Range(0.0, 2.0, points=9)},
        lambda s, key: jnp.exp(s * random.rademacher(key, ())),
        at_most(lambda s: jnp.exp(s**2 / 2)),
        at_most(lambda s: jnp.exp(0.42 * s**2)),
    ),
    *pair(
        "option",
        "A call is worth more as its volatility grows.",
        {"s": Range(0.1, 1.0, points=10)},
        lambda s, key: jnp.maximum(100 + s * random.normal(key) - 90, 0),
        increasing("s"),
        None,
        observed_false=lambda s, key: jnp.maximum(100 + s * random.normal(key) - 90, 0) - 0.03 * s,
    ),
    *pair(
        "shrinkage",
        "Shrinking a noisy estimate of 1 helps, as far as a half.",
        {"c": Range(0.0, 0.5, points=11)},
        lambda c, key: ((1 - c) * (1 + random.normal(key)) - 1) ** 2,
        decreasing("c"),
        None,
        over_false={"c": Range(0.0, 0.6, points=13)},
    ),
    *pair(
        "stein",
        "Z·tanh Z − tanh′ Z has the mean 0.",
        SCALE,
        lambda s, key: (z := random.normal(key)) * jnp.tanh(s * z) - s / jnp.cosh(s * z) ** 2,
        equals(0.0),
        equals(0.015),
    ),
    *pair(
        "in-every-draw",
        "Pythagoras holds in every draw, and so in the mean.",
        SCALE,
        lambda s, key: jnp.sin(z := s * random.normal(key)) ** 2 + jnp.cos(z) ** 2 - 1,
        equals(0.0),
        equals(1e-9),
    ),
]
