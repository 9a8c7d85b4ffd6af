"""The running account of a sweep, block by block."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxbias.engine.evaluation.grid import Block
from jaxbias.engine.evaluation.tolerance import relative_rounding
from jaxbias.engine.verify.judges.block import BlockJudge
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement
from jaxbias.engine.verify.looks import Sampled
from jaxbias.engine.verify.result import Spot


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
    raised: tuple[str, tuple[int, ...]] | None = None
    draws: int = 0
    agreed_on_equal_draws: int = 0
    rtol: float | None = None
    lowest: float = math.inf
    highest: float = -math.inf
    rounding: float = 0.0

    @property
    def constant(self) -> bool:
        """Whether all observed values are the same, to rounding."""
        return self.highest - self.lowest <= self.rounding * abs(self.highest)

    @property
    def settled(self) -> bool:
        """No further block can make the claim hold."""
        return bool(self.broken.points or self.not_finite.points or self.out_of_bounds.points)

    def add(
        self,
        block: Block,
        judge: BlockJudge,
        evidence: Evidence,
        judgement: Judgement,
        not_finite: np.ndarray,
        sampled: Sampled | None = None,
    ) -> None:
        self.rtol = max(self.rtol or 0.0, judge.rtol)
        self.rounding = max(self.rounding, relative_rounding(judge.dtype))
        observed = evidence.observed if evidence.valid.all() else evidence.observed[evidence.valid]
        self.lowest, self.highest = (
            float(observed.min(initial=self.lowest)),
            float(observed.max(initial=self.highest)),
        )
        rank = len(block.runs)
        masks = [
            (self.judged, ~np.isnan(judgement.margin)),
            (self.broken, judgement.broken),
            (self.undecided, judgement.undecided),
            (self.not_finite, not_finite),
        ]
        if sampled:
            masks.append((self.out_of_bounds, np.isfinite(sampled.out_of_bounds)))
            self.draws = max(self.draws, int(sampled.draws.max()))
            self.agreed_on_equal_draws += _count_points(
                sampled.estimate.constant & (evidence.agree_width == 0), rank
            )
        for finding, mask in masks:
            if not mask.any():
                continue
            finding.points += _count_points(mask, rank)
            is_plain = finding is self.judged and mask.all()
            margins = (
                judgement.margin if is_plain else np.where(mask, np.fmin(judgement.margin, 1e301), np.inf)
            )
            at = tuple(map(int, np.unravel_index(np.argmin(margins), mask.shape)))
            if finding.worst is None or margins[at] < finding.worst.margin:
                details = _details(at, judge, evidence, judgement, sampled)
                finding.worst = Spot(block.index(at), at[rank:], float(margins[at]), details)


def _count_points(mask: np.ndarray, rank: int) -> int:
    return int(np.count_nonzero(mask.any(axis=tuple(range(rank, mask.ndim))) if mask.ndim > rank else mask))


def _details(
    at: tuple[int, ...], judge: BlockJudge, evidence: Evidence, judgement: Judgement, sampled: Sampled | None
) -> dict[str, Any]:
    arrays = {
        "observed": evidence.observed,
        "predicted": judgement.reference,
        "remainder": evidence.remainder,
        "against": judgement.against,
        "slope": judgement.slope,
    }
    if sampled:
        arrays |= {
            "draws": sampled.draws,
            "outside": sampled.out_of_bounds,
            "half_width": evidence.half_width,
            "constant": sampled.estimate.constant,
            "heavy": sampled.estimate.heavy,
        }
    details = {name: array[at].item() for name, array in arrays.items() if array is not None}
    if sampled and judge.line is not None:
        # One untrustworthy value leaves its whole line unclear.
        line: Any = (*at[: judge.line], slice(None), *at[judge.line + 1 :])
        details["heavy"] = bool(sampled.estimate.heavy[line].any())
    return details | {"dtype": judge.dtype.name, "inner_dtype": judge.inner_dtype.name}
