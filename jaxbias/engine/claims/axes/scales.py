"""Trying a range that has no end: the unit interval is spread over many scales, and most densely near 1."""

import math
from typing import Any, NamedTuple

import numpy as np

from jaxbias.errors import InputError
from jaxbias.runtime.checks import finite_number

FAR, FAR_WHOLE = 1e12, 2**12
# The decades thin out as sinh of this many times the distance from the middle.
CROWDING = 3.0


class Scales(NamedTuple):
    """The distance from the end, or from 0 if there is none, is 0 or from 1/far to far. The ends may be arrays."""

    low: Any
    high: Any
    far: float
    whole: bool = False

    def at(self, unit: np.ndarray) -> np.ndarray:
        signed = np.where(
            np.isfinite(self.low), unit, np.where(np.isfinite(self.high), unit - 1, 2 * unit - 1)
        )
        return self.origin + np.sign(signed) * self.distance(np.abs(signed))

    def unit_of(self, value: np.ndarray) -> np.ndarray:
        signed = np.sign(value - self.origin) * self.share(np.abs(value - self.origin))
        return np.where(
            np.isfinite(self.low), signed, np.where(np.isfinite(self.high), signed + 1, (signed + 1) / 2)
        )

    def distance(self, share: np.ndarray) -> np.ndarray:
        if self.whole:
            return np.expm1(share * math.log1p(self.far))
        return (share > 0) * self.far ** (np.sinh(CROWDING * (2 * share - 1)) / math.sinh(CROWDING))

    def share(self, distance: np.ndarray) -> np.ndarray:
        if self.whole:
            return np.log1p(distance) / math.log1p(self.far)
        power = np.log(np.clip(distance, 1 / self.far, self.far)) / math.log(self.far)
        return (np.arcsinh(power * math.sinh(CROWDING)) / CROWDING + 1) / 2

    def grid(self, size: int, index: np.ndarray) -> np.ndarray:
        """Round numbers in rising order."""
        offsets = self.at(index / max(size - 1, 1)) - self.origin
        if self.whole:
            # Near the origin, rounding would repeat values.
            steps = np.abs(index - self.unit_of(self.origin) * (size - 1))
            return (self.origin + np.sign(offsets) * np.rint(np.maximum(abs(offsets), steps))).astype(
                np.int64
            )
        digits = len(str(size)) - 1
        rounded = np.vectorize(lambda offset: float(f"{offset:.{digits}e}"), otypes=[float])
        return self.origin + rounded(offsets)

    @property
    def origin(self) -> Any:
        return np.where(np.isfinite(self.low), self.low, np.where(np.isfinite(self.high), self.high, 0.0))


def an_end(value: Any, side: str, what: str) -> float:
    """A number, or the infinity that belongs on that side."""
    if isinstance(value, float | np.floating) and math.isinf(value):
        if (value < 0) != (side == "low"):
            raise InputError(f"{what} is {value}, which leaves no value. Swap the ends, or change its sign")
        return float(value)
    return finite_number(value, what)


def checked_far(far: Any) -> float | None:
    return None if far is None else finite_number(far, "far", least=2, most=1e100)
