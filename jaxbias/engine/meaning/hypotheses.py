"""The equations in a hypothesis. A float is seldom exactly on one, so they are taken apart from the rest."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbias.engine.meaning.equations import bind
from jaxbias.engine.meaning.interpreter import Body, Staged
from jaxbias.engine.meaning.number_types import is_float

# If all of the result is true, so is all of each operand.
_CONJUNCTIONS = frozenset(
    "and reduce_and broadcast_in_dim concatenate copy reshape squeeze stack transpose".split()
)


class _Conjunction(NamedTuple):
    """Truths. They are all true just if all of `rest` is, and the two sides of each equation are equal."""

    exact: Array
    rest: Array
    sides: tuple[Array, ...]


def apart(assume: Callable[..., Array], *arguments: Any) -> tuple[Array, Array]:
    """What `assume` gives with its equations taken as true, and their sides, with the axes (side, equation)."""
    leaves = jax.tree.leaves(arguments)
    (found,) = _Splitting().run(jax.make_jaxpr(assume)(*arguments), *leaves)
    if not isinstance(found, _Conjunction):
        return found, jnp.zeros((2, 0))
    return found.rest, jnp.concatenate(found.sides, axis=1)


def count_equations(assume: Callable[..., Array], *arguments: Any) -> int:
    return jax.eval_shape(lambda *given: apart(assume, *given)[1], *arguments).shape[1]


class _Splitting(Staged):
    def plain(self, value: Any) -> Any:
        return value.exact if isinstance(value, _Conjunction) else value

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        name, results = equation.primitive.name, bind(equation, list(map(self.plain, inputs)))
        if name == "eq" and is_float(equation.invars[0].aval) and results[0].size:
            sides = jnp.stack(jnp.broadcast_arrays(*inputs)).reshape(2, -1)
            return [_Conjunction(results[0], jnp.ones_like(results[0]), (sides,))]
        parts = [value for value in inputs if isinstance(value, _Conjunction)]
        is_kept = name in _CONJUNCTIONS or (name == "convert_element_type" and results[0].dtype == bool)
        if not (parts and is_kept and results[0].size):
            return results
        (rest,) = bind(equation, [getattr(value, "rest", value) for value in inputs])
        return [_Conjunction(results[0], rest, tuple(sides for part in parts for sides in part.sides))]

    def scan(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        return super().scan(equation, self._whole(body), *(list(map(self.plain, x)) for x in (carry, rows)))

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        return super().loop(self._whole(test), self._whole(body), list(map(self.plain, carry)))

    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]:
        return super().branch(index, list(map(self._whole, branches)), list(map(self.plain, inputs)))

    def _whole(self, body: Body) -> Body:
        return lambda *given: list(map(self.plain, body(*given)))
