"""At a real length `n / 8 > 1` is Python's bool, for which True + True is 2 and ~True is −2. In a trace it is JAX's."""

from typing import Any

import numpy as np

from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.entries import as_partial
from jaxbias.engine.prove.kernel.nodes import support_of


def refuse_python_truths(equation: Any, inputs: list[Any], sizes: int) -> None:
    """Any single truth that depends on nothing but sizes may be Python's. `sizes` is the support of them all."""
    if not sizes or equation.primitive.name not in ("or", "not"):
        return
    if any(atom.aval.shape or atom.aval.dtype != bool for atom in equation.invars):
        return
    supports = [support_of(as_partial(np.asarray(own).item()).value) for own in inputs]
    if any(supports) and not any(support & ~sizes for support in supports):
        raise NoRule(
            "`+`, `|` or `~` on comparisons of a Sizes variable, which Python reads in another way. Use jnp.where"
        )
