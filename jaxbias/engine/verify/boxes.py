"""A few of the prover's boxes before `holds`. They find poles, jumps and narrow windows that no grid meets."""

import math
from contextlib import suppress
from dataclasses import replace

from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.attempt import BITS, Attempt, plans
from jaxbias.engine.prove.kernel.budget import CountedBudget
from jaxbias.engine.prove.kernel.counterexamples import Refuted
from jaxbias.engine.verify.result import ClaimResult

MOST_VARIABLES = 3
# In bytes touched at one point, and in counted seconds.
MOST_WORK, SECONDS = 2**12, 0.25


def failure_in_boxes(evaluator: Evaluator, result: ClaimResult, seed: int) -> Refuted | None:
    """For a cheap claim in a few variables, which `result` has found to hold."""
    claim = evaluator.claim
    if not claim.is_provable or evaluator.settings.precision != "float64" or not result.worst:
        return None
    static = result.record.grid.static_at(result.worst.index)
    variables = sum(
        math.prod(shape) for name, shape in claim.shapes(static).items() if not claim.over[name].fixed
    )
    if not 0 < variables <= MOST_VARIABLES or evaluator.program(static).trace.work > MOST_WORK:
        return None
    tolerant = claim.narrowed({}, replace(claim.relation, rtol=result.rtol))
    try:
        with precise(BITS), suppress(ClaimFailure, Misfit):
            Attempt(
                tolerant,
                seed,
                plans(claim)[0],
                CountedBudget(SECONDS),
                tactics,
                functions=evaluator.functions,
            ).run()
    except Refuted as found:
        return found
    return None
