import math

import pytest
from scipy.stats import kstwo

import jaxbias as jb
from proofs_numeric import CLAIMS

pytestmark = pytest.mark.long

ROWS = {
    "holds": """position.recent-mass position.slope position.monotone position.trade-off popularity.first-step
    popularity.drift popularity.amplification popularity.echo-chamber latent.mean-odds latent.tail
    latent.winner-takes-all feedback.minimiser feedback.kept feedback.fresh feedback.accumulated
    feedback.monotone feedback.tail-first feedback.sharpening rollout.uniform rollout.primacy
    rollout.residual rollout.encoding rollout.content rollout.no-collapse rollout.collapse
    rollout.attention-only published.dispersion published.entropy-floor published.hopfield
    published.in-context-descent published.rope-relative published.random-features published.regression-collapse
    published.dkw published.descent-rate published.dobrushin published.largest-logit""",
    "refuted": """position.any-bias position.rope-decay popularity.any-query popularity.persists
    latent.favours-leader feedback.every-run feedback.more-synthetic feedback.always-collapses
    rollout.any-kernel rollout.window-rate rollout.always-u published.dkw-one-sided
    published.sharp-at-any-length""",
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


def test_the_window_bound_fails_by_the_worked_factor():
    witness = jb.verify("rollout.window-rate").witness
    assert witness["observed"] / witness["predicted"] == pytest.approx(1240, abs=0.5)


def test_the_map_has_every_shape(tmp_path):
    result = jb.verify("rollout.always-u")
    regions = result["rollout.always-u"].claim.regions
    assert set(map(regions, result.data.observed.values.reshape(-1, 2))) == {"primacy", "U", "recency"}
    assert (result.save(tmp_path) / "figures" / "rollout.always-u.regions.pdf").exists()


def test_the_dkw_bounds_fail_as_often_as_the_exact_law_says():
    for id, logarithm in {"published.dkw": 20, "published.dkw-one-sided": 10}.items():
        data = jb.verify(id, over={"delta": 0.1}).data
        assert data.low.item() < kstwo.cdf(math.sqrt(math.log(logarithm) / 100), 50) < data.high.item()


@pytest.mark.parametrize(
    "id", ["position.monotone", "feedback.monotone.step-ratio", "rollout.no-collapse", "rollout.uniform"]
)
def test_a_proposition_is_proved_on_its_whole_domain(id):
    (claim,) = (claim for claim in CLAIMS if claim.id == id)
    assert jb.prove(claim, seconds=600).verdict == "proved"
