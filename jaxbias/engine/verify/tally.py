"""The running account of a sweep, block by block."""

import math
from dataclasses import dataclass, field

import numpy as np

from jaxbias.engine.judge.exact import LARGEST_MARGIN
from jaxbias.engine.verify.result import Spot
from jaxbias.engine.verify.table import Table
from jaxbias.runtime.precision import relative_rounding


@dataclass
class Finding:
    """The points that share a finding: how many, and the one with the least margin."""

    points: int = 0
    worst: Spot | None = None


@dataclass
class Tally:
    points: int = 0
    judged: Finding = field(default_factory=Finding)
    broken: Finding = field(default_factory=Finding)
    undecided: Finding = field(default_factory=Finding)
    not_finite: Finding = field(default_factory=Finding)
    out_of_bounds: Finding = field(default_factory=Finding)
    undefined: Finding = field(default_factory=Finding)
    """Not finite, at an extreme point that we added."""
    overflowed: int = 0
    """Points of a domain with no end that floats cannot reach. They are not among `points`."""
    raised: tuple[str, tuple[int, ...]] | None = None
    draws: int = 0
    agreed_on_equal_draws: int = 0
    rtol: float | None = None
    lowest: float = math.inf
    highest: float = -math.inf
    rounding: float = 0.0
    scale: float = 0.0
    """The largest size of anything that a value has been held against."""
    excused: int = 0
    largest_excused: float = 0.0
    resolution: float = 0.0
    settled_below: int = 0
    """Lines whose order shows only below their range."""
    near_zero: bool = False
    calibrated: bool = False
    effort: float = 0.0
    audited: float = 0.0
    """What ball arithmetic has cost: in all, and on values that gave no cause."""

    @property
    def constant(self) -> bool:
        """Whether all observed values are the same, to rounding."""
        return self.highest - self.lowest <= self.rounding * abs(self.highest)

    @property
    def settled(self) -> bool:
        """No further block can make the claim hold."""
        return bool(self.broken.points or self.not_finite.points or self.out_of_bounds.points)

    def note_scale(self, table: Table) -> None:
        predicted = table.values["predicted"]
        ends = (pick(predicted, where=table.judged, initial=0.0) for pick in (np.max, np.min))
        self.scale = float(max(self.scale, *map(abs, ends)))

    def add(self, table: Table) -> None:
        layout, details, rank = table.layout, table.details, len(table.block.runs)
        self.rtol = max(self.rtol or 0.0, layout.rtol)
        self.rounding = max(self.rounding, relative_rounding(layout.dtype))
        observed = table.values["observed"] if table.valid.all() else table.values["observed"][table.valid]
        self.lowest = float(np.fmin.reduce(observed, None, initial=self.lowest))
        self.highest = float(np.fmax.reduce(observed, None, initial=self.highest))
        if table.excused.any():
            self.excused += _count_points(table.excused, rank)
            self.largest_excused = float(table.excess[table.excused].max(initial=self.largest_excused))
        if "draws" in details:
            self.draws = max(self.draws, int(details["draws"].max()))
            self.agreed_on_equal_draws += _count_points(details["agreed"], rank)
            self.resolution = float(np.fmax.reduce(details["resolution"], None, initial=self.resolution))
            self.near_zero |= bool(details["near_zero"].any())
            self.calibrated |= not details["guaranteed"].all()
        _count(self.judged, table, table.judged)
        _count(self.broken, table, table.broken, table.witnesses)
        _count(self.undecided, table, table.undecided)
        _count(self.out_of_bounds, table, table.out_of_bounds)
        _count(self.undefined if layout.grid.at_edges else self.not_finite, table, table.not_finite)


def _count(finding: Finding, table: Table, mask: np.ndarray, eligible: np.ndarray | None = None) -> None:
    if not mask.any():
        return
    rank = len(table.block.runs)
    finding.points += _count_points(mask, rank)
    eligible = mask if eligible is None else eligible
    is_plain = mask is table.judged and mask.all()
    margins = (
        table.margin if is_plain else np.where(eligible, np.fmin(table.margin, 10 * LARGEST_MARGIN), np.inf)
    )
    position = int(np.argmin(margins))
    if eligible.flat[position] and (finding.worst is None or margins.flat[position] < finding.worst.margin):
        located = tuple(table.locate(np.array([position]))[0].tolist())
        finding.worst = Spot(
            located[:rank], located[rank:], float(margins.flat[position]), table.describe(position)
        )


def _count_points(mask: np.ndarray, rank: int) -> int:
    return int(np.count_nonzero(mask.any(axis=tuple(range(rank, mask.ndim))) if mask.ndim > rank else mask))
