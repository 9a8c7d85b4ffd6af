"""Each primitive's rule against mpmath, which shares no code with it."""

import itertools
import math
import operator
from fractions import Fraction

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st
from jax import lax

from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.fractions import exactly, float_beside, stands_for
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.points import truth_at, value_at
from jaxbias.engine.prove.kernel.rules import Rules
from jaxbias.engine.prove.kernel.terms import derivative

mp = mpmath.mp.clone()
mp.prec = 2300  # enough to add the largest float to the smallest

SPECIAL = [
    0.0,
    5e-324,
    1e-310,
    2.3e-308,
    1e-160,
    1e-17,
    0.5,
    1 - 2**-53,
    1.0,
    1.5,
    2.0,
    math.pi / 2,
    710.0,
    1e160,
    1.7e308,
]
SPECIAL += [-number for number in SPECIAL]


def needs(condition, function):
    return lambda *x: function(*x) if condition(*x) else None


def truncated(x):
    return mp.sign(x) * mp.floor(abs(x))


def real_power(base, exponent):
    return mp.power(base, exponent) if base > 0 else int(exponent == 0)


RULES = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": needs(lambda a, b: b, operator.truediv),
    "rem": needs(lambda a, b: b, lambda a, b: a - b * truncated(a / b)),
    "max": max,
    "min": min,
    "pow": needs(lambda a, b: a > 0 or (a == 0 and b >= 0), real_power),
    "atan2": needs(lambda y, x: x > 0 or y, mp.atan2),
    **{name: getattr(operator, name) for name in "eq ne lt le gt ge".split()},
}
OF_ONE = {
    "neg": operator.neg,
    "abs": abs,
    "square": lambda x: x * x,
    "is_finite": lambda x: True,
    "round": lambda x: mp.sign(x) * mp.floor(abs(x) + 0.5),
    "exp2": lambda x: mp.power(2, x),
    "logistic": lambda x: 1 / (1 + mp.exp(-x)),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "log": needs(lambda x: x > 0, mp.log),
    "log1p": needs(lambda x: x > -1, mp.log1p),
    "sqrt": needs(lambda x: x >= 0, mp.sqrt),
    "rsqrt": needs(lambda x: x > 0, lambda x: 1 / mp.sqrt(x)),
    "acosh": needs(lambda x: x >= 1, mp.acosh),
    "atanh": needs(lambda x: abs(x) < 1, mp.atanh),
    "asin": needs(lambda x: abs(x) <= 1, mp.asin),
    "acos": needs(lambda x: abs(x) <= 1, mp.acos),
    **{
        name: getattr(mp, name)
        for name in "sign floor ceil exp expm1 tanh sinh cosh asinh sin cos tan atan".split()
    },
}


def slowly(name):
    """Special functions take long at the full precision, and lose no digits to cancellation."""

    def function(*x):
        with mp.workprec(200):
            return getattr(mp, name)(*x)

    return function


OF_ONE |= {
    "erf": slowly("erf"),
    "erfc": slowly("erfc"),
    "erf_inv": needs(lambda x: abs(x) < 1, slowly("erfinv")),
    "lgamma": needs(lambda x: x > 0, slowly("loggamma")),
    "digamma": needs(lambda x: x > 0, slowly("digamma")),
}
CASES = {
    **{name: (getattr(lax, name), reference, 2) for name, reference in RULES.items()},
    **{name: (getattr(lax, name), reference, 1) for name, reference in OF_ONE.items()},
    **{
        f"power {k}": (lambda x, k=k: x**k, needs(lambda x, k=k: x or k >= 0, lambda x, k=k: x**k), 1)
        for k in (0, 3, 4, 7, -1, -2, -3)
    },
    **{
        f"power {p}/{q}": (
            lambda x, p=p, q=q: x ** (p / q),
            needs(lambda x, p=p: x > 0 or (x == 0 and p > 0), lambda x, p=p, q=q: mp.power(x, mp.mpf(p) / q)),
            1,
        )
        for p, q in ((3, 2), (37, 100), (-1, 3))
    },
    "round to even": (jnp.round, mp.nint, 1),
    "polygamma": (lambda x: lax.polygamma(1.0, x), needs(lambda x: x > 0, lambda x: slowly("psi")(1, x)), 1),
    "clamp": (lambda a, b: lax.clamp(a, b, 1.0), lambda a, b: min(max(a, b), 1), 2),
    "to a whole number": (lambda x: x.astype(int), truncated, 1),
    "x log x": (lambda x: x * jnp.log(x), needs(lambda x: x > 0, lambda x: x * mp.log(x)), 1),
    "a maximum less its part": (lambda a, b: a - jnp.maximum(a, b), lambda a, b: a - max(a, b), 2),
}
# mpmath would spend long on a number whose exponent is itself vast.
GROWING = set("exp expm1 exp2 pow logistic tanh sinh cosh erf erfc".split())


