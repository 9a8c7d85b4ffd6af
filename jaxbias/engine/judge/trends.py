"""Whether a ratio stays bounded as its limit nears, from a few of its values and their noise.

Its size cannot tell, since a logarithm grows slowly. Its steps can: on a logarithmic axis they die away
geometrically if it is bounded, stay equal if it is a logarithm, and grow if it is a power.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

# A value, or a step, counts once it is this many times its noise.
CLEAR = 4
SPACING = math.log(2)
# Steps that shrink as h^a have settled if a is at least this, or 3/|log h|.
# Those of a power of log h have an a below 1/|log h|.
SETTLING = 0.45
# A ratio with no clear step is constant only if it is known to move by less than this share for each factor e.
FLAT = 0.02
# The peaks of a zigzag are judged by their steps only if each rises by at least this power.
RISING = 0.05

Kind = Literal["silent", "settles", "fades", "grows", "unclear"]


class Trend(NamedTuple):
    """`silent`: it is all noise. `fades`: it falls, though slowly."""

    kind: Kind
    at: int = 0
    """The nearest value that told."""
    growth: float = math.nan
    """It goes as h^−growth there."""
    steady: bool = False
    """Whether that power has itself settled, so that the range has reached the limit."""


def trend(
    sizes: np.ndarray,
    ratios: np.ndarray,
    noise: np.ndarray,
    *,
    shared_draws: bool = False,
    slow: bool = False,
) -> Trend:
    """`sizes` are positive and ascending, so the limit is at the start.

    Over a `slow` rate, such as one with a logarithm, a bounded ratio may near its limit only as 1/log h does.
    """
    clear = np.flatnonzero(np.abs(ratios) > CLEAR * noise)
    if not clear.size:
        return Trend("silent")
    kept = clear[thinned(np.log(sizes[clear]))]
    zigzags = len(clear) >= 4 * len(kept) and _turns(ratios[clear], noise[clear]) >= len(kept)
    if zigzags:
        # An error may depend on whether n is odd, so each stretch gives its largest.
        stretches = np.split(clear, np.searchsorted(clear, kept[1:]))
        kept, ratios = np.array([each[np.argmax(np.abs(ratios[each]))] for each in stretches]), np.abs(ratios)
    x, r, n = np.log(sizes[kept]), ratios[kept], noise[kept]
    if _oscillates(r, n) or (zigzags and not np.all(np.diff(np.log(r[:4])) < -RISING * np.diff(x[:4]))):
        return _by_envelope(x, r)._replace(at=int(kept[0]))
    kind, at = _by_steps(x, r, n, slow) or _without_steps(x, r, n)
    if kind in ("settles", "fades") and np.any((np.abs(ratios) - noise)[: clear[0]] > 2 * np.abs(r).max()):
        kind = "unclear"
    growth, steady = _power(x[at:], r[at:], n[at:], shared_draws)
    return Trend(kind, int(kept[at]), growth, steady)


def thinned(x: np.ndarray) -> list[int]:
    spacing, kept = 0.99 * min(SPACING, (x[-1] - x[0]) / 4), [0]
    while spacing and (following := int(np.searchsorted(x, x[kept[-1]] + spacing))) < len(x):
        kept.append(following)
    return kept


def _turns(r: np.ndarray, n: np.ndarray, among: int | None = None) -> int:
    """How often the clear steps change direction, among the first so many."""
    steps = np.diff(r)
    signs = np.sign(steps[np.abs(steps) > CLEAR * (n[1:] + n[:-1]) + 0.01 * np.abs(r[1:])])
    return int(np.count_nonzero(np.diff(signs[:among])))


def _oscillates(r: np.ndarray, n: np.ndarray) -> bool:
    # A ratio that has come to rest may have turned twice on its way.
    return bool(_turns(r, n, 6) >= 2 and np.ptp(r[:3]) > 0.05 * abs(r[0]))


def _by_envelope(x: np.ndarray, r: np.ndarray) -> Trend:
    """Steps say nothing of a ratio that goes up and down."""
    near, far = (np.abs(half).max() for half in np.array_split(r, 2))
    growth = math.log(near / far) / (x[(len(x) + 1) // 2] - x[0])
    return Trend("settles" if near <= 2 * far else "grows" if near > 8 * far else "unclear", growth=growth)


def _by_steps(x: np.ndarray, r: np.ndarray, n: np.ndarray, slow: bool) -> tuple[Kind, int] | None:
    """From the three values nearest the limit whose two steps can be compared."""
    for last in range(2, len(x)):
        for stride in range(1, last // 2 + 1):
            i, j, k = last - 2 * stride, last - stride, last
            near, far, near_noise, far_noise = r[i] - r[j], r[j] - r[k], n[i] + n[j], n[j] + n[k]
            if abs(far) <= CLEAR * far_noise:
                continue
            least, most = (
                (abs(near) - near_noise) / (abs(far) + far_noise),
                (abs(near) + near_noise) / (abs(far) - far_noise),
            )
            depth = max(abs(x[j]), 1.0)
            settling, logarithmic = (
                _shrinkage(x[[i, j, k]], min(SETTLING, share / depth))
                for share in ((1.4, 1.1) if slow else (3, 1.3))
            )
            turns = near * far < 0 and abs(near) > near_noise
            if most <= settling and not turns:
                return "settles", i
            if least > settling or turns:
                if not turns and near * r[i] < 0 and most < _shrinkage(x[[i, j, k]], 1e-9):
                    return "fades", i
                return "grows" if not turns and near * r[i] > 0 and most >= logarithmic else "unclear", i
    return None


def _shrinkage(x: np.ndarray, power: float) -> float:
    """The nearer step of h^power over the further one."""
    return -math.expm1(power * (x[0] - x[1])) / math.expm1(power * (x[2] - x[1]))


def _without_steps(x: np.ndarray, r: np.ndarray, n: np.ndarray) -> tuple[Kind, int]:
    if len(x) < 3:
        return "unclear", 0
    rise = np.abs(r)[:, None] - np.abs(r) + n[:, None] + n
    certain = rise - 2 * (n[:, None] + n)
    further = x > x[:, None]
    flat = further & (rise <= FLAT * (x - x[:, None]) * np.abs(r))
    return "settles" if flat.any() and not np.any(further & (certain > 0)) else "unclear", 0


def _power(x: np.ndarray, r: np.ndarray, n: np.ndarray, shared_draws: bool) -> tuple[float, bool]:
    if len(x) < 2:
        return math.nan, False
    powers = -np.diff(np.log(np.abs(r[:4]))) / np.diff(x[:4])
    shares = n[:4] / np.abs(r[:4])
    doubts = (shares[1:] + shares[:-1]) / np.diff(x[:4])
    if len(powers) < 3:
        return float(powers[0]), False
    near, far = np.diff(powers)
    # Means of the same draws lie on a smooth curve, so a bend that is far below their noise still shows.
    slowing = near <= max(far, 0) + (1e-9 if shared_draws else doubts[0] + 2 * doubts[1] + doubts[2])
    return float(powers[0]), bool(
        slowing and powers[0] > 0.02 and near + doubts[0] + doubts[1] <= powers[0] / 4
    )
