"""Numbers near a given one that are easier to read, the simplest first."""

from collections.abc import Iterator

import numpy as np

MOST_DIGITS = 8


def nearer(value: np.ndarray, simplest: int) -> Iterator[np.ndarray]:
    """Whole numbers between the two."""
    distance = int(value) - simplest
    away = np.unique(np.r_[np.arange(16), np.linspace(0, abs(distance), 16), abs(distance) - 1].astype(int))
    return (np.array(simplest + np.sign(distance) * step) for step in away if 0 <= step < abs(distance))


def rounded(value: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """The value to more and more digits, each time with its number of decimals."""
    leading = int(np.floor(np.log10(np.abs(value).max()))) if value.any() else 0
    for decimals in range(-leading - 1, MOST_DIGITS - leading):
        yield np.asarray(np.round(value, decimals) + 0.0), decimals
