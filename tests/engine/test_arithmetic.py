"""Every arithmetic must compute what JAX computes, and then what JAX cannot."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flint import ctx
from jax import lax
from jax.scipy import linalg, special
from numpy.testing import assert_allclose

from jaxbias.engine.evaluation.arithmetic.balls import Balls, NoBallForm, TooCostly
from jaxbias.engine.evaluation.arithmetic.ranges import Ends, Ranges
from jaxbias.engine.evaluation.arithmetic.shake import Rounding
from jaxbias.engine.evaluation.arithmetic.wholes import Wholes
from jaxbias.runtime.chunks import rows_of

pytestmark = pytest.mark.usefixtures("float64")

SPECIAL = np.array([-np.inf, -2.5, -1, -0.5, -0.3, 0, 1e-20, 0.3, 0.5, 1, 1.5, 2, 30, np.inf, np.nan])
MATRIX = np.random.default_rng(0).normal(size=(4, 3))


def in_balls(function, *arguments, effort=1e7):
    jaxpr = jax.make_jaxpr(function)(*arguments)
    with ctx.workprec(256), np.errstate(all="ignore"):
        balls = Balls(effort)
        return balls.run(jaxpr, *map(balls.constant, arguments, jaxpr.in_avals))


@pytest.mark.parametrize(
    "function",
    [
        *(
            getattr(jnp, name)
            for name in "exp exp2 expm1 log log1p sqrt cbrt tanh sin cos tan sign abs square".split()
        ),
        *(
            getattr(jnp, name)
            for name in "floor ceil round arcsin arccos arctan arctanh isfinite isnan".split()
        ),
        *(getattr(special, name) for name in "erf erfc erfinv ndtr entr expit".split()),
        lax.rsqrt,
        lax.round,
        jax.nn.softplus,
        lambda x: x**-2,
        lambda x: x**0,
    ],
)
def test_functions_of_one_ball_agree_with_floats_at_the_edges_too(function):
    assert_allclose(in_balls(function, SPECIAL)[0].astype(float), function(SPECIAL), rtol=1e-13)


@pytest.mark.parametrize(
    "function",
    [
        jnp.add,
        jnp.multiply,
        jnp.divide,
        jnp.maximum,
        jnp.minimum,
        jnp.less_equal,
        jnp.not_equal,
        jnp.logaddexp,
    ],
)
def test_functions_of_two_balls(function):
    pair = SPECIAL[:, None], SPECIAL[None, :]
    assert_allclose(in_balls(function, *pair)[0].astype(float), function(*pair), rtol=1e-13)


def countdown(x):
    return lax.while_loop(lambda y: y > 0.1, lambda y: y / 2, x)


PROGRAMS = {
    "powers": lambda a: [
        a ** jnp.arange(3),
        jnp.abs(a) ** a,
        (0 * a) ** jnp.arange(3.0),
        a % 0.7,
        jnp.arctan2(a, a[::-1]),
    ],
    "special": lambda a: [
        *(
            f(a)
            for f in (
                special.gammaln,
                special.digamma,
                special.i0e,
                special.i1e,
                jnp.sinh,
                jnp.cosh,
                jnp.arcsinh,
            )
        ),
        *(f(1 + a**2, jnp.abs(a)) for f in (special.gammainc, special.gammaincc, special.zeta)),
        special.betainc(2.0, 1 + a**2, jax.nn.sigmoid(a)),
        special.polygamma(2, a**2),
        jnp.arccosh(1 + a**2),
    ],
    "moves": lambda a: [
        a.T[::2],
        jnp.pad(a, 1),
        jnp.tile(a, (2, 1)),
        *jnp.split(a, 2),
        jnp.stack(jnp.unstack(a), 1),
        jnp.roll(a, 1),
    ],
    "indexing": lambda a: [
        a[jnp.argsort(a[:, 0])],
        a[a[:, 1].argmax()],
        a.at[jnp.array([1, 9])].get(mode="fill"),
        jnp.diag(a[0]),
    ],
    "scatters": lambda a: (
        [getattr(a.at[jnp.array([0, 2, 0, 7]), 1], how)(a[:, 0]) for how in ("add", "multiply", "max", "min")]
        + [a.at[1].set(0), lax.dynamic_update_slice(a, a[:2, :2], (3, 0))]
    ),
    "reductions": lambda a: [
        a.sum(),
        a.prod(0),
        a.max(1),
        a.cumsum(0),
        lax.cummin(a, 1, reverse=True),
        a[:0].sum(0),
        (a > 0).any(0),
    ],
    "ranks": lambda a: [
        jnp.sort(a, 0),
        *lax.top_k(a, 2),
        a.argmin(0),
        jnp.median(a),
        jnp.searchsorted(jnp.sort(a[0]), a[1]),
    ],
    "products": lambda a: [
        a @ a.T,
        jnp.einsum("ij,ij->j", a, a),
        jnp.einsum("ij,kj->jki", a, a),
        a[0] @ a[1],
    ],
    "linear algebra": lambda a: [
        jnp.linalg.solve(a[:3], a[1:]),
        jnp.linalg.cholesky(a.T @ a),
        jnp.linalg.det(a @ a.T + jnp.eye(4)),
        jnp.linalg.eigvalsh(a.T @ a),
        jnp.linalg.pinv(a),
        jnp.linalg.pinv(a.T),
        linalg.solve_triangular(a[:3], a[1:], trans=1),
        lax.linalg.triangular_solve(a[:3], a, left_side=False, lower=True),
    ],
    "loops": lambda a: [
        *lax.scan(lambda total, row: (total + row @ a[0], total), 0.0, a, reverse=True),
        lax.cond(a[0, 0] > 0, jnp.sin, jnp.cos, a),
        jax.vmap(countdown)(a[:, 0] ** 2),
        jax.grad(jax.checkpoint(lambda x: jax.nn.softmax(x)[0, 0]))(a),
    ],
    "whole numbers": lambda a: [
        (k := (9 * a).astype(int)) // 4,
        k % 4,
        k**3,
        k & 5,
        k << 2,
        k >> 1,
        jnp.clip(k, -2, 3),
        3 ** abs(k),
    ],
    "keys": lambda a: [
        a * jax.random.normal(key := jax.random.key(0), a.shape),
        jax.random.randint(key, (5,), 0, 9),
        lax.map(jax.random.uniform, jax.random.split(key, 3)),
    ],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_whole_programs_in_every_arithmetic(name):
    program = PROGRAMS[name]
    expected, jaxpr, wholes = jax.jit(program)(MATRIX), jax.make_jaxpr(program)(MATRIX), Wholes()
    widened = jax.jit(lambda a: list(map(wholes.number, wholes.run(jaxpr, a))))(MATRIX)
    errors = Rounding(program, (MATRIX,), 1, 0)(rows_of(MATRIX[None]), 1)
    for floats, balls, wide, error in zip(expected, in_balls(program, MATRIX), widened, errors, strict=True):
        assert_allclose(balls.astype(float), floats, rtol=1e-11, atol=1e-14)
        assert_allclose(wide, floats, rtol=1e-13, atol=1e-15)
        assert not np.any(error > 1e-11 * np.abs(floats) + 1e-13)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (1 - jnp.cos(x)) / x**2,
        lambda x: jnp.exp(x) - 1,
        lambda x: jnp.sum(x * np.cos(np.arange(710)) + 1) - 710,
    ],
)
def test_the_estimate_of_rounding_is_near_the_real_error(function):
    x = np.geomspace(1e-6, 1e-3, 24)
    exact = np.array([float(in_balls(function, one)[0]) for one in x])
    ratio = np.abs(jax.jit(jax.vmap(function))(x) - exact) / Rounding(function, (x[0],), 24, 0)(
        rows_of(x), 24
    )
    assert 0.02 < ratio.max() < 16


def fibonacci(n):
    return lax.fori_loop(0, n, lambda _, pair: (pair[1], pair[0] + pair[1]), (0, 1))[0]


@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (lambda n: n**10, 100**10),
        (lambda n: 2**n, 2**100),
        (lambda n: (1 << n) // 3, 2**100 // 3),
        (lambda n: jnp.prod(jnp.arange(1, 31), where=jnp.arange(30) < n), math.factorial(30)),
        (lambda n: jnp.maximum(n**10, 5) * (n**10 > n**9), 100**10),
        (fibonacci, 354_224_848_179_261_915_075),
    ],
)
def test_whole_numbers_do_not_wrap(function, exact):
    jaxpr, ranges, wholes = jax.make_jaxpr(function)(np.int64(100)), Ranges(), Wholes()
    ranges.run(jaxpr, Ends(1, 100))
    assert ranges.may_wrap
    (result,) = wholes.run(jaxpr, wholes.constant(100, jaxpr.in_avals[0]))
    assert float(result.value) == pytest.approx(exact, rel=1e-12, abs=0)
    assert float(in_balls(function, np.int64(100))[0].item()) == pytest.approx(exact, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    "function",
    [
        lambda n: n**9 + 2 ** (n // 10 * 0 + 5),
        lambda n: lax.fori_loop(0, n, lambda k, total: total + n * n, 0),
    ],
)
def test_whole_numbers_that_cannot_wrap_are_left_alone(function):
    ranges = Ranges()
    ranges.run(jax.make_jaxpr(function)(np.int64(1)), Ends(1, 100))
    assert not ranges.may_wrap


def test_what_balls_cannot_do_is_named():
    with pytest.raises(NoBallForm, match="complex"):
        in_balls(jnp.fft.fft, MATRIX)
    with pytest.raises(TooCostly):
        in_balls(lambda x: lax.while_loop(lambda y: y > 0, lambda y: y / 2, x), 1.0, effort=1e5)
