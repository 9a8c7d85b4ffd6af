"""`repair`, on false claims whose missing hypothesis or constant is known."""

from dataclasses import replace

import jax.numpy as jnp
import pytest

import jaxbias as jb
from jaxbias.engine.claims.catalogue import select_one

pytestmark = pytest.mark.long

X = {"x": jb.Range(0.0, 2.0)}


@pytest.mark.parametrize(
    ("id", "python"),
    [
        ("heavy-ball", "eta <= 2*(beta + 1)"),
        ("powers-of-two", "n >= 4"),
        ("entropy-rises", "p <= 1/2"),
        ("square-shrinks", "abs(x).max() <= 1"),
        ("sigmoid-slope", "1/4"),
        ("gauss", "formula/2"),
    ],
)
def test_the_first_offer_is_the_known_one(root, id, python):
    claim = select_one(f"{root}/benchmarks/overreaching.py::{id}").claim
    best = jb.repair(claim).offers[0]
    assert best.python == python and (best.kept or 1) > 0.99
    if "formula" not in python:
        pasted = eval(
            f"replace(claim, {best.paste})", {"claim": claim, "replace": replace, "jb": jb, "jnp": jnp}
        )
        assert (jb.prove if best.verdict == "proved" else jb.verify)(pasted).verdict == best.verdict


def test_two_borders_and_a_hypothesis_that_it_had():
    over = X | {"y": jb.Range(-1.0, 1.0)}
    claim = jb.Claim(
        "c", "", over, lambda x, y: y * (x - 0.5) * (x - 1.25), jb.at_most(0.0), assume=lambda y: y - 0.1
    )
    best = jb.repair(claim).hypotheses[0]
    assert best.kept == 1 and {part.strip("()") for part in best.python.split(" & ")} == {
        "x >= 1/2",
        "x <= 5/4",
    }
    assert jb.verify(best.claim, over={"y": -1.0}).points == 0


def test_a_wrong_formula_is_guessed_again():
    claim = jb.Claim("c", "", X, lambda x: (1 + x) ** 2, jb.equals(lambda x: 1 + x * x))
    assert [own.python for own in jb.repair(claim).offers] == ["(x + 1)**2"]


def test_finding_nothing_is_a_result(tmp_path):
    found = jb.repair(
        jb.Claim("c", "", X | {"y": jb.Range(0.0, 1.0)}, lambda x, y: y - x, jb.increasing("x"))
    )
    assert not found.offers and not found.ok
    assert "No repair found" in (found.save(tmp_path / "run") / "report.html").read_text()


@pytest.mark.parametrize(
    ("observed", "relation", "words"),
    [
        (lambda x: x, jb.at_most(2.0), "nothing to repair"),
        (lambda x: float(x), jb.at_most(1.0), "this one is error"),
        (lambda x: x, jb.approximates(0.0, small="x", order=2), "tighten"),
    ],
)
def test_bad_input_names_its_cause(observed, relation, words):
    with pytest.raises(jb.InputError, match=words):
        jb.repair(jb.Claim("c", "", {"x": jb.Range(0.01, 2.0, log=True)}, observed, relation))
