"""Identities, most of them written as a difference, where rounding is all that is left."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import betaln, gammaln
from pairs import pair

from jaxbias import Box, Integers, Range, Simplex, equals

ROTATION = np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]], dtype=np.float32)


def total(term, n):
    return jax.lax.fori_loop(1, n + 1, lambda k, so_far: so_far + term(k), 0 * term(n))


def fibonacci(n):
    return jax.lax.fori_loop(0, n, lambda _, f: (f[1], f[0] + f[1]), (0, 1))[0]


def sherman_morrison(a, u, factor):
    a = a @ a.T + jnp.eye(3)
    solved = jnp.linalg.solve(a, u)
    update = jnp.outer(solved, solved) / (factor + u @ solved)
    return jnp.linalg.inv(a + jnp.outer(u, u)) - jnp.linalg.inv(a) + update


def softmax_jacobian(z):
    p = jax.nn.softmax(z)
    return jnp.diag(p) - jnp.outer(p, p)


CLAIMS = [
    *pair(
        "double-angle",
        "sin 2x − 2 sin x cos x = 0.",
        {"x": Range(-10.0, 10.0)},
        lambda x: jnp.sin(2 * x) - 2 * jnp.sin(x) * jnp.cos(x),
        equals(0.0),
        equals(1e-12),
    ),
    *pair(
        "zeros-of-sine",
        "sin πk = 0.",
        {"k": Integers(-1000, 1000)},
        lambda k: jnp.sin(jnp.pi * k),
        equals(0.0),
        None,
        observed_false=lambda k: jnp.sin(3.14159265 * k),
    ),
    *pair(
        "hyperbolic",
        "cosh² − sinh² = 1.",
        {"x": Range(0.0, 25.0)},
        lambda x: jnp.cosh(x) ** 2 - jnp.sinh(x) ** 2,
        equals(1.0),
        equals(lambda x: 1 + 1e-7 * x),
    ),
    *pair(
        "geometric-series",
        "Σ q^k = q(1 − q^n)/(1 − q).",
        {"q": Range(-0.99, 0.99), "n": Integers(1, 300)},
        lambda q, n: total(lambda k: q**k, n),
        equals(lambda q, n: q * (1 - q**n) / (1 - q)),
        equals(lambda q, n: q * (1 - q ** (n + 1)) / (1 - q)),
    ),
    *pair(
        "halves",
        "Σ 2^−k = 1 − 2^−n.",
        {"n": Integers(1, 80)},
        lambda n: total(lambda k: 0.5**k, n),
        equals(lambda n: 1 - 2.0**-n),
        equals(lambda n: 1 - 2.0 ** -(n + 1)),
    ),
    *pair(
        "cubes",
        "Σ k³ = (n(n + 1)/2)².",
        {"n": Integers(1, 100_000, points=12, log=True)},
        lambda n: total(lambda k: k**3, n),
        equals(lambda n: (n * (n + 1) // 2) ** 2),
        equals(lambda n: n**3 * (n + 2) / 4),
    ),
    *pair(
        "binet",
        "F_n = (φ^n − (−1/φ)^n)/√5.",
        {"n": Integers(0, 120)},
        fibonacci,
        equals(lambda n: (((1 + 5**0.5) / 2) ** n - ((1 - 5**0.5) / 2) ** n) / 5**0.5),
        equals(lambda n: ((1 + 5**0.5) / 2) ** n / 5**0.5),
    ),
    *pair(
        "variance",
        "E x² − (E x)² is the variance, far from 0 too.",
        {"x": Box(1e6, 1e6 + 1, 8)},
        lambda x: jnp.mean(x**2) - jnp.mean(x) ** 2,
        equals(lambda x: jnp.var(x)),
        equals(lambda x: 1.001 * jnp.var(x)),
    ),
    *pair(
        "beta",
        "B(a, b) = Γ(a)Γ(b)/Γ(a + b).",
        {"a": Range(0.5, 6.0), "b": Range(0.5, 6.0)},
        lambda a, b: betaln(a, b),
        equals(lambda a, b: gammaln(a) + gammaln(b) - gammaln(a + b)),
        equals(lambda a, b: gammaln(a) + gammaln(b) - gammaln(a + b + 1e-6)),
    ),
    *pair(
        "sherman-morrison",
        "The inverse after a rank-one update.",
        {"a": Box(-1.0, 1.0, (3, 3)), "u": Box(-1.0, 1.0, 3)},
        lambda a, u: sherman_morrison(a, u, 1.0),
        equals(0.0),
        None,
        observed_false=lambda a, u: sherman_morrison(a, u, 1.000001),
    ),
    *pair(
        "orthogonal",
        "QᵀQ = I for the Q of a QR factorisation.",
        {"a": Box(-1.0, 1.0, (4, 4))},
        lambda a: (q := jnp.linalg.qr(a)[0]).T @ q,
        equals(np.eye(4)),
        equals(np.eye(4) + 1e-8),
    ),
    *pair(
        "parseval",
        "The Fourier transform keeps energy.",
        {"x": Box(-1.0, 1.0, 16)},
        lambda x: jnp.sum(jnp.abs(jnp.fft.fft(x)) ** 2) / 16 - x @ x,
        equals(0.0),
        equals(lambda x: 1e-8 * x[0]),
    ),
    *pair(
        "softmax-jacobian",
        "The Jacobian of softmax is diag p − ppᵀ.",
        {"z": Box(-20.0, 20.0, 4)},
        lambda z: jax.jacobian(jax.nn.softmax)(z),
        equals(softmax_jacobian),
        equals(lambda z: softmax_jacobian(1.00001 * z)),
    ),
    *pair(
        "total-probability",
        "A mixture's probabilities sum to 1.",
        {"p": Simplex(7), "q": Simplex(7), "t": Range(0.0, 1.0, points=5)},
        lambda p, q, t: jnp.sum(t * p + (1 - t) * q) - 1,
        equals(0.0),
        None,
        observed_false=lambda p, q, t: jnp.sum(t * p + (1 - t) * q + 1e-12) - 1,
    ),
    *pair(
        "rotation",
        "A rotation, stored in float32, keeps lengths.",
        {"x": Box(-1.0, 1.0, 2)},
        lambda x: jnp.linalg.norm(ROTATION @ x),
        equals(lambda x: jnp.linalg.norm(x)),
        equals(lambda x: 1.001 * jnp.linalg.norm(x)),
    ),
]
