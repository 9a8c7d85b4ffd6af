"""The least and the greatest that each array can hold, worked out roughly and without running anything."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbias.engine.meaning.equations import MOVES, SELECTS
from jaxbias.engine.meaning.interpreter import Body, Interpreter
from jaxbias.engine.meaning.number_types import is_signed, is_unbounded

LONGEST_LOOP = 2**24


class Ends(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    @property
    def reach(self) -> float:
        return max(-self.low, self.high)


def hull(*parts: Ends) -> Ends:
    return Ends(min(part.low for part in parts), max(part.high for part in parts))


def _product(one: Ends, other: Ends) -> Ends:
    corners = [a and b and a * b for a in one for b in other]
    return Ends(min(corners), max(corners))


def _power(base: Ends, exponent: float) -> Ends:
    reach = max(base.reach, 1.0)
    high = reach**exponent if 0 <= exponent * math.log(reach) < 700 and exponent >= 0 else math.inf
    return Ends(0.0 if base.low >= 0 else -high, high)


def _terms(equation: Any) -> int:
    """How many go into each result of a sum or a product."""
    params, shape = equation.params, equation.invars[0].aval.shape
    axes = (
        params["dimension_numbers"][0][0]
        if "dimension_numbers" in params
        else params.get("axes", [params.get("axis")])
    )
    return math.prod(shape[axis] for axis in axes)


def _sum(equation: Any, term: Ends) -> Ends:
    return _product(term, Ends(1, _terms(equation)))


# What can make a whole number larger than its inputs.
_GROWTH: dict[str, Callable[..., Ends]] = {
    "add": lambda _, a, b: Ends(a.low + b.low, a.high + b.high),
    "sub": lambda _, a, b: Ends(a.low - b.high, a.high - b.low),
    "mul": lambda _, a, b: _product(a, b),
    "square": lambda _, a: _power(a, 2),
    "integer_pow": lambda equation, a: _power(a, equation.params["y"]),
    "pow": lambda _, a, b: _power(a, b.high) if b.low >= 0 and b.high < 64 else Ends(),
    "shift_left": lambda _, a, b: _product(a, _power(Ends(2, 2), b.high)),
    "reduce_sum": _sum,
    "cumsum": _sum,
    "dot_general": lambda equation, a, b: _sum(equation, _product(a, b)),
    "reduce_prod": lambda equation, a: _power(a, _terms(equation)),
    "cumprod": lambda equation, a: _power(a, _terms(equation)),
}


class Ranges(Interpreter):
    def __init__(self) -> None:
        self.may_wrap = False

    def constant(self, value: Any, aval: Any) -> Ends:
        if (
            isinstance(value, jax.core.Tracer)
            or getattr(aval.dtype, "kind", "") not in list("biuf")
            or not aval.size
        ):
            return Ends()
        array = np.asarray(value)
        return Ends(float(array.min()), float(array.max()))

    def apply(self, equation: Any, inputs: list[Ends]) -> list[Ends]:
        return [self._result(equation, inputs, result.aval) for result in equation.outvars]

    def scan(self, equation: Any, body: Body, carry: list[Ends], rows: list[Ends]) -> list[Ends]:
        settled = self._after(lambda *carried: body(*carried, *rows), carry, equation.params["length"])
        return [*settled, *body(*settled, *rows)[len(carry) :]]

    def loop(self, test: Body, body: Body, carry: list[Ends]) -> list[Ends]:
        settled = self._after(body, carry, LONGEST_LOOP)
        test(*settled)
        body(*settled)
        return settled

    def branch(self, index: Ends, branches: Sequence[Body], inputs: list[Ends]) -> list[Ends]:
        return [hull(*results) for results in zip(*(branch(*inputs) for branch in branches), strict=True)]

    def _result(self, equation: Any, inputs: list[Ends], aval: Any) -> Ends:
        name = equation.primitive.name
        if aval.dtype == bool:
            return Ends(0, 1)
        if (
            is_signed(aval)
            and not is_unbounded(aval)
            and name == "convert_element_type"
            and inputs[0].reach > np.iinfo(aval.dtype).max
        ):
            return Ends(np.iinfo(aval.dtype).min, np.iinfo(aval.dtype).max)
        if name in MOVES or name in SELECTS:
            return hull(*inputs[MOVES.get(name, slice(None))])
        if name in _GROWTH:
            ends = _GROWTH[name](equation, *inputs)
            self.may_wrap |= is_unbounded(aval) and not ends.reach <= np.iinfo(aval.dtype).max
            return ends
        if name == "convert_element_type" and (inputs[0].reach < math.inf or not is_signed(aval)):
            return inputs[0]
        if not is_signed(aval):
            return Ends()
        whole = [
            ends.reach for ends, atom in zip(inputs, equation.invars, strict=True) if is_signed(atom.aval)
        ]
        # A position, or a float or random bits made whole, is taken to be of a modest size.
        sizes = [atom.aval.size for atom in (*equation.invars, *equation.outvars)]
        modest = np.iinfo(aval.dtype).max ** 0.4 if name == "convert_element_type" else max(sizes)
        reach = max(whole, default=modest)
        return Ends(0 if name == "iota" else -reach, reach)

    @staticmethod
    def _after(body: Body, carry: list[Ends], steps: int) -> list[Ends]:
        """What grows by equal steps, as a counter does, goes on so. What grows faster has no bound."""
        rounds = [carry]
        for _ in range(3):
            rounds.append([hull(old, new) for old, new in zip(rounds[-1], body(*rounds[-1]), strict=False)])
            if rounds[-1] == rounds[-2]:
                return rounds[-1]
        settled = []
        for first, second, third in zip(*rounds[1:], strict=True):
            fall, rise = second.low - third.low, third.high - second.high
            steady = fall <= first.low - second.low and rise <= second.high - first.high
            settled.append(Ends(third.low - steps * fall, third.high + steps * rise) if steady else Ends())
        return settled
