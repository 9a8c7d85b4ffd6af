"""Theorems with no end, of every length or depth, in expectation, and about spectra. An id begins with its verdict."""

import operator
from collections import ChainMap
from dataclasses import dataclass
from math import inf

import jax
import jax.numpy as jnp
import numpy as np
from jax import random
from jax.nn import log_softmax, logsumexp, softmax
from jax.scipy.special import ndtr

import jaxbias as jb
from jaxbias import Box, Integers, Range, Simplex, Sizes, at_least, at_most, decreasing, equals, increasing

CLAIMS = []
REAL, HALF_LINE, UNIT, STEPS = Range(-inf, inf), Range(0.0, inf), Range(0.0, 1.0), Integers(0, inf)
N, ANY, POSITIVE = Sizes(1), Box(-inf, inf, "n"), Box(0.0, inf, "n")
ABC, SQUARE, CUBE = dict.fromkeys("abc", HALF_LINE), Box(-inf, inf, (2, 2)), Box(-inf, inf, (3, 3))


def add(id, over, observed, relation, **options):
    CLAIMS.append(jb.Claim(id, id, over, observed, relation, **options))


def positive(a, b, c):
    return (a > 0) & (b > 0) & (c > 0)


# No ends, and equations.
add("proved.log", {"x": HALF_LINE}, lambda x: jnp.log1p(x), at_most(lambda x: x))
add("proved.log-below", {"x": HALF_LINE}, lambda x: jnp.log1p(x), at_least(lambda x: x - x * x / 2))
add("proved.sine", {"x": HALF_LINE}, lambda x: jnp.sin(x), at_most(lambda x: x))
add("proved.tanh", {"x": HALF_LINE}, lambda x: jnp.tanh(x), at_most(lambda x: x))
add("proved.cosh", {"x": REAL}, lambda x: jnp.cosh(x), at_least(lambda x: 1 + x * x / 2))
add("proved.hoeffding", {"x": REAL}, lambda x: jnp.cosh(x), at_most(lambda x: jnp.exp(x * x / 2)))
add("proved.softplus", {"x": REAL}, lambda x: jax.nn.softplus(x), at_least(lambda x: jax.nn.relu(x)))
add("proved.sigmoid-slope", {"x": REAL}, lambda x: jax.grad(jax.nn.sigmoid)(x), at_most(0.25))
add("proved.sigmoid-rises", {"x": REAL}, lambda x: jax.nn.sigmoid(x), increasing("x", strict=True))
add("proved.with-room", {"x": HALF_LINE}, lambda x: x * jnp.exp(-x), at_most(0.4))
add("proved.bump", {"x": REAL}, lambda x: jnp.sin(x) / (1 + x * x), at_most(0.5))
add(
    "proved.young",
    {"x": REAL, "y": Range(0.1, inf)},
    lambda x, y: x * y,
    at_most(lambda x, y: jnp.exp(x) + y * jnp.log(y) - y),
)
add(
    "proved.schur",
    ABC,
    lambda a, b, c: a * (a - b) * (a - c) + b * (b - a) * (b - c) + c * (c - a) * (c - b),
    at_least(0.0),
)
add(
    "proved.nesbitt",
    ABC,
    lambda a, b, c: a / (b + c) + b / (a + c) + c / (a + b),
    at_least(1.5),
    assume=positive,
)
add(
    "proved.product-one", ABC, lambda a, b, c: a + b + c, at_least(3.0), assume=lambda a, b, c: a * b * c == 1
)
add("proved.sum-one", ABC, lambda a, b, c: a * b * c, at_most(1 / 27), assume=lambda a, b, c: a + b + c == 1)
add(
    "proved.circle",
    {"x": REAL, "y": REAL},
    lambda x, y: x + y,
    at_most(1.5),
    assume=lambda x, y: x * x + y * y == 1,
)
add(
    "proved.two-equations",
    ABC,
    lambda a, b, c: c,
    at_most(0.25),
    assume=lambda a, b, c: (a + b == 1) & (a * b == c),
)
add("proved.irrational-point", {"x": HALF_LINE}, lambda x: x**4, equals(4.0), assume=lambda x: x * x == 2)
add(
    "proved.young-with-a-root",
    {"a": HALF_LINE, "b": HALF_LINE},
    lambda a, b: a * b,
    at_most(lambda a, b: a**3 / 3 + 2 * b**1.5 / 3),
)
add("proved.whole", {"k": Integers(1, inf)}, lambda k: 1 / k - 1 / (k + 1), at_most(lambda k: 1 / k**2))
add("refuted.far-out", {"x": HALF_LINE}, lambda x: x**3 * 1e-30, at_most(lambda x: x * x))
add("refuted.far-left", {"x": Range(-inf, 0.0)}, lambda x: x, at_least(-1e9))
add(
    "refuted.on-an-equation",
    ABC,
    lambda a, b, c: a + b + c,
    at_least(3.1),
    assume=lambda a, b, c: a * b * c == 1,
)
add("refuted.irrational-point", {"x": HALF_LINE}, lambda x: x, at_most(1.41), assume=lambda x: x * x == 2)
add("not-proved.narrow-and-far", {"x": HALF_LINE}, lambda x: (x - 123456789.5) ** 2, at_least(1e-3))
add("not-proved.slow", {"x": Range(3.0, inf)}, lambda x: jnp.log(jnp.log(x)), at_most(100.0))
add(
    "not-proved.a-root-is-lost",
    ABC,
    lambda a, b, c: b,
    at_most(lambda c: c),
    assume=lambda a, b, c: a * b == a * c,
)
for name, observed, relation in (
    ("zero", lambda x: jnp.sign(x * x - 2), equals(1.0)),
    ("pole", lambda x: 1 / (x * x - 2), at_least(0.0)),
):
    add(
        f"not-proved.{name}-at-an-irrational-point",
        {"x": HALF_LINE},
        observed,
        relation,
        assume=lambda x: x * x >= 2,
    )
