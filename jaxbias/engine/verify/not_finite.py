"""Values that are NaN or infinite in floats, and need not be."""

from contextlib import suppress

import numpy as np

from jaxbias.engine.evaluation.arithmetic.balls import NegativePower
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.examiner import EFFORT_TO_CONFIRM, Examiner, Unable
from jaxbias.engine.verify.misses import EFFORT_OF_A_FEW
from jaxbias.engine.verify.sites import sites_at
from jaxbias.engine.verify.table import Table
from jaxbias.engine.verify.tally import Tally

MOST_EXAMINED = 8
# Where balls cannot tell, only a parameter that is further than this from 1, as a factor, can excuse a value.
MODERATE = 8


def skip_overflow(evaluator: Evaluator, table: Table, tally: Tally) -> None:
    """With no end, floats must overflow somewhere. Those points are left out, unless some have no exact value."""
    claim, positions = evaluator.claim, np.flatnonzero(table.not_finite)
    if not (claim.endless and positions.size):
        return
    examiner, rank = Examiner(EFFORT_OF_A_FEW), len(table.block.runs)
    for position in positions[np.unique(np.linspace(0, len(positions) - 1, MOST_EXAMINED).astype(int))]:
        site = sites_at(evaluator, table, position)[0]
        point = {**site.program.static, **site.arguments}
        sizes = np.abs(np.concatenate([np.ravel(point[name]) for name in claim.endless]))
        is_excused = bool(np.any((sizes > MODERATE) | (sizes > 0) & (sizes < 1 / MODERATE)))
        if not claim.random:
            with suppress(Unable):
                is_excused = examiner.finite_values(site) is not None
        if not is_excused:
            table.not_finite = np.zeros_like(table.not_finite)
            table.not_finite.flat[position] = True
            return
    skipped = int(table.not_finite.reshape(*table.valid.shape[:rank], -1).any(axis=-1).sum())
    tally.points, tally.overflowed = tally.points - skipped, tally.overflowed + skipped
    table.not_finite = np.zeros_like(table.not_finite)


def with_exact_remainders(evaluator: Evaluator, table: Table, met: np.ndarray, tally: Tally) -> Table:
    """The remainder of a whole number that overflowed is computed in balls. What floats get wrong stays an error."""
    layout, positions = table.layout, np.flatnonzero(table.not_finite)
    if not positions.size or layout.grid.at_edges or tally.not_finite.points:
        return table
    effort = EFFORT_TO_CONFIRM - tally.effort if layout.may_wrap else EFFORT_OF_A_FEW
    examiner = Examiner(effort)
    values = {name: array.copy() for name, array in table.values.items()}
    for position in positions.tolist():
        site = sites_at(evaluator, table, position)[0]
        try:
            if (exact := examiner.finite_values(site)) is None:
                break
        except Unable as reason:
            if isinstance(reason.__cause__, NegativePower):
                table.remarks[position] = {"negative_power": True}
                return table
            break
        if not layout.may_wrap:
            table.remarks[position] = {"finite_exactly": True}
            return table
        for name, balls in exact.items():
            values[name].flat[position] = float(balls[site.entry])
    tally.effort += effort - examiner.effort_left
    return layout.table(
        table.block,
        {name: values[name] for name in values if table.against is None or name == "observed"},
        met,
    )
