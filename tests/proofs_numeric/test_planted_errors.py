"""A check that cannot fail shows nothing. Each claim that holds must be refuted once it is made wrong."""

import functools
from dataclasses import replace

import jax
import jax.numpy as jnp
import pytest

import jaxbias as jb
from jaxbias import mechanisms, theory
from jaxbias.engine.claims.relations import Comparison, Monotone
from jaxbias.engine.prove.prover import Prover
from proofs_numeric import CLAIMS

pytestmark = pytest.mark.long

BY_ID = {claim.id: claim for claim in CLAIMS}


def scaled(formula, factor):
    if not callable(formula):
        return formula * factor
    return functools.wraps(formula)(lambda **point: formula(**point) * factor)


def with_planted_error(claim):
    """A formula gains a factor of 1.05, or an order a half. An inequality or a direction is turned round."""
    relation = claim.relation
    if isinstance(relation, Monotone):
        wrong = replace(relation, direction=-relation.direction)
    elif isinstance(relation, Comparison) and relation.side:
        wrong = replace(relation, side=-relation.side)
    elif relation.limit and relation.predicted == 0:
        wrong = replace(relation, order=relation.order + 0.5)
    else:
        wrong = replace(relation, predicted=scaled(relation.predicted, 1.05))
    # Each static choice costs a compilation, and one is enough to show an error. A length of 1 may have no trend.
    first = {
        name: jb.Choice(axis.values[axis.endless])
        for name, axis in claim.over.items()
        if isinstance(axis, jb.Choice) and name != relation.along
    }
    return replace(claim, relation=wrong, over={**claim.over, **first})


@pytest.mark.parametrize(
    "claim",
    [
        pytest.param(claim, id=claim.id, marks=[pytest.mark.slow] * claim.id.startswith("popularity"))
        for claim in CLAIMS
        if claim.expect == "holds"
    ],
)
def test_a_wrong_formula_or_relation_is_refuted(claim):
    result = jb.verify(with_planted_error(claim))
    assert result.verdict == "refuted", result


LOOSE = {"popularity.drift.sampled", "popularity.amplification.sampled", "rollout.collapse.limit"}
BOUNDS = [c for c in CLAIMS if c.expect == "holds" and getattr(c.relation, "side", 0) and c.id not in LOOSE]


@pytest.mark.slow
@pytest.mark.parametrize("claim", BOUNDS, ids=lambda claim: claim.id)
def test_a_bound_is_tight_to_a_factor_of_2(claim):
    tighter = replace(claim.relation, predicted=scaled(claim.relation.predicted, 2.0**claim.relation.side))
    assert jb.verify(replace(claim, relation=tighter)).verdict == "refuted"


@pytest.mark.parametrize("id", sorted(LOOSE))
def test_a_loose_bound_says_so(id):
    assert "loose" in BY_ID[id].notes


def test_an_off_by_one_is_refuted():
    wrong = jb.equals(lambda alpha, K, n: theory.recent_mass(alpha, K, n + 1))
    assert (
        jb.verify(replace(BY_ID["position.recent-mass"], relation=wrong), over={"n": 256}).verdict
        == "refuted"
    )


def test_one_turned_sign_in_the_kept_formula_is_refuted():
    def turned(organic, N, n, r):
        share, start = n / (N + n * 1.0), organic @ organic
        term = start * share * theory.kept_ratio(N, share) ** r / N
        return theory.kept_concentration(start, N, share, r) - 2 * (1 - 1 / N) * term / (
            1 + (1 + 1 / N) * share
        )

    claim = replace(BY_ID["feedback.kept"], relation=jb.equals(turned))
    claim = replace(claim, over={**claim.over, "organic": jb.Simplex(2)})
    result = jb.verify(claim, over={"N": 3, "n": 2, "r": 1, "organic": [0.25, 0.75]})
    assert result.verdict == "refuted"
    assert result.witness["observed"] == pytest.approx(0.77)
    assert result.witness["predicted"] == pytest.approx(0.7642, abs=5e-5)


@pytest.mark.parametrize(
    ("id", "name", "damage"),
    [
        ("position.recent-mass", "recent_mass", lambda real: lambda weights, K: real(weights, K + 1)),
        (
            "popularity.first-step.sampled",
            "train_keys",
            lambda real: lambda key, p, w, **options: real(key, jnp.ones_like(p) / len(p), w, **options),
        ),
        (
            "latent.tail",
            "noisy_logits",
            lambda real: lambda key, mean, factor: real(key, mean, jnp.diag(jnp.linalg.norm(factor, axis=1))),
        ),
        (
            "feedback.fresh.sampled",
            "retrain_fresh",
            lambda real: (
                lambda key, p, share, **options: real(key, p, share=jax.lax.square(share), **options)
            ),
        ),
        (
            "rollout.primacy",
            "rollout_row",
            lambda real: lambda kernels, mixing: real(kernels[:, ::-1, ::-1], mixing, row=2),
        ),
    ],
    ids=[
        "one token too many",
        "tokens drawn evenly",
        "correlation dropped",
        "share squared",
        "attention looks ahead",
    ],
)
def test_a_wrong_mechanism_is_refuted(monkeypatch, id, name, damage):
    monkeypatch.setattr(mechanisms, name, damage(getattr(mechanisms, name)))
    assert jb.verify(BY_ID[id]).verdict == "refuted"


@pytest.mark.parametrize(
    "claim", [claim for claim in CLAIMS if claim.is_provable], ids=lambda claim: claim.id
)
def test_no_planted_error_or_false_claim_is_proved(claim):
    """With no search first, which would hide a false proof behind its counterexample."""
    false = with_planted_error(claim) if claim.expect == "holds" else claim
    assert Prover(false, 0, 30).run(search=False).verdict in ("refuted", "inconclusive")
