"""A claim is about its whole domain, so `verify` looks at the edges and between the points too."""

import jax
import jax.numpy as jnp
import pytest
from jax.scipy.special import entr

import jaxbias as jb


def test_a_corner(check):
    result = check(lambda z: jax.nn.softmax(z).max(), jb.at_most(0.7), {"z": jb.Box(-2.0, 2.0, 16)})
    assert sorted(result.counterexample["z"]) == [-2] * 15 + [2]
    assert (result.points, result.data.margin.size) == (64, 64)
    assert result.data.margin.min() > 0


@pytest.mark.parametrize(("relation", "largest"), [(jb.at_least(0.5), 1), (jb.at_most(2.48), 1 / 12)])
def test_a_vertex_and_the_centre(check, relation, largest):
    result = check(lambda p: entr(p).sum(), relation, {"p": jb.Simplex(12)})
    assert max(result.counterexample["p"]) == pytest.approx(largest)


@pytest.mark.parametrize(
    ("observed", "relation", "over"),
    [
        (lambda x: x * jnp.exp(-x), jb.at_most(0.3678), {"x": jb.Range(0.0, 13.0)}),
        (lambda x: jnp.sin(16 * jnp.pi * x), jb.equals(0.0), {"x": jb.Range(0.0, 1.0)}),
        (lambda x: x + jnp.sin(32 * jnp.pi * x) / 90, jb.increasing("x"), {"x": jb.Range(0.0, 1.0)}),
        (lambda n: (n - 437) ** 2, jb.at_least(100), {"n": jb.Integers(0, 1000, points=5)}),
        (
            lambda v: jnp.sum((v - jnp.linspace(0, 0.9, 12)) ** 2),
            jb.at_least(1e-3),
            {"v": jb.Box(-1.0, 1.0, 12)},
        ),
        (
            lambda x, key: jnp.sin(2 * jnp.pi * x) + jax.random.normal(key),
            jb.equals(0.0),
            {"x": jb.Range(0.0, 1.0, points=3)},
        ),
    ],
    ids=["a peak", "a wave", "a dip", "a whole number", "a bowl", "a mean"],
)
def test_a_miss_between_the_points_is_found_drawn_and_replayed(tmp_path, observed, relation, over):
    claim = jb.Claim("between", "", over, observed, relation)
    result = jb.verify(claim)
    assert result.verdict == "refuted"
    assert "Off the grid" in result.reason
    assert (result.save(tmp_path) / "figures" / "between.pdf").exists()
    again = eval(result.to_dict()["claims"][0]["replay_counterexample"], {"jb": jb, "claim": claim})
    assert (again.verdict, again.counterexample) == ("refuted", result.counterexample)


@pytest.mark.parametrize(
    ("observed", "relation", "axis"),
    [
        (lambda x: jnp.ceil(x) - jnp.floor(x), jb.equals(1.0), jb.Range(0.3, 2.9)),
        (lambda x: jnp.abs(jnp.sign(x)), jb.equals(1.0), jb.Range(-1.0, 2.0)),
        (lambda x: x - jnp.clip(x, -0.1, 0.1), jb.increasing("x", strict=True), jb.Range(-10.0, 13.0)),
        (lambda x: x + jnp.exp(-100 * (x - 3.3) ** 2), jb.increasing("x"), jb.Range(0.0, 20.0)),
        (lambda x: -jnp.log(x[0]), jb.at_most(50.0), jb.Simplex(3)),
    ],
    ids=["a round number", "zero", "a plateau", "a narrow dip", "near a face"],
)
def test_small_places_where_claims_break(check, observed, relation, axis):
    assert check(observed, relation, {"x": axis}).verdict == "refuted"


@pytest.mark.parametrize(("bound", "verdict"), [(1 / 8, "holds"), (0.1245, "refuted")])
def test_the_descent_follows_the_edge_of_the_hypotheses(check, bound, verdict):
    over = dict.fromkeys("xy", jb.Range(0.0, 0.9, points=4))
    assert (
        check(lambda x, y: x * y, jb.at_most(bound), over, assume=lambda x, y: 1 - x - 2 * y).verdict
        == verdict
    )


@pytest.mark.parametrize(
    ("observed", "over"),
    [
        (lambda v: v[0] / jnp.linalg.norm(v), jb.Box(-1.0, 1.0, 4)),
        (lambda v: -jnp.sum(v * jnp.log(v)) / 2, jb.Simplex(4)),
    ],
)
def test_nan_on_a_face_that_we_added_is_only_noted(check, observed, over):
    result = check(observed, jb.at_most(1.0), {"v": over})
    assert result.verdict == "holds"
    assert "undefined at" in result.strength


def test_nan_around_a_corner_is_an_error_and_an_overflow_there_is_not(check):
    over = {"v": jb.Box(0.0, 1.0, 20)}
    assert check(lambda v: jnp.sqrt(19 - v.sum()), jb.at_least(0.0), over).verdict == "error"
    assert check(lambda v: jnp.exp(40 * v.sum()), jb.at_least(1.0), over).verdict == "holds"


def test_many_axes_and_a_long_line_cost_few_more_points(check):
    many = {f"x{at}": jb.Range(0.0, 1.0, points=2) for at in range(14)}
    assert check(lambda **x: sum(x.values()), jb.at_most(14.0), many).searched < 2**15
    long = {"x": jb.Range(0.0, 1.0, points=50_000), "v": jb.Box(0.0, 1.0, 9, points=2)}
    assert check(lambda x, v: x * v.sum(), jb.increasing("x"), long).searched < 10**5


def test_a_singular_matrix_that_the_search_reaches_is_no_miss(check):
    over = {"a": jb.Box(-1.0, 1.0, (4, 4)), "b": jb.Box(-1.0, 1.0, 4)}
    assert check(lambda a, b: a @ jnp.linalg.solve(a, b), jb.equals(lambda b: b), over).verdict == "holds"
