import math

import jax.numpy as jnp
import numpy as np
import pytest
from jax.random import normal, uniform

import jaxbias as jb
from jaxbias.engine.tighten.fitted_order import fitted_order

UNIT = {"x": jb.Range(0.0, 1.0)}
SCALE = {"s": jb.Range(1.0, 2.0, points=2)}


def tighten(observed, relation, over=UNIT, **options):
    return jb.tighten(jb.Claim("a", "", over, observed, relation, **options))


def kantorovich(A, x):
    return (x @ A @ x) * (x @ np.linalg.solve(A, x))


@pytest.mark.parametrize(
    ("observed", "relation", "over", "options", "constant"),
    [
        (lambda x: jnp.sin(x), jb.at_least(lambda x: x), {"x": jb.Range(0.0, math.pi / 2)}, {}, 2 / math.pi),
        (lambda x: 1 - jnp.cos(x), jb.at_most(lambda x: x * x), UNIT, {}, 1 / 2),
        (lambda x: -x * x, jb.at_most(lambda x: -2 * x), {"x": jb.Range(1.0, 2.0)}, {}, 1 / 2),
        (lambda n: n ** (1 / n), jb.at_most(1), {"n": jb.Integers(1, 1000, points=5)}, {}, 3 ** (1 / 3)),
        (lambda Q: abs(Q).sum(), jb.at_most(1), {"Q": jb.Orthogonal(3)}, {}, 5),
        (
            lambda v: v[0] + 2 * v[1],
            jb.at_most(1),
            {"v": jb.Box(0, 2, 2)},
            {"assume": lambda v: v @ v <= 1},
            5**0.5,
        ),
        (
            lambda L, h: h * (1 - h * L),
            jb.at_most(lambda L: 1 / L),
            {"L": jb.Range(0.1, 10.0), "h": jb.Range(0.0, lambda L: 0.9 / L)},
            {},
            1 / 4,
        ),
        (
            kantorovich,
            jb.at_most(1),
            {"A": jb.PositiveDefinite(2, 1, 9), "x": jb.Sphere(2)},
            {"traced": False},
            25 / 9,
        ),
    ],
)
def test_known_constants(observed, relation, over, options, constant):
    assert tighten(observed, relation, over, **options).constant == pytest.approx(constant, rel=1e-5)


def test_the_point_attains_it_and_the_answer_is_called_one_sided():
    over = {"n": jb.Choice(2, 5, 3), "x": jb.Range(0.0, 3.0)}
    found = tighten(lambda n, x: jnp.array([0, n * x * jnp.exp(-x)]), jb.at_most(1), over)
    assert found.at == pytest.approx({"n": 5, "x": 1}, rel=1e-4)
    assert found.constant == pytest.approx(5 / math.e)
    assert found.to_dict()["index"] == [1]
    assert "only one side" in repr(found)


@pytest.mark.parametrize(
    ("observed", "over", "words"),
    [
        (lambda x: 1 + x, UNIT, "the formula is 0"),
        (lambda x: jnp.sqrt(x), UNIT, "still growing"),
        (lambda x: jnp.sin(x), {"x": jb.Range(-1.0, 1.0)}, "changes sign"),
        (lambda x: jnp.log(x - 0.5), UNIT, "error: At x=0"),
    ],
)
def test_where_there_is_no_constant_it_says_why(observed, over, words):
    found = tighten(observed, jb.at_most(lambda x: x), over)
    assert not found.ok
    assert words in repr(found)


@pytest.mark.parametrize(
    ("observed", "relation", "constant"),
    [
        (lambda s, key: abs(s * normal(key)), jb.at_most(lambda s: s * s), math.sqrt(2 / math.pi)),
        (lambda s, key: s * uniform(key), jb.at_least(1, probability=0.75), 1 / 4),
    ],
)
def test_a_random_claims_constant_has_an_interval(observed, relation, constant):
    found = tighten(observed, relation, SCALE)
    assert found.constant == pytest.approx(constant, rel=0.005)
    assert 0 < found.interval[1] - found.interval[0] < 0.01 * constant


def test_an_approximation_gets_its_constant_and_its_order(tmp_path):
    found = tighten(
        lambda x: jnp.sin(x),
        jb.approximates(lambda x: x, small="x", order=2),
        {"x": jb.Range(1e-9, 1.0, log=True)},
    )
    assert found.constant == pytest.approx(1 - math.sin(1))
    assert 2.98 < found.order_interval[0] < 3 < found.order_interval[1] < 3.02
    assert {path.name for path in (found.save(tmp_path) / "figures").iterdir()} == {"a.pdf", "a.order.pdf"}


@pytest.mark.parametrize("next_term", [-0.5, 0.0, 2.0])
def test_the_orders_interval_covers_a_slope_that_is_still_drifting(next_term):
    sizes = 2.0 ** np.arange(-7, -1)
    errors = sizes**1.5 * (1 + next_term * sizes)
    order = fitted_order(sizes, errors, 1e-9 * errors)
    assert 1.2 < order.low <= 1.5 <= order.high < 1.9
    assert fitted_order(sizes, errors, errors) is None


def test_the_command(cli):
    done = cli("tighten", "published.entropy-floor", "--set", "T=3", "--json", "--out", "run")
    assert (done.code, done.json["constant"], done.json["at"]["T"]) == (0, pytest.approx(1), 3)
    data = jb.load_run("run").data("published.entropy-floor")
    assert (data.bounded >= data.scale * (1 - 1e-12)).all()
    assert cli("tighten", "published.rope-relative").refused("needs a bound")


@pytest.mark.parametrize(
    ("formula", "words"),
    [(lambda key: 3 + 3 * normal(key), "changes sign from draw to draw"), (0, "is 0 on the whole grid")],
)
def test_a_formula_that_no_constant_scales(formula, words):
    found = tighten(lambda key: uniform(key), jb.at_most(formula, probability=0.7), {})
    assert found.constant is None
    assert words in repr(found)


@pytest.mark.parametrize(
    ("observed", "constant"),
    [
        (lambda x: x**1.1, None),
        (lambda x: x * x, None),
        (lambda x: x + x**1.5, 1),
        (lambda x: jnp.expm1(x), 1),
    ],
)
def test_a_ratio_that_tends_to_0_has_no_positive_constant(observed, constant):
    found = tighten(observed, jb.at_least(lambda x: x))
    assert found.constant == (constant and pytest.approx(constant, rel=1e-5))
    assert found.ok == bool(constant) != ("No positive constant" in repr(found))
