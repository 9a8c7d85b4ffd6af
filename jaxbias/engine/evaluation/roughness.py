"""The rounding error of a function that can only be called. Three signs of it are read, and the largest counts.

1. Along a short line a smooth function has no high differences, so what they show is noise (Moré and Wild,
   "Estimating computational noise", 2011).
2. What is left of a cancellation moves in steps, however little its inputs do.
3. NumPy code gives another value when its inputs have extended precision.

A gap that swells out of rounding as a whole number grows is `inconclusive`, and so is one below 1e-4 of the formula
where every axis is a `Choice`.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from jaxbias.engine.meaning.literals import last_bit

# Steps along the line, as shares of each input.
STEPS = np.array([7e-16, 3e-12, 1.3e-8, 7e-5])
# In steps. They are uneven, or rounding could keep time with them.
PLACES = np.array([0, 0.83, 2.14, 2.91, 4.27, 4.96, 6.18])
# The sixth divided difference, scaled so that independent noise comes out at its own size.
WEIGHTS = 1 / (PLACES[:, None] - PLACES + np.eye(len(PLACES))).prod(axis=1)
WEIGHTS /= np.linalg.norm(WEIGHTS)
WHOLE_TERMS = 16
# A gap of this share of the values is too large for plain rounding, and too small for a plain mistake.
FAINT_GAP = 1e-13, 1e-7
SMALL = 1e-4
# In roundings: a miss of this size neither refutes nor is excused.
UNCLEAR = 1_000

Values = Mapping[str, np.ndarray]


def rounding_from_outside(
    values: Callable[..., Values], point: Mapping[str, Any], dtype: np.dtype
) -> dict[str, np.ndarray]:
    """values(point, wide) gives the outputs, and NaN where the function is undefined."""
    moving = {name: x for name, x in point.items() if np.asarray(x).dtype.kind == "f" and np.any(x)}
    # Equal entries move alike, so that ties and symmetry stay.
    pace = {name: x * (0.5 + np.frexp(np.abs(x))[0] * 997 % 0.5) for name, x in moving.items()}
    offsets = np.multiply.outer(np.multiply.outer(STEPS, [-1, 1]), PLACES[1:])
    here, wide = values(point), values(point, True)
    nearby = [
        values({**point, **{name: x + offset * pace[name] for name, x in moving.items()}}) if moving else here
        for offset in offsets.flat
    ]
    eps = float(np.finfo(dtype).eps)
    # What a cancellation is taken to have been of, at most. From a whole number n come terms such as n·log n.
    whole = [WHOLE_TERMS * abs(int(x)) for x in point.values() if np.asarray(x).dtype.kind == "i"]
    largest = max([1.0, *whole, *(np.abs(x).max() for x in moving.values())])
    errors = {}
    for name, value in here.items():
        moves = np.array([each[name] - value for each in nearby]).reshape(*offsets.shape, *value.shape)
        # A true jump or kink is on one side only.
        noise = np.fmax.reduce(np.fmin.reduce(np.abs(np.tensordot(WEIGHTS[1:], moves, (0, 2))), axis=1))
        step = np.min(np.abs(moves), axis=(0, 1, 2), where=np.abs(moves) > 0, initial=np.inf)
        lowest = last_bit(np.nan_to_num(value))
        step = np.where(np.isinf(step), lowest, np.maximum(step, lowest if whole else 0))
        signs = (
            noise,
            np.minimum(step, eps * largest),
            np.abs(wide[name] - value).astype(float),
            eps * np.abs(value),
        )
        errors[name] = np.fmax.reduce(signs)
    return errors


def grown_from_rounding(here: Values, before: Iterable[Values] | None) -> np.ndarray:
    """A whole number cannot be moved a little. But a gap that swells out of nothing as it grows may be rounding.

    `before` is None if there is no number to move at all, and then any small gap may be.
    """

    def gap(values: Values) -> np.ndarray:
        size = np.abs(values["predicted"])
        return np.abs(values["observed"] - values["predicted"]) / np.where(size > 0, size, 1)

    faint, plain = np.zeros((2, *gap(here).shape), dtype=int)
    for share in map(gap, before or ()):
        plain |= share >= FAINT_GAP[1]
        faint += (share > FAINT_GAP[0]) & (plain == 0)
    suspect = gap(here) < SMALL if before is None else faint > 1
    return np.where(suspect, np.abs(here["observed"] - here["predicted"]) / UNCLEAR, 0.0)
