"""What `holds` rests on besides the relation: that its invariants are kept, and that its equations can be met."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.evaluation.arithmetic.invariants import Invariants
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.evaluation.program import Points, Program, Site, root_key
from jaxbias.engine.evaluation.tracing import PointFunctions
from jaxbias.engine.meaning.invariants import has_invariants
from jaxbias.engine.verify.examiner import BITS, Examiner, Unable
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.verdicts import NO_POINT
from jaxbias.runtime.chunks import OverPoints, rows_of
from jaxbias.runtime.wording import format_point

MOST_POINTS, POINTS_IN_BALLS = 2**10, 32

MOVED = "Points were moved onto the equations of `assume`."


def with_premises_checked(evaluator: Evaluator, result: ClaimResult) -> ClaimResult:
    """Of a claim that holds."""
    claim, seed = evaluator.claim, result.record.grid.seed
    if not claim.traced or not result.worst:
        return result
    usual = evaluator.program(result.record.grid.static_at(result.worst.index))
    for program, batch, count in _met(evaluator, result.record.grid) if usual.has_invariants else ():
        points = Points.listed(batch, count, seed)
        if broken := _broken(evaluator.functions(program.static), points):
            point = claim.label({**program.static, **rows_of(batch)(broken[0])})
            reason = (
                f"At {format_point(point)}, the invariant{f' at {broken[1]}' * bool(broken[1])} fails. "
                "Mend it or take it out. The claim itself was met wherever it was tried."
            )
            return replace(result, verdict="error", reason=reason, error_point=point, strength=None)
    if not (claim.assume and usual.exact.has_equations):
        return result
    if has_an_exact_point(evaluator, result.record.grid):
        return replace(result, strength=f"{result.strength} {MOVED}")
    return replace(result, verdict="inconclusive", reason=NO_POINT, strength=None)


def has_an_exact_point(evaluator: Evaluator, grid: Grid) -> bool:
    """Whether a point of the grid, or one beside it, meets the hypotheses in ball arithmetic."""
    sites = (
        Site(program, rows_of(batch)(row), root_key(grid.seed))
        for program, batch, count in _met(evaluator, grid)
        for row in range(min(count, POINTS_IN_BALLS))
    )
    return any(map(partial(_may_be_exact, Examiner()), sites))


def _met(evaluator: Evaluator, grid: Grid) -> Iterator[tuple[Program, dict[str, Any], int]]:
    """For each static choice, some points of the grid that meet the hypotheses."""
    random = np.random.default_rng(grid.seed)
    for block in grid.by_choice():
        flat = random.choice(block.size, min(block.size, MOST_POINTS), replace=False)
        indices = np.column_stack(np.unravel_index(flat, block.shape)) + block.index((0,) * len(block.runs))
        program = evaluator.program(static := grid.static_at(tuple(indices[0])))
        batch = grid.arguments(static, indices, slice(None))
        if (rows := np.flatnonzero(program.hypotheses(Points.listed(batch, len(flat), grid.seed)) >= 0)).size:
            yield program, rows_of(batch)(rows), len(rows)


def _broken(functions: PointFunctions, points: Points) -> tuple[int, str | None] | None:
    """A point, and the line of an invariant that fails there. A random claim has another draw at each."""
    lines: list[str | None] = []

    def first_broken(numbered: tuple[Any, Any], root: Any) -> Any:
        checking, given = Invariants(), (numbered[0], root, numbered[1])
        for role in functions.claim.functions:
            if has_invariants(jaxpr := jax.make_jaxpr(partial(functions.as_traced, role))(*given)):
                checking.run(jaxpr, *jax.tree.leaves(given))
        lines[:] = checking.lines
        return checking.broken

    numbered = points.take(slice(None)), np.arange(points.number, dtype=np.uint32)
    found = OverPoints(first_broken, min(points.number, 128), shared=1, work=0)(
        numbered, points.number, points.root
    )
    return (int(row := found.argmax()), lines[int(found[row])]) if found.max() >= 0 else None


def _may_be_exact(examiner: Examiner, site: Site) -> bool:
    """Floats meet exp(−x) = 0, which no number does. Where balls cannot tell, the floats are believed."""
    try:
        with precise(BITS[0]):
            return examiner.balls(site, BITS[0])["slack"].item() >= 0
    except Imprecise:
        return False
    except Unable:
        return site.program.exact.has_equations
