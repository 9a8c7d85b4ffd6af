"""Running a claim on blocks of its grid."""

import hashlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.drawing import Drawer
from jaxbias.engine.evaluation.grid import Block, Grid, Static
from jaxbias.engine.evaluation.program import Points, Program, Trace
from jaxbias.engine.evaluation.tracing import ClaimFailure, PointFunctions
from jaxbias.runtime.settings import Settings

SCAN_POINTS = 2**18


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
    """Holds a claim's compiled programs, which serve every seed."""

    def __init__(self, claim: Claim, settings: Settings) -> None:
        self.claim = claim
        self.settings = settings
        self._programs: dict[Static, Program] = {}
        self._drawers: dict[Program, Drawer] = {}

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
                yield Part(self._program(grid, first, points), points, rows, first)

    def hypotheses(self, grid: Grid, block: Block) -> np.ndarray:
        """Whether each point meets the hypotheses."""
        met = np.ones(block.shape, dtype=bool)
        if self.claim.assume is None:
            return met
        for part in list(self.parts(grid, block, met)):
            try:
                slack = part.program.hypotheses(part.points)
            except ClaimFailure as failure:
                raise PointFailure(str(failure), part.first_index) from failure
            if np.isnan(slack).any():
                offsets = np.unravel_index(part.rows[np.argmax(np.isnan(slack))], block.shape)
                raise PointFailure(
                    "assume is NaN, so it does not say whether the hypotheses hold", block.index(offsets)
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
                traces.append(part.program.trace)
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
        names = [] if self.claim.random else ["observed"]
        names += [
            {"constant": "remainder"}.get(role, role)
            for role in ("predicted", "constant")
            if role in self.claim.functions
        ]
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
            corner = Block(tuple(run[:1] for run in piece.runs))
            (part,) = self.parts(grid, corner, np.ones(corner.shape, bool))
            try:
                total.update(part.program.fingerprint().encode())
            except (ClaimFailure, NotImplementedError):
                total.update(b"cannot be traced")
        return total.hexdigest()

    def drawer(self, program: Program) -> Drawer:
        if program not in self._drawers:
            self._drawers[program] = Drawer(program)
        return self._drawers[program]

    def _program(self, grid: Grid, index: tuple[int, ...], example: Points) -> Program:
        static = grid.static_of(index)
        if static not in self._programs:
            functions = PointFunctions(self.claim, grid.static_values(static))
            self._programs[static] = Program(functions, example, next(grid.by_choice()).size, self.settings)
        return self._programs[static]
