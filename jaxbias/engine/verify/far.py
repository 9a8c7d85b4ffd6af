"""A few points at long lengths, which a grid cannot afford."""

import math
from dataclasses import replace
from typing import Any

import jax

from jaxbias.engine.claims.axes import Choice
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.any_length import trace_for_any_length
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.errors import InputError
from jaxbias.runtime.settings import FIRST_DRAWS, Settings

LENGTHS = 4096, 1024, 128
# In bytes touched, and in values of each axis.
MOST_WORK, VALUES = 2**33, 4


def at_long_lengths(claim: Claim, settings: Settings) -> Evaluator | None:
    """On a coarse grid, with every Sizes at the longest length that is cheap. A Python loop over one never is."""
    sizes = [name for name in claim.endless if claim.over[name].static and name != claim.relation.along]
    if not (sizes and claim.traced) or claim.relation.limit:
        return None
    coarse = {name: axis.coarser(VALUES) for name, axis in claim.over.items()}
    try:
        trace_for_any_length(claim)
    except ClaimFailure:
        return None
    for length in LENGTHS:
        over: dict[str, Any] = coarse | {
            name: Choice(claim.over[name].limits[0] + length - 1) for name in sizes
        }
        try:
            evaluator = Evaluator(replace(claim, over=over), settings)
            program = evaluator.program(evaluator.claim.static_choices()[0])
            points = math.prod(axis.size for axis in evaluator.claim.over.values())
            if program.work(FIRST_DRAWS * claim.random) * points <= MOST_WORK:
                return evaluator
        except (InputError, ClaimFailure, jax.errors.JaxRuntimeError):
            continue
    return None
