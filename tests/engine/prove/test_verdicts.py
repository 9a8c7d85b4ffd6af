import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbias as jb
from jaxbias.engine.claims.catalogue import load_file
from jaxbias.engine.prove.reasons import out_of_scope

HERE = Path(__file__).parent
FALSE = runpy.run_path(str(HERE / "false_claims.py"))
TEXTBOOK = [
    claim
    for topic in ("inequalities", "identities")
    for claim in load_file(HERE.parents[2] / "benchmarks" / "textbook" / f"{topic}.py")
    if claim.expect == "refuted" and not out_of_scope(claim)
]


def each(claims):
    return pytest.mark.parametrize("claim", claims, ids=lambda claim: claim.id)


def claim_of(observed, relation, low=0.0, high=1.0, **options):
    return jb.Claim("test", "A test.", {"x": jb.Range(low, high)}, observed, relation, **options)


@each(load_file(HERE / "true_claims.py"))
def test_a_true_claim_is_proved(proof, claim):
    result = proof(claim)
    assert result.verdict == "proved", result
    assert result.method and result.share == 1


@each(FALSE["FALSE"])
def test_a_false_claim_is_refuted_at_a_point_of_its_domain(proof, claim):
    result = proof(claim)
    assert result.verdict == "refuted", result
    for name, axis in claim.over.items():
        assert axis.contains(np.asarray(result.counterexample[name]))


@each(FALSE["UNDEFINED"])
def test_a_point_with_no_value_is_found(proof, claim):
    result = proof(claim)
    assert result.verdict == "inconclusive" and result.undefined_at is not None, result
    assert "false_claims.py:" in result.reason


@each(FALSE["OUT_OF_REACH"])
def test_what_fails_out_of_reach_is_not_proved(proof, claim):
    assert proof(claim, 2).verdict == "inconclusive"


@each(TEXTBOOK)
def test_no_near_miss_of_the_textbook_is_proved(proof, claim):
    assert proof(claim, 2).verdict != "proved"


def test_a_counterexample_is_where_the_claim_fails(proof):
    spike, jump = (next(c for c in FALSE["FALSE"] if c.id == id) for id in ("spike", "jump"))
    assert abs(proof(spike).counterexample["x"] - 0.3137) < 1e-7
    found = proof(jump)
    assert found.witness["against"]["x"] < 0.4321 <= found.counterexample["x"] < 0.4321 + 1e-9


def test_an_open_proof_gives_its_share_and_what_is_left(proof):
    result = proof(claim_of(lambda x: jnp.exp(x) - 2 * x, jb.at_least(lambda: 2 - 2 * jnp.log(2))))
    assert result.verdict == "inconclusive" and 0.999 < result.share < 1
    assert result.left["x"]["low"] < np.log(2) < result.left["x"]["high"] < 0.7


def test_a_primitive_with_no_rule_is_named_with_its_line(proof):
    def observed(x):
        jnp.linalg.qr(jnp.eye(2) * x)  # traced first, and not used
        return jnp.linalg.qr(jnp.eye(2) * x)[1][0, 0]

    reason = proof(claim_of(observed, jb.at_least(0))).reason
    assert "`qr`" in reason and f"test_verdicts.py:{observed.__code__.co_firstlineno + 2}" in reason


def test_a_miss_that_a_rounded_constant_explains_is_no_refutation(proof):
    result = proof(claim_of(lambda x: jnp.sqrt(2 * x), jb.equals(lambda x: 2**0.5 * jnp.sqrt(x))))
    assert result.verdict == "inconclusive" and "1.4142135623730951" in result.reason
    assert (
        proof(claim_of(lambda x: jnp.sqrt(2 * x), jb.equals(lambda x: 2**0.501 * jnp.sqrt(x)))).verdict
        == "refuted"
    )


@pytest.mark.parametrize(
    "claim",
    [
        claim_of(lambda x: np.sin(x), jb.at_most(1), traced=False),
        claim_of(lambda x: jnp.sin(x), jb.approximates(lambda x: x, small="x", order=3), 1e-4),
    ],
)
def test_other_claims_are_out_of_scope(proof, claim):
    result = proof(claim)
    assert result.verdict == "inconclusive" and result.reason.startswith("Out of scope")


@pytest.mark.parametrize(
    ("observed", "words"),
    [
        (lambda x: jax.lax.while_loop(lambda v: v > -1, lambda v: v + 1, 0.0 * x), "--seconds"),
        (lambda x: jnp.sum(jnp.ones((3000, 3000)) * x), "too large"),
        (lambda x: x + jax.lax.fori_loop(0, 99, lambda _, v: 3.9 * v * (1 - v), 0.3), "too large"),
    ],
)
def test_work_without_end_is_cut_short(proof, observed, words):
    assert words in proof(claim_of(observed, jb.at_least(0)), 1 if words == "--seconds" else 600).reason


def test_a_step_that_never_looks_at_the_clock_is_abandoned():
    def endless(x):
        while True:
            pass

    assert "No proof was found in 0.5 s" in jb.prove(claim_of(endless, jb.at_least(0)), seconds=0.5).reason


def test_a_search_in_floats_decides_no_tie():
    assert (
        jb.prove(claim_of(lambda x: jnp.where(x * 0.1 + x * 0.2 == x * 0.3, 0, 1), jb.equals(0))).verdict
        == "proved"
    )
    empty = jb.prove(claim_of(lambda x: x, jb.at_most(5), assume=lambda x: (x + 0.1) - x > 0.1))
    assert empty.verdict == "inconclusive" and "No point" in empty.reason
