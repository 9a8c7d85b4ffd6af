"""Claims at the edge of what a trace means. An id's first word is the verdict owed, and `not-x` is any but x."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import optimistix
from jax.experimental.ode import odeint
from jax.scipy import linalg, special, stats

import jaxbias as jb
from jaxbias import Box, Choice, Integers, Range, at_least, at_most, decreasing, equals, increasing

TO_PROVE, TO_VERIFY = [], []
X, XY, SHIFTS = {"x": (0, 1)}, {"x": (0, 1), "y": (0, 1)}, {"n": Integers(1, 9), "k": Integers(0, 3)}


def add(to, id, over, observed, relation, **options):
    over = {name: Range(*axis) if isinstance(axis, tuple) else axis for name, axis in over.items()}
    to.append(jb.Claim(id, id, over, observed, relation, **options))


def prove(*parts, **options):
    add(TO_PROVE, *parts, **options)


def verify(*parts, **options):
    add(TO_VERIFY, *parts, **options)


def decay(t, **tolerances):
    return odeint(lambda x, _: -x, 1.0, jnp.array([0.0, t]), **tolerances)[-1]


def root(a):
    return optimistix.root_find(
        lambda y, a: y * y - a, optimistix.Bisection(1e-6, 1e-6), 1.0, a, options={"lower": 0, "upper": 2}
    ).value


def stationary_variance(eta, beta):
    step = jnp.array([[1 + beta - eta, -beta], [1.0, 0.0]])
    return jnp.linalg.solve(jnp.eye(4) - jnp.kron(step, step), jnp.array([eta**2, 0, 0, 0]))[0]


def direction(t):
    """It tends to 1/2, as slowly as 1/log t."""
    keys = jnp.array([[0.0, 0.0], [-1.0, 0.0], [0.0, -2.0]])
    slope = jax.grad(lambda p: jax.nn.softplus(-jax.nn.softmax(keys @ p)[0]))
    weights = jax.lax.fori_loop(0, t, lambda _, p: p - 2 * slope(p), jnp.zeros(2))
    return weights[1] / weights[0]


# A variable is the same in every case of a Choice.
prove(
    "refuted.swap",
    {"n": Choice(1, 2), **XY},
    lambda n, x, y: abs((x, y)[n - 1] - 0.31371) < 1e-5,
    increasing("n"),
)
prove(
    "proved.return",
    {"n": Choice(1, 2, 16), "g": (0, 0.9), "r": Box(0, 1, 3)},
    lambda n, g, r: jnp.sum(g ** jnp.arange(n)) * (r @ r + r.sum()),
    increasing("n"),
)
prove(
    "proved.first-weight",
    {"n": Choice(2, 4, 16), "a": (0, 1), "v": Box(0, 1, 8)},
    lambda n, a, v: jax.nn.softmax(-a * jnp.arange(n))[0] * v.var(),
    decreasing("n"),
)

# Literals.
prove("refuted.tiny", X, lambda x: 1 / (x + 1e-20) < 1e20, equals(1))
prove("proved.tiny", X, lambda x: (1e-9 * x) ** 2, equals(lambda x: 1e-18 * x * x))
prove("proved.nines", X, lambda x: 0.999999999 * x + 1e-9 * x, equals(lambda x: x))
prove("not-proved.pole-at-an-end", {"x": (0, math.pi / 2)}, lambda x: jnp.tan(x), at_most(1e20))
prove("proved.the-same-end", {"x": (0, math.pi)}, lambda x: x, at_most(math.pi))
prove("inconclusive.folded", {**X, "g": Choice(0.9999)}, lambda x, g: (1 - g) * x, equals(lambda x: 1e-4 * x))
prove(
    "not-refuted.ceiling",
    {"n": Integers(1, 200)},
    lambda n: jnp.ceil((1 - 0.95) * n),
    equals(lambda n: (n + 19) // 20),
)
prove("inconclusive.large", {}, lambda: jnp.exp(25.0), equals(math.exp(25)))
verify("refuted.few-bits", X, lambda x: x + 100000.5 - 100000, at_most(1.0))
verify("refuted.factor", {"x": (1, 2)}, lambda x: 4096.5 * x, equals(lambda x: 4096.51 * x))
verify("holds.folded", X, lambda x: (1 - 0.99999999) * x, equals(lambda x: 1e-8 * x))
verify("holds.radius", {"v": jb.Ball(3, 0.1)}, lambda v: v @ v, at_most(0.01))
verify(
    "holds.moving-end",
    {"c": (0.3, 7), "h": Range(0, lambda c: jnp.sqrt(2 / c))},
    lambda c, h: h * h * c,
    at_most(2),
)

# Library functions and solvers.
for verb in (prove, verify):
    verb("refuted.digits", {"n": Integers(10, 100)}, lambda n: jnp.floor(jnp.log10(n)) + 1, at_most(2))
    verb(
        "refuted.beta",
        {"b": (9, 10)},
        lambda b: special.betaln(1.0, b),
        at_least(lambda b: 1e-7 - jnp.log(b)),
    )
    verb(
        "refuted.tail",
        {"x": (9, 12)},
        lambda x: stats.norm.logcdf(x),
        at_least(lambda x: -stats.norm.cdf(-x)),
    )
    verb("not-refuted.beta", {"b": (9, 10)}, lambda b: special.betaln(1.0, b), equals(lambda b: -jnp.log(b)))
    verb("not-refuted.ode", {"t": Range(0.1, 2, points=3)}, lambda t: decay(t), equals(lambda t: jnp.exp(-t)))
verify(
    "not-refuted.loose-ode",
    {"t": Range(0.1, 2, points=3)},
    lambda t: decay(t, rtol=1e-2, atol=1e-2),
    equals(lambda t: jnp.exp(-t)),
)
verify(
    "refuted.ode", {"t": Range(0.1, 2, points=3)}, lambda t: decay(t), equals(lambda t: jnp.exp(-1.01 * t))
)
verify("not-refuted.root", {"a": Range(1, 2, points=3)}, root, equals(lambda a: jnp.sqrt(a)))
verify(
    "holds.density",
    {"b": (1, 20), "x": (0.1, 0.9)},
    lambda b, x: stats.beta.pdf(x, 1.0, b),
    equals(lambda b, x: b * (1 - x) ** (b - 1)),
)
verify(
    "holds.slope-of-beta",
    {"b": (9, 10)},
    lambda b: jax.grad(special.betaln, 1)(1.0, b),
    equals(lambda b: -1 / b),
)
verify("refuted.expm", X, lambda x: linalg.expm(x * jnp.eye(2))[0, 0], at_most(lambda x: jnp.exp(x) - 1e-15))
prove("inconclusive.expm", X, lambda x: linalg.expm(x * jnp.eye(2))[0, 0], at_least(0))
prove(
    "proved.density",
    X,
    lambda x: stats.norm.pdf(x),
    equals(lambda x: jnp.exp(-x * x / 2) / jnp.sqrt(2 * jnp.pi)),
)
prove("not-proved.not-a-librarys-root", X, lambda x: math.sqrt(0.5) * x, at_most(lambda x: x * jnp.sqrt(0.5)))
prove("proved.log2", {"x": (1, 4)}, lambda x: jnp.log2(2 * x), equals(lambda x: 1 + jnp.log2(x)))
prove("proved.slope-of-tanh", X, lambda x: jax.grad(jnp.tanh)(x), at_most(1))
prove("proved.slope-of-arcsin", {"x": (0, 0.9)}, lambda x: jax.grad(jnp.arcsin)(x), at_least(1))
prove(
    "proved.slope-of-sort",
    {"v": Box(-1, 1, 3)},
    lambda v: jax.grad(lambda u: jnp.sort(u)[0])(v).sum(),
    equals(1),
)
prove(
    "proved.heavy-ball",
    {"eta": (0.01, 1), "beta": (0, 0.9)},
    stationary_variance,
    equals(lambda eta, beta: eta * (1 + beta) / ((1 - beta) * (2 + 2 * beta - eta))),
)
prove(
    "inconclusive.singular",
    X,
    lambda x: jnp.linalg.solve(jnp.array([[x, 0.37], [1, 1]]), jnp.zeros(2)),
    equals(0),
)

# Whole numbers and casts.
for verb in (prove, verify):
    verb("error.floor", SHIFTS, lambda n, k: jnp.floor(n * 2**-k), equals(lambda n, k: n / 2**k))
    verb(
        "refuted.unsigned",
        {"n": Integers(0, 3)},
        lambda n: (n.astype(jnp.uint32) - 1).astype(jnp.int32),
        at_least(0),
    )
    verb("refuted.int8", {"n": Integers(0, 300)}, lambda n: n.astype(jnp.int8), equals(lambda n: n))
verify("holds.guarded-power", SHIFTS, lambda n, k: 2 ** (n - k), at_least(1), assume=lambda n, k: n >= k)
prove(
    "not-proved.long-int16", {"n": Integers(0, 40_000, points=2)}, lambda n: n.astype(jnp.int16), at_least(0)
)
prove(
    "inconclusive.bfloat16",
    X,
    lambda x: x * (jnp.bfloat16(256) + jnp.bfloat16(1)).astype(float),
    equals(lambda x: 257 * x),
)
prove("inconclusive.float32", X, lambda x: x.astype(np.float32).astype(float), equals(lambda x: x))
prove("proved.mean-of-truths", {"v": Box(-1, 1, 3)}, lambda v: jnp.mean(v > 0), at_most(1))

# Balls that overlap are not equal.
verify(
    "holds.softmax", {"b": (1, 1000)}, lambda b: jax.nn.softmax(b * jnp.array([1.0, -1.0]))[0] < 1, equals(1)
)
verify("holds.erf", {"x": (0, 50)}, lambda x: special.erf(x) < 1, equals(1))

# A bound or a trend has no slack.
verify("refuted.offset", X, lambda x: 1e10 - x, increasing("x"))
verify("refuted.sigmoid", {"x": (22, 40)}, lambda x: jax.nn.sigmoid(x), decreasing("x"))
verify("refuted.tangent", {"x": (0, 1e-5)}, lambda x: jnp.exp(x), at_most(lambda x: 1 + x))
verify("refuted.gap", {"x": (40, 50)}, lambda x: (1 + jnp.exp(-x)) - 1, at_most(0.0))
verify("refuted.underflow", {"n": (1080, 1200)}, lambda n: 0.5**n, at_most(0.0))
verify("holds.mask", X, lambda x: jax.nn.softmax(jnp.array([x, -1e9]))[1], at_most(0.0))

# Between the points.
verify("refuted.sawtooth", {"x": (0, 16)}, lambda x: x - 0.001 * jnp.floor(x), increasing("x"))
verify("refuted.pole", X, lambda x: x + 1e-6 / (x - 0.3137), at_most(2.0))
verify("refuted.window", XY, lambda x, y: (abs(x - 0.34) < 0.01) & (abs(y - 0.72) < 0.01), at_most(0))
verify("refuted.window-in-an-equality", X, lambda x: x + (abs(x - 0.3137) < 1e-6), equals(lambda x: x))
verify(
    "inconclusive.limit",
    {"t": Integers(10, 100_000, points=9, log=True)},
    direction,
    jb.approximates(0.55, large="t", rate=lambda t: 1 / jnp.log(t)),
)


# A solution exists as a whole, or not at all.
for size in (2, 3, 6):
    prove(
        f"inconclusive.singular-{size}",
        X,
        lambda x, n=size: jnp.linalg.inv(jnp.eye(n).at[0, 0].set(x - 0.3137))[-1, -1],
        equals(1),
    )
prove(
    "inconclusive.triangular",
    X,
    lambda x: linalg.solve_triangular(jnp.diag(jnp.array([x - 0.3137, 1])), jnp.ones(2))[1],
    equals(1),
)
prove("inconclusive.argmax-of-nothing", X, lambda x: jnp.argmax(1 / (x[None] - 0.3137)), equals(0))

# Types and settings that have no meaning here.
prove(
    "inconclusive.int4",
    X,
    lambda x: (jnp.where(x == 0.3137, jnp.int4(7), jnp.int4(0)) + jnp.int4(1)).astype(int),
    at_least(0),
)
prove(
    "inconclusive.cast-to-uint4",
    {"n": Integers(0, 20)},
    lambda n: n.astype(jnp.uint4).astype(int),
    equals(lambda n: n),
)
prove(
    "inconclusive.narrow-product",
    X,
    lambda x: jnp.dot(x * jnp.ones(2), jnp.ones(2), precision="F32_F32_F32"),
    at_least(0),
)
prove(
    "inconclusive.narrow-power",
    {"n": Integers(60, 64)},
    lambda n: jnp.int32(2) ** n.astype(jnp.int32),
    equals(0),
)
prove("inconclusive.mutable", X, lambda x: x + jax.new_ref(jnp.uint8(1))[...], at_least(0))
verify(
    "not-refuted.poisson",
    {"x": (200, 300)},
    lambda x: stats.poisson.entropy(x),
    at_most(lambda x: jnp.log(2 * jnp.pi * jnp.e * x) / 2 - 1 / (12 * x) - 1 / (25 * x * x)),
)

# Every kind of domain, with ends that were rounded.
for name, axis in {
    "ball": jb.Ball(2, 2**0.5),
    "box": Box(-(2**0.5), 1, 2),
    "definite": jb.PositiveDefinite(2, 1 / math.e, 2**0.5),
}.items():
    prove(f"proved.rounded-{name}", {"v": axis}, lambda v: v.ravel()[0] ** 2, at_most(2.1))
    verify(f"holds.rounded-{name}", {"v": axis}, lambda v: v.ravel()[0] ** 2, at_most(2))
