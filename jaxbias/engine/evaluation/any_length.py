"""Tracing a claim once for every length, with a symbolic size in place of each `Sizes`."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jax import export

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.tracing import PointFunctions


def symbolic_sizes(claim: Claim, skipped: int = 0) -> dict[str, Any]:
    """In a shape they are called n0, n1 and so on, since JAX reserves some names. Each may skip its first lengths."""
    names = [name for name in claim.endless if claim.over[name].static]
    bounds = [f"n{at} >= {claim.over[name].limits[0] + skipped}" for at, name in enumerate(names)]
    scope = export.SymbolicScope(bounds)
    return {name: export.symbolic_shape(f"n{at}", scope=scope)[0] for at, name in enumerate(names)}


def examples_of(claim: Claim, static: Mapping[str, Any]) -> dict[str, Any]:
    """The shape and type of each traced parameter."""
    return {
        name: jax.ShapeDtypeStruct(
            shape, jax.dtypes.canonicalize_dtype(float if claim.over[name].continuous else int)
        )
        for name, shape in claim.shapes(static).items()
    }


def trace_for_any_length(claim: Claim) -> None:
    """It raises ClaimFailure if that cannot be done."""
    static = claim.static_choices()[0] | symbolic_sizes(claim)
    functions, given = PointFunctions(claim, static), (examples_of(claim, static), root_key(0), np.uint32(0))
    for role in claim.functions:
        jax.eval_shape(lambda *given, role=role: functions.as_traced(role, *given), *given)
