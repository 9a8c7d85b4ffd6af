"""What is usual for a log. A watch is one number a window, and its other values give it a band."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtri, stdtr

LEAST_HISTORY = 6
DEVIATIONS = 4.0
SHORTEST_CREEP = 8


class Band(NamedTuple):
    usual: float
    limit: float


def band_of(
    values: np.ndarray, deviations: float = DEVIATIONS, past_the_highest: float = np.inf
) -> Band | None:
    """The median, and so many robust deviations above it, or so far past the highest. None for too few values."""
    known = values[np.isfinite(values)]
    if len(known) < LEAST_HISTORY:
        return None
    usual = float(np.median(known))
    return Band(usual, min(usual + deviations * deviation(known), float(known.max()) + past_the_highest))


# A surge must also double a share, so it gets only the usual bar for an outlier. Twice the highest HHI is never usual.
BANDS: dict[str, Callable[[np.ndarray], Band | None]] = {
    "surge": partial(band_of, deviations=3.5),
    "concentration": partial(band_of, past_the_highest=np.log(2)),
    "coverage": band_of,
    "drift": band_of,
}


@dataclass(frozen=True)
class Creep:
    """A level that was flat, and from `start` on has risen in a straight line."""

    start: int
    before: float
    after: float
    is_unusual: bool
    p_value: float


def creep_in(values: np.ndarray) -> Creep | None:
    """The ramp that fits best. None if the values are few, or a single step fits them as well."""
    count = len(values)
    if count < LEAST_HISTORY + SHORTEST_CREEP:
        return None
    # So that one wild window neither makes a ramp nor hides one.
    smooth, places = median_filter(values, 3, mode="mirror"), np.arange(count)
    ramps = np.maximum(places - places[: count - SHORTEST_CREEP, None], 0.0)
    fits = _explained(ramps, smooth)
    if fits.max() <= _explained(1.0 * (places >= places[1:, None]), smooth).max():
        return None
    ramp = ramps[start := int(fits.argmax())]
    slope, level = np.polyfit(ramp, smooth, 1)
    scatter = max(deviation(values - slope * ramp), 1e-12)
    score = slope * np.sqrt(count * ramp.var()) / scatter
    # The robust deviation is worth about a third as many values.
    p_value = min(1.0, len(ramps) * float(stdtr(count / 3, -score)))
    is_going_on = np.median(values[-3:]) > level + slope * ramp[-1] / 2
    return Creep(
        start,
        level,
        level + slope * ramp[-1],
        bool(is_going_on and slope * ramp[-1] > DEVIATIONS * scatter),
        p_value,
    )


def deviation(values: np.ndarray) -> float:
    """For normal values, their standard deviation."""
    return float(np.median(abs(values - np.median(values))) / ndtri(0.75))


def _explained(shapes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How closely the values rise with each row."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    return np.asarray(centred @ values / np.linalg.norm(centred, axis=1))
