"""The reading that balls and proofs share. Their values are arrays of objects, and loops run step by step."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from flint import fmpq

from jaxbias.engine.meaning import moves
from jaxbias.engine.meaning.equations import MOVES
from jaxbias.engine.meaning.interpreter import Body, Interpreter
from jaxbias.engine.meaning.library import UNMISTAKABLE, exact_equations
from jaxbias.engine.meaning.literals import read
from jaxbias.engine.meaning.number_types import is_float


class Entrywise(Interpreter):
    functions: Any
    """Its own `pi`, `power` and `log`, in which a library's constants are written."""

    def __init__(self, named: Mapping[float, Callable[[Any], Any]] = UNMISTAKABLE) -> None:
        """`named` comes from `constants_named_in`."""
        self._named = named
        self._numbers: dict[float, Any] = {}
        self._constants: dict[Any, tuple[Any, Any]] = {}

    def equations(self, jaxpr: Any) -> list[Any]:
        return exact_equations(jaxpr)

    def number(self, value: float) -> Any:
        """What a finite literal means. Equal literals are one object."""
        if value not in self._numbers:
            size = abs(float(value))
            meant = self._named[size](self.functions) if size in self._named else self.within(*read(size))
            self._numbers[value] = -meant if value < 0 else meant
        return self._numbers[value]

    def constant(self, value: Any, aval: Any) -> Any:
        if (key := (id(value), aval.dtype)) not in self._constants:
            # The value is kept, so that no other can take its id.
            self._constants[key] = value, self.entries(value, aval)
        return self._constants[key][1]

    @abstractmethod
    def within(self, centre: fmpq, radius: fmpq) -> Any:
        """A number of which no more is known."""

    @abstractmethod
    def entries(self, value: Any, aval: Any) -> Any:
        """A constant array, with each finite float as its `number`."""

    @abstractmethod
    def known(self, array: np.ndarray, dtype: Any) -> np.ndarray:
        """Whole numbers or truths, as a plain array."""

    @abstractmethod
    def combiner(self, how: str) -> Any:
        """The ufunc with which a scatter adds, multiplies or takes the maximum."""

    def scan(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        step, carried, stacked = -1 if equation.params["reverse"] else 1, len(carry), []
        for at in range(equation.params["length"])[::step]:
            results = body(*carry, *(array[at, ...] for array in rows))
            carry = results[:carried]
            stacked.append(results[carried:])
        if not stacked:
            avals = [result.aval for result in equation.outvars[carried:]]
            return [*carry, *(self.constant(jnp.zeros(aval.shape, aval.dtype), aval) for aval in avals)]
        columns = zip(*stacked[::step], strict=True)
        return [
            *carry,
            *((np if isinstance(column[0], np.ndarray) else jnp).stack(column) for column in columns),
        ]

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        while (going := test(*carry)[0]).any():
            results = body(*carry)
            if going.ndim:
                lanes = (going.reshape(going.shape + (1,) * (old.ndim - going.ndim)) for old in carry)
                results = list(map(np.where, lanes, results, carry))
            carry = results
        return carry

    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]:
        return branches[min(max(int(index), 0), len(branches) - 1)](*inputs)

    def moved(self, equation: Any, inputs: list[np.ndarray], aval: Any) -> Any:
        name = equation.primitive.name
        if name.startswith("dynamic_"):
            data = inputs[MOVES[name]]
            inputs = [*data, *(self.known(start, object) for start in inputs[len(data) :])]
        if name in moves.RULES:
            return moves.RULES[name](*inputs, **equation.params)
        if name == "pad":
            return moves.pad(equation, *inputs)
        indices = self.known(inputs[1], equation.invars[1].aval.dtype)
        if name == "gather":
            given = equation.params["fill_value"]
            fill = _default_fill(aval) if given is None else given
            return moves.gather(equation, inputs[0], indices, self.constant(_scalar(fill, aval.dtype), aval))
        how = name.removeprefix("scatter").lstrip("-_")
        return moves.scatter(equation, inputs[0], indices, inputs[2], self.combiner(how) if how else None)


def _default_fill(aval: Any) -> Any:
    """What JAX gives for an index that is out of bounds."""
    if is_float(aval) or aval.dtype == bool:
        return np.nan
    return np.iinfo(aval.dtype).min or np.iinfo(aval.dtype).max


@cache
def _scalar(value: Any, dtype: Any) -> np.ndarray:
    """Always the same array, since an arithmetic keeps each constant that it has seen."""
    return np.asarray(value, dtype)
