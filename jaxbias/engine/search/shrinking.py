"""Making a counterexample easy to read: small integers, round numbers, and zeros where they will do."""

from collections.abc import Callable, Iterator

import numpy as np

from jaxbias.engine.axes import Axis, Box, Integers, Range, Seeds, Simplex
from jaxbias.engine.search.cube import Batch, Cube

MOST_DIGITS = 8
MOST_ZEROINGS = 32

StillBroken = Callable[[list[Batch]], np.ndarray]


def shrink(point: Batch, cube: Cube, still_broken: StillBroken, *, thorough: bool) -> Batch:
    point = dict(point)

    def take_first(name: str, options: Iterator[np.ndarray]) -> bool:
        valid = [option for option in options if _allowed(cube, name, option)]
        broken = still_broken([{**point, name: option} for option in valid]) if valid else np.zeros(0)
        if broken.any():
            point[name] = valid[int(np.argmax(broken))]
        return bool(broken.any())

    integers_first = sorted(cube.axes, key=lambda name: not isinstance(cube.axes[name], Integers))
    for _ in range(2 if thorough else 1):
        for name in integers_first:
            axis = cube.axes[name]
            for end in range(2) if name == cube.paired else ():
                ends = point[name]
                take_first(
                    name,
                    (np.where(np.arange(2) == end, simple, ends) for simple in _simpler(axis, ends[end])),
                )
            while name != cube.paired and take_first(name, _simpler(axis, point[name])):
                if not (thorough and isinstance(axis, Integers)):
                    break
            for span in _spans(point[name].size) if thorough and isinstance(axis, Box) else ():
                zeroed = point[name].copy()
                zeroed.reshape(-1)[span] = 0
                take_first(name, iter([zeroed] if np.any(zeroed != point[name]) else []))
    return point


def _simpler(axis: Axis, value: np.ndarray) -> Iterator[np.ndarray]:
    """Simplest first."""
    if isinstance(axis, Integers | Seeds):
        simplest = axis.first if isinstance(axis, Seeds) else min(max(0, axis.low), axis.high)
        distance = int(value) - simplest
        away = np.unique(
            np.r_[np.arange(16), np.linspace(0, abs(distance), 16), abs(distance) - 1].astype(int)
        )
        yield from (
            np.array(simplest + np.sign(distance) * step) for step in away if 0 <= step < abs(distance)
        )
        return
    if isinstance(axis, Range):
        yield from map(np.array, (0.0, 1.0))
    leading = int(np.floor(np.log10(np.abs(value).max()))) if value.any() else 0
    for decimals in range(-leading - 1, MOST_DIGITS - leading):
        rounded = np.round(value, decimals) + 0.0
        if isinstance(axis, Simplex):
            rounded = np.maximum(rounded, 10.0**-decimals)
            rounded[np.argmax(rounded)] += 1 - rounded.sum()
            rounded = np.round(rounded, decimals)
        yield np.asarray(rounded)
        if isinstance(axis, Range):
            yield from (
                np.array(round(float(rounded + side * 10.0**-decimals), decimals) + 0.0) for side in (-1, 1)
            )


def _allowed(cube: Cube, name: str, value: np.ndarray) -> bool:
    axis = cube.axes[name]
    if isinstance(axis, Simplex):
        return bool(value.min() > 0 and np.isclose(value.sum(), 1, rtol=1e-14, atol=0))
    inside = not isinstance(axis, Range | Integers | Box) or np.all(
        (value >= axis.low) & (value <= axis.high)
    )
    return bool(inside and (name != cube.paired or value[0] < value[1]))


def _spans(size: int) -> list[slice]:
    """Halves, then quarters, and so on."""
    widths = [-(-size // 2**level) for level in range(1, size.bit_length() + 1)]
    return [
        slice(start, start + width) for width in dict.fromkeys(widths) for start in range(0, size, width)
    ][:MOST_ZEROINGS]
