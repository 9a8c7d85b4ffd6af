"""The same random claim at one point, where no other shares the cost of a draw and its key."""

import numpy as np

from jaxbias.bench.random_claim import on_a_grid
from jaxbias.bench.workload import Workload

DRAWS = 2**23


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    return on_a_grid(1, round(DRAWS * scale), seed, dtype)
