"""Checks on the numbers that users pass in."""

import math
from typing import Any

import numpy as np

from jaxbias.errors import InputError

MAX_INTEGER = 2**31 - 1


def finite_number(value: Any, what: str, *, least: float = -math.inf, most: float = math.inf) -> float:
    array = np.asarray(value)
    if array.ndim or array.dtype.kind not in "iuf" or not np.isfinite(array):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    if array < least:
        raise InputError(f"{what} must be at least {least:,}, not {value}")
    if array > most:
        raise InputError(f"{what} must be at most {most:,}, not {value}")
    return float(array)


def whole_number(value: Any, what: str, *, least: float = -math.inf, most: float = math.inf) -> int:
    number = finite_number(value, what, least=least, most=most)
    if not number.is_integer():
        raise InputError(f"{what} must be a whole number, not {value}")
    return int(value)


def valid_seed(value: Any) -> int:
    return whole_number(value, "the seed", least=0, most=2**32 - 1)


def ordered(low: Any, high: Any, what: str) -> None:
    if np.any(np.asarray(low) > np.asarray(high)):
        raise InputError(f"{what} is reversed: its low end {low} is above its high end {high}. Swap them")


def proper_fraction(value: Any, what: str) -> float:
    number = finite_number(value, what)
    if not 0 < number < 1:
        hint = f". For {number:g}%, write {number / 100:g}" * (2 <= number < 100)
        raise InputError(f"{what} must be above 0 and below 1, not {value}{hint}")
    return number
