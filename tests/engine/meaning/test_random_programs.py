"""Our reading of random JAX programs, held against JAX's own values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy import special, stats

from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.prove.kernel.budget import NoRule, TooLarge


def small(a):
    return a / (1 + abs(a))


# Each makes a float from two floats, or a whole number from two of those. Odd constants keep a constant off a jump.
FLOATS = [
    lambda a, b: a + b,
    lambda a, b: a - 0.1 * b,
    lambda a, b: a * b / 3,
    lambda a, b: a / (1 + b * b),
    lambda a, b: jnp.maximum(a, b),
    lambda a, b: jnp.where(a > b + 0.013, a, jnp.pi * b),
    lambda a, b: jnp.floor(a + 0.137) + jnp.round(b + 0.211) + a % 0.7137,
    lambda a, b: jnp.log10(1 + a * a) + jnp.log2(2 + small(b)),
    lambda a, b: jnp.sinc(a + 0.0137) * jax.nn.gelu(b),
    lambda a, b: stats.norm.logcdf(small(a)) + special.ndtri(0.5 + small(b) / 3),
    lambda a, b: special.betaln(2 + small(a), 3 + small(b)),
    lambda a, b: jax.grad(lambda u: jnp.tanh(u * b) + jnp.arcsin(jnp.sin(u) / 2) + special.erf(u))(a),
    lambda a, b: jax.nn.softmax(jnp.array([a, b, 0.3]))[1],
    lambda a, b: jnp.sort(jnp.array([a, b + 0.017, 0.313]))[1],
    lambda a, b: lax.fori_loop(0, 3, lambda k, s: s * 0.5 + k * b, a),
    lambda a, b: lax.scan(lambda s, w: (s + w * b, s), a, jnp.array([0.5, -1.0]), reverse=True)[1].sum(),
    lambda a, b: lax.while_loop(lambda s: s < 1.013, lambda s: s + 0.75, small(a)) + b,
    lambda a, b: lax.cond(a > 0.019, jnp.sin, jnp.square, b),
    lambda a, b: jnp.linalg.solve(jnp.array([[2.0, small(a)], [small(b), -3.0]]), jnp.ones(2))[0],
]
WHOLES = [
    lambda m, n: m + n,
    lambda m, n: m * n - 7,
    lambda m, n: m // 3 + n % 4,
    lambda m, n: lax.div(m, 2) - lax.rem(n, 3),
    lambda m, n: 2 ** (abs(m) % 3) + (n >> 1),
    lambda m, n: (m * 50).astype(jnp.int8).astype(int) + n,
    lambda m, n: (m.astype(jnp.int8) * jnp.int8(37)).astype(int) - n,
    lambda m, n: (m.astype(jnp.uint8) - jnp.uint8(3)).astype(jnp.int8).astype(int) + n,
    lambda m, n: (m.astype(jnp.uint32) - 1).astype(jnp.int32).astype(int) * n,
    lambda m, n: jnp.arange(5)[m % 5] + (m > n),
]
PROGRAMS_A_SEED = 10


def program(random, depth, *, whole=False):
    if not depth:
        leaf = random.integers(2)
        return lambda *x: (2.5 * x[leaf] + 0.137).astype(int) if whole else x[leaf]
    if random.random() < 0.3:
        inner = program(random, depth - whole, whole=not whole)
        return lambda *x: (3 * small(inner(*x)) + 0.137).astype(int) if whole else inner(*x) / 16
    pool = WHOLES if whole else FLOATS
    combine, parts = (
        pool[random.integers(len(pool))],
        [program(random, depth - 1, whole=whole) for _ in range(2)],
    )
    return lambda *x: combine(*(part(*x) for part in parts))


@pytest.mark.parametrize("seed", range(12))
def test_the_reading_gives_what_jax_gives(read, seed):
    random, compared = np.random.default_rng(seed), 0
    for _ in range(PROGRAMS_A_SEED):
        function, points = program(random, 2), random.uniform(-1.5, 1.5, (3, 2))
        try:
            balls = read(function, points)
        except (Imprecise, NoRule, TooLarge):
            continue  # Saying nothing is allowed, within the limit below.
        for ball, real in zip(balls, jax.jit(jax.vmap(function))(*points.T), strict=True):
            # A proof gives no value where a narrow whole number that varies has overflowed.
            if ball.is_finite():
                assert float(ball) == pytest.approx(float(real), rel=1e-10, abs=1e-12)
                compared += 1
    assert compared >= 0.7 * 3 * PROGRAMS_A_SEED