add(
    "not-proved.zero-at-the-origin", ABC, lambda a, b, c: jnp.sign(a * a + b * b + c * c - a * b), equals(1.0)
)
add("inconclusive.no-solution", {"x": REAL}, lambda x: x, at_least(1.0), assume=lambda x: x * x == -1)
add(
    "inconclusive.only-floats-solve-it",
    {"x": HALF_LINE},
    lambda x: x,
    at_least(1.0),
    assume=lambda x: jnp.exp(-x) == 0,
)

# Every length.
Z, XY = {"n": N, "z": ANY}, {"n": N, "x": ANY, "y": ANY}
add("proved.weights-sum", Z, lambda z: softmax(z).sum(), equals(1.0))
add("proved.weights-below-one", Z, lambda z: softmax(z), at_most(1.0))
add("proved.shift", Z | {"c": REAL}, lambda z, c: softmax(z + c), equals(lambda z: softmax(z)))
add("proved.squares", Z, lambda z: (softmax(z) ** 2).sum(), at_least(lambda n: 1 / n))
add("proved.squares-at-most-one", Z, lambda z: (softmax(z) ** 2).sum(), at_most(1.0))
add("proved.largest-weight", Z, lambda z: softmax(z).max(), at_least(lambda n: 1 / n))
add("proved.sharpens", Z | {"t": HALF_LINE}, lambda z, t: softmax(t * z) @ z, increasing("t"))
add("proved.cauchy-schwarz", XY, lambda x, y: (x @ y) ** 2, at_most(lambda x, y: (x @ x) * (y @ y)))
add(
    "proved.cosine",
    XY,
    lambda x, y: abs(x @ y),
    at_most(lambda x, y: jnp.linalg.norm(x) * jnp.linalg.norm(y)),
)
add(
    "proved.triangle",
    XY,
    lambda x, y: jnp.linalg.norm(x + y),
    at_most(lambda x, y: jnp.linalg.norm(x) + jnp.linalg.norm(y)),
)
add("proved.norms", Z, lambda z: jnp.linalg.norm(z), at_most(lambda z: abs(z).sum()))
add("proved.hoelder", XY, lambda x, y: x @ y, at_most(lambda x, y: abs(x).sum() * abs(y).max()))
add("proved.variance", Z, lambda z: z.var(), equals(lambda z: (z * z).mean() - z.mean() ** 2))
add("proved.mean", Z, lambda z: z.mean(), at_most(lambda z: z.max()))
add("proved.logsumexp-above", Z, lambda z: logsumexp(z), at_least(lambda z: z.max()))
add("proved.logsumexp-below", Z, lambda z: logsumexp(z), at_most(lambda z, n: z.max() + jnp.log(n)))
add("proved.entropy", Z, lambda z: -softmax(z) @ log_softmax(z), at_most(lambda n: jnp.log(n)))
add("proved.entropy-positive", Z, lambda z: -softmax(z) @ log_softmax(z), at_least(0.0))
add("proved.gibbs", XY, lambda x, y: softmax(x) @ (log_softmax(x) - log_softmax(y)), at_least(0.0))
add("proved.jensen", Z, lambda z: jnp.exp(z.mean()), at_most(lambda z: jnp.exp(z).mean()))
add("proved.simplex", {"n": N, "p": Simplex("n")}, lambda p: p @ p, at_least(lambda n: 1 / n))
add("proved.sums-to-one", Z, lambda z: z @ z, at_least(lambda n: 1 / n), assume=lambda z: z.sum() == 1)
add(
    "proved.harmonic",
    {"n": N, "x": POSITIVE},
    lambda x: x.sum() * (1 / x).sum(),
    at_least(lambda n: n * n),
    assume=lambda x: x > 0,
)
add(
    "proved.chebyshev",
    XY,
    lambda x, y: (jnp.sort(x) * jnp.sort(y)).mean(),
    at_least(lambda x, y: jnp.sort(x).mean() * jnp.sort(y).mean()),
)
add(
    "proved.dispersion",
    {"n": N, "z": Box(0.0, 2.0, "n")},
    lambda z: softmax(z),
    at_most(lambda n: jnp.exp(2.0) / n),
)
add("proved.sorting-keeps-a-sum", Z, lambda z: (jnp.sort(z) ** 3).sum(), equals(lambda z: (z**3).sum()))
add("refuted.sorting-one-of-two", XY, lambda x, y: jnp.sort(x) @ y, equals(lambda x, y: x @ y))
PQ = {"n": N, "p": Simplex("n"), "q": Simplex("n")}
add("proved.total-variation", PQ, lambda p, q: abs(p - q).sum(), at_most(2.0))
add("proved.bhattacharyya", PQ, lambda p, q: jnp.sqrt(p * q).sum(), at_most(1.0))
add("proved.gauss", {"n": N}, lambda n: jnp.arange(n).sum(), equals(lambda n: n * (n - 1) / 2))
add(
    "proved.geometric",
    {"n": N, "g": Range(0.0, 0.99)},
    lambda n, g: (g ** jnp.arange(n)).sum(),
    equals(lambda n, g: (1 - g**n) / (1 - g)),
)
add("proved.telescope", Z, lambda z: jnp.diff(z).sum(), equals(lambda z: z[-1] - z[0]))
add("proved.running-sum", {"n": N, "x": POSITIVE}, lambda x: jnp.cumsum(x), increasing(axis=0))
add(
    "proved.weierstrass",
    {"n": N, "x": Box(0.0, 1.0, "n")},
    lambda x: jnp.prod(1 - x),
    at_least(lambda x: 1 - x.sum()),
)
add(
    "proved.rows",
    {"n": N, "m": N, "s": Box(-inf, inf, ("n", "m"))},
    lambda s: softmax(s, axis=1).sum(),
    equals(lambda n: n),
)
add(
    "proved.causal",
    {"n": N, "s": Box(-inf, inf, ("n", "n"))},
    lambda s, n: softmax(s, where=jnp.tri(n, dtype=bool)).sum(axis=1),
    equals(1.0),
)
add("proved.from-two", {"n": Sizes(2), "z": ANY}, lambda z: softmax(z)[0] + softmax(z)[1], at_most(1.0))
add(
    "refuted.only-at-one",
    Z,
    lambda z: softmax(z)[0],
    at_most(lambda z: jnp.where(jnp.asarray(z.shape[0]) == 1, 0.9, 1.0)),
)
add("refuted.ends-meet-at-one", Z, lambda z: softmax(z)[0] + softmax(z)[-1], at_most(1.0))
add("refuted.past-a-thousand", Z, lambda z: (softmax(z) ** 2).sum(), at_least(0.001))
add("refuted.unsorted", XY, lambda x, y: (x * y).mean(), at_least(lambda x, y: x.mean() * y.mean()))
add("refuted.outer-product", XY, lambda x, y: jnp.outer(x, y).sum(), equals(lambda x, y: x @ y))
add("not-proved.past-a-million", {"n": N}, lambda n: (1 / (1 + jnp.arange(n))).sum(), at_most(15.0))
add(
    "not-proved.unsigned-places",
    {"n": N},
    lambda n: jax.lax.iota(jnp.uint8, n).astype(float),
    increasing(axis=0),
)
add("not-proved.empty-hypothesis", Z, lambda z: softmax(z)[0], at_most(0.5), assume=lambda z: z[1:] >= z[0])


