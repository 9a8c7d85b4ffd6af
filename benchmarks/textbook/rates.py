"""Orders of approximation, and rates of convergence."""

import jax
import jax.numpy as jnp
from pairs import pair

from jaxbias import Box, Integers, Range, approximates, at_most

SMALL = {"h": Range(1e-6, 0.1, log=True)}


def order(formula, power, **options):
    return approximates(formula, small="h", order=power, **options)


def iterate(step, n, start):
    return jax.lax.fori_loop(0, n, lambda _, x: step(x), start)


def runge_kutta(h):
    """One step of y' = y from 1."""
    second = 1 + h / 2
    third = 1 + h / 2 * second
    return 1 + h / 6 * (1 + 2 * second + 2 * third + (1 + h * third))


def descended(n, curvature):
    """The distance left on a quadratic with its minimum at 3, with the best step for curvatures in [1, 10]."""
    return jnp.linalg.norm(iterate(lambda x: x - 2 / 11 * curvature * (x - 3), n, jnp.full(3, 4.0)) - 3)


def root_less_one(h):
    return jnp.sqrt(1 + h) - 1


CLAIMS = [
    *pair(
        "taylor",
        "exp h = 1 + h + h²/2 + O(h³).",
        SMALL,
        lambda h: jnp.exp(h),
        order(lambda h: 1 + h + h**2 / 2, 3),
        order(lambda h: 1 + h + 0.499 * h**2, 3),
    ),
    *pair(
        "central-difference",
        "A central difference has the error O(h²).",
        SMALL | {"x": Range(0.0, 3.0, points=7)},
        lambda h, x: (jnp.sin(x + h) - jnp.sin(x - h)) / (2 * h),
        order(lambda x: jnp.cos(x), 2),
        order(lambda x: jnp.cos(x), 2.2),
    ),
    *pair(
        "runge-kutta",
        "One step of Runge–Kutta has the error O(h⁵).",
        {"h": Range(1e-3, 0.5, log=True)},
        runge_kutta,
        order(lambda h: jnp.exp(h), 5),
        order(lambda h: jnp.exp(h), 6),
    ),
    *pair(
        "compounding",
        "(1 + h)^(1/h) = e − eh/2 + O(h²).",
        SMALL,
        lambda h: (1 + h) ** (1 / h),
        order(lambda h: jnp.e * (1 - h / 2), 2),
        order(lambda h: jnp.e - 1.36 * h, 2),
    ),
    *pair(
        "small-entropy",
        "H(h) is O(h^0.9), and not O(h).",
        {"h": Range(1e-12, 1e-3, log=True)},
        lambda h: -h * jnp.log(h) - (1 - h) * jnp.log1p(-h),
        order(0.0, 0.9),
        order(0.0, 1),
    ),
    *pair(
        "self-power",
        "h^h = 1 + h log h + O(h^1.5), and not + O(h²).",
        SMALL,
        lambda h: h**h,
        order(lambda h: 1 + h * jnp.log(h), 1.5),
        order(lambda h: 1 + h * jnp.log(h), 2),
    ),
    *pair(
        "arccos",
        "arccos(1 − h) is O(√h).",
        SMALL,
        lambda h: jnp.arccos(1 - h),
        order(0.0, 0.5),
        order(0.0, 0.52),
    ),
    *pair(
        "late-limit",
        "tanh(500h) = 500h + O(h³).",
        {"h": Range(1e-3, 1.0, log=True)},
        lambda h: jnp.tanh(500 * h),
        order(lambda h: 500 * h, 3),
        order(lambda h: 500 * h, 4),
        over_false={"h": Range(1e-6, 1.0, log=True)},
    ),
    *pair(
        "lost-in-rounding",
        "cos h = 1 − h²/2 + O(h⁴), where floats cannot see it.",
        {"h": Range(1e-8, 1e-5, log=True)},
        lambda h: jnp.cos(h),
        order(lambda h: 1 - h**2 / 2, 4),
        order(lambda h: 1 - h**2 / 2, 5),
    ),
    *pair(
        "square-root",
        "√(1 + h) − 1 is within h²/8 of h/2.",
        {"h": Range(1e-10, 1.0, log=True)},
        root_less_one,
        order(lambda h: h / 2, 2, constant=1 / 8),
        order(lambda h: h / 2, 2, constant=0.1249),
    ),
    *pair(
        "gradient-descent",
        "Descent contracts by (κ − 1)/(κ + 1) a step.",
        {"n": Integers(0, 400, points=21), "curvature": Box(1.0, 10.0, 3)},
        descended,
        at_most(lambda n: 3**0.5 * (9 / 11) ** n),
        at_most(lambda n: 3**0.5 * 0.815**n),
    ),
    *pair(
        "fixed-point",
        "Iterating x ← 1 + 1/x from 2 nears φ as φ^−2n.",
        {"n": Integers(1, 100)},
        lambda n: jnp.abs(iterate(lambda x: 1 + 1 / x, n, 2.0) - (1 + jnp.sqrt(5.0)) / 2),
        at_most(lambda n: 0.382**n),
        at_most(lambda n: 0.37**n),
    ),
    *pair(
        "leibniz",
        "Leibniz's series is within 1/4n of π/4.",
        {"n": Integers(1, 500)},
        lambda n: jnp.abs(
            jnp.sum((-1.0) ** jnp.arange(500) / (2 * jnp.arange(500) + 1), where=jnp.arange(500) < n)
            - jnp.pi / 4
        ),
        at_most(lambda n: 1 / (4 * n)),
        at_most(lambda n: 1 / (4 * n + 0.01)),
    ),
]
