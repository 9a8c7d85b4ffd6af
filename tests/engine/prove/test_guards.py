"""Faults planted in our reading. Each gives a false verdict without its guard, and `inconclusive` with it."""

import jax.numpy as jnp
import pytest
from flint import arb, fmpq

import jaxbias as jb
from jaxbias.engine.evaluation.arithmetic import ball_numbers
from jaxbias.engine.meaning import entrywise
from jaxbias.engine.meaning.literals import read
from jaxbias.engine.prove import prover
from jaxbias.engine.prove.guards import Guard
from jaxbias.engine.prove.kernel import entries, functions, statement
from jaxbias.engine.prove.kernel.unfolding import Unfolding

X, XY = {"x": jb.Range(0.0, 1.0)}, {"x": jb.Range(0.0, 1.0), "y": jb.Range(1.0, 2.0)}


def swapped_variables(patch):
    call = Unfolding.__call__
    patch.setattr(
        Unfolding,
        "__call__",
        lambda own, jaxpr, inputs, *more: call(own, jaxpr, [inputs[1], inputs[0], *inputs[2:]], *more),
    )


def swapped_in_the_earlier_case(patch):
    earlier, (x, y) = statement._Earlier, map(entries.terms.variable, (0, 1))

    def swapped(label, observed, *more):
        observed = observed.copy()
        observed[()] = entries.Partial(statement.substituted(observed[()].value, {0: y, 1: x}), True)
        return earlier(label, observed, *more)

    patch.setattr(statement, "_Earlier", swapped)


def dropped_floor(patch):
    patch.setattr(entries, "floor", lambda x: x)


def wrong_literal(patch):
    patch.setattr(
        entrywise, "read", lambda x: read(x)._replace(centre=fmpq(3, 10)) if x == 0.3000001 else read(x)
    )


def wrong_rule(patch):
    patch.setattr(functions, "SIN", functions.COS)


def wrong_comparison(patch):
    comparison = entries.comparison
    patch.setattr(entries, "comparison", lambda how: comparison({">": "<"}.get(how, how)))


def one_point_for_two(patch):
    patch.setattr(statement, "substituted", lambda root, values: root)


FAULTS = {
    swapped_variables: (XY, lambda x, y: x - y, jb.at_least(0)),
    swapped_in_the_earlier_case: (
        {"n": jb.Choice(1, 2), **XY},
        lambda n, x, y: y if n == 1 else x,
        jb.increasing("n"),
    ),
    dropped_floor: (X, lambda x: jnp.floor(3 * x), jb.equals(lambda x: 3 * x)),
    wrong_literal: (X, lambda x: 0.3000001 * x, jb.at_most(lambda x: 0.3 * x)),
    wrong_rule: (X, lambda x: jnp.sin(x), jb.at_least(0.5)),
    wrong_comparison: (X, lambda x: x, jb.at_most(0.5), lambda x: x > 0.5),
    one_point_for_two: (X, lambda x: jnp.floor(-3 * x), jb.increasing("x")),
}


def claim_of(over, observed, relation, assume=None):
    return jb.Claim("false", "", over, observed, relation, assume=assume)


@pytest.mark.parametrize("plant", FAULTS, ids=lambda plant: plant.__name__)
def test_a_planted_fault_ends_in_inconclusive(proof, monkeypatch, plant):
    claim = claim_of(*FAULTS[plant])
    assert proof(claim).verdict == "refuted"
    plant(monkeypatch)
    result = proof(claim)
    assert result.verdict == "inconclusive" and "report it as a bug" in result.reason, result
    assert result.proved_statement is None and jb.prove(claim).verdict != "proved"
    monkeypatch.setattr(Guard, "fault", lambda _: None)
    assert proof(claim).verdict == "proved"


def test_a_confirmed_counterexample_is_never_overruled(monkeypatch):
    monkeypatch.setattr(prover.Prover, "_by_proof", lambda *_: pytest.fail("a proof was tried"))
    assert jb.prove(claim_of(X, lambda x: x, jb.at_most(0.5))).verdict == "refuted"


def test_a_counterexample_of_a_proof_is_replayed(proof, monkeypatch):
    wrong_rule(monkeypatch)
    result = proof(claim_of(X, lambda x: jnp.sin(x), jb.at_most(0.9)))
    assert result.verdict == "inconclusive" and "report it as a bug" in result.reason


@pytest.mark.parametrize("verb", [jb.verify, jb.falsify])
def test_a_miss_that_only_our_balls_see_is_no_refutation(monkeypatch, verb):
    monkeypatch.setitem(ball_numbers.FUNCTIONS, "sin", lambda _, x: arb.sin(x) + 0.5)
    result = verb(claim_of(X, lambda x: jnp.sin(x), jb.at_most(lambda x: x)))
    assert result.verdict == "inconclusive"
    assert verb is jb.falsify or "report it as a bug" in result.reason


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (
            (X, lambda x: x * (1 + 2.0**-60), jb.at_most(lambda x: x)),
            "For x: every real number from 0 to 1. x ≤ x.",
        ),
        ((X, lambda x: jnp.exp(x), jb.increasing("x", strict=True)), "exp(x′) > exp(x), where x′ > x."),
        (
            (XY, lambda x, y: x / y, jb.at_most(0.5, atol=0.1), lambda x: x <= 0.5),
            "x/y ≤ 0.5, where x ≤ 0.5, to atol = 0.1.",
        ),
        (
            ({"n": jb.Integers(1, 3), **X}, lambda n, x: x**n, jb.at_most(1)),
            "The last of 3 goals, at n=3, is x^3 ≤ 1.",
        ),
        (({"p": jb.Simplex(2)}, lambda p: p[0], jb.at_most(1)), "where p = [−p[1] + 1, p[1]]."),
        (({"v": jb.Box(0, 1, 99)}, lambda v: v.sum(), jb.at_least(0)), "… ≥ 0."),
    ],
)
def test_the_statement_that_was_proved_is_printed(parts, text):
    assert jb.prove(claim_of(*parts)).to_dict()["claims"][0]["proved_statement"].endswith(text)
