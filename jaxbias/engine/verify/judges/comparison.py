"""Each value on its own against a formula."""

import numpy as np

from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.evaluation.tolerance import Tolerance
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement, in_tolerances


def judge_comparison(evidence: Evidence, tolerance: Tolerance, relation: Relation) -> Judgement:
    predicted = evidence.predicted
    assert predicted is not None
    excess = relation.excess(evidence.observed, predicted)
    allowed = tolerance.allowed(predicted)
    if evidence.remainder is not None:
        allowed = allowed + np.maximum(evidence.remainder, 0)
    met = excess + evidence.agree_width <= allowed
    broken = evidence.valid & ~met
    if broken.any():
        broken &= excess - evidence.refute_width > allowed + tolerance.doubt(predicted)
    return Judgement(
        reference=predicted,
        margin=in_tolerances(excess, allowed, evidence.valid),
        broken=broken,
        undecided=evidence.valid & ~met & ~broken,
    )
