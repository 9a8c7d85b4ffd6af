"""JAX's primitives on single entries, written with sums, products, cases and the few functions that we have.

There is no rule for the gamma functions of a negative number, a real power of one, and `arctan2` on its cut,
though JAX has values there.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.meaning.number_types import NEGATIVE_POWER, into_range
from jaxbias.engine.prove.kernel import entries, functions, terms
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.conditions import SIGNS, Truth, all_of, any_of, compare, has_sign, need
from jaxbias.engine.prove.kernel.entries import Entry, lifted, needing, undefined
from jaxbias.engine.prove.kernel.functions import Function, exp, pi, real_power
from jaxbias.engine.prove.kernel.kinks import floor, maximum, where
from jaxbias.engine.prove.kernel.terms import HALF, ONE, ZERO, Value, divide, is_zero, power

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
HIGHEST_POLYGAMMA = 64


class Rules:
    def __init__(self, line: Callable[[], str | None]) -> None:
        """`line` gives the user's line that is being unfolded."""
        self._line = line
        self.of_any: dict[str, Callable[..., Entry]] = {
            **{
                name + to: entries.comparison(how) for name, how in _COMPARISONS.items() for to in ("", "_to")
            },
            **dict.fromkeys(["add", "add_any"], entries.add),
            "sub": entries.subtract,
            "mul": entries.multiply,
            "neg": entries.negate,
            "abs": entries.absolute,
            "max": entries.maximum,
            "min": entries.minimum,
            "clamp": lambda low, x, high: entries.minimum(entries.maximum(x, low), high),
            "sign": lifted(_sign, lambda x: ONE if x > 0 else -ONE),
            "square": lifted(lambda x: power(x, 2)),
            "pow": lifted(self.pow),
            "rem": lifted(lambda a, b: self._divided(a - b * truncated(divide(a, b)), b)),
        }
        self.of_truths: dict[str, Callable[..., Entry]] = {
            "and": entries.logical_and,
            "or": entries.logical_or,
            "min": entries.logical_and,
            "max": entries.logical_or,
            "xor": _differ,
            "ne": _differ,
            "eq": _agree,
            "not": entries.logical_not,
        }
        self.of_wholes: dict[str, Callable[..., Entry]] = {
            "div": lifted(lambda a, b: self._divided(truncated(divide(a, b)), b)),
            "not": lifted(lambda a: -1 - a),
            "pow": lifted(self._whole_power),
            **{name: _on_bits(name, getattr(operator, f"__{name}__")) for name in ("and", "or", "xor")},
            "shift_left": lambda a, b: entries.multiply(a, self._shift(b, 1)),
            "shift_right_arithmetic": lambda a, b: entries.floor(entries.multiply(a, self._shift(b, -1))),
        }
        self.of_floats: dict[str, Callable[..., Entry]] = {
            "div": lifted(self.div, self._infinite_quotient),
            "floor": entries.floor,
            "ceil": lambda x: entries.negate(entries.floor(entries.negate(x))),
            "is_finite": entries.is_finite,
            "exp": lifted(exp, lambda x: x if x > 0 else ZERO),
            "exp2": lifted(lambda x: self.pow(fmpq(2), x)),
            "expm1": lifted(lambda x: exp(x) - 1),
            "log": lifted(self.log),
            "log1p": lifted(lambda x: self.log(x + 1)),
            "sqrt": lifted(lambda x: self.pow(x, HALF)),
            "rsqrt": lifted(lambda x: self.pow(x, -HALF)),
            "cbrt": lifted(lambda x: _sign(x) * real_power(maximum([x, -x]), fmpq(1, 3))),
            "logistic": lifted(lambda x: power(exp(-x) + 1, -1), lambda x: fmpq(int(x > 0))),
            "tanh": lifted(lambda x: 1 - power(exp(x * 2) + 1, -1) * 2),
            "sinh": lifted(lambda x: (exp(x) - exp(-x)) * HALF),
            "cosh": lifted(lambda x: (exp(x) + exp(-x)) * HALF),
            "asinh": lifted(lambda x: functions.log(x + functions.sqrt(x * x + 1))),
            "acosh": lifted(self._acosh),
            "atanh": lifted(self._atanh),
            "sin": lifted(functions.SIN),
            "cos": lifted(functions.COS),
            "tan": lifted(lambda x: self.div(functions.SIN(x), functions.COS(x))),
            "asin": self._called(functions.ASIN, functions.asin),
            "acos": lambda x: entries.subtract(pi() * HALF, self.of_floats["asin"](x)),
            "atan": lifted(functions.ATAN),
            "atan2": lifted(self._atan2),
            "erf": lifted(lambda x: 1 - functions.ERFC(x)),
            "erfc": lifted(functions.ERFC),
            "erf_inv": self._called(functions.ERF_INV),
            "lgamma": self._called(functions.LGAMMA, functions.lgamma),
            "digamma": self._called(functions.polygamma(0)),
            "polygamma": lifted(self._polygamma),
        }

    def div(self, a: Value, b: Value) -> Entry:
        return a / b if type(a) is fmpq and type(b) is fmpq and b else self._divided(divide(a, b), b)

    def log(self, x: Value) -> Entry:
        if is_zero(x):
            return -math.inf
        return self._needing(
            functions.log(x), compare(x, ">"), "takes the logarithm of a number that is not positive"
        )

    def pow(self, base: Value, exponent: Value) -> Entry:
        if type(exponent) is fmpq and not exponent:
            return ONE
        if type(exponent) is not fmpq:
            at_zero = where(compare(exponent, "=="), ONE, ZERO)
            value = where(compare(base, ">"), exp(exponent * functions.log(base)), at_zero)
            defined = any_of([compare(base, ">"), all_of([compare(base, "=="), compare(exponent, ">=")])])
            return self._needing(
                value, defined, "raises a negative number to a real power, or 0 to a negative one"
            )
        whole, is_whole = int(exponent.p), int(exponent.q) == 1
        value = power(base, whole) if is_whole else real_power(base, exponent)
        if not is_whole:
            value = self._needing(value, compare(base, ">="), "takes a root of a negative number")
        return self._divided(value, base) if whole < 0 else value

    def round(self, to_even: bool) -> Callable[[Entry], Entry]:
        def rounded(x: Value) -> Value:
            up = floor(x + HALF)
            down = compare(floor(up * HALF) * 2, "!=", up) if to_even else compare(x, "<")
            return where(all_of([compare(up, "==", x + HALF), down]), up - 1, up)

        return lifted(rounded)

    def fitting(self, dtype: Any, *, from_a_float: bool) -> Callable[[Entry], Entry]:
        """A constant wraps as in JAX. A number that varies must be shown to fit."""
        least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)

        def fitted(x: Value) -> Entry:
            if type(x) is fmpq:
                return fmpq(into_range(int(x.p), dtype, from_a_float=from_a_float))
            return self._needing(
                x, all_of([compare(x, ">=", least), compare(x, "<=", most)]), f"overflows {dtype}"
            )

        return lifted(fitted)

    def _whole_power(self, base: Value, exponent: Value) -> Entry:
        is_whole = any_of([compare(exponent, ">="), compare(base * base, "==", 1)])
        return self._needing(self.pow(base, exponent), is_whole, NEGATIVE_POWER)

    def _needing(self, value: Entry, condition: Truth, otherwise: str) -> Entry:
        return value if condition is True else needing(value, need(condition, otherwise, self._line()))

    def _divided(self, value: Entry, divisor: Value) -> Entry:
        return self._needing(value, compare(divisor, "!="), "divides by 0")

    def _infinite_quotient(self, a: Any, b: Any) -> Entry:
        if type(b) is float:
            return undefined("divides infinity by infinity", self._line()) if type(a) is float else ZERO
        return entries.multiply(a, b)

    def _shift(self, places: Entry, direction: int) -> Entry:
        def factor(count: Value) -> Entry:
            scaled = self.pow(fmpq(2), count * direction)
            return self._needing(scaled, compare(count, ">="), "shifts by a negative number of bits")

        return lifted(factor)(places)

    def _called(
        self, function: Function, call: Callable[[Value], Value] | None = None
    ) -> Callable[[Entry], Entry]:
        return lifted(partial(self._call, function, call or function))

    def _call(self, function: Function, call: Callable[[Value], Value], x: Value) -> Entry:
        inside = all_of(
            has_sign(value, SIGNS[how]) for value, how in function.limits(x, closed=function.closed)
        )
        low, high = function.domain
        return self._needing(
            call(x), inside, f"takes {function.name} of a number not between {low:g} and {high:g}"
        )

    def _polygamma(self, order: Value, x: Value) -> Entry:
        if type(order) is not fmpq or order.q != 1 or not 0 <= order <= HIGHEST_POLYGAMMA:
            raise NoRule("`polygamma` of this order")
        return self._called(functions.polygamma(int(order.p)))(x)

    def _acosh(self, x: Value) -> Entry:
        value = functions.log(x + functions.sqrt(x * x - 1))
        return self._needing(value, compare(x, ">=", 1), "takes acosh of a number below 1")

    def _atanh(self, x: Value) -> Entry:
        value = (functions.log(1 + x) - functions.log(1 - x)) * HALF
        inside = all_of([compare(x, ">", -1), compare(x, "<", 1)])
        return self._needing(value, inside, "takes atanh of a number not between -1 and 1")

    def _atan2(self, y: Value, x: Value) -> Entry:
        """On the negative x-axis, JAX's value depends on the sign of a zero, which a real number lacks."""
        steep = _sign(y) * pi() * HALF - functions.ATAN(divide(x, y))
        value = where(compare(x, ">"), functions.ATAN(divide(y, x)), steep)
        return self._needing(value, any_of([compare(x, ">"), compare(y, "!=")]), "takes atan2 on its cut")


def truncated(x: Value) -> Value:
    return where(compare(x, ">="), floor(x), -floor(-x))


def _differ(a: Entry, b: Entry) -> Entry:
    return entries.select(a, entries.logical_not(b), b)


def _agree(a: Entry, b: Entry) -> Entry:
    return entries.logical_not(_differ(a, b))


def _sign(x: Value) -> Value:
    return where(compare(x, ">"), ONE, where(compare(x, "<"), terms.MINUS_ONE, ZERO))


def _on_bits(name: str, combine: Callable[[int, int], int]) -> Callable[..., Entry]:
    def rule(a: Value, b: Value) -> Value:
        if type(a) is not fmpq or type(b) is not fmpq:
            raise NoRule(f"`{name}` on the bits of a number that varies")
        return fmpq(combine(int(a.p), int(b.p)))

    return lifted(rule)
