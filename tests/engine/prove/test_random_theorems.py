"""Is one random quantity at most another? If a sample in floats says no, the rules alone must not prove it."""

import itertools
from functools import cache
from math import inf
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.nn import logsumexp, softmax

import jaxbias as jb

pytestmark = pytest.mark.long

POINTS, PAIRS = 400, 16


class Family(NamedTuple):
    over: dict
    samples: object
    """From a generator: batches of points, each of one shape."""
    quantities: list
    assume: object = None


def positive(random, *shape):
    return np.exp(
        random.normal(size=(POINTS, *shape)) * random.choice([0.1, 1, 3], (POINTS, *[1] * len(shape)))
    )


def signed(random, *shape):
    return positive(random, *shape).clip(max=20) * random.choice([-1, 1], (POINTS, *shape))


def repeated(step, times, start):
    return jax.lax.fori_loop(0, times, lambda _, state: step(state), start)


def on_the_surface(random):
    v = positive(random, 3)
    return [{"v": v / v.prod(axis=1, keepdims=True) ** (1 / 3)}]


def spectrum(A):
    return jnp.linalg.eigvalsh(A + A.T)


MEANS = [
    lambda v: v.sum(),
    lambda v: v @ v,
    lambda v: v @ jnp.roll(v, 1),
    lambda v: v.sum() ** 2 / 3,
    lambda v: (v * v) @ jnp.roll(v, 1),
    lambda v: (v**3).sum(),
    lambda v: 3 * v.prod(),
    lambda v: (v / jnp.roll(v, 1)).sum(),
    lambda v: 9 / (1 / v).sum(),
    lambda v: jnp.sqrt(3 * (v @ v)),
    lambda v: 2 * (v / (1 + v)).sum(),
]
THREE = {"v": jb.Box(0.0, inf, 3)}
FAMILIES = {
    "no-ends": Family(THREE, lambda random: [{"v": positive(random, 3)}], MEANS, lambda v: v > 0),
    "an-equation": Family(THREE, on_the_surface, MEANS, lambda v: v.prod() == 1),
    "tangents": Family(
        {"x": jb.Range(0.0, inf)},
        lambda random: [{"x": positive(random).clip(max=50)}],
        [
            lambda x: x,
            lambda x: jnp.log1p(x),
            lambda x: jnp.expm1(x),
            lambda x: 1 - jnp.exp(-x),
            lambda x: x / (1 + x),
            lambda x: 2 * x / (2 + x),
            lambda x: x - x * x / 2,
            lambda x: x / jnp.sqrt(1 + x),
            lambda x: (1 + x) * jnp.log1p(x),
            lambda x: jnp.tanh(x),
        ],
    ),
    "every-length": Family(
        {"n": jb.Sizes(1), "x": jb.Box(-inf, inf, "n"), "y": jb.Box(-inf, inf, "n")},
        lambda random: [{"x": signed(random, n), "y": signed(random, n)} for n in (1, 2, 7)],
        [
            lambda x, y: x.mean(),
            lambda x, y: x.max(),
            lambda x, y: x[0],
            lambda x, y: logsumexp(x),
            lambda x, y: softmax(y) @ x,
            lambda x, y: softmax(x) @ x,
            lambda x, y: x.mean() ** 2,
            lambda x, y: (x * x).mean(),
            lambda x, y: x @ y,
            lambda x, y: x.sum() * y.mean(),
            lambda x, y: (x @ x + y @ y) / 2,
            lambda x, y: jnp.linalg.norm(x),
            lambda x, y: abs(x).sum(),
            lambda x, y: jnp.sort(x) @ jnp.sort(y),
        ],
    ),
    "every-step": Family(
        {"T": jb.Integers(0, inf), "a": jb.Range(0.0, 1.0)},
        lambda random: [{"T": random.geometric(0.2, POINTS) - 1, "a": random.random(POINTS)}],
        [
            lambda T, a: repeated(lambda x: x - a * x, T, 1.0),
            lambda T, a: repeated(lambda x: x - a * x * x, T, 1.0),
            lambda T, a: repeated(lambda x: x - 2 * a * x, T, 1.0),
            lambda T, a: repeated(lambda x: x / (1 + a), T, 1.0),
            lambda T, a: repeated(lambda x: (x + a) / 2, T, 1.0),
            lambda T, a: 1 - a * T,
            lambda T, a: 1 / (1 + a * T),
            lambda T, a: jnp.exp(-a * T),
            lambda T, a: (1 - a) ** (2 * T),
            lambda T, a: a,
        ],
    ),
    "spectra": Family(
        {"A": jb.Box(-inf, inf, (3, 3))},
        lambda random: [
            {"A": signed(random, 3, 3)},
            {"A": signed(random, 3, 3) + signed(random, 1, 1) * np.eye(3)},
        ],
        [
            lambda A: spectrum(A)[0],
            lambda A: spectrum(A)[1],
            lambda A: spectrum(A)[2],
            lambda A: -spectrum(-A)[0] / 2,
            lambda A: 2 * A[0, 0],
            lambda A: 2 * jnp.trace(A) / 3,
            lambda A: 2 * A.sum() / 3,
            lambda A: 2 * jnp.linalg.norm(A, 2),
            lambda A: 2 * jnp.linalg.norm(A, -2),
            lambda A: 2 * jnp.linalg.norm(A),
        ],
    ),
}


@cache
def pairs(name):
    """Those that the sample refutes, from the most nearly true on, and those that it does not."""
    family = FAMILIES[name]
    batches = family.samples(np.random.default_rng(0))
    with jax.enable_x64(True):
        every = jax.jit(jax.vmap(lambda point: jnp.array([each(**point) for each in family.quantities])))
        values = np.concatenate(list(map(every, batches))).T
    misses = {
        (a, b): np.mean(values[a] > values[b] + 1e-7 * (1 + abs(values[b])))
        for a, b in itertools.permutations(range(len(values)), 2)
    }
    return sorted(filter(misses.get, misses), key=misses.get), [pair for pair in misses if not misses[pair]]


def claim_of(name, pair):
    over, _, quantities, assume = FAMILIES[name]
    return jb.Claim("random", "", over, quantities[pair[0]], jb.at_most(quantities[pair[1]]), assume=assume)


@pytest.mark.parametrize("place", range(PAIRS))
@pytest.mark.parametrize("name", FAMILIES)
def test_what_a_sample_refutes_is_never_proved(rules_prove, name, place):
    assert not rules_prove(claim_of(name, pairs(name)[0][place]))


@pytest.mark.parametrize("name", FAMILIES)
def test_the_same_effort_proves_some_of_the_others(rules_prove, name):
    proved = (pair for pair in pairs(name)[1] if rules_prove(claim_of(name, pair)))
    assert len(list(itertools.islice(proved, 4))) == 4
