"""The ends of boxes are floats, and each stands for one fraction that rounds to it."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.meaning.literals import read


def exactly(number: Any) -> fmpq:
    return fmpq(*float(number).as_integer_ratio())


@lru_cache(maxsize=2**14)
def stands_for(number: float) -> fmpq:
    """What was typed, if it was. Otherwise a whole number itself, and for any other the simplest fraction."""
    value, radius = read(float(number))
    if not radius or value.q == 1:
        return value
    below, above = (exactly(math.nextafter(number, end)) for end in (-math.inf, math.inf))
    return simplest_between((below + value) / 2, (value + above) / 2)


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The fraction with the least denominator from low to high, ends included. It is found as a continued fraction."""
    if low <= 0 <= high:
        return fmpq(0)
    if high < 0:
        return -simplest_between(-high, -low)
    wholes = []
    while low.ceil() > high:
        wholes.append(low.floor())
        low, high = 1 / (high - wholes[-1]), 1 / (low - wholes[-1])
    result = fmpq(low.ceil())
    for whole in reversed(wholes):
        result = whole + 1 / result
    return result


def float_beside(value: fmpq, side: int) -> float:
    """A float that stands for the value, or else for a number just to that side of it."""
    number = float(np.clip(nearest_float(value), -np.finfo(float).max, np.finfo(float).max))
    while np.isfinite(number) and side * (stands_for(number) - value) < 0:
        number = float(np.nextafter(number, side * np.inf))
    return number


def beyond(low: float, high: float) -> tuple[float, float]:
    """Floats that stand for the ends of a range around these two."""
    return low and math.nextafter(low, -math.inf), high and math.nextafter(high, math.inf)


def nearest_float(value: fmpq) -> float:
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return np.inf if value > 0 else -np.inf