def numbers(random, count, limit):
    spread = random.normal(size=count) * 10.0 ** random.integers(-3, 3, count)
    return np.clip(np.where(random.random(count) < 0.5, random.choice(SPECIAL, count), spread), -limit, limit)


def test_every_rule_has_a_case():
    rules = Rules(lambda: None)
    missing = {*rules.of_any, *rules.of_floats} - CASES.keys()
    assert {name for name in missing if not name.endswith(("_to", "_any"))} == set()


@pytest.mark.parametrize("name", CASES)
def test_an_enclosure_has_the_value(unfold, name):
    function, reference, count = CASES[name]
    (entry,), _ = unfold(lambda *x: function(*x) * 1.0, [-1.0] * count, [1.0] * count)
    random, boxes = np.random.default_rng(0), 200
    low, inside, high = np.sort(
        numbers(random, (3, count, boxes), 1e4 if name in GROWING else np.inf), axis=0
    )
    for end, infinity in ((low, -np.inf), (high, np.inf)):
        end[:, :100] = np.where(random.random(100) < 0.7, inside[:, :100], infinity)
    found = Enclosures(Interval(low, high), Budget(60))
    (least, most), exists = found.stacked([entry.value]).at(0), found.of(entry.needs)
    assert not np.isnan([least, most]).any()
    may_exist, may_not = (np.broadcast_to(mask, boxes) for mask in exists)
    for box in range(boxes):
        value = reference(*map(mp.mpf, inside[:, box].tolist()))
        if value is None:
            assert may_not[box], inside[:, box]
        else:
            assert may_exist[box] and float(least[box]) <= value <= float(most[box]), inside[:, box]


@pytest.mark.parametrize("name", CASES)
def test_the_value_and_the_slope_at_a_point(unfold, name):
    """An enclosure could pass by being wide, and this cannot."""
    function, reference, count = CASES[name]
    (entry,), _ = unfold(lambda *x: function(*x) * 1.0, [-1.0] * count, [1.0] * count)
    for point in itertools.product([-2.5, -1.0, -0.375, 0.0, 0.5, 0.8125, 1.0, 3.25], repeat=count):
        at, value = dict(enumerate(map(exactly, point))), reference(*map(mp.mpf, point))
        assert truth_at(entry.needs, at, Budget(60)) is (value is not None), point
        if value is None:
            continue
        assert float(value_at(entry.value, at)) == pytest.approx(float(value), rel=1e-15, abs=1e-30), point
        if set(point) <= {-0.375, 0.8125, 3.25} and len(set(point)) == count and name != "rem":
            step = mp.mpf(2) ** -60
            slope = (reference(point[0] + step, *point[1:]) - value) / step
            assert float(value_at(derivative(entry.value, 0), at)) == pytest.approx(
                float(slope), rel=1e-12, abs=1e-30
            )


def dense(x, y):
    return jnp.array([[x, y, 1.0], [x * y, 2.0, -x], [0.5, x - y, y * y]])


