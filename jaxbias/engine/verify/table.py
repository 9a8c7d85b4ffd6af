"""A block's values, each beside what it is held against, and what has been made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.program import Trace
from jaxbias.engine.judge.exact import in_tolerances
from jaxbias.engine.verify.running_maximum import RunningMaximum, running_maximum
from jaxbias.runtime.precision import narrowest, relative_rounding, underflow


class Layout:
    """What the blocks of one group of static choices share."""

    def __init__(
        self, claim: Claim, grid: Grid, traces: list[Trace], carried: dict[int, RunningMaximum]
    ) -> None:
        """`carried` takes a line's running extreme from block to block, by where the next one starts."""
        self.relation, self.grid, self._carried = claim.relation, grid, carried
        self.shape, self.is_event = traces[0].shape, all(trace.is_event for trace in traces)
        self.dtype = narrowest(*(trace.dtype for trace in traces))
        self.work = max(trace.work for trace in traces)
        self.may_wrap = any(trace.may_wrap for trace in traces)
        self.is_approximate = any(trace.is_approximate for trace in traces)
        # Whole numbers are exact, and a random claim has its resolution in place of a tolerance.
        whole = all(trace.is_whole for trace in traces)
        self.default_rtol = (
            relative_rounding(self.dtype)
            if claim.random
            else 0.0
            if whole
            else claim.relation.default_rtol(self.dtype)
        )
        stated = 0.0 if claim.random else self.default_rtol
        self.rtol = stated if self.relation.rtol is None else self.relation.rtol
        along, inner = self.relation.along, self.relation.output_line(self.shape)
        self.line = grid.names.index(along) if along else None if inner is None else len(grid.names) + inner
        """The array axis along which values are judged together."""

    def table(self, block: Block, values: Mapping[str, np.ndarray], met: np.ndarray) -> "Table":
        finite = np.logical_and.reduce([np.isfinite(array) for array in values.values()])
        met = met.reshape(*met.shape, *[1] * len(self.shape))
        valid, against = met & finite, None
        judged = valid
        if self.relation.held_against == "earlier values":
            leader = self._maximum_before(block, values["observed"], valid)
            judged, against = valid & (leader.value > -np.inf), leader.position
            values = {
                **values,
                "predicted": np.where(judged, self.relation.direction_of_line * leader.value, np.nan),
            }
        excess = self.relation.excess(values["observed"], values["predicted"])
        allowed = self.relation.allowed(values, self.default_rtol) + underflow(self.dtype)
        return Table(self, block, dict(values), valid, met & ~finite, judged, against, excess, allowed)

    def _maximum_before(self, block: Block, observed: np.ndarray, valid: np.ndarray) -> RunningMaximum:
        assert self.line is not None
        line = self.line
        run = block.runs[line] if self.relation.along else range(valid.shape[line])
        earlier = self._carried[run.start] if run.start else None
        signed = self.relation.direction_of_line * observed
        leader, last = running_maximum(
            np.moveaxis(signed, line, 0), np.moveaxis(valid, line, 0), run.start, earlier
        )
        self._carried.clear()
        self._carried |= {run.stop: last} | ({run.start: earlier} if earlier else {})
        return RunningMaximum(*(np.moveaxis(array, 0, line) for array in leader))


@dataclass
class Table:
    """All arrays have the block's shape, and then the output's. A position is an index into them, flattened."""

    layout: Layout
    block: Block
    values: dict[str, np.ndarray]
    valid: np.ndarray
    """Meets the hypotheses and is finite. Values elsewhere are NaN or meaningless."""
    not_finite: np.ndarray
    judged: np.ndarray
    against: np.ndarray | None
    """The index along the line of the earlier value that each is held against."""
    excess: np.ndarray
    allowed: np.ndarray
    details: dict[str, np.ndarray] = field(default_factory=dict)
    remarks: dict[int, dict[str, Any]] = field(default_factory=dict)
    """More details, of a few positions."""
    witnesses: np.ndarray | None = None
    """The broken values that may stand as the counterexample. By default, all."""

    def __post_init__(self) -> None:
        self.broken, self.undecided, self.excused, self.out_of_bounds = np.zeros(
            (4, *self.valid.shape), dtype=bool
        )
        self.margin = in_tolerances(
            self.excess, self.allowed, np.abs(self.values["predicted"]), self.layout.dtype
        )
        self.margin[~self.judged] = np.nan

    def locate(self, positions: np.ndarray) -> np.ndarray:
        """A row for each position: its grid index, then its entry."""
        starts = [run.start for run in self.block.runs] + [0] * len(self.layout.shape)
        return np.column_stack(np.unravel_index(positions, self.valid.shape)) + starts

    def both_sides(self, positions: np.ndarray) -> list[np.ndarray]:
        """`locate`, and the same for the earlier values that they are held against, if any."""
        if self.against is None:
            return [self.locate(positions)]
        earlier = self.locate(positions)
        earlier[:, self.layout.line] = self.against.flat[positions]
        return [self.locate(positions), earlier]

    def describe(self, position: int) -> dict[str, Any]:
        arrays = {
            **self.values,
            **self.details,
            **({} if self.against is None else {"against": self.against}),
        }
        return {name: array.flat[position].item() for name, array in arrays.items()} | self.remarks.get(
            position, {}
        )
