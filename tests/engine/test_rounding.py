"""Rounding makes no refutation, and hides none."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbias as jb
from jaxbias import Box, Integers, Range, Simplex, at_least, at_most, equals, increasing

UNIT = {"x": Range(0.0, 1.0)}
WHOLE = {"n": Integers(1, 100)}
TENTH = np.float32(0.1)


def distance_left(rounds, shift):
    point = jax.lax.fori_loop(0, rounds, lambda _, point: 0.7 + shift * point, 0.0 * shift)
    return jnp.abs(point - 0.7 / (1 - shift))


def newton(n):
    return jax.lax.fori_loop(0, n, lambda _, x: x - (x * x - 3) / (2 * x), 5.0)


CONTRACTING = {"rounds": Integers(0, 200), "shift": Range(0.1, 0.9, points=5)}
CASES = {
    "holds: a contraction": (
        CONTRACTING,
        distance_left,
        at_most(lambda rounds, shift: shift**rounds * 0.7 / (1 - shift)),
    ),
    "refuted: a contraction that fails only below rounding": (
        {"rounds": Integers(80, 200), "shift": Range(0.2, 0.5, points=3)},
        distance_left,
        at_most(lambda rounds, shift: (0.9 * shift) ** rounds),
    ),
    "refuted: a tiny bound beside a large one": (
        {"gap": Range(0.0, 200.0, points=6)},
        lambda gap: jax.nn.softmax(jnp.array([gap, 0.0]))[1],
        at_most(lambda gap: jnp.exp(-2 * gap)),
    ),
    "refuted: both sides underflow": (
        {"x": Range(800.0, 900.0)},
        lambda x: jnp.exp(-x),
        at_most(lambda x: jnp.exp(-2 * x)),
    ),
    "refuted: cancelled to 0": (
        {"x": Range(50.0, 90.0)},
        lambda x: 1 - jax.nn.sigmoid(x),
        at_most(lambda x: jnp.exp(-2 * x)),
    ),
    "holds: a mask leaves no weight": (UNIT, lambda x: jax.nn.softmax(jnp.array([x, -1e4]))[1], equals(0.0)),
    "holds: a series cut short below rounding": (
        UNIT,
        lambda x: jnp.polyval(1 / jnp.cumprod(jnp.arange(1.0, 25))[::-1], x) * x + 1 - jnp.exp(x),
        equals(0.0),
    ),
    "holds: a difference of products": (
        {
            "a": Box(-1.0, 1.0, (8, 3), points=8),
            "y": Box(-1.0, 1.0, 8, points=8),
            "q": Box(-1.0, 1.0, 3, points=8),
        },
        lambda a, y, q: y @ (a @ q) - (y @ a) @ q,
        equals(0.0),
    ),
    "refuted: a small entry beside a large one": (
        {"x": Range(0.5, 1.0)},
        lambda x: jnp.array([1e15 * x, x]),
        equals(lambda x: jnp.array([1e15 * x, -x])),
    ),
    "holds: π is rounded": (WHOLE, lambda n: jnp.sin(jnp.pi * n), equals(0.0)),
    "holds: so is the end of a range": ({"x": Range(0.0, 2**0.5)}, lambda x: 2 - x * x, at_least(0.0)),
    "holds: and the sum of a distribution": ({"p": Simplex(9)}, lambda p: p.sum() - 1, equals(0.0)),
    "holds: on the edge of a jump": (
        {"n": Integers(1, 15)},
        lambda n: jnp.floor(jnp.log10(10.0**n)),
        equals(lambda n: n),
    ),
    "holds: a constant made in float32": (
        UNIT,
        lambda x: jnp.sin(10 * x * TENTH),
        equals(lambda x: jnp.sin(x)),
    ),
    "refuted: past float32's error": (
        UNIT,
        lambda x: jnp.sin(10.001 * x * TENTH),
        equals(lambda x: jnp.sin(x)),
    ),
    "refuted: a power that would wrap": (WHOLE, lambda n: n**10, at_most(1e19)),
    "holds: doubling": (WHOLE, lambda n: 2**n, at_least(lambda n: n)),
    "error: a negative power": (WHOLE, lambda n: 2**-n, equals(lambda n: 0.5**n)),
    "holds: a remainder past 2^63": (WHOLE, lambda n: 3 ** (6 * n) % 7 * jnp.gcd(2**n, 3), equals(1)),
    "refuted: whole numbers have no tolerance": (
        {"n": Integers(10**5, 10**5)},
        lambda n: n * n + 1,
        equals(lambda n: n * n),
    ),
    "refuted: chaos is no rounding": (
        {"x": Range(0.11, 0.93)},
        lambda x: jax.lax.fori_loop(0, 200, lambda _, y: 4 * y * (1 - y), x),
        at_most(0.5),
    ),
    "refuted: a rate below the rounding of a long loop": (
        {"w": Range(2.0, 3.0, points=2)},
        lambda w: jax.lax.fori_loop(0, 5000, lambda _, v: v - 0.01 * (v - 1), w) - 1,
        at_most(lambda w: 0.98**5000 * (w - 1)),
    ),
    "holds: a sigmoid rises strictly": (
        {"x": Range(-5e3, 5e3, points=9)},
        lambda x: jax.nn.sigmoid(x),
        increasing("x", strict=True),
    ),
    "holds: Newton's method falls strictly": (
        {"n": Integers(0, 25)},
        newton,
        jb.decreasing("n", strict=True),
    ),
    "refuted: a plateau after saturation": (
        {"x": Range(-100.0, 40.0)},
        lambda x: jnp.tanh(jnp.minimum(x, 15.0)),
        increasing("x", strict=True),
    ),
    "refuted: flat but for rounding": (
        UNIT,
        lambda x: jnp.sin(x) ** 2 + jnp.cos(x) ** 2,
        increasing("x", strict=True),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdicts(check, name):
    over, observed, relation = CASES[name]
    result = check(observed, relation, over)
    assert result.verdict == name.partition(":")[0], result
    assert result.confirmed is (True if result.verdict == "refuted" else None)


def energy(v):
    return jnp.sum(jnp.abs(jnp.fft.fft(v)) ** 2) / len(v) - v @ v


def test_without_a_ball_form_the_estimate_serves_and_the_result_says_so(check):
    over = {"v": Box(-1.0, 1.0, 8)}
    assert check(energy, equals(0.0), over).verdict == "holds"
    result = check(energy, equals(1e-6), over)
    assert (result.verdict, result.confirmed) == ("refuted", False)
    assert "complex numbers" in result.strength
    assert check(lambda v: energy(1e9 * v), equals(0.0), over).verdict == "inconclusive"


def test_an_overflow_stays_an_error_and_is_named(check):
    result = check(lambda x: jnp.log(1 + jnp.exp(1000 * x)), at_least(0.0))
    assert result.verdict == "error"
    assert "In exact arithmetic it is finite" in result.reason


def test_the_result_counts_what_it_excused(check):
    result = check(lambda x: (x + 0.1) ** 2 - x**2 - 0.2 * x - 0.01, equals(0.0))
    assert result.excused > 0
    assert 0 < result.largest_excused < 1e-15
    assert result.data.margin.min() >= 0


# Each gives two ways to write one positive number, from two ways to write each of its arguments.
REWRITES = [
    (lambda a, b: (a + b) ** 2, lambda a, b: a * a + 2 * a * b + b * b),
    (lambda a, b: a / (a + b), lambda a, b: 1 - b / (a + b)),
    (lambda a, b: jnp.sqrt(a * b), lambda a, b: jnp.exp((jnp.log(a) + jnp.log(b)) / 2)),
    (lambda a, b: jnp.log1p(a), lambda a, b: jnp.log(b + a * b) - jnp.log(b)),
    (lambda a, b: jnp.maximum(a, b), lambda a, b: (a + b + jnp.abs(a - b)) / 2),
    (lambda a, b: jnp.tanh(a), lambda a, b: 2 * jax.nn.sigmoid(2 * a) - 1),
    (lambda a, b: 0.3 * a, lambda a, b: (0.1 * a + 1e7 * b) + 0.2 * a - b / 1e-7),
    (lambda a, b: 2 + jnp.sin(a), lambda a, b: 2 + jnp.cos(a - jnp.pi / 2)),
]
LEAVES = st.sampled_from([lambda x, y: x, lambda x, y: y, lambda x, y: 0.7 + 0 * x]).map(
    lambda leaf: (leaf, leaf)
)


def joined(rewrite, left, right):
    return tuple(
        lambda x, y, way=way, a=a, b=b: way(a(x, y), b(x, y))
        for way, a, b in zip(rewrite, left, right, strict=True)
    )


def branches(inner):
    return st.builds(joined, st.sampled_from(REWRITES), inner, inner)


EXPRESSIONS = branches(st.recursive(LEAVES, branches, max_leaves=3))
SQUARE = {"x": Range(0.5, 2.0, points=5), "y": Range(0.5, 2.0, points=5)}


def verdict_of(observed, relation):
    return jb.verify(jb.Claim("random", "", SQUARE, observed, relation)).verdict


@settings(max_examples=15)
@given(EXPRESSIONS)
def test_an_equal_rewrite_is_never_refuted(ways):
    plain, rewritten = ways
    assert verdict_of(lambda x, y: rewritten(x, y) - plain(x, y), equals(0.0)) == "holds"
    assert verdict_of(lambda x, y: rewritten(x, y), at_most(lambda x, y: plain(x, y))) == "holds"


@settings(max_examples=15)
@given(EXPRESSIONS, st.sampled_from([-1e-6, 1e-6]))
def test_a_planted_error_of_a_millionth_never_holds(ways, error):
    plain, _ = ways
    assert verdict_of(lambda x, y: plain(x, y), equals(lambda x, y: (1 + error) * plain(x, y))) == "refuted"
