"""Twenty false claims, each with the hypothesis or constant that it lacks. They were written before `repair` was."""

from math import inf

import jax
import jax.numpy as jnp
from jax import random
from jax.nn import softmax

import jaxbias as jb
from jaxbias import Box, Integers, Range, at_least, at_most, decreasing, equals, increasing

CLAIMS = []


def add(id, known, over, observed, relation, **options):
    CLAIMS.append(jb.Claim(id, f"It needs {known}.", over, observed, relation, expect="refuted", **options))


def repeated(step, times, start):
    return jax.lax.fori_loop(0, times, lambda _, state: step(state), start)


def heavy_ball(eta, beta):
    """|x| after 2,000 steps on x²/2, cut off so that it stays finite."""

    def step(state):
        x, before = state
        return jnp.clip(x - eta * x + beta * (x - before), -1e9, 1e9), x

    return abs(repeated(step, 2000, (1.0, 1.0))[0])


def nesterov_radius(eta, beta):
    trace, determinant = (1 + beta) * (1 - eta), beta * (1 - eta)
    gap = trace**2 - 4 * determinant
    return jnp.where(gap >= 0, (abs(trace) + jnp.sqrt(abs(gap))) / 2, jnp.sqrt(abs(determinant)))


add(
    "heavy-ball",
    "η ≤ 2(1 + β)",
    {"eta": Range(0.01, 5.0), "beta": Range(0.0, 0.9)},
    heavy_ball,
    at_most(100.0),
)
add(
    "nesterov",
    "η ≤ 2(1 + β)/(1 + 2β)",
    {"eta": Range(0.01, 3.0), "beta": Range(0.0, 0.9)},
    nesterov_radius,
    at_most(1.0),
)
add(
    "descent",
    "ηL ≤ 2",
    {"eta": Range(0.0, 2.0), "L": Range(0.5, 5.0), "T": Integers(1, 20)},
    lambda eta, L, T: abs(repeated(lambda x: x - eta * L * x, T, 1.0)),
    at_most(1.0),
)
add(
    "weight-decay",
    "η(L + λ) ≤ 2",
    {"eta": Range(0.0, 1.5), "L": Range(0.5, 3.0), "decay": Range(0.0, 1.0)},
    lambda eta, L, decay: repeated(lambda x: x - eta * (L * x + decay * x), 3, 1.0) ** 2,
    at_most(1.0),
)
add(
    "descent-on-a-matrix",
    "η·λmax(A) ≤ 2",
    {"eta": Range(0.0, 2.0), "A": jb.PositiveDefinite(2, 0.5, 2.0, points=16)},
    lambda eta, A: jnp.linalg.norm(jnp.eye(2) - eta * A, 2),
    at_most(1.0),
)
add(
    "logistic-map",
    "r ≤ 4",
    {"r": Range(0.0, 6.0)},
    lambda r: repeated(lambda x: r * x * (1 - x), 2, 0.5),
    at_least(0.0),
)
add(
    "bernoulli",
    "p ≥ 1",
    {"x": Range(0.1, 3.0), "p": Range(0.1, 3.0)},
    lambda x, p: (1 + x) ** p,
    at_least(lambda x, p: 1 + p * x),
)
add("powers-of-two", "n ≥ 4", {"n": Integers(3, 40)}, lambda n: 2.0**n, at_least(lambda n: n * n))
add(
    "definite",
    "b² ≤ 4ac",
    {"a": Range(0.1, 2.0), "b": Range(-3.0, 3.0), "c": Range(0.1, 2.0)},
    lambda a, b, c: jnp.linalg.eigvalsh(jnp.array([[a, b / 2], [b / 2, c]]))[0],
    at_least(0.0),
)
add(
    "confident",
    "gap ≥ τ·log 9",
    {"gap": Range(0.0, 8.0), "tau": Range(0.2, 2.0)},
    lambda gap, tau: softmax(jnp.array([gap, 0.0]) / tau)[0],
    at_least(0.9),
)
add(
    "entropy-rises",
    "p ≤ 1/2",
    {"p": Range(0.01, 0.99)},
    lambda p: -p * jnp.log(p) - (1 - p) * jnp.log1p(-p),
    increasing("p"),
)
add(
    "ridge-helps",
    "λ ≤ σ²/w²",
    {"ridge": Range(0.0, 4.0), "sigma": Range(0.5, 1.5), "w": Range(0.5, 2.0)},
    lambda ridge, sigma, w: (sigma**2 + (ridge * w) ** 2) / (1 + ridge) ** 2,
    decreasing("ridge"),
)
add(
    "average",
    "0 ≤ b ≤ 1",
    {"b": Range(-0.5, 1.5), "x": Box(0.0, 1.0, 2)},
    lambda b, x: jnp.array([b * x[0] + (1 - b) * x[1] - x.max(), x.min() - b * x[0] - (1 - b) * x[1]]),
    at_most(0.0),
)
add(
    "square-shrinks",
    "|x| ≤ 1 in each entry",
    {"x": Box(-1.3, 1.3, 3)},
    lambda x: x**2,
    at_most(lambda x: abs(x)),
)
add(
    "norms",
    "the constant 2",
    {"x": Box(-1.0, 1.0, 4)},
    lambda x: abs(x).sum(),
    at_most(lambda x: jnp.linalg.norm(x)),
)
add(
    "sigmoid-slope",
    "the constant 1/4",
    {"x": Range(-inf, inf)},
    lambda x: jax.grad(jax.nn.sigmoid)(x),
    at_most(0.2),
)
add(
    "popoviciu",
    "the constant 1/4",
    {"x": Box(0.0, 1.0, 4)},
    lambda x: x.var(),
    at_most(lambda x: jnp.ptp(x) ** 2 / 6),
)
add("x-log-x", "the constant −1/e", {"x": Range(0.01, 3.0)}, lambda x: x * jnp.log(x), at_least(-0.25))
add(
    "gauss",
    "the factor 1/2",
    {"n": Integers(1, 50)},
    lambda n: jax.lax.fori_loop(1, n + 1, lambda i, total: total + i, 0),
    equals(lambda n: n * (n + 1)),
)
add(
    "relu-variance",
    "the factor 1/2",
    {"s": Range(0.5, 2.0, points=5)},
    lambda s, key: jax.nn.relu(s * random.normal(key)) ** 2,
    equals(lambda s: s * s),
)
