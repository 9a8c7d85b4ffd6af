"""Running a trace in floats, and noting the first of its invariants that fails by more than rounding."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbias.engine.meaning.equations import COMPARISONS, MOVES, bind, live, with_whole_powers
from jaxbias.engine.meaning.interpreter import Body, Staged
from jaxbias.engine.meaning.invariants import is_invariant, states_an_invariant
from jaxbias.engine.meaning.lines import Lines
from jaxbias.engine.meaning.number_types import is_float


class _Truth(NamedTuple):
    value: Array
    doubt: Array
    """Whether rounding may have decided it."""


class Invariants(Staged):
    def __init__(self) -> None:
        self.lines: list[str | None] = []
        self.broken: Array = jnp.array(-1)
        """A place in `lines`, or −1."""
        self._lines = Lines()

    def equations(self, jaxpr: Any) -> list[Any]:
        return live(list(with_whole_powers(jaxpr.eqns)), jaxpr.outvars, states_an_invariant)

    def plain(self, value: Any) -> Any:
        return value.value if isinstance(value, _Truth) else value

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        name, results = equation.primitive.name, bind(equation, list(map(self.plain, inputs)))
        if name in COMPARISONS and is_float(equation.invars[0].aval):
            a, b = inputs
            near = jnp.finfo(equation.invars[0].aval.dtype).eps ** 0.5 * (1 + abs(a) + abs(b))
            return [_Truth(results[0], ~(abs(a - b) > near))]
        doubts = [getattr(value, "doubt", jnp.zeros(jnp.shape(self.plain(value)), bool)) for value in inputs]
        if is_invariant(equation):
            with self._lines.at(equation):
                self.lines.append(self._lines.current())
            fails = (~results[0] & ~doubts[0]).any()
            self.broken = jnp.where((self.broken < 0) & fails, len(self.lines) - 1, self.broken)
        if results[0].dtype != bool or not any(isinstance(value, _Truth) for value in inputs):
            return results
        if name in ("and", "or"):
            # A part that decides it, and is not in doubt, leaves none.
            a, b = (
                (self.plain(x) == (name == "or")) & ~doubt for x, doubt in zip(inputs, doubts, strict=True)
            )
            return [_Truth(results[0], (doubts[0] | doubts[1]) & ~a & ~b)]
        if name in ("reduce_and", "reduce_or"):
            axes, decides = equation.params["axes"], (inputs[0].value == (name == "reduce_or")) & ~doubts[0]
            return [_Truth(results[0], doubts[0].any(axes) & ~decides.any(axes))]
        if MOVES.get(name) == slice(None):
            return list(map(_Truth, results, bind(equation, doubts)))
        doubt = jnp.array([each.any() for each in doubts]).any()
        return [_Truth(result, jnp.broadcast_to(doubt, result.shape)) for result in results]

    def scan(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        rows = list(map(self.plain, rows))
        return self._noted(super().scan(equation, self._noting(body), self._with_note(carry), rows))

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        def going(*carried: Any) -> list[Any]:
            return self._noting(test)(*carried)[1:]

        return self._noted(super().loop(going, self._noting(body), self._with_note(carry)))

    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]:
        return self._noted(super().branch(index, list(map(self._noting, branches)), self._with_note(inputs)))

    def _with_note(self, values: list[Any]) -> list[Any]:
        """What is broken has to be carried in and out of a loop, like any other value."""
        return [self.broken, *map(self.plain, values)]

    def _noted(self, results: Sequence[Any]) -> list[Any]:
        self.broken, *values = results
        return values

    def _noting(self, body: Body) -> Body:
        return lambda *given: self._with_note(body(*self._noted(given)))
