"""Guesses in plain floats: where to cut, what to try. A bad one costs a proof, and can never make a false one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel.fractions import exactly, nearest_float, simplest_between, stands_for
from jaxbias.engine.prove.kernel.intervals import middle

SWEEPS = 6
PROBES = 32
WIDE_RATIO = 1e3
FAR_OUT = 30.0, 1e3, 1e6, 1e15, 1e40
FAR, SLACK = 1e6, fmpq(1, 10**10)


def cut(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A range that spans decades is cut between its decades."""
    wide = (low * high > 0) & (np.maximum(low / high, high / low) > WIDE_RATIO)
    return np.clip(
        np.where(wide, np.sign(low) * np.sqrt(abs(low)) * np.sqrt(abs(high)), middle(low, high)), low, high
    )


def simplest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where a bound touches, it most often does so at a simple fraction."""
    low, high = (np.clip(end, -1e300, 1e300) for end in (low, high))
    found = [
        nearest_float(simplest_between(stands_for(a), stands_for(b))) for a, b in zip(low, high, strict=True)
    ]
    return np.clip(found, low, high)


def probes(low: np.ndarray, high: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Points of a box, one a column: two in general position, then special ones, corners, and more."""
    shares = np.random.default_rng(0).integers(1, 64, (len(low), PROBES)) / 64
    shares[:, 2:5] = 0.5, 0, 1
    shares[:, 6 : PROBES // 2] = shares[:, 6 : PROBES // 2].round()
    first, last = (np.nan_to_num(end[:, None], posinf=0.0, neginf=0.0) for end in (low, high))
    points = np.where(shares == 1, last, first * (1 - shares) + last * shares)
    rows = np.isinf(low) | np.isinf(high)
    points[rows] = _with_no_end(low[rows, None], high[rows, None], shares[rows])
    points[:, 5] = simplest(low, high)
    return np.clip(np.where(whole[:, None], points.round(), points), low[:, None], high[:, None])


def _with_no_end(low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Most are near the end, or near 0. In place of a corner there is a point far out."""
    signed = np.select([np.isfinite(low), np.isfinite(high)], [shares, shares - 1], 2 * shares - 1)
    size = np.abs(signed)
    distance = np.where(
        size == 1, np.resize(FAR_OUT, PROBES), np.round(size / np.maximum(1 - size, 1 / 64), 2)
    )
    return np.select([np.isfinite(low), np.isfinite(high)], [low, high]) + np.sign(signed) * distance


def convex_part(hessian: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """L, for which LLᵀ is the Hessian without its negative eigenvalues. The last axis is the boxes."""
    radii = np.where(radii > 0, radii, 1e-300).T
    scaled = np.nan_to_num(hessian.T * radii[:, :, None] * radii[:, None, :], posinf=0.0, neginf=0.0)
    values, vectors = np.linalg.eigh(np.clip(scaled, -1e150, 1e150))
    factor = vectors * np.sqrt(np.maximum(values, 0))[:, None, :] / radii[:, :, None]
    return np.moveaxis(
        np.where((radii > 1e-100)[:, :, None] & (abs(factor) < 1e150), factor, 0.0), 0, -1
    ).copy()


def lowest_step(gradient: np.ndarray, factor: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Lᵀd, for about the d in the box at which g·d + |Lᵀd|²/2 is least."""
    step, image, sizes = np.zeros_like(gradient), np.zeros_like(gradient), (factor**2).sum(axis=1)
    for _ in range(SWEEPS):
        for row, size in enumerate(sizes):
            wanted = step[row] - (gradient[row] + (factor[row] * image).sum(axis=0)) / size
            wanted = np.clip(np.nan_to_num(wanted), -radii[row], radii[row])
            image, step[row] = image + factor[row] * (wanted - step[row]), wanted
    return np.nan_to_num(image, posinf=0.0, neginf=0.0)


def multiplier(gradient: np.ndarray, normal: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The multiple of a constraint that takes the most slope out of a function."""
    weighted = normal * radii**2
    return np.nan_to_num(
        (gradient * weighted).sum(axis=0) / (normal * weighted).sum(axis=0), posinf=0.0, neginf=0.0
    )


def hulls(
    low: np.ndarray, high: np.ndarray, least: np.ndarray, most: np.ndarray, left: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Groups of the boxes that are still `left`, each with a box around it that lies from `least` to `most`.

    Rounding closes some boxes beside a touching point and not others, so near groups are first taken as one.
    """
    reach = (most / 2 - least / 2)[:, None] / 128
    own = np.flatnonzero(left)
    for group in (
        own[at] for at in (_clusters(low[:, own] - reach, high[:, own] + reach) if own.size else ())
    ):
        start, end = low[:, group].min(axis=1), high[:, group].max(axis=1)
        yield group, start, end
        wider = np.maximum(start - 8 * (end - start), least), np.minimum(end + 8 * (end - start), most)
        if left[group].any() and not np.array_equal(wider, (start, end)):
            yield group, *wider
        parts = _clusters(low[:, group], high[:, group]) if left[group].any() else []
        for part in (group[part] for part in parts if len(parts) > 1):
            yield part, low[:, part].min(axis=1), high[:, part].max(axis=1)
            if left[part].any():
                break


def _clusters(low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """Groups of boxes, by their columns, between which there is a gap along some variable."""
    waiting, found = [np.arange(low.shape[1])], []
    while waiting:
        group = waiting.pop()
        for starts, ends in zip(low[:, group], high[:, group], strict=True):
            order = np.argsort(starts)
            gaps = np.flatnonzero(starts[order][1:] > np.maximum.accumulate(ends[order])[:-1])
            if gaps.size:
                waiting += np.split(group[order], gaps + 1)
                break
        else:
            found.append(group)
    return found


def combination(
    rows: Sequence[Mapping[Any, fmpq]],
    ranges: Mapping[Any, tuple[float, float]],
    stated: Sequence[int],
    side: int,
) -> list[fmpq]:
    """Multiples of the other rows which, taken from the first, leave it as far to that side of 0 as can be.

    A row is a polynomial, and each monomial is taken to move freely in its range. Empty if none gets it there.
    """
    from scipy.optimize import linprog

    table = side * np.array([[nearest_float(row.get(key, fmpq(0))) for key in ranges] for row in rows])
    (low, high), count = np.clip(list(ranges.values()), -FAR, FAR).T, len(ranges)
    if not np.isfinite(table).all():
        return []
    # The unknowns are the multiples, and the positive and negative parts of what is left of each monomial.
    bounds = [(-FAR * bool(signs & 4 == 0), FAR * bool(signs & 1 == 0)) for signs in stated] + [(0, None)] * (
        2 * count
    )
    left = np.hstack([side * table[1:].T, np.eye(count), -np.eye(count)])
    sizes = [1e-9 * (bool(signs & 4) - bool(signs & 1)) for signs in stated]
    found = linprog(np.r_[sizes, -low, high], A_eq=left, b_eq=table[0], bounds=bounds)
    if not found.success or found.fun > 1e-6:
        return []
    near = (exactly(side * multiple) for multiple in found.x[: len(stated)])
    return [simplest_between(multiple - SLACK, multiple + SLACK) for multiple in near]
