import runpy
from pathlib import Path

import jax
import pytest

import jaxbias as jb
from jaxbias.engine.prove.prover import Prover

pytestmark = pytest.mark.long

CLAIMS = runpy.run_path(str(Path(__file__).parent / "as_printed.py"))["CLAIMS"]
FOUND_BY_SEARCH = "refuted.irrational-point", "refuted.past-a-thousand"


def owed(*words):
    claims = [claim for claim in CLAIMS if claim.id.partition(".")[0] in words]
    return pytest.mark.parametrize("claim", claims, ids=lambda claim: claim.id)


@owed("proved", "refuted", "inconclusive", "error")
def test_it_gets_what_it_is_owed(claim):
    result = Prover(claim, 0, 600).run(search=claim.id in FOUND_BY_SEARCH)
    assert result.verdict == claim.id.partition(".")[0] and "bug" not in result.reason, result
    assert bool(result.steps) == (result.verdict == "proved")


@owed("refuted", "not-proved")
def test_the_rules_alone_prove_no_false_claim(rules_prove, claim):
    assert not rules_prove(claim, seconds=0.5)


@pytest.mark.parametrize(
    ("observed", "formula", "where"),
    [
        (lambda n: 1.0 * (not isinstance(n, int) or n != 202), 1.0, "at n=202"),
        (
            lambda n, key: jax.random.uniform(key) * (2 if isinstance(n, int) and n > 300 else 1),
            lambda n: jax.numpy.where(jax.numpy.asarray(n) > 300, 1.0, 0.5),
            "A counterexample",
        ),
    ],
)
def test_the_guard_runs_the_first_lengths_and_that_of_a_counterexample(observed, formula, where):
    result = Prover(jb.Claim("c", "", {"n": jb.Sizes(200)}, observed, jb.equals(formula)), 0, 600).run(
        search=False
    )
    assert result.verdict == "inconclusive" and where in result.reason


def test_a_trace_at_a_real_length_does_not_spoil_that_for_every_length():
    claim = jb.Claim(
        "c",
        "",
        {"n": jb.Sizes(1)},
        lambda n: jax.random.normal(jax.random.key(0), (1, n)) ** 2,
        jb.at_least(0.0),
    )
    with jax.enable_x64(True):
        claim.observed(64)
    assert Prover(claim, 0, 600).run(search=False).verdict != "error"
