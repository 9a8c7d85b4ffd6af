"""The laws that can be integrated: a polynomial times the exponential of a polynomial, between two ends."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.functions import ERFC, exp, pi, sqrt
from jaxbias.engine.prove.kernel.kinks import where
from jaxbias.engine.prove.kernel.terms import HALF, ONE, ZERO, Value, divide, is_zero, power

End = Any
"""A value, or None if it is infinite."""
Require = Callable[[Truth], None]
"""Told what makes an integral finite."""


class Law(ABC):
    name: str
    ends: tuple[float, float]

    def inside(self, value: Value) -> Truth:
        """What is true of almost every draw."""
        sides = zip(self.ends, (">", "<"), strict=True)
        return all_of(compare(value, how, int(end)) for end, how in sides if math.isfinite(end))

    @abstractmethod
    def drawn(self, key: Any, index: int) -> arb:
        """The real draw at this place of an array."""

    def moment(self, k: int, square: Value, slope: Value, low: End, high: End, require: Require) -> Value:
        """The integral of x^k·exp(square·x² + slope·x) against it."""
        raise NotImplementedError


class Normal(Law):
    name, ends = "normal", (-math.inf, math.inf)

    def drawn(self, key: Any, index: int) -> arb:
        return arb(2).sqrt() * (2 * UNIFORM.drawn(key, index) - 1).erfinv()

    def moment(self, k: int, square: Value, slope: Value, low: End, high: End, require: Require) -> Value:
        """The exponential moves the law and widens it."""
        require(compare(square, "<", HALF))
        variance = power(1 - square * 2, -1)
        mean, spread = slope * variance, power(sqrt(1 - square * 2), -1)
        first, last = (None if end is None else divide(end - mean, spread) for end in (low, high))

        def above(end: End, otherwise: Value) -> Value:
            return otherwise if end is None else ERFC(end * sqrt(HALF)) * HALF

        def edge(end: End, order: int) -> Value:
            return ZERO if end is None else divide(power(end, order) * exp(-end * end * HALF), sqrt(pi() * 2))

        moments = [above(first, ONE) - above(last, ZERO)]
        for order in range(1, k + 1):
            earlier = moments[order - 2] * (order - 1) if order > 1 else ZERO
            moments.append(earlier + edge(first, order - 1) - edge(last, order - 1))
        expanded = (
            power(mean, k - j) * power(spread, j) * moments[j] * math.comb(k, j) for j in range(k + 1)
        )
        return spread * exp(slope * mean * HALF) * terms.total(expanded)


@dataclass(frozen=True)
class Decaying(Law):
    """Its density is exp(−rate·x) between its ends."""

    name: str
    ends: tuple[float, float]
    rate: int
    from_uniform: Callable[[arb], arb]

    def drawn(self, key: Any, index: int) -> arb:
        with jax.enable_x64(True):
            bits = int(np.asarray(jax.random.bits(key, (_rounded_up(index),), np.uint64))[index])
        return self.from_uniform(arb(fmpq(bits >> 12, 2**52)))

    def moment(self, k: int, square: Value, slope: Value, low: End, high: End, require: Require) -> Value:
        if not is_zero(square):
            raise NoRule(f"the mean of exp(x²), where x is {self.name}")
        slope = slope - self.rate

        def antiderivative(x: Value) -> Value:
            parts = (
                power(x, k - j) * power(slope, -j - 1) * ((-1) ** j * math.perm(k, j)) for j in range(k + 1)
            )
            return exp(slope * x) * terms.total(parts)

        if high is None:
            if is_zero(slope):
                raise NoRule("a mean that is infinite")
            require(compare(slope, "<"))
            return -antiderivative(low)
        flat = (power(high, k + 1) - power(low, k + 1)) * fmpq(1, k + 1)
        return (
            flat
            if is_zero(slope)
            else where(compare(slope, "=="), flat, antiderivative(high) - antiderivative(low))
        )


@dataclass(frozen=True)
class Dice(Law):
    """Each whole number from 0 up to `faces` is as likely."""

    faces: int
    name = "whole"

    @property
    def ends(self) -> tuple[float, float]:  # type: ignore[override]
        return 0.0, self.faces - 1.0

    def inside(self, value: Value) -> Truth:
        return True

    def drawn(self, key: Any, index: int) -> arb:
        with jax.enable_x64(True):
            return arb(int(np.asarray(jax.random.randint(key, (_rounded_up(index),), 0, self.faces))[index]))


def _rounded_up(index: int) -> int:
    """A draw does not depend on the length of its array, and few lengths mean few programs to compile."""
    return 64 << (index // 64).bit_length()


NORMAL = Normal()
UNIFORM = Decaying("uniform", (0.0, 1.0), 0, lambda u: u)
EXPONENTIAL = Decaying("exponential", (0.0, math.inf), 1, lambda u: -(1 - u).log())
# Minus its logarithm is a Gumbel draw.
UNDER_A_GUMBEL = Decaying("exponential", (0.0, math.inf), 1, lambda u: -u.log())
