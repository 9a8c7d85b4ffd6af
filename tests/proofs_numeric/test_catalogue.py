import pytest

import jaxbias as jb
from proofs_numeric import CLAIMS

ROWS = {
    "holds": """position.recent-mass position.slope position.monotone position.trade-off popularity.first-step
    popularity.drift popularity.amplification popularity.echo-chamber latent.mean-odds latent.tail
    latent.winner-takes-all feedback.minimiser feedback.kept feedback.fresh feedback.accumulated
    feedback.monotone feedback.tail-first feedback.sharpening""",
    "refuted": """position.any-bias position.rope-decay popularity.any-query popularity.persists
    latent.favours-leader feedback.every-run feedback.more-synthetic feedback.always-collapses""",
}


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.id)
def test_verdict_is_as_expected(claim):
    result = jb.verify(claim)
    assert result.verdict == claim.expect, result
    assert (result.counterexample is not None) == (claim.expect == "refuted")
    assert "Hypotheses" in claim.notes
    assert "Source" in claim.notes


@pytest.mark.parametrize("verdict", ROWS)
def test_every_proposition_is_there(verdict):
    for row in ROWS[verdict].split():
        assert {claim.expect for claim in CLAIMS if f"{claim.id}.".startswith(f"{row}.")} == {verdict}, row