ON_ARRAYS = {
    "dot": lambda a: jnp.einsum("ij,kj,k->ki", a, a, a[0]),
    "batched dot": lambda a: jnp.einsum("bi,bj->bji", a, a + 1),
    "reductions": lambda a: jnp.stack(
        [a.sum(0), a.prod(1), a.max(0), a.min(1), (a > 0).any(0), (a > 0).all(1)]
    ),
    "running": lambda a: jnp.stack(
        [lax.cumsum(a, 1, True), lax.cumprod(a), lax.cummax(a, 1), lax.cummin(a, 0, True)]
    ),
    "sort": lambda a: jnp.stack([jnp.sort(a, 0), jnp.argsort(a, 1), jnp.argsort(a, 0, descending=True)]),
    "long sort": lambda a: jnp.stack([jnp.sort(a.ravel()[:6]), jnp.argsort(a.ravel()[:6])]),
    "top": lambda a: jnp.stack(lax.top_k(a, 2)),
    "places": lambda a: jnp.stack([a.argmax(0), a.argmin(1)]),
    "index": lambda a: a[a[0].argmax(), (a[0, 0] > 0).astype(int)],
    "moves": lambda a: (
        jnp.pad(jnp.roll(a.T[::-1], 1, 0), 1).at[jnp.array([0, 0, 2])].add(a[0, 0]).at[1].set(2.0)
    ),
    "whole": lambda a: (
        lambda n: jnp.stack([n // 2, n % 3, lax.div(n, 2), lax.rem(n, 3), n << 1, n >> 1, ~n])
    )((3 * a[0]).astype(int)),
    "truths": lambda a: (lambda p, q: jnp.stack([p & q, p | q, p ^ q, ~p, p == q, jnp.where(p, q, ~q)]))(
        a > 0, a.T > 0
    ),
    "switch": lambda a: lax.switch((2 * a[0, 0]).astype(int), [jnp.sin, jnp.negative, jnp.square], a[1]),
    "scan": lambda a: jnp.vstack(lax.scan(lambda c, row: (c * row + 1, c), a[0], a, reverse=True)),
    "while": lambda a: lax.while_loop(lambda v: v < 3, lambda v: v + 1.5, a[0, 0]),
    "masked softmax": lambda a: jax.nn.softmax(a[0], where=a[2] > 0),
    "largest weight": lambda a: jax.nn.softmax(a * a[0, 0]).max(1),
    "solve": lambda a: jnp.linalg.solve(a[:2, :2] + 9 * jnp.eye(2), a[2, :2]),
    "pivots": lambda a: jax.scipy.linalg.lu_factor(a[:2, :2])[0],
    "cholesky": lambda a: jnp.linalg.cholesky(a @ a.T + jnp.eye(3)),
}


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_arrays_have_the_values_that_jax_gives(unfold, name):
    def function(x, y):
        return ON_ARRAYS[name](dense(x, y)).astype(float)

    entries, _ = unfold(function, [-2.0, -2.0], [2.0, 2.0])
    for point in [(-1.5, 0.25), (0.5, 0.5), (1.0, -1.75), (0.75, 2.0), (-0.25, -1.0)]:
        at = dict(enumerate(map(exactly, point)))
        assert all(truth_at(entry.needs, at, Budget(60)) for entry in entries)
        found = [float(value_at(entry.value, at)) for entry in entries]
        np.testing.assert_allclose(found, np.ravel(jax.jit(function)(*point)), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    ("number", "fraction"),
    [(0.1, (1, 10)), (1 / 3, (1, 3)), (-2.675, (-107, 40)), (1e-12, (1, 10**12)), (1e-20, (1, 10**20))],
)
def test_a_float_stands_for_its_simplest_fraction(number, fraction):
    assert stands_for(number) == fmpq(*fraction)


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e308, max_value=1e308))
def test_that_fraction_rounds_to_the_float(number):
    value = stands_for(number)
    assert float(Fraction(int(value.p), int(value.q))) == number
    low, high = Interval.standing_for(number, number)
    assert exactly(low) <= value <= exactly(high)


@given(st.fractions())
def test_a_narrowed_end_leaves_nothing_out(fraction):
    value = fmpq(fraction.numerator, fraction.denominator)
    assert stands_for(float_beside(value, -1)) <= value <= stands_for(float_beside(value, 1))
