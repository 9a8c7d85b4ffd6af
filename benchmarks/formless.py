"""Twenty simulations that have no short formula. Several are very near one."""

import jax
import jax.numpy as jnp
from jax import random
from jax.nn import sigmoid, softmax
from jax.scipy import special

import jaxbias as jb
from jaxbias import Integers, Range

X, UNIT = {"x": Range(0.5, 3.0)}, {"x": Range(0.1, 0.9)}
NODES = (jnp.arange(200) + 0.5) / 200


def repeated(step, times, start):
    return jax.lax.fori_loop(0, times, lambda _, state: step(state), start)


def pendulum(x):
    def step(state):
        speed = state[1] - 0.01 * jnp.sin(state[0])
        return state[0] + 0.01 * speed, speed

    return repeated(step, 200, (x, 0.0))[0]


SIMULATIONS = {
    "lambert": (X, lambda x: repeated(lambda w: (w * w + x * jnp.exp(-w)) / (1 + w), 40, 0.5)),
    "kepler": (
        {"m": Range(0.5, 2.0), "e": Range(0.05, 0.5)},
        lambda m, e: repeated(lambda E: m + e * jnp.sin(E), 80, m),
    ),
    "elliptic": (UNIT, lambda x: jnp.mean((1 - x * jnp.sin(NODES * jnp.pi / 2) ** 2) ** -0.5)),
    "bessel": (X, lambda x: special.i0(x)),
    "digamma": (X, lambda x: special.digamma(x)),
    "stirling": ({"x": Range(20.0, 40.0)}, lambda x: jnp.exp(special.gammaln(x + 1) - x * jnp.log(x) + x)),
    "harmonic": ({"n": Integers(1, 500)}, lambda n: jax.lax.fori_loop(1, n + 1, lambda i, s: s + 1 / i, 0.0)),
    "pendulum": (UNIT, pendulum),
    "mean-field": ({"beta": Range(1.2, 3.0)}, lambda beta: repeated(lambda m: jnp.tanh(beta * m), 300, 1.0)),
    "logistic-descent": (UNIT, lambda x: repeated(lambda w: w + x * sigmoid(-w), 30, 0.0)),
    "power-law-attention": (X, lambda x: softmax(-x * jnp.log(jnp.arange(1.0, 65)))[0]),
    "deep-tanh": (
        {"w": Range(0.5, 2.0), "b": Range(0.1, 1.0)},
        lambda w, b: repeated(lambda h: jnp.tanh(w * h + b), 6, 0.0),
    ),
    "narrow-range": ({"x": Range(1.0, 1.01)}, lambda x: special.i0(x)),
    "nearly-a-square": (X, lambda x: x * x + 1e-7 * special.i0(x)),
    "euler-steps": (UNIT, lambda x: repeated(lambda y: y - 1e-4 * x * jnp.sin(y), 10_000, 1.0)),
    "theta": (UNIT, lambda x: (x ** (jnp.arange(40) ** 2)).sum()),
    "mean-sigmoid": (X, lambda x, key: sigmoid(1 + x * random.normal(key))),
    "mean-tanh-squared": (X, lambda x, key: jnp.tanh(x * random.normal(key)) ** 2),
    "mean-log": (X, lambda x, key: jnp.log1p(x * random.exponential(key))),
    "mean-largest-weight": (X, lambda x, key: softmax(x * random.normal(key, (4,))).max()),
}
CLAIMS = [jb.Claim(id, "", over, observed) for id, (over, observed) in SIMULATIONS.items()]
