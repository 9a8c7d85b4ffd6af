"""The unit cube's extreme points. There are too many to try, so those where claims tend to break come first."""

import numpy as np


def corners(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """The centre, all low and all high. Then, in turns: one entry high, one low, and any number high."""
    rows = {row.tobytes(): row for row in (np.full(size, 0.5), np.zeros(size), np.ones(size))}
    ends_first = list(dict.fromkeys([0, size - 1, *random.permutation(size)[:count]]))
    for turn in range(4 * count):
        single = 1.0 * (np.arange(size) == ends_first[turn % len(ends_first)])
        several = 1.0 * (random.permutation(size) < (random.integers(size + 1) if turn else size // 2))
        rows |= {row.tobytes(): row for row in (single, 1 - single, several)}
        if len(rows) >= min(count, 2 ** min(size, 30) + 1):
            break
    return np.array(list(rows.values())[:count])
