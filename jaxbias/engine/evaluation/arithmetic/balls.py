"""Ball arithmetic: each float is a midpoint and a radius at high precision, and whole numbers have no limit.

Floats are NumPy arrays of Arb's balls, and signed numbers are arrays of Python's. Truth values, unsigned bits
and random keys stay as they are, and JAX computes them.
"""

import itertools
import math
import operator
from collections.abc import Callable, Mapping
from functools import cmp_to_key, partial
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from flint import arb, fmpq

from jaxbias.engine.evaluation.arithmetic.ball_matrices import FACTORISATIONS, dot_general, expm
from jaxbias.engine.evaluation.arithmetic.ball_numbers import FUNCTIONS, ONE, Imprecise, Numbers
from jaxbias.engine.meaning.entrywise import Entrywise
from jaxbias.engine.meaning.equations import (
    COMPARISONS,
    MOVES,
    NEVER_ROUNDED,
    bind_now,
    equations,
    inner_jaxprs,
    opened,
)
from jaxbias.engine.meaning.library import APPROXIMATION, UNMISTAKABLE
from jaxbias.engine.meaning.number_types import (
    can_wrap,
    holds_exactly,
    into_range,
    is_float,
    is_narrow,
    is_signed,
    unread,
)

# Effort is counted in additions of two balls, so that no verdict depends on a clock.
EFFORT_OF_A_STEP = 50
EFFORT_OF_A_FUNCTION = 6
EFFORT_OF_A_FACTORISATION = 300
MOST_BITS_OF_A_WHOLE_NUMBER = 2**20
STEPS_OF_A_LOOP = 100


class NoBallForm(Exception):
    """A primitive has no rule here. The message is its name."""


class NegativePower(NoBallForm):
    """Of a whole number."""


class TooCostly(Exception):
    """The effort that was allowed is spent."""


def expected_effort(jaxpr: Any) -> float:
    total = 0.0
    for equation in equations(opened(jaxpr)[0]):
        name, size = equation.primitive.name, equation.outvars[0].aval.size
        repeats = equation.params.get("length", STEPS_OF_A_LOOP if name == "while" else 1)
        total += EFFORT_OF_A_STEP + repeats * sum(map(expected_effort, inner_jaxprs(equation)))
        total += 0 if name in MOVES else 3 * max([size, *(atom.aval.size for atom in equation.invars)])
        total += EFFORT_OF_A_FACTORISATION * size**1.5 if name in ("eigh", "svd") else 0
    return total


def _whole_power(base: Any, exponent: int) -> Any:
    if exponent < 0 and abs(base) != 1:
        raise NegativePower("a negative power of a whole number")
    if abs(base) > 1 and abs(exponent) * math.log2(abs(int(base)) + 1) > MOST_BITS_OF_A_WHOLE_NUMBER:
        raise TooCostly
    return base ** abs(exponent)


def _quotient(a: int, b: int) -> int:
    """Towards 0, and −1 for a division by 0, as in XLA."""
    return -1 if not b else a // b if (a < 0) == (b < 0) else -(-a // b)


def _rounded(dtype: Any, ball: arb) -> arb:
    """JAX may pick float32 by itself, so its rounding only widens a ball. Fewer bits are the claim's subject."""
    if not ball.is_finite() or (
        ball.is_exact() and holds_exactly(dtype, float(ball)) and ball == float(ball)
    ):
        return ball
    if dtype != np.float32:
        raise NoBallForm(f"rounding to {dtype}")
    return ball * arb(1, 2 * float(np.finfo(dtype).eps))


def _sorted(lane: np.ndarray) -> np.ndarray:
    """Balls that overlap have no order. But the kth least number lies between the kth least of each kind of end."""
    by_middle = sorted(lane, key=arb.mid)
    if all(a is b or a <= b for a, b in itertools.pairwise(by_middle)):
        return np.array(by_middle, dtype=object)
    return np.array(
        list(map(arb.union, sorted(map(arb.lower, lane)), sorted(map(arb.upper, lane)))), dtype=object
    )


