"""What to try next. The kernel checks every answer, so a bad one can lose a proof and never gain one."""

from jaxbias.engine.prove.tactics.choices import (
    bases,
    better_form,
    centres,
    coarseness,
    fact_multiple,
    failure,
    touching,
    zeros_at_an_end,
)
from jaxbias.engine.prove.tactics.costs import costs_by_input
from jaxbias.engine.prove.tactics.hints import (
    combination,
    convex_part,
    cut,
    hulls,
    lowest_step,
    multiplier,
    probes,
    simplest,
)

__all__ = [
    "bases",
    "better_form",
    "centres",
    "coarseness",
    "combination",
    "convex_part",
    "costs_by_input",
    "cut",
    "fact_multiple",
    "failure",
    "hulls",
    "lowest_step",
    "multiplier",
    "probes",
    "simplest",
    "touching",
    "zeros_at_an_end",
]
