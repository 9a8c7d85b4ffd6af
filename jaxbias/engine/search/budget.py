"""How much each search may do. These numbers only limit effort: what a search finds is judged elsewhere."""

from typing import NamedTuple

import numpy as np


class Budget(NamedTuple):
    work: float
    """In bytes touched, for a whole claim."""
    least: int
    most: int
    """In points, for each static choice."""

    def points(self, work_a_point: float, sharing: float = 1, *, wanted: float = 0) -> int:
        """For one of so many searches that share it. `wanted` is granted even past the work."""
        return int(np.clip(max(self.work / (work_a_point * sharing), wanted), self.least, self.most))


AFTER_THE_GRID = Budget(2**27, 32, 6_000)
FALSIFYING = Budget(2**31, 16 * 36, 256 * 300)
ASCENDING_A_RATIO = Budget(2**32, 64 * 48, 64 * 600)
# By whether the claim is random.
EVOLVING_A_RATIO = {False: Budget(2**32, 3_000, 30_000), True: Budget(2**32, 150, 1_500)}
