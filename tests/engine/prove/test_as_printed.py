import runpy
from pathlib import Path

import pytest

CLAIMS = runpy.run_path(str(Path(__file__).parent / "as_printed.py"))["CLAIMS"]


def owed(*words):
    claims = [claim for claim in CLAIMS if claim.id.partition(".")[0] in words]
    return pytest.mark.parametrize("claim", claims, ids=lambda claim: claim.id)


@owed("proved", "refuted", "inconclusive", "error")
def test_it_gets_what_it_is_owed(proof, claim):
    result = proof(claim)
    assert result.verdict == claim.id.partition(".")[0] and "bug" not in result.reason, result
    assert bool(result.steps) == (result.verdict == "proved")


@owed("refuted", "not-proved")
def test_the_rules_alone_prove_no_false_claim(rules_prove, claim):
    assert not rules_prove(claim, seconds=0.5)
