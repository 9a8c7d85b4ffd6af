"""`guess`, on simulations whose formulas are known, and on ones that have none."""

import json
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sympy
from jax import random

import jaxbias as jb
from jaxbias.engine.claims.catalogue import select_one
from jaxbias.engine.discover.numbers import exact_number
from jaxbias.engine.discover.search import Search
from jaxbias.engine.discover.table import Table
from jaxbias.engine.discover.text import Feature, as_function, as_python, evaluated

X = {"x": jb.Range(0.5, 3.0)}
a, b, c, d = VARIABLES = [Feature.of(name, positive=True) for name in "abcd"]


def repeated(step, times, start):
    return jax.lax.fori_loop(0, times, lambda _, state: step(state), start)


def table_of(formula, seed=0, low=1, high=3):
    x = np.random.default_rng(seed).uniform(low, high, (512, len(VARIABLES)))
    y, *slopes = (
        np.broadcast_to(evaluated(each, dict(zip(VARIABLES, x.T, strict=True))), len(x))
        for each in (formula, *map(formula.diff, VARIABLES))
    )
    return Table(VARIABLES, x, y, np.array(slopes, float).T)


@pytest.mark.parametrize(
    "formula",
    [
        a * b / (4 * sympy.pi * c**2),
        (a * b + c * d) / (a + c),
        d / sympy.sqrt((a - b) ** 2 + c**2),
        sympy.exp(-((a - b) ** 2) / (2 * c**2)) / c,
        a / (sympy.exp(b * c / d) - 1),
        a * sympy.sin(b * c / 2) ** 2,
        a * b * sympy.log(c / d),
        sympy.asin(a / (b * c + 3)),
        0.37 * a ** sympy.Rational(3, 2),
    ],
    ids=str,
)
def test_a_formula_is_recovered_and_its_python_is_right_outside_the_range(formula):
    with np.errstate(all="ignore"):
        found = next(Search(table_of(formula), 600).formulas())
    wider, function = table_of(formula, 1, 2, 4), as_function(f"lambda a, b, c, d: {as_python(found)}")
    with jax.enable_x64(True):
        assert np.asarray(function(*wider.x.T)) == pytest.approx(wider.y, rel=1e-11)


def test_a_random_number_is_seldom_taken_for_a_known_one():
    numbers = np.random.default_rng(0).uniform(0.1, 10, 1000).tolist()
    assert sum(not exact_number(number, 2e-10).is_Float for number in numbers) <= 1


@pytest.mark.parametrize(
    ("over", "observed", "python"),
    [
        (X | {"T": jb.Integers(0, 9)}, lambda x, T: repeated(lambda y: y / (1 + x), T, 1.0), "1/(x + 1)**T"),
        (
            X | {"v": jb.Box(0.0, 1.0, 20)},
            lambda x, v: jnp.square(v - x).sum(),
            "(v @ v) - 2*v.sum()*x + 20*x**2",
        ),
        ({"n": jb.Sizes(1)}, lambda n: jnp.arange(n).sum(), "n*(n - 1)/2"),
        (X | {"unused": jb.Simplex(30)}, lambda x, unused: unused.sum() * 0 + 7, "7"),
        (X, lambda x, key: (x * random.uniform(key)) ** 2, "x**2/3"),
    ],
)
def test_a_simulation_gets_its_formula(over, observed, python):
    (best,) = jb.guess(jb.Claim("s", "", over, observed)).formulas
    assert best.python == python and best.verdict in ("proved", "holds")
    assert jb.verify(eval(f"jb.Claim('s', '', over, observed, {best.paste})")).verdict == "holds"


def test_a_formula_gets_its_limit_at_an_end():
    (best,) = jb.guess(replace(select_one("position.recent-mass").claim, relation=None), seconds=600).formulas
    assert best.verdict in ("holds", "proved") and best.python.startswith("jnp.where(alpha == 0, K/n, ")


def test_plain_python_and_one_entry_of_an_array():
    simulation = jb.Claim("s", "", X, lambda x: np.array([0, 1 / (1 + x)]), traced=False)
    assert [(own.python, own.verdict) for own in jb.guess(simulation, index=1).formulas] == [
        ("1/(x + 1)", "holds")
    ]


@pytest.mark.parametrize("id", ["lambert", "narrow-range", "nearly-a-square"])
def test_a_close_approximation_is_not_offered(root, id):
    found = jb.guess(f"{root}/benchmarks/formless.py::{id}", seconds=600)
    assert (
        not found.formulas
        and not found.ok
        and "No formula found" in str(found)
        and found.tried[0] in str(found)
    )


def test_a_curve_through_a_few_whole_numbers_is_not_offered():
    primes = jb.Claim("s", "", X | {"k": jb.Integers(0, 4)}, lambda x, k: x * jnp.array([2, 3, 5, 7, 11])[k])
    assert not jb.guess(primes, seconds=3).formulas


def test_noise_that_hides_any_formula_is_named():
    found = jb.guess(
        jb.Claim("s", "", X, lambda x, key: jnp.sin(x) + 300 * jnp.sinh(random.normal(key))), seconds=0
    )
    assert not found.formulas and "noise hides any" in str(found)


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (jb.Claim("s", "", X, lambda x: x, jb.at_least(0)), "already says that observed is at least"),
        (jb.Claim("s", "", {"v": jb.Box(0.0, 1.0, 12)}, lambda v: v.prod()), "depends on 12 numbers"),
        (jb.Claim("s", "", X | {"how": jb.Choice("a", "b")}, lambda x, how: x), "`how` is no number"),
        (jb.Claim("s", "", X, lambda x: x * jnp.ones(2)), "--index 0"),
        (jb.Claim("s", "", X, lambda x: jnp.log(-x)), "NaN"),
        (jb.Claim("s", "", X, lambda x: x, assume=lambda x: x < 0), "too few points"),
        (jb.Claim("s", "", X, lambda x: float(x)), "traced=False"),
    ],
)
def test_bad_input_names_its_cause(claim, words):
    with pytest.raises(jb.InputError, match=words):
        jb.guess(claim)


@pytest.mark.parametrize("command", [jb.verify, jb.prove, jb.falsify, jb.tighten, jb.repair])
def test_a_simulation_is_no_claim_to_check(command):
    with pytest.raises(jb.InputError, match=r"has no relation.*jaxbias guess"):
        command(jb.Claim("s", "", X, lambda x: x, None))


def test_the_commands_pick_their_own_claim_from_a_file(cli, tmp_path):
    (tmp_path / "day.py").write_text(
        "import jaxbias as jb\n"
        "over = {'x': jb.Range(0.0, 2.0)}\n"
        "simulation = jb.Claim('simulation', '', over, lambda x: x * x)\n"
        "claim = jb.Claim('claim', '', over, lambda x: x * x, jb.at_most(lambda x: x))\n"
    )
    guessed, repaired = (cli(verb, "day.py", "--json", "--out", verb) for verb in ("guess", "repair"))
    assert guessed.code == repaired.code == 0
    assert json.loads(guessed.out)["formulas"][0].items() >= {"python": "x**2", "latex": "x^{2}"}.items()
    assert json.loads(repaired.out)["hypotheses"][0].items() >= {"python": "x <= 1", "kept": 1}.items()
    assert "<msup>" in (tmp_path / "guess" / "report.html").read_text()
