"""How much of a trace depends on each of its inputs."""

from typing import Any

from jax.extend.core import Var

from jaxbias.engine.evaluation.arithmetic.balls import expected_effort
from jaxbias.engine.meaning.equations import equations, inner_jaxprs, opened
from jaxbias.engine.meaning.interpreter import CALLS


def costs_by_input(jaxpr: Any) -> list[float]:
    body = opened(jaxpr)[0]
    return [_reach(body, {name}) for name in body.invars]


def _reach(body: Any, changed: set[Any]) -> float:
    """It adds to `changed` all that depends on it."""
    cost = 0.0
    for equation in equations(body):
        hit = [isinstance(atom, Var) and atom in changed for atom in equation.invars]
        if not any(hit):
            continue
        if equation.primitive.name in CALLS:
            inner = opened(next(inner_jaxprs(equation)))[0]
            cost += _reach(inner, {name for name, own in zip(inner.invars, hit, strict=True) if own})
        else:
            loops = sum(map(expected_effort, inner_jaxprs(equation))) * equation.params.get("length", 1)
            cost += loops + equation.outvars[0].aval.size
        changed.update(equation.outvars)
    return cost
