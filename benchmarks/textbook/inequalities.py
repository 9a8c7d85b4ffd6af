"""Inequalities and monotone functions from analysis, information theory and linear algebra."""

import jax
import jax.numpy as jnp
from jax.scipy.special import entr, gammaln, logsumexp, ndtr, xlogy
from pairs import pair

import jaxbias as jb
from jaxbias import Box, Choice, Integers, Range, Simplex, at_least, at_most, decreasing, increasing

norm = jnp.linalg.norm


def kl(p, q):
    return jnp.sum(p * jnp.log(p / q))


def gram(a):
    return a @ a.T


def heron(n, start):
    return jax.lax.fori_loop(0, n, lambda _, x: (x + 2 / x) / 2, start)


CLAIMS = [
    *pair(
        "am-gm",
        "The geometric mean is at most the arithmetic mean.",
        {"x": Box(0.1, 3.0, 5)},
        lambda x: jnp.prod(x) ** (1 / 5),
        at_most(lambda x: x.mean()),
        at_most(lambda x: 0.999 * x.mean()),
    ),
    *pair(
        "cauchy-schwarz",
        "|x·y| ≤ ‖x‖‖y‖.",
        {"x": Box(-1.0, 1.0, 6), "y": Box(-1.0, 1.0, 6)},
        lambda x, y: jnp.abs(x @ y) / (norm(x) * norm(y)),
        at_most(1.0),
        at_most(0.995),
    ),
    *pair(
        "norms",
        "‖x‖₁ ≤ √n‖x‖₂.",
        {"n": Choice(3, 20), "x": Box(-1.0, 1.0, "n")},
        lambda x: norm(x, 1),
        at_most(lambda x, n: n**0.5 * norm(x)),
        at_most(lambda x, n: (n - 0.05) ** 0.5 * norm(x)),
    ),
    *pair(
        "bernoulli",
        "(1 + x)^n ≥ 1 + nx for x ≥ −2.",
        {"x": Range(-2.0, 2.0), "n": Integers(0, 30)},
        lambda x, n: (1 + x) ** n,
        at_least(lambda x, n: 1 + n * x),
        None,
        over_false={"x": Range(-3.05, 2.0)},
    ),
    *pair(
        "log",
        "log(1 + x) ≥ x − x² for x ≥ −0.68.",
        {"x": Range(-0.68, 2.0)},
        lambda x: jnp.log(1 + x),
        at_least(lambda x: x - x**2),
        None,
        over_false={"x": Range(-0.69, 2.0)},
    ),
    *pair(
        "jordan",
        "sin x ≥ 2x/π on [0, π/2].",
        {"x": Range(0.0, jnp.pi / 2)},
        lambda x: jnp.sin(x),
        at_least(lambda x: 2 * x / jnp.pi),
        at_least(lambda x: 0.6367 * x),
    ),
    *pair(
        "cosine",
        "1 − cos x ≤ x²/2.",
        {"x": Range(1e-9, 1.0, log=True)},
        lambda x: 1 - jnp.cos(x),
        at_most(lambda x: x**2 / 2),
        at_most(lambda x: x**2 / 2 - x**4 / 23),
    ),
    *pair(
        "x-exp",
        "x·exp(−x) ≤ 1/e.",
        {"x": Range(0.0, 13.0)},
        lambda x: x * jnp.exp(-x),
        at_most(1 / jnp.e),
        at_most(0.3678),
    ),
    *pair(
        "young",
        "ab ≤ a^p/p + b^q/q.",
        {"a": Range(0.1, 3.0), "b": Range(0.2, 2.0), "p": Range(1.2, 5.0)},
        lambda a, b: a * b,
        at_most(lambda a, b, p: a**p / p + b ** (p / (p - 1)) * (p - 1) / p),
        at_most(lambda a, b, p: a**p / p + b ** (p / (p - 1)) * (p - 1) / p - 1e-4),
    ),
    *pair(
        "nesbitt",
        "a/(b + c) + b/(a + c) + c/(a + b) ≥ 3/2.",
        {"x": Box(0.1, 5.0, 3)},
        lambda x: jnp.sum(x / (x.sum() - x)),
        at_least(1.5),
        at_least(1.501),
    ),
    *pair(
        "product-under-budget",
        "xy ≤ 1/8 if x + 2y ≤ 1.",
        {"x": Range(0.0, 0.9), "y": Range(0.0, 0.9)},
        lambda x, y: x * y,
        at_most(1 / 8),
        at_most(0.1245),
        assume=lambda x, y: 1 - x - 2 * y,
    ),
    *pair("gibbs", "KL(p‖q) ≥ 0.", {"p": Simplex(4), "q": Simplex(4)}, kl, at_least(0.0), at_least(1e-4)),
    *pair(
        "pinsker",
        "KL(p‖q) ≥ ‖p − q‖₁²/2.",
        {"p": Simplex(3), "q": Simplex(3)},
        kl,
        at_least(lambda p, q: norm(p - q, 1) ** 2 / 2),
        at_least(lambda p, q: 0.51 * norm(p - q, 1) ** 2),
    ),
    *pair(
        "entropy",
        "Entropy is at most log n.",
        {"p": Simplex(30)},
        lambda p: entr(p).sum(),
        at_most(jnp.log(30)),
        at_most(jnp.log(29)),
    ),
    *pair(
        "binary-entropy",
        "H(p) ≥ 4p(1 − p) bits.",
        {"p": Range(0.0, 1.0, points=20)},
        lambda p: -(xlogy(p, p) + xlogy(1 - p, 1 - p)) / jnp.log(2),
        at_least(lambda p: 4 * p * (1 - p)),
        at_least(lambda p: 4.001 * p * (1 - p)),
    ),
    *pair(
        "logsumexp",
        "logsumexp z ≤ max z + log n.",
        {"z": Box(-30.0, 30.0, 10)},
        lambda z: logsumexp(z),
        at_most(lambda z: z.max() + jnp.log(10)),
        at_most(lambda z: z.max() + jnp.log(9.9)),
    ),
    *pair(
        "popoviciu",
        "Numbers in [0, 1] have a variance of at most 1/4.",
        {"x": Box(0.0, 1.0, 12)},
        lambda x: jnp.var(x),
        at_most(0.25),
        at_most(0.249),
    ),
    *pair(
        "mills",
        "1 − Φ(t) ≤ exp(−t²/2)/2.",
        {"t": Range(0.0, 30.0)},
        lambda t: ndtr(-t),
        at_most(lambda t: jnp.exp(-(t**2) / 2) / 2),
        at_most(lambda t: jnp.exp(-0.505 * t**2) / 2),
    ),
    *pair(
        "sigmoid-tail",
        "1 − σ(x) ≤ exp(−x).",
        {"x": Range(20.0, 100.0)},
        lambda x: 1 - jax.nn.sigmoid(x),
        at_most(lambda x: jnp.exp(-x)),
        at_most(lambda x: 0.9 * jnp.exp(-x)),
    ),
    *pair(
        "stirling",
        "log n! is at most Stirling's formula plus 1/12n.",
        {"n": Integers(1, 200)},
        lambda n: gammaln(n + 1.0) - (n * jnp.log(n) - n + jnp.log(2 * jnp.pi * n) / 2),
        at_most(lambda n: 1 / (12 * n)),
        at_most(lambda n: 1 / (12 * n + 0.01)),
    ),
    *pair(
        "power-beats-polynomial",
        "2^n ≥ n^10 from n = 59.",
        {"n": Integers(59, 300)},
        lambda n: 2**n,
        at_least(lambda n: n**10),
        None,
        over_false={"n": Integers(58, 300)},
    ),
    *pair(
        "gram",
        "A Gram matrix has no negative eigenvalue.",
        {"a": Box(-1.0, 1.0, (4, 2))},
        lambda a: jnp.linalg.eigvalsh(gram(a))[0],
        at_least(0.0),
        at_least(1e-9),
    ),
    *pair(
        "hadamard",
        "|det A| is at most the product of its rows' norms.",
        {"a": Box(-1.0, 1.0, (4, 4))},
        lambda a: jnp.abs(jnp.linalg.det(a)),
        at_most(lambda a: norm(a, axis=1).prod()),
        at_most(lambda a: 0.98 * norm(a, axis=1).prod()),
    ),
    *pair(
        "spectral",
        "The spectral norm is at most the Frobenius norm.",
        {"a": Box(-1.0, 1.0, (3, 3))},
        lambda a: norm(a, 2),
        at_most(lambda a: norm(a)),
        at_most(lambda a: 0.999 * norm(a)),
    ),
    *pair(
        "compound-interest",
        "(1 + 1/n)^n rises strictly, and (1 + 1/n)^(n + 0.49) does not.",
        {"n": Integers(1, 2000)},
        lambda n: (1 + 1 / n) ** n,
        increasing("n", strict=True),
        None,
        observed_false=lambda n: (1 + 1 / n) ** (n + 0.49),
    ),
    *pair(
        "power-means",
        "A power mean rises with its power.",
        {"p": Range(0.5, 8.0), "x": Box(0.1, 2.0, 4)},
        lambda p, x: jnp.mean(x**p) ** (1 / p),
        increasing("p"),
        None,
        observed_false=lambda p, x: (jnp.sum(x**p) / 3.99) ** (1 / p),
    ),
    *pair(
        "gamma",
        "Γ rises from 1.4617 on.",
        {"x": Range(1.4617, 6.0)},
        lambda x: jnp.exp(gammaln(x)),
        increasing("x"),
        None,
        over_false={"x": Range(1.4, 6.0)},
    ),
    *pair(
        "tanh",
        "tanh rises strictly, and clipped tanh does not.",
        {"x": Range(-50.0, 50.0)},
        lambda x: jnp.tanh(x),
        increasing("x", strict=True),
        None,
        observed_false=lambda x: jnp.tanh(jnp.minimum(x, 5.0)),
    ),
    *pair(
        "heron",
        "From above √2, Heron's iterates fall.",
        {"n": Integers(0, 20), "start": Range(1.5, 9.0)},
        heron,
        decreasing("n", strict=True),
        None,
        over_false={"start": Range(1.41, 9.0)},
    ),
    *pair(
        "cooling",
        "A softmax's entropy falls as it cools.",
        {"beta": Range(0.0, 50.0), "z": Box(-1.0, 1.0, 5)},
        lambda beta, z: entr(jax.nn.softmax(beta * z)).sum(),
        jb.decreasing("beta"),
        None,
        observed_false=lambda beta, z: entr(jax.nn.softmax(beta * z + 0.1 * jnp.arange(5))).sum(),
    ),
]
