"""Applying a claim's relation to a block of its grid."""

from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.program import Trace
from jaxbias.engine.evaluation.tolerance import RANDOM_RTOL, Tolerance, default_rtol, neighbourhood
from jaxbias.engine.evaluation.tracing import narrowest
from jaxbias.engine.verify.judges.comparison import judge_comparison
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement
from jaxbias.engine.verify.judges.monotone import Leader, judge_monotone
from jaxbias.engine.verify.judges.order import judge_order


class BlockJudge:
    """Judges the blocks of one group of static choices."""

    def __init__(self, claim: Claim, grid: Grid, traces: list[Trace], leaders: dict[int, Leader]) -> None:
        """`leaders` carries a monotone line's running extreme from block to block, by where the next one starts."""
        self.relation = claim.relation
        self.grid = grid
        self.shape = traces[0].shape
        self.dtype = narrowest(*(trace.output_dtype for trace in traces))
        self.inner_dtype = narrowest(*(trace.inner_dtype for trace in traces))
        default = RANDOM_RTOL if claim.random else default_rtol(self.dtype)
        self.rtol = default if self.relation.rtol is None else self.relation.rtol
        self.line = self._line()
        self._leader_before = leaders

    def __call__(self, block: Block, evidence: Evidence, outside: np.ndarray | None = None) -> Judgement:
        """`outside` is the magnitude of each value's neighbours in other blocks."""
        relation: Any = self.relation
        tolerance = self._tolerance(evidence, outside)
        if self.line is None:
            return judge_comparison(evidence, tolerance, relation)
        evidence, tolerance = evidence.moved(self.line, 0), tolerance.along(self.line)
        run = block.runs[self.line] if relation.along else range(len(evidence.valid))
        if relation.held_against == "rate":
            coordinates = self.grid.axes[relation.small].coordinates(np.array(run))
            return judge_order(evidence, tolerance, coordinates, relation.order).moved(0, self.line)
        earlier = self._leader_before[run.start] if run.start else None
        judgement, last = judge_monotone(evidence, tolerance, relation, run.start, earlier)
        self._leader_before.clear()
        self._leader_before |= {run.stop: last} | ({run.start: earlier} if earlier else {})
        return judgement.moved(0, self.line)

    def _tolerance(self, evidence: Evidence, outside: np.ndarray | None) -> Tolerance:
        magnitude = evidence.magnitude
        static = [self.grid.names.index(name) for name in self.grid.choices]
        scale = neighbourhood(magnitude, [axis for axis in range(magnitude.ndim) if axis not in static])
        if self.shape and evidence.predicted is not None:
            # An entry that should be exactly 0 carries the rounding of the whole array, as in Q·Qᵀ = I.
            largest = magnitude.max(axis=tuple(range(-len(self.shape), 0)), keepdims=True)
            scale = np.where(evidence.predicted == 0, np.maximum(scale, largest), scale)
        if outside is not None:
            scale = np.maximum(scale, outside)
        return Tolerance(self.rtol, self.relation.atol, self.dtype, self.inner_dtype, scale)

    def _line(self) -> int | None:
        """The array axis along which values are judged together."""
        if self.relation.along:
            return self.grid.names.index(self.relation.along)
        axis = self.relation.output_line(self.shape)
        return None if axis is None else len(self.grid.names) + axis
