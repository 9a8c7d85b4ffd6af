"""Each value on its own against a formula."""

import numpy as np

from jaxbias.engine.judges.evidence import Evidence, Judgement, in_tolerances
from jaxbias.engine.tolerance import Tolerance


def judge_comparison(evidence: Evidence, tolerance: Tolerance, side: int) -> Judgement:
    predicted = evidence.predicted
    assert predicted is not None
    difference = predicted - evidence.observed
    excess = side * difference if side else np.abs(difference)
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
