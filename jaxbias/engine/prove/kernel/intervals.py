"""Arrays of intervals that contain the exact result.

IEEE arithmetic rounds a sum, a product or a quotient to the nearest float, so each is moved outwards by at least
one float. A sign that is known is kept. Every other function is left to Arb.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel.fractions import exactly, nearest_float

EPSILON, LARGEST = 2.0**-52, float(np.finfo(float).max)
# More than a product can lose to underflow.
TINY = 1e-307
MOST_CONTRACTED = 32


class Interval(NamedTuple):
    """Of real numbers: an infinite end means that there is no bound. Neither end is ever NaN."""

    low: Any
    high: Any

    @classmethod
    def of(cls, value: fmpq) -> "Interval":
        near = nearest_float(value)
        if math.isfinite(near) and exactly(near) == value:
            return cls(near, near)
        low, high = math.nextafter(near, -math.inf), math.nextafter(near, math.inf)
        return cls(max(low, 0.0), high) if value > 0 else cls(low, min(high, 0.0))

    @classmethod
    def standing_for(cls, low: Any, high: Any) -> "Interval":
        """From the fraction that one float stands for to that of another. A short float stands for itself."""

        def is_short(number: Any) -> Any:
            return ((number % 1 == 0) & (abs(number) < 2**53)) | (
                (abs(number) < 2**20) & (number * 2**16 % 1 == 0)
            )

        return cls(
            np.where(is_short(low), low, np.nextafter(low, -np.inf)),
            np.where(is_short(high), high, np.nextafter(high, np.inf)),
        )

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: Any) -> "Interval":
        return Interval(_down(self.low + other.low), _up(self.high + other.high))

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: Any) -> "Interval":
        a, b = np.multiply(self.low, other.low), np.multiply(self.low, other.high)
        c, d = np.multiply(self.high, other.low), np.multiply(self.high, other.high)
        # 0·∞ is NaN, which is skipped, or overruled by the signs.
        low, high = np.fmin(np.fmin(a, b), np.fmin(c, d)), np.fmax(np.fmax(a, b), np.fmax(c, d))
        up, down, other_up, other_down = self.low >= 0, self.high <= 0, other.low >= 0, other.high <= 0
        zero = (up & down) | (other_up & other_down)
        return _signed(
            low,
            high,
            (up & other_up) | (down & other_down) | zero,
            (up & other_down) | (down & other_up) | zero,
        )

    def scaled(self, factor: "Interval") -> "Interval":
        """The product with one interval, which is quicker if that is one float."""
        if factor.low != factor.high or not factor.low:
            return self * factor
        own, size = self if factor.low > 0 else -self, abs(factor.low)
        return own if size == 1 else _signed(own.low * size, own.high * size, own.low >= 0, own.high <= 0)

    def inverse(self) -> "Interval":
        """Of its members other than 0."""
        up, down = self.low >= 0, self.high <= 0
        low = np.where(up & ~np.asarray(down) | (self.high < 0), np.divide(1.0, self.high), -np.inf)
        high = np.where(down & ~np.asarray(up) | (self.low > 0), np.divide(1.0, self.low), np.inf)
        return _signed(low, high, up & (self.high > 0), down & (self.low < 0))

    def __pow__(self, exponent: int) -> "Interval":
        if exponent < 0:
            return (self**-exponent).inverse()
        if exponent == 1:
            return self
        if exponent % 2 == 0:
            least, most = np.maximum(np.maximum(self.low, -self.high), 0.0), np.maximum(-self.low, self.high)
            return _signed(least * least, most * most, True, most == 0) ** (exponent // 2)
        low, high = (
            Interval(end, end) for end in (np.maximum(self.low, -LARGEST), np.minimum(self.high, LARGEST))
        )
        return Interval((low ** (exponent - 1) * low).low, (high ** (exponent - 1) * high).high)

    def hull(self, other: "Interval") -> "Interval":
        return Interval(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def within(self, other: "Interval") -> "Interval":
        """What two enclosures of one value have in common."""
        return Interval(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def where(self, mask: Any, otherwise: "Interval") -> "Interval":
        return Interval(np.where(mask, self.low, otherwise.low), np.where(mask, self.high, otherwise.high))

    def at(self, index: Any) -> "Interval":
        return Interval(self.low[index], self.high[index])

    def summed(self) -> "Interval":
        """Over the first axis."""
        return sum((self.at(row) for row in range(1, len(self.low))), self.at(0))


ALL_REALS = Interval(-np.inf, np.inf)


def point(numbers: Any) -> Interval:
    return Interval(numbers, numbers)


def middle(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.nan_to_num(low / 2 + high / 2, posinf=0.0, neginf=0.0)


def contracted(pattern: str, a: np.ndarray, b: np.ndarray) -> Interval:
    """Encloses `einsum` of two arrays of floats, each of whose sums has at most MOST_CONTRACTED products.

    In whatever order n products are added, the sum is off by at most n·ε/2 of the sum of their sizes.
    """
    error = np.einsum(pattern, abs(a), abs(b)) * (MOST_CONTRACTED * EPSILON) + MOST_CONTRACTED * TINY
    return (point(np.einsum(pattern, a, b)) + Interval(-error, error)).where(np.isfinite(error), ALL_REALS)


def ends_of(ball: arb) -> tuple[float, float]:
    if not ball.is_finite():
        return -math.inf, math.inf
    low, high = float(ball.lower()), float(ball.upper())
    while not arb(low) <= ball:
        low = math.nextafter(low, -math.inf)
    while not arb(high) >= ball:
        high = math.nextafter(high, math.inf)
    return low, high


def underflows_gradually() -> bool:
    """Some libraries make the processor flush small numbers to 0. Then a sum that is 0 need not be exact."""
    return bool((np.full(2, 3e-308) - np.full(2, 2.5e-308)).view(np.int64).all())


def _down(number: Any) -> Any:
    number = np.minimum(number, LARGEST)
    return number - abs(number) * EPSILON


def _up(number: Any) -> Any:
    number = np.maximum(number, -LARGEST)
    return number + abs(number) * EPSILON


def _signed(low: Any, high: Any, not_negative: Any, not_positive: Any) -> Interval:
    low, high = _down(low) - TINY, _up(high) + TINY
    return Interval(
        np.where(not_negative, np.fmax(low, 0.0), low), np.where(not_positive, np.fmin(high, 0.0), high)
    )
