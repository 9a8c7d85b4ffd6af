"""Making a counterexample easy to read: small integers, round numbers, and zeros where they will do."""

from collections.abc import Callable, Iterator

import numpy as np

from jaxbias.engine.search.cube import Batch, Cube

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

    integers = [name for name, axis in cube.axes.items() if axis.ordered and not axis.continuous]
    for _ in range(2 if thorough else 1):
        for name in dict.fromkeys([*integers, *cube.axes]):
            axis = cube.axes[name]
            for end in range(2) if name == cube.paired else ():
                ends = point[name]
                take_first(
                    name,
                    (np.where(np.arange(2) == end, simple, ends) for simple in axis.simpler(ends[end])),
                )
            while name != cube.paired and take_first(name, axis.simpler(point[name])):
                if not (thorough and name in integers):
                    break
            for span in _spans(point[name].size) if thorough and axis.continuous and not axis.ordered else ():
                zeroed = point[name].copy()
                zeroed.reshape(-1)[span] = 0
                take_first(name, iter([zeroed] if np.any(zeroed != point[name]) else []))
    return point


def _allowed(cube: Cube, name: str, value: np.ndarray) -> bool:
    return cube.axes[name].contains(value) and (name != cube.paired or value[0] < value[1])


def _spans(size: int) -> list[slice]:
    """Halves, then quarters, and so on."""
    widths = [-(-size // 2**level) for level in range(1, size.bit_length() + 1)]
    return [
        slice(start, start + width) for width in dict.fromkeys(widths) for start in range(0, size, width)
    ][:MOST_ZEROINGS]
