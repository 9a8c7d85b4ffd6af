"""How much may be spent on a claim of each kind. These numbers only limit effort: what is found is judged elsewhere."""

from typing import NamedTuple

import numpy as np

from jaxbias.engine.claims.axes.scales import FAR, FAR_WHOLE


class Search(NamedTuple):
    work: float
    """In bytes touched, for a whole claim."""
    least: int
    most: int
    """In points, for each static choice."""

    def points(self, work_a_point: float, sharing: float = 1, *, wanted: float = 0) -> int:
        """For one of so many searches that share it. `wanted` is granted even past the work."""
        return int(np.clip(max(self.work / (work_a_point * sharing), wanted), self.least, self.most))


class Budget(NamedTuple):
    """The defaults are for a traced claim that is not random."""

    name: str = ""
    # In points: of a grid, of its extreme points, and of the grid on which `tighten` starts.
    grid: int = 4 * 10**9
    extremes: int = 2**18
    ratio_grid: int = 2**14
    # In values: a usual block, and the most that can be judged together.
    block: int = 2**18
    largest_block: int = 2**24
    # Combinations of round numbers, alone and beside vectors. Then the values of a range that is coupled to an order.
    landmarks: tuple[int, int] = 512, 16
    coupled_values: int = 256
    # In bytes touched.
    work_at_the_extremes: int = 2**26
    # In points at one call.
    rounded_at_once: int = 2**14
    # In draws: those that settle a doubt, and the share of `--draws` for a formula near 0.
    to_settle: int = 2**22
    share_near_zero: float = 1.0
    # As a share of a line: the least distance between the two points of a pair, which noise must not drown.
    least_gap: float = 1 / 2048
    # How far a real range with no end is tried, and a whole one, which may count the steps of a loop.
    far: tuple[float, int] = FAR, FAR_WHOLE
    # The points of a search that may be confirmed.
    finds: float = np.inf
    after_the_grid: Search = Search(2**27, 32, 6_000)
    falsifying: Search = Search(2**31, 16 * 36, 256 * 300)
    ascending: Search | None = Search(2**32, 64 * 48, 64 * 600)
    evolving: Search = Search(2**32, 3_000, 30_000)


_RANDOM = Budget(
    " for a random claim", grid=10**6, extremes=2**12, ratio_grid=2**8, block=2**12, largest_block=2**16,
    landmarks=(1, 1), coupled_values=0, work_at_the_extremes=0, least_gap=1 / 128, finds=4,
    far=(100.0, 32),
    ascending=None, evolving=Search(2**32, 150, 1_500),
)  # fmt: skip
# By whether the claim is traced, and whether it is random.
BUDGETS = {
    (True, False): Budget(),
    (True, True): _RANDOM,
    (False, False): Budget(
        " with traced=False",
        grid=10**7,
        ratio_grid=2**11,
        coupled_values=128,
        rounded_at_once=4,
        far=(1e6, 256),
        ascending=None,
    ),
    (False, True): _RANDOM._replace(
        name=f"{_RANDOM.name} with traced=False", grid=2_000, to_settle=2**18, share_near_zero=1 / 16
    ),
}