@dataclass(frozen=True)
class Config:
    length: object


add("error.python-inequality", Z, lambda z, n: z @ z - (0 if n != 777 else 1), at_least(0.0))
add("error.python-truth", Z, lambda z, n: z @ z - (0 if n - 777 else 1), at_least(0.0))
add("error.equal-shapes", Z, lambda z: z @ z - jnp.array_equal(z, jnp.zeros(777)), at_least(0.0))
add("error.test-in-a-dataclass", Z, lambda z, n: z @ z - (Config(n) == Config(777)), at_least(0.0))
LIBRARY = {"__name__": "installed.layers"}
exec(compile("pool = lambda z: z.sum() if z.shape[0] == 1000 else z.mean()", np.__file__, "exec"), LIBRARY)
SHARES = {"n": N, "z": Box(0.0, 1.0, "n")}
add("error.test-in-a-jitted-library", SHARES, lambda z: jax.jit(LIBRARY["pool"])(z), at_most(1.0))
add("error.test-by-cond", {"n": N}, lambda n: jax.lax.cond(n % 1000, lambda: 1.0, lambda: 0.0), equals(1.0))
add(
    "error.far-test-by-cond",
    {"n": N},
    lambda n: jax.lax.cond(n - 10**9, lambda: 1.0, lambda: 0.0),
    equals(1.0),
)
add("error.narrow-power", {"n": N}, lambda n: 1.0 * n ** np.int32(2), at_least(1.0))
add("not-proved.two-truths", {"n": N}, lambda n: 1.0 * ((n / 1e4 > 0.5) + (n / 1e4 > 0.75)), at_most(1.0))
add(
    "not-proved.a-truth-turned",
    {"n": N},
    lambda n: jnp.where(~(n / 1e4 > 0.5), 1.0 * n, 0.0),
    at_most(5000.0),
)
add(
    "error.hidden-pole",
    {"n": N},
    lambda n: jnp.where(jnp.asarray(n) == 5000, 0.0, 1 / (n - 5000)),
    at_most(1.0),
)
add("error.narrow-factor", {"n": N}, lambda n: 1.0 * (n * np.int32(10**6)), at_least(0.0))
add(
    "proved.one-size",
    {"n": jb.Choice(40), "z": Box(np.zeros(40), np.ones(40), "n")},
    lambda z: z.sum(),
    at_most(40.0),
)
add("error.look-up-in-a-library", Z, lambda z, n: z @ z - ChainMap({777: 1}).get(n, 0), at_least(0.0))
add("not-proved.pole-between-the-extremes", Z, lambda z: (z.max() - z.min() - 1) ** -2, at_least(0.0))
add(
    "not-proved.pole-where-the-output-is-empty",
    Z,
    lambda z: jnp.diff(z) ** 2,
    at_least(0.0),
    assume=lambda n: 1 / (jnp.asarray(n) - 1) > 0,
)


def caught(n):
    try:
        return 2.0 if n > 777 else 0.0
    except Exception:
        return 0.0


