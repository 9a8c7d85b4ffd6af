"""What a float in a trace stands for. A trace keeps only its value, so the value must tell.

It is exact if someone could have typed it: a decimal of at most 12 digits, a number of at most 12 bits, a whole number
below 2^53 of up to 43 significant bits, or a fraction that is too simple to be a coincidence. Any other was computed
and rounded, and stands for an unknown near it.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from flint import fmpq

TYPED_BITS, TYPED_DIGITS = 12, 12
# A fraction counts as typed if a computed float is this unlikely to round to one as simple. For a number near 1,
# that allows denominators up to 200,000. A fixed limit would take nearly every float past 10^9 for a fraction.
COINCIDENCE = 1e-5
# A whole number counts as typed if its float has this many bits to spare.
SPARE_BITS = 10
# The radius of an unknown, in units of its last set bit. That is wide just where cancellation or float32 lost digits.
LAST_BITS = 4


class Reading(NamedTuple):
    centre: fmpq
    radius: fmpq


@lru_cache(maxsize=2**16)
def read(number: float) -> Reading:
    """Of a finite float."""
    value, last = Fraction(number), float(last_bit(number))
    typed = _typed(number, value, last)
    meant, radius = (value, LAST_BITS * Fraction(last)) if typed is None else (typed, Fraction(0))
    return Reading(fmpq(*meant.as_integer_ratio()), fmpq(*radius.as_integer_ratio()))


def is_exact(number: float) -> bool:
    return not read(float(number)).radius


def last_bit(numbers: Any) -> Any:
    """The worth of the lowest bit that is set. It is infinite for 0."""
    mantissa, exponent = np.frexp(numbers)
    bits = np.abs(np.ldexp(mantissa, 53)).astype(np.int64)
    return np.where(bits > 0, np.ldexp((bits & -bits).astype(float), exponent - 53), np.inf)


def relative_error(value: Any, dtype: Any) -> np.ndarray:
    """Roughly how far each float may be from what it stands for, for an estimate of rounding."""
    size = np.abs(np.nan_to_num(np.asarray(value, dtype=float), posinf=0, neginf=0))
    with np.errstate(all="ignore"):
        lost, own = last_bit(size) / size, float(jnp.finfo(dtype).eps)
    error = np.where(
        (lost > 2.0**-TYPED_BITS) | ((size % 1 == 0) & (size * own < 1)), 0.0, np.maximum(lost, own)
    )
    # Only a float with bits to spare needs a closer look. In a large array those are float32's.
    spare = np.flatnonzero(error > 2**SPARE_BITS * own)[: 2**12]
    error.flat[[at for at in spare if is_exact(size.flat[at])]] = 0.0
    return error


def _typed(number: float, value: Fraction, last: float) -> Fraction | None:
    if abs(number) / last < 2**TYPED_BITS:
        return value
    if float(digits := f"{number:.{TYPED_DIGITS}g}") == number:
        return Fraction(digits)
    if number.is_integer():
        return value if abs(number) < 2**53 and last >= 2**SPARE_BITS * math.ulp(number) else None
    simple = value.limit_denominator(max(int(math.sqrt(COINCIDENCE) / math.sqrt(math.ulp(number))), 1))
    return simple if float(simple) == number else None
