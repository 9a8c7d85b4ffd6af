"""Applying a claim's relation to a block of its grid."""

import numpy as np

from jaxbias.engine.claim import Claim
from jaxbias.engine.grid import Block, Grid
from jaxbias.engine.judges.comparison import judge_comparison
from jaxbias.engine.judges.evidence import Evidence, Judgement
from jaxbias.engine.judges.monotone import Leader, judge_monotone
from jaxbias.engine.judges.order import judge_order
from jaxbias.engine.program import Trace
from jaxbias.engine.relations import Approximation, Comparison, Monotone
from jaxbias.engine.tolerance import RANDOM_RTOL, Tolerance, default_rtol, neighbourhood
from jaxbias.engine.tracing import ClaimFailure, narrowest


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
        relation, tolerance = self.relation, self._tolerance(evidence, outside)
        if self.line is None:
            return judge_comparison(
                evidence, tolerance, relation.side if isinstance(relation, Comparison) else 0
            )
        evidence, tolerance = evidence.moved(self.line, 0), tolerance.along(self.line)
        run = block.runs[self.line] if relation.along else range(len(evidence.valid))
        if isinstance(relation, Approximation):
            coordinates = self.grid.axes[relation.small].coordinates(np.array(run))
            return judge_order(evidence, tolerance, coordinates, relation.order).moved(0, self.line)
        assert isinstance(relation, Monotone)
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
        if not isinstance(self.relation, Monotone):
            return None
        axis, rank = self.relation.output_axis, len(self.shape)
        if axis is None or not -rank <= axis < rank:
            raise ClaimFailure(
                f"the relation names axis {axis} of the output, but observed has shape {self.shape}"
            )
        return len(self.grid.names) + axis % rank