NM = {"n": N, "m": Sizes(777), "x": Box(0.0, 1.0, "n"), "y": Box(0.0, 1.0, "m")}
add("error.cancelled-divisor", {"n": N}, lambda n: n * (n - 777) // (n - 777), equals(lambda n: n))
add("error.caught-test", {"n": N}, caught, at_most(1.0))
add("error.test-in-an-end", {"n": N, "x": Range(0.0, lambda n: 1.0 + (n == 777))}, lambda x: x, at_most(1.0))
add(
    "error.equal-structs",
    NM,
    lambda x, y: x.mean() + (jax.eval_shape(abs, x) == jax.eval_shape(abs, y)),
    at_most(1.0),
)
add(
    "error.equal-trees",
    NM,
    lambda x, y: x.mean() + jax.tree.map(operator.eq, x.shape, y.shape)[0],
    at_most(1.0),
)
add("proved.two-lengths-through-jit", NM, lambda x, y: sum(map(jax.jit(jnp.mean), (x, y, x))), at_most(3.0))
add("error.python-test", Z, lambda z, n: z @ z - (1 if n == 777 else 0), at_least(0.0))
add("error.python-look-up", Z, lambda z, n: z @ z - {777: 1}.get(n, 0), at_least(0.0))
add("error.python-loop", Z, lambda z, n: sum(z[i] ** 2 for i in range(n)), at_least(0.0))


# Every number of steps.
def repeated(step, times, start):
    return jax.lax.fori_loop(0, times, lambda _, state: step(state), start)


def kept(condition, step):
    def stating(state):
        jb.invariant(condition(state))
        return step(state)

    return stating


def rotated(v):
    return jnp.array([0.6 * v[0] - 0.8 * v[1], 0.8 * v[0] + 0.6 * v[1]])


def adam_moment(T, b, g):
    return repeated(lambda m: b * m + (1 - b) * g, T, 0.0)


def scanned(xs, b):
    return jax.lax.scan(lambda m, x: (b * m + (1 - b) * x,) * 2, 0.0, xs)


T, START = {"T": STEPS}, np.array([1.0, 0.0])
add(
    "proved.descent",
    T | {"eta": Range(0.0, 2.0)},
    lambda T, eta: repeated(lambda x: x - eta * x, T, 1.0),
    equals(lambda T, eta: (1 - eta) ** T),
)
add(
    "proved.descent-squared",
    T | {"eta": REAL},
    lambda T, eta: repeated(lambda x: x - eta * x, T, 1.0) ** 2,
    equals(lambda T, eta: (1 - eta) ** (2 * T)),
)
add(
    "proved.descent-falls",
    T | {"eta": Range(0.0, 2.0)},
    lambda T, eta: repeated(lambda x: x - eta * x, T, 1.0) ** 2,
    decreasing("T"),
)
add(
    "proved.exponential-rate",
    T | {"eta": UNIT},
    lambda T, eta: repeated(lambda x: x - eta * x, T, 1.0),
    at_most(lambda T, eta: jnp.exp(-eta * T)),
)
add(
    "proved.bernoulli",
    T | {"x": Range(-1.0, inf)},
    lambda T, x: (1 + x) ** T,
    at_least(lambda T, x: 1 + T * x),
)
add(
    "proved.bias-correction",
    {"T": Integers(1, inf), "b": Range(0.0, 0.999), "g": REAL},
    lambda T, b, g: adam_moment(T, b, g) / (1 - b**T),
    equals(lambda g: g),
)
add(
    "proved.counter",
    T,
    lambda T: jax.lax.fori_loop(0, T, lambda i, s: s + 2 * i + 1, 0),
    equals(lambda T: T * T),
)
add(
    "proved.basel",
    {"T": Integers(1, inf)},
    lambda T: jax.lax.fori_loop(1, T + 1, lambda i, s: s + 1 / i**2, 0.0),
    at_most(lambda T: 2 - 1 / T),
)
add(
    "proved.logistic",
    T | {"x": UNIT},
    lambda T, x: repeated(lambda x: x * (1 - x), T, x),
    at_most(lambda T: 1 / (T + 1)),
)
add("proved.rotation", T, lambda T: repeated(kept(lambda v: v @ v == 1, rotated), T, START)[0], at_most(1.0))
add(
    "proved.heron",
    T | {"a": Range(1.0, inf)},
    lambda T, a: repeated(lambda x: (x + a / x) / 2, T, a) ** 2,
    at_least(lambda a: a),
)
add(
    "proved.markov",
    T | {"P": jb.Stochastic(2, 2)},
    lambda T, P: repeated(lambda p: p @ P, T, START),
    at_most(1.0),
)
add(
    "proved.any-inputs",
    {"n": N, "xs": Box(-1.0, 1.0, "n"), "b": UNIT},
    lambda xs, b: abs(scanned(xs, b)[0]),
    at_most(1.0),
)
add(
    "proved.discounted-return",
    {"n": N, "r": Box(0.0, 1.0, "n"), "g": Range(0.0, 0.99)},
    lambda r, g: jax.lax.scan(lambda value, reward: (reward + g * value, None), 0.0, r, reverse=True)[0],
    at_most(lambda g: 1 / (1 - g)),
)
add(
    "proved.every-output",
    {"n": N, "xs": Box(0.0, 1.0, "n"), "b": UNIT},
    lambda xs, b: scanned(xs, b)[1],
    at_least(0.0),
)
add(
    "proved.long-and-fixed",
    {"x": UNIT},
    lambda x: repeated(kept(lambda x: (x >= 0) & (x <= 1), lambda x: 4 * x * (1 - x)), 5000, x),
    at_most(1.0),
)
add("refuted.at-the-start", T, lambda T: repeated(lambda x: x / 2, T, 2.0), at_most(1.0))
add(
    "refuted.unstable",
    T | {"eta": Range(0.0, 2.01)},
    lambda T, eta: abs(repeated(lambda x: x - eta * x, T, 1.0)),
    at_most(1.0),
)
add(
    "refuted.negative-count",
    {"T": Integers(-inf, inf)},
    lambda T: repeated(lambda x: x + 1, T, 0.0),
    equals(lambda T: T),
)
add("not-proved.after-a-billion", T, lambda T: repeated(lambda x: x + 1e-9, T, 0.0), at_most(1.0))
add("not-proved.slow-growth", T, lambda T: repeated(lambda x: x * (1 + 1e-9), T, 1.0), at_most(3.0))
add(
    "not-proved.false-invariant",
    T,
    lambda T: repeated(kept(lambda x: x <= 2, lambda x: x * (1 + 1e-9)), T, 1.0),
    at_most(3.0),
)
add(
    "not-proved.late-pole",
    T,
    lambda T: jax.lax.fori_loop(0, T, lambda i, s: s + 0 / (i - 10**9), 0.0),
    equals(0.0),
)
add(
    "not-proved.pole-of-no-step",
    T | {"x": HALF_LINE},
    lambda T, x: jnp.sign(repeated(lambda s: s + 1 / x, T, 0.0) + x),
    equals(1.0),
    assume=lambda T, x: x >= T,
)
add(
    "not-proved.start-with-no-value",
    T | {"x": Range(-1.0, 1.0)},
    lambda T, x: (
        -x - jnp.where(T <= 10**4, jnp.exp(repeated(lambda s: jnp.minimum(s, 0.0), T, jnp.log(-x))), 0)
    ),
    at_least(0.0),
    assume=lambda T, x: (T > 10**4) | (x < 0),
)


def counted(test):
    return jax.lax.while_loop(test, lambda i: i + 1, 0)


add(
    "not-proved.loop-in-a-test",
    T,
    lambda T: counted(
        lambda i: i < T + jax.lax.fori_loop(0, T, lambda j, s: s + jnp.where(T > 10**9, i - j, 0), 0)
    ),
    at_least(lambda T: T - 1),
)
add(
    "not-proved.fork-in-a-test",
    T,
    lambda T: counted(lambda i: jnp.where(i > 10**9, inf, i) < T),
    equals(lambda T: T),
)
add(
    "not-proved.hypothesis-skips-steps",
    T,
    lambda T: repeated(lambda x: jnp.where(x == 5e3, 1e9, x + 1), T, 0.0),
    at_most(lambda T: T),
    assume=lambda T: T != 5001,
)


# In expectation.
def noisy_descent(T, eta, key):
    def step(state):
        key, own = random.split(state[1])
        return state[0] - eta * (state[0] + random.normal(own)), key

    return repeated(step, T, (1.0, key))[0]


def walk(T, key, which=lambda i: i):
    return jax.lax.fori_loop(0, T, lambda i, x: x + random.rademacher(random.fold_in(key, which(i)), ()), 0)


def reusing(T, key):
    """Each step draws from the key that it was given, and from the one that it hands on."""

    def step(state):
        key = random.split(state[1])[0]
        return state[0] + random.normal(state[1]) + random.normal(key), key

    return repeated(step, T, (0.0, key))[0]


def pair(key):
    return random.normal(key, (2,))


P3, SIGMA = {"p": Simplex(3)}, {"s": HALF_LINE}
add("proved.fourth-moment", SIGMA, lambda s, key: (s * random.normal(key)) ** 4, equals(lambda s: 3 * s**4))
add(
    "proved.lognormal",
    SIGMA,
    lambda s, key: jnp.exp(s * random.normal(key)),
    equals(lambda s: jnp.exp(s * s) * jnp.expm1(s * s)),
    statistic=jb.Variance(),
)
add(
    "proved.relu", SIGMA, lambda s, key: jax.nn.relu(s * random.normal(key)) ** 2, equals(lambda s: s * s / 2)
)
add("proved.tail", {"t": REAL}, lambda t, key: random.normal(key) > t, equals(lambda t: ndtr(-t)))
add(
    "proved.chi-squared",
    {"t": Range(-inf, 0.4)},
    lambda t, key: jnp.exp(t * random.normal(key) ** 2),
    equals(lambda t: (1 - 2 * t) ** -0.5),
)
add(
    "proved.laplace",
    {"t": HALF_LINE},
    lambda t, key: jnp.exp(-t * random.exponential(key)),
    equals(lambda t: 1 / (1 + t)),
)
add(
    "proved.memoryless",
    {"t": HALF_LINE},
    lambda key: random.exponential(key),
    equals(lambda t: 1 + t),
    given=lambda t, key: random.exponential(key) > t,
)
add("proved.largest-uniform", {}, lambda key: random.uniform(key, (3,)).max(), equals(0.75))
add(
    "proved.dropout",
    {"p": Range(0.01, 1.0), "x": REAL},
    lambda p, x, key: random.bernoulli(key, p) * x / p,
    equals(lambda p, x: x * x * (1 - p) / p),
    statistic=jb.Variance(),
)
add("proved.die", {}, lambda key: random.randint(key, (2,), 1, 7).max(), equals(161 / 36))
add("proved.choice", P3, lambda p, key: jax.nn.one_hot(random.choice(key, 3, p=p), 3), equals(lambda p: p))
add(
    "proved.gumbel-max",
    {"z": Box(-inf, inf, 3)},
    lambda z, key: random.categorical(key, z) == 1,
    equals(lambda z: softmax(z)[1]),
)
add(
    "proved.markov-bound",
    {"d": Range(0.01, 1.0)},
    lambda key: random.exponential(key),
    at_most(lambda d: 1 / d, probability=lambda d: 1 - d),
)
add(
    "proved.hutchinson",
    {"A": CUBE},
    lambda A, key: (v := random.rademacher(key, (3,))) @ A @ v,
    equals(lambda A: jnp.trace(A)),
)
add(
    "proved.paired",
    {"a": REAL},
    lambda a, key: (a + pair(key)[0]) ** 2,
    at_least(lambda key: pair(key)[1] ** 2),
)
add("proved.mean-rises", SIGMA, lambda s, key: jnp.exp(s * random.normal(key)), increasing("s"))
add(
    "proved.sample-mean",
    {"n": N},
    lambda n, key: random.normal(key, (n,)).mean(),
    equals(lambda n: 1 / n),
    statistic=jb.Variance(),
)
add(
    "proved.walk-from-split-keys",
    {"n": N},
    lambda n, key: (
        jax.lax.scan(lambda x, own: (x + random.normal(own), None), 0.0, random.split(key, n))[0] ** 2
    ),
    equals(lambda n: n),
)
add("proved.projection", Z, lambda z, key: (z @ random.normal(key, z.shape)) ** 2, equals(lambda z: z @ z))
add("proved.random-walk", T, lambda T, key: walk(T, key) ** 2, equals(lambda T: T))
add(
    "proved.noise-floor",
    T | {"eta": Range(0.01, 1.0)},
    lambda T, eta, key: noisy_descent(T, eta, key) ** 2,
    at_most(lambda T, eta: (1 - eta) ** (2 * T) + eta / (2 - eta)),
)
add(
    "proved.unstacked-keys",
    {},
    lambda key: sum(map(random.normal, jnp.unstack(random.split(key)))) ** 2,
    equals(2.0),
)
add("refuted.barely", {}, lambda key: random.uniform(key), equals(0.500001))
add("refuted.rare", {}, lambda key: 1e9 * random.bernoulli(key, 1e-7), at_most(0.6))
add("refuted.one-key", {}, lambda key: random.normal(key) * random.normal(key), equals(0.0))
add("refuted.one-key-two-shapes", {}, lambda key: random.normal(key) * pair(key)[0], equals(0.0))
add(
    "refuted.split-is-fold-in",
    {},
    lambda key: random.normal(random.split(key)[1]) * random.normal(random.fold_in(key, 1)),
    equals(0.0),
)
add(
    "refuted.one-key-two-coins",
    {},
    lambda key: random.bernoulli(key, 0.5) & random.bernoulli(key, 0.4),
    equals(0.2),
)
add("refuted.fixed-key", {}, lambda key: random.normal(key) + random.normal(random.key(0)), equals(0.0))
add("not-proved.one-key-two-laws", {}, lambda key: random.normal(key) * random.uniform(key), equals(0.0))
add(
    "not-proved.one-key-in-a-die",
    {},
    lambda key: (random.randint(key, (), 0, 2) - 0.5) * random.uniform(random.split(key)[1]),
    at_least(1e-3),
)
add("not-proved.one-key-each-step", T, lambda T, key: walk(T, key, lambda i: 0) ** 2, equals(lambda T: T))
add(
    "not-proved.one-key-two-steps", T, lambda T, key: walk(T, key, lambda i: i // 2) ** 2, equals(lambda T: T)
)
add("not-proved.key-handed-on", T, lambda T, key: reusing(T, key) ** 2, equals(lambda T: 2 * T))
add(
    "not-proved.key-before-the-loop",
    T,
    lambda T, key: walk(T, key) * random.rademacher(random.fold_in(key, 9999), ()),
    equals(0.0),
)
add("not-proved.no-mean", {}, lambda key: pair(key)[0] * jnp.exp(pair(key)[1] ** 2), equals(0.0))
add("not-proved.cauchy", {}, lambda key: pair(key)[0] / pair(key)[1], equals(0.0))
add(
    "not-proved.past-the-rate",
    {"t": Range(1.5, 3.0)},
    lambda t, key: jnp.exp(t * random.exponential(key)),
    equals(lambda t: 1 / (1 - t)),
)


def normal(key, number):
    return random.normal(random.fold_in(key, number))


def uniform(key, number):
    return random.uniform(random.fold_in(key, number))


def die(key, faces=2):
    return random.randint(key, (), 0, faces)


def fold_in(number):
    return number.astype(jnp.uint32)


def with_noise(step, T, key, start):
    return jax.lax.fori_loop(0, T, lambda i, x: step(x, normal(random.fold_in(key, 0), i)), start)


def turning(T, key):
    """Step 1 goes back to the key of step 0."""

    def step(i, state):
        return state[0] + random.normal(state[1]), random.fold_in(key, 0 * i)

    return jax.lax.fori_loop(0, T, step, (0.0, random.fold_in(key, 0)))[0]


add("proved.martingale", T, lambda T, key: with_noise(lambda x, z: x + x * z, T, key, 1.0), equals(1.0))
add("proved.a-die-for-each-key", {}, lambda key: jax.vmap(die)(random.split(key)).prod(), equals(0.25))
add(
    "not-proved.one-die-twice",
    {},
    lambda key: jax.vmap(die, (None, 0))(key, jnp.full(2, 2)).prod(),
    equals(0.25),
)
add(
    "not-proved.dice-transposed",
    {},
    lambda key: jax.vmap(jax.vmap(die), 1)(keys := random.split(key, (2, 2)))[0, 1] * die(keys[1, 0]),
    equals(0.25),
)
add("not-proved.another-fold-in", T, lambda T: fold_in(T).astype(int), equals(lambda T: T))


def along_a_chain(n, key, ahead):
    """One step ahead, each draw is the next step's own."""

    def step(key, place):
        key, own = random.split(key)
        return key, random.normal(random.split(key)[1] if ahead else own, (n + 1,))[place + ahead]

    return jax.lax.scan(step, key, jnp.arange(n))[1].sum()


def chains(n, T, key):
    def step(i, x):
        return x + along_a_chain(n, random.fold_in(key, i), 1)

    return jax.lax.fori_loop(0, T, step, along_a_chain(n, random.fold_in(key, 0), 0)) ** 2


add("inconclusive.one-chain-twice", {"n": N} | T, chains, equals(lambda n, T: n * (T + 1.0)))


def weighted(p, key):
    return jnp.where(random.bernoulli(key, p), 1 / p, 0.0)


add("refuted.inverse-propensity-at-zero", {"p": UNIT}, weighted, equals(1.0))
add("proved.inverse-propensity", {"p": UNIT}, weighted, equals(lambda p: p > 0))
add(
    "error.negative-size",
    {"n": N},
    lambda n, key: random.uniform(key, (777 - n,)).sum(),
    equals(lambda n: (777 - n) / 2),
)
add(
    "not-proved.one-of-two-keys",
    {"x": REAL},
    lambda x, key: (
        random.normal(jax.lax.cond(x > 0, lambda: key, lambda: random.split(key)[0])) * random.normal(key)
    ),
    equals(0.0),
)


def wrapping(T, m, key):
    def step(_, state):
        return state[0] + random.normal(state[1]) + normal(state[1], m), random.fold_in(state[1], 0)

    return jax.lax.fori_loop(0, T, step, (0.0, key))[0] ** 2


add(
    "not-proved.number-that-wraps",
    T | {"m": STEPS},
    wrapping,
    equals(lambda T: 2 * T),
    assume=lambda m: m == 2**32,
)
add(
    "proved.loop-in-a-loop",
    T | {"m": STEPS},
    lambda T, m, key: jax.lax.fori_loop(0, T, lambda i, x: x + walk(m, random.fold_in(key, i)) + 1, 0),
    equals(lambda T: T),
)
add("not-proved.key-set-back", T, lambda T, key: turning(T, key) ** 2, equals(lambda T: T))
add(
    "not-proved.fold-in-truncates",
    {"x": Range(0.0, 0.4)},
    lambda x, key: normal(key, x) * normal(key, x + 0.5),
    equals(0.0),
)
add(
    "not-proved.random-place",
    {"n": Sizes(2)},
    lambda n, key: (z := random.normal(key, (n,)))[(z[0] < z[1]).astype(int)],
    equals(0.0),
)
add(
    "not-proved.log-and-linear",
    {},
    lambda key: jnp.log(u := random.uniform(key)) + u > -1,
    equals(1 - np.exp(-1)),
)
# Each is odd in a normal draw, and has no mean.
add("not-proved.heavy-factor", {}, lambda key: normal(key, 0) / uniform(key, 1), equals(0.0))
add(
    "not-proved.heavy-exponent",
    {},
    lambda key: (z := normal(key, 0)) * jnp.exp(z * z * (1 - uniform(key, 1)) / 2),
    equals(0.0),
)
add(
    "not-proved.heavy-step",
    T,
    lambda T, key: with_noise(lambda x, z: z * jnp.exp(x), T, key, 0.0),
    equals(0.0),
)
add(
    "not-proved.heavy-start",
    T,
    lambda T, key: with_noise(lambda s, z: (s[0] + z * s[1], 2 * s[1]), T, key, (0.0, 1 / uniform(key, 1)))[
        0
    ],
    equals(0.0),
)


def through_two_checkpoints(sampler, kept):
    """The draw itself. The policy cuts its sampler in two, after the step that is kept."""

    def draw(key):
        inner = jax.checkpoint(
            lambda x: x * x * sampler(key) / 2, policy=lambda step, *_, **__: step.name == kept
        )
        return jax.grad(jax.checkpoint(lambda y: inner(y)))(1.0)

    return draw


add(
    "not-proved.cut-normal",
    {},
    lambda key: through_two_checkpoints(random.normal, "erf_inv")(key) > 3,
    at_least(0.01),
)
add(
    "not-proved.cut-exponential",
    {},
    lambda key: through_two_checkpoints(random.exponential, "log1p")(key) > 5,
    equals(0.0),
)
add("not-proved.half-a-face", {}, lambda key: random.randint(key, (), 0, 1.5), equals(1.0))
add("inconclusive.fifty-faces", {}, lambda key: random.randint(key, (), 0, 101 / 2) == 0, equals(1 / 50))
add("proved.any-seed", {"s": jb.Seeds(3)}, lambda s: random.uniform(s), at_least(0.0))


# Spectra.
def norm(A):
    return jnp.linalg.norm(A, 2)


def largest(A):
    return jnp.linalg.eigvalsh(A)[-1]


add("proved.frobenius", {"A": CUBE}, lambda A: norm(A), at_most(lambda A: jnp.linalg.norm(A)))
add("proved.frobenius-rank", {"A": CUBE}, lambda A: 3 * norm(A) ** 2, at_least(lambda A: (A * A).sum()))
add(
    "proved.operator",
    {"A": CUBE, "x": Box(-inf, inf, 3)},
    lambda A, x: jnp.linalg.norm(A @ x),
    at_most(lambda A, x: norm(A) * jnp.linalg.norm(x)),
)
add(
    "proved.rayleigh",
    {"A": CUBE, "x": Box(-inf, inf, 3)},
    lambda A, x: x @ A @ x,
    at_most(lambda A, x: largest(A) * (x @ x)),
)
add("proved.diagonal", {"A": CUBE}, lambda A: jnp.diag(A), at_most(lambda A: largest(A)))
add("proved.entries", {"A": SQUARE}, lambda A: abs(A), at_most(lambda A: norm(A)))
add(
    "proved.weyl",
    {"A": CUBE, "B": CUBE},
    lambda A, B: largest(A + B),
    at_most(lambda A, B: largest(A) + largest(B)),
)
add(
    "proved.products",
    {"A": SQUARE, "B": SQUARE},
    lambda A, B: norm(A @ B),
    at_most(lambda A, B: norm(A) * norm(B)),
)
add(
    "proved.sums",
    {"A": SQUARE, "B": SQUARE},
    lambda A, B: norm(A + B),
    at_most(lambda A, B: norm(A) + norm(B)),
)
add("proved.transpose", {"A": CUBE}, lambda A: norm(A.T), equals(lambda A: norm(A)))
add(
    "proved.squares-of-a-spectrum",
    {"A": CUBE},
    lambda A: (jnp.linalg.eigvalsh(A + A.T) ** 2).sum(),
    equals(lambda A: ((A + A.T) ** 2).sum()),
)
add("proved.gram", {"A": CUBE}, lambda A: jnp.linalg.eigvalsh(A.T @ A)[0], at_least(0.0))
add(
    "proved.softmax-jacobian",
    {"z": Box(-inf, inf, 2)},
    lambda z: norm(jax.jacobian(softmax)(z)),
    at_most(0.5),
)
add(
    "proved.determinant",
    {"A": SQUARE},
    lambda A: jnp.linalg.svd(A, compute_uv=False).prod() ** 2,
    equals(lambda A: jnp.linalg.det(A) ** 2),
)
add(
    "refuted.least-for-largest",
    {"A": CUBE},
    lambda A: jnp.diag(A),
    at_most(lambda A: jnp.linalg.eigvalsh(A)[1]),
)
add("refuted.largest-entry", {"A": SQUARE}, lambda A: norm(A), at_most(lambda A: 1.99 * abs(A).max()))
add("refuted.eigenvalue-is-no-norm", {"A": SQUARE}, lambda A: largest(A), at_least(0.0))

add(
    "error.branch-at-the-first-length",
    {"n": N, "m": N},
    lambda n, m: jax.lax.cond(n - 1, lambda: jnp.minimum(1.0 * m, 1e4), lambda: 1.0 * m),
    at_most(1e4),
)
add("inconclusive.true-plus-a-test", {"n": N}, lambda n: 0.1 ** (True + (n / 1024 > 4)), at_least(0.05))
add(
    "inconclusive.tests-compared",
    {"n": N},
    lambda n: 1.0 * (((n / 1e4 > 1) != (n / 1e4 > 3)) + (n / 1e4 > 2)),
    at_most(1.0),
)
add(
    "inconclusive.a-test-beside-a-draw",
    {"n": N},
    lambda n, key: (True + (n / 100 > 1)) * random.normal(key) ** 2,
    equals(lambda n: jnp.where(jnp.asarray(n) > 100, 2.0, 1.0)),
)
add("error.narrow-in-numpy", {"n": N}, lambda n: 1.0 * np.multiply(np.int32(50000), n), at_least(0.0))
add(
    "error.narrow-result-in-numpy",
    {"n": N},
    lambda n: np.multiply(1.0, n, dtype=np.float16),
    at_most(lambda n: 1.0 * n),
)
add("error.whole-reciprocal", {"n": N}, lambda n: 1.0 * np.reciprocal(n), equals(lambda n: 1 / n))
add(
    "inconclusive.a-test-that-cancels",
    {"n": N},
    lambda n: jnp.where(~(n / n > 0.5), 1.0 * n, jnp.minimum(1.0 * n, 1e4)),
    at_most(1e4),
)
add(
    "error.a-size-as-a-flag",
    {"n": N, "m": N},
    lambda n, m: jax.nn.relu(m / 1e4 - 1) * jnp.linspace(0.0, 1.0, 2, endpoint=n - 1)[1],
    equals(lambda m: jax.nn.relu(m / 1e4 - 1)),
)
add(
    "inconclusive.bernoulli-on-a-fine-grid",
    {"p": Range(1e-20, 1e-18)},
    lambda p, key: random.bernoulli(key, p, mode="high") / p,
    at_most(0.01),
)
add("inconclusive.logistic", {}, lambda key: jax.nn.sigmoid(random.logistic(key)), equals(0.5))
add(
    "inconclusive.a-product-of-tests-added",
    {"n": N, "z": ANY},
    lambda n, z: 1.0 * ((n / 1e4 > 1) * (n / 1e4 < 5) + (z > 0)),
    at_most(1.0),
)
add(
    "inconclusive.size-of-a-test",
    {"n": N, "x": REAL},
    lambda n, x: 1.0 * (abs(n / 1e4 > 1) + (x > 0)),
    at_most(1.0),
)
add(
    "proved.a-test-or-another",
    {"n": N, "x": REAL},
    lambda n, x: 1.0 * ((jnp.asarray(n) > 9) | jnp.less(n / 1e4, 1) | (x > 0)),
    at_most(1.0),
)
add("error.narrow-float", {"n": N}, lambda n: 1.0 * np.multiply(n, np.float16(1)), equals(lambda n: 1.0 * n))
add(
    "inconclusive.a-band-in-a-product",
    {"n": N, "x": REAL, "y": REAL},
    lambda n, x, y: 1.0 * ((n / 1e3 > 5) * (n / 1e3 < 50) * (x > 0) + (y > 0)),
    at_most(1.0),
)
add(
    "inconclusive.a-rounded-size", {"n": N}, lambda n: 1.0 * (jnp.int32(4096) * round(0.8 * n)), at_least(0.0)
)
add("error.a-whole-power", {"n": N}, lambda n: 1.0 * (jnp.int32(1000) * 2**n), at_least(0.0))
add("proved.a-real-power", {"n": N}, lambda n: 2.0**n, at_least(2.0))
