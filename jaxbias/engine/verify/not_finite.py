"""Values that are NaN or infinite in floats, and need not be."""

import numpy as np

from jaxbias.engine.evaluation.arithmetic.balls import NegativePower
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.examiner import EFFORT_TO_CONFIRM, Examiner, Unable
from jaxbias.engine.verify.misses import EFFORT_OF_A_FEW
from jaxbias.engine.verify.sites import sites_at
from jaxbias.engine.verify.table import Table
from jaxbias.engine.verify.tally import Tally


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
