"""Running a claim on blocks of its grid."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.compiled import CompiledProgram
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.program import Points, Program, Trace, root_key
from jaxbias.engine.evaluation.tracing import ClaimFailure, PointFunctions
from jaxbias.engine.evaluation.untraced import UntracedProgram
from jaxbias.runtime.settings import Settings

SCAN_POINTS = 2**18

Estimator = Callable[[Program, Points], dict[str, np.ndarray]]


class PointFailure(Exception):
    """A claim raised, at this grid index."""

    def __init__(self, message: str, index: tuple[int, ...]) -> None:
        super().__init__(message)
        self.index = index


class Part(NamedTuple):
    """The selected points of a block that share a program, and their flat `rows` in that block."""

    program: Program
    points: Points
    rows: np.ndarray
    first_index: tuple[int, ...]


class Evaluator:
    """Holds a claim's compiled programs. They serve every seed, and any grid within the claim's domain."""

    def __init__(self, claim: Claim, settings: Settings, points: int | None = None) -> None:
        """Chunks are sized for `points` at each static choice: by default, those of the claim's grid."""
        self.claim = claim
        self.settings = settings
        self._points = points or math.prod(axis.size for axis in claim.over.values() if not axis.static)
        self._programs: dict[tuple[int | None, ...], Program] = {}

    def program(self, static: Mapping[str, Any]) -> Program:
        choices = self.claim.choices
        # A proof's guard may ask for any length.
        key = tuple(
            static[name] if axis.endless else axis.position(static[name]) for name, axis in choices.items()
        )
        if key not in self._programs:
            own = self.claim, {name: static[name] for name in choices}, self.settings
            self._programs[key] = (
                CompiledProgram(*own, self._points) if self.claim.traced else UntracedProgram(*own)
            )
        return self._programs[key]

    def functions(self, static: Mapping[str, Any]) -> PointFunctions:
        """Of a claim that is traced."""
        return cast(CompiledProgram, self.program(static)).functions

    def parts(self, grid: Grid, block: Block, selected: np.ndarray) -> Iterator[Part]:
        for piece in grid.by_choice(block):
            inside = tuple(
                slice(run.start - outer.start, run.stop - outer.start)
                for run, outer in zip(piece.runs, block.runs, strict=True)
            )
            positions = np.flatnonzero(selected[inside])
            if positions.size:
                points = Points.of(grid, piece, positions)
                first = piece.index(tuple(np.unravel_index(positions[0], piece.shape)))
                rows = (
                    positions
                    if piece == block
                    else np.arange(block.size).reshape(block.shape)[inside].ravel()[positions]
                )
                yield Part(self.program(grid.static_at(first)), points, rows, first)

    def rounding(
        self, grid: Grid, indices: np.ndarray, estimate: Estimator
    ) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """The estimate at any grid indices, one a row. It comes by static choice, with the rows' numbers."""
        columns = [grid.names.index(name) for name in grid.choices]
        _, firsts, kinds = np.unique(indices[:, columns], axis=0, return_index=True, return_inverse=True)
        for kind, first in enumerate(firsts):
            rows, static = np.flatnonzero(kinds == kind), grid.static_at(tuple(indices[first]))
            take = partial(grid.arguments, static, indices[rows])
            yield rows, estimate(self.program(static), Points(take, len(rows), root_key(grid.seed)))

    def hypotheses(self, grid: Grid, block: Block) -> np.ndarray:
        """Whether each point meets the hypotheses."""
        met = np.ones(block.shape, dtype=bool)
        if not self.claim.has_hypotheses:
            return met
        for part in list(self.parts(grid, block, met)):
            try:
                slack = part.program.hypotheses(part.points)
            except ClaimFailure as failure:
                raise PointFailure(str(failure), part.first_index) from failure
            if np.isnan(slack).any() and not grid.at_edges:
                row = np.argmax(np.isnan(slack))
                raised = part.program.raised_at(
                    {name: x[0] for name, x in part.points.take(np.array([row])).items()}
                )
                undefined = ["assume is NaN"] * bool(self.claim.assume)
                undefined += [f"an end of `{name}` is NaN or infinite" for name in self.claim.dependence.ends]
                raise PointFailure(
                    raised or f"{', or '.join(undefined)}, so it does not say whether the hypotheses hold",
                    block.index(np.unravel_index(part.rows[row], block.shape)),
                )
            met.reshape(-1)[part.rows] = slack >= 0
        return met

    def traces(self, grid: Grid, group: Block) -> list[Trace]:
        """The trace of each static choice in the group. One that never meets the hypotheses is not traced."""
        traces: list[Trace] = []
        for piece in grid.by_choice(group):
            blocks = piece.split(SCAN_POINTS)
            part = next(
                (part for b in blocks for part in self.parts(grid, b, self.hypotheses(grid, b))), None
            )
            if part is None:
                continue
            try:
                traces.append(part.program.trace_at(part.points))
            except ClaimFailure as failure:
                raise PointFailure(str(failure), part.first_index) from failure
            if traces[-1].shape != traces[0].shape:
                shapes = f"{traces[0].shape} to {traces[-1].shape}"
                raise PointFailure(f"observed changes shape along the line, from {shapes}", part.first_index)
        return traces

    def start_values(
        self, grid: Grid, block: Block, met: np.ndarray, shape: tuple[int, ...]
    ) -> Callable[[], dict[str, np.ndarray]]:
        """`Program.start_values` over a block, with NaN where the hypotheses fail."""
        names = [*["observed"] * (not self.claim.random), *self.claim.relation.formula_names]
        parts = self.parts(grid, block, met) if names else ()
        started = [(part.rows, part.program.start_values(part.points)) for part in parts]

        def wait() -> dict[str, np.ndarray]:
            if started and len(started[0][0]) == block.size:
                values = started[0][1]()
            else:
                values = {name: np.full((block.size, *shape), np.nan) for name in names}
                for rows, wait_for_part in started:
                    for name, computed in wait_for_part().items():
                        values[name][rows] = computed
            return {name: array.reshape(*block.shape, *shape) for name, array in values.items()}

        return wait

    def fingerprint(self, grid: Grid) -> str:
        """Changes with anything that the claim computes, at any static choice."""
        total = hashlib.sha256()
        for piece in grid.by_choice():
            static = grid.static_at(piece.index((0,) * len(piece.runs)))
            diagonal = np.array(
                [[run[(len(run) - 1) * step // 4] for run in piece.runs] for step in range(5)]
            )
            points = Points(partial(grid.arguments, static, diagonal), len(diagonal), root_key(grid.seed))
            try:
                total.update(self.program(static).fingerprint(points).encode())
            except (ClaimFailure, NotImplementedError):
                total.update(b"cannot be traced")
        return total.hexdigest()