_OPERATORS = {
    "add": np.add,
    "add_any": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "abs": np.abs,
}
_BITS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert}
_ON_WHOLE_NUMBERS: dict[str, Callable[..., Any]] = {
    "pow": _whole_power,
    "div": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "sign": lambda a: (a > 0) - (a < 0),
    "shift_left": lambda a, b: a * _whole_power(2, b),
    "shift_right_arithmetic": operator.rshift,
}


class Balls(Entrywise):
    def __init__(self, effort: float, named: Mapping[float, Callable[[Any], Any]] = UNMISTAKABLE) -> None:
        super().__init__(named)
        self.effort_left, self.numbers = effort, Numbers()
        self.functions = SimpleNamespace(
            pi=arb.pi(), power=lambda x, k: arb(x) ** arb(k), log=lambda x: arb(x).log()
        )
        self._combiners = {
            **dict.fromkeys(["sum", "add"], np.add),
            **dict.fromkeys(["prod", "mul"], np.multiply),
            **_BITS,
            "sub": np.subtract,
            "max": np.frompyfunc(self.numbers.maximum, 2, 1),
            "min": np.frompyfunc(self.numbers.minimum, 2, 1),
        }

    def within(self, centre: fmpq, radius: fmpq) -> arb:
        return arb(centre, radius) if radius else arb(centre)

    def entries(self, value: Any, aval: Any) -> Any:
        if not is_float(aval):
            return self._held(value, aval)
        return self._each(
            lambda x: self.number(x) if math.isfinite(x) else arb(x), np.asarray(value, dtype=float)
        )

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        avals = [result.aval for result in equation.outvars]
        self._spend(EFFORT_OF_A_STEP + (0 if equation.primitive.name in MOVES else avals[0].size))
        if what := unread(equation):
            raise NoBallForm(what)
        results = self._compute(equation, inputs, avals[0])
        results = results if isinstance(results, list) else [results]
        results = [self._held(result, aval) for result, aval in zip(results, avals, strict=True)]
        if can_wrap(equation):
            from_a_float = any(is_float(atom.aval) for atom in equation.invars)
            results[0] = self._each(
                lambda whole: into_range(int(whole), avals[0].dtype, from_a_float=from_a_float), results[0]
            )
        elif is_narrow(avals[0]) and equation.primitive.name not in NEVER_ROUNDED:
            results[0] = self._each(partial(_rounded, avals[0].dtype), results[0])
        return results

    def known(self, array: np.ndarray, dtype: Any) -> np.ndarray:
        return array.astype(dtype)

    def combiner(self, how: str) -> Any:
        return self._combiners[how]

    def _compute(self, equation: Any, inputs: list[Any], aval: Any) -> Any:
        name, params = equation.primitive.name, equation.params
        if equation.primitive is APPROXIMATION:
            if (
                params["of"].name == "expm"
                and [atom.aval.shape for atom in (*equation.invars, *equation.outvars)] == [aval.shape] * 2
            ):
                return self._by_matrix(partial(expm, self.numbers), inputs, equation)
            raise NoBallForm(f"`{params['of'].name}`, which is only approximate")
        if not all(isinstance(array, np.ndarray) for array in inputs):
            return self._natively(equation, inputs)
        if name == "scatter" and params["update_jaxpr"] is not None:
            raise NoBallForm("scatter with a function")
        if name in MOVES or name.startswith("scatter"):
            return self.moved(equation, inputs, aval)
        if name == "convert_element_type":
            return self._converted(inputs[0], equation.invars[0].aval, aval)
        if name == "iota":
            counts = np.indices(params["shape"])[params["dimension"]].astype(object)
            return self._each(arb, counts) if is_float(aval) else counts
        kinds = {array.dtype.kind for array in inputs}
        if name in _BITS and kinds <= {"b", "O"}:
            return _BITS[name](*inputs)
        if name in ("reduce_and", "reduce_or") and kinds == {"b"}:
            return _BITS[name.removeprefix("reduce_")].reduce(inputs[0], tuple(params["axes"]))
        found = (
            self._arithmetic(equation, inputs, aval)
            if kinds == {"O"} or (name == "sort" and inputs[0].dtype == object)
            else None
        )
        return self._natively(equation, inputs) if found is None else found

    def _arithmetic(self, equation: Any, inputs: list[np.ndarray], aval: Any) -> Any:
        name, params, numbers = equation.primitive.name, equation.params, self.numbers
        if name in _OPERATORS:
            return _OPERATORS[name](*inputs)
        if name in COMPARISONS:
            return getattr(operator, name[:2])(self._each(numbers.order, *inputs).astype(float), 0)
        if name in ("max", "min"):
            return self._combiners[name](*inputs)
        if name == "clamp":
            return self._combiners["min"](self._combiners["max"](inputs[1], inputs[0]), inputs[2])
        if name in ("square", "integer_pow"):
            return self._each(partial(self._power, params.get("y", 2)), inputs[0])
        if (
            name.startswith(("reduce_", "cum"))
            and (how := name.removeprefix("reduce_").removeprefix("cum")) in self._combiners
        ):
            return self._reduced(self._combiners[how], inputs[0], params, aval)
        if name == "dot_general":
            self._spend(
                2 * aval.size * math.prod(inputs[0].shape[at] for at in params["dimension_numbers"][0][0])
            )
            product = dot_general(*inputs, **params)
            return self._each(arb, product) if is_float(aval) else product
        if name in ("sort", "top_k", "argmax", "argmin"):
            return self._ranked(name, inputs, params)
        if name in FACTORISATIONS:
            return self._by_matrix(partial(FACTORISATIONS[name], numbers, **params), inputs, equation)
        if not is_float(equation.invars[0].aval):
            return self._each(_ON_WHOLE_NUMBERS[name], *inputs) if name in _ON_WHOLE_NUMBERS else None
        if name == "is_finite":
            return self._each(arb.is_finite, inputs[0])
        if name == "round":
            to_even = params["rounding_method"] == jax.lax.RoundingMethod.TO_NEAREST_EVEN
            return self._each(partial(numbers.round, to_even=to_even), inputs[0])
        if name in FUNCTIONS:
            balls = (
                x if is_float(atom.aval) else self._each(arb, x)
                for x, atom in zip(inputs, equation.invars, strict=True)
            )
            return self._each(partial(FUNCTIONS[name], numbers), *balls)
        return None

    def _power(self, exponent: int, base: Any) -> Any:
        # Arb's own power of a ball around 0 is NaN.
        power = math.prod([base] * abs(exponent), start=ONE if isinstance(base, arb) else 1)
        return power if exponent >= 0 else self.numbers.div(ONE, arb(power))

    def _converted(self, array: np.ndarray, old: Any, new: Any) -> Any:
        if is_float(new):
            return array if is_float(old) else self._each(arb, array.astype(object))
        if new.dtype == bool:
            return self._each(self.numbers.sign, array) != 0 if is_float(old) else array != 0
        if is_float(old):
            if not all(ball.is_finite() for ball in array.flat):
                raise NoBallForm("infinity as a whole number")
            array = self._each(lambda ball: int(self.numbers.trunc(ball).fmpz()), array)
        array = array.astype(object)
        return self._each(
            int
            if is_signed(new)
            else lambda whole: into_range(int(whole), new.dtype, from_a_float=is_float(old)),
            array,
        )

    def _reduced(self, combine: Any, array: np.ndarray, params: Any, aval: Any) -> Any:
        self._spend(array.size)
        if "axes" not in params:
            flipped = (params["axis"],) * params["reverse"]
            return np.flip(combine.accumulate(np.flip(array, flipped), params["axis"]), flipped)
        if not array.size:
            return self.constant(np.full(aval.shape, combine.identity, aval.dtype), aval)
        for axis in sorted(params["axes"], reverse=True):
            array = np.asarray(combine.reduce(array, axis), dtype=object)
        return array

    def _ranked(self, name: str, inputs: list[np.ndarray], params: Any) -> Any:
        axis = params["axes"][0] if "axes" in params else params.get("dimension", params.get("axis", -1))
        lanes = [np.moveaxis(array, axis, -1) for array in inputs]
        sign, keys = -1 if name in ("top_k", "argmax") else 1, lanes[: params.get("num_keys", 1)]
        self._spend(EFFORT_OF_A_FUNCTION * lanes[0].size * lanes[0].shape[-1].bit_length())
        if (
            name == "sort"
            and len(inputs) == 1
            and all(type(x) is arb and x.is_finite() for x in inputs[0].flat)
        ):
            return (
                np.moveaxis(np.apply_along_axis(_sorted, -1, lanes[0]), -1, axis)
                if inputs[0].size
                else inputs
            )

        def compare(lane: tuple[int, ...], first: int, second: int) -> Any:
            return sign * next(
                filter(None, (self.numbers.order(key[lane][first], key[lane][second]) for key in keys)), 0
            )

        order = np.empty(lanes[0].shape, dtype=int)
        for lane in np.ndindex(order.shape[:-1]):
            order[lane] = sorted(range(lanes[0].shape[-1]), key=cmp_to_key(partial(compare, lane)))
        if name.startswith("arg"):
            return order[..., 0]
        order = order[..., : params.get("k")]
        results = [np.take_along_axis(array, order, -1) for array in lanes] + [order] * (name == "top_k")
        return [np.moveaxis(array, -1, axis) for array in results]

    def _by_matrix(
        self, factorise: Callable[..., list[np.ndarray]], inputs: list[np.ndarray], equation: Any
    ) -> Any:
        slow = equation.primitive.name in ("eigh", "svd")
        self._spend(inputs[0].size * inputs[-1].shape[-1] * (EFFORT_OF_A_FACTORISATION if slow else 2))
        results = [np.empty(result.aval.shape, dtype=object) for result in equation.outvars]
        for at in np.ndindex(inputs[0].shape[:-2]):
            for result, part in zip(results, factorise(*(array[at] for array in inputs)), strict=True):
                result[at] = part
        return results

    def _natively(self, equation: Any, inputs: list[Any]) -> list[Any]:
        """For what involves no rounding: keys, bits, and the floats that are made of bits."""
        name, avals = equation.primitive.name, [atom.aval for atom in (*equation.invars, *equation.outvars)]
        if name not in ("bitcast_convert_type", "nextafter") and any(map(is_float, avals)):
            raise NoBallForm(name)
        if any(
            type(ball) is arb and ball.contains(0) and not ball.is_zero()
            for x in inputs
            if x.dtype == object
            for ball in x.flat
        ):
            raise Imprecise  # of its sign
        try:
            plain = [
                x.astype(aval.dtype) if x.dtype == object else x
                for x, aval in zip(inputs, avals, strict=False)
            ]
        except (OverflowError, TypeError):
            raise NoBallForm(f"{name} of a number that does not fit its type") from None
        return [
            self._each(arb, np.asarray(result, float)) if is_float(result) else result
            for result in bind_now(equation, plain)
        ]

    def _each(self, function: Callable[..., Any], *arrays: Any) -> np.ndarray:
        self._spend(EFFORT_OF_A_FUNCTION * max(map(np.size, arrays)))
        return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)

    @staticmethod
    def _held(value: Any, aval: Any) -> Any:
        if not isinstance(aval.dtype, np.dtype):  # a random key
            return value
        array = np.asarray(int(value), dtype=object) if isinstance(value, int) else np.asarray(value)
        return array.astype(object if is_float(aval) or is_signed(aval) else aval.dtype, copy=False)

    def _spend(self, effort: float) -> None:
        self.effort_left -= effort
        if self.effort_left < 0:
            raise TooCostly
