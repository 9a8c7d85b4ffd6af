"""Values that are NaN or infinite in floats, and need not be."""

import numpy as np

from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.verify.examiner import BITS, Examiner, Site, Unable
from jaxbias.engine.verify.referee import EFFORT_OF_A_FEW, EFFORT_TO_CONFIRM
from jaxbias.engine.verify.sheet import Sheet
from jaxbias.engine.verify.sites import site_at
from jaxbias.engine.verify.tally import Tally


def finite_values(examiner: Examiner, site: Site) -> dict[str, np.ndarray] | None:
    """In balls. None if they are not finite there either, or cannot be had."""
    try:
        with precise(BITS[-1]):
            values = examiner.exact(site, BITS[-1]).values
    except (Unable, Imprecise):
        return None
    return values if all(ball.is_finite() for array in values.values() for ball in array.flat) else None


def mended(evaluator: Evaluator, sheet: Sheet, met: np.ndarray, tally: Tally) -> Sheet:
    """The remainder of a whole number that overflowed is computed in balls. What floats get wrong stays an error."""
    layout, positions = sheet.layout, np.flatnonzero(sheet.not_finite)
    if not positions.size or layout.grid.at_edges or tally.not_finite.points:
        return sheet
    effort = EFFORT_TO_CONFIRM - tally.effort if layout.may_wrap else EFFORT_OF_A_FEW
    examiner = Examiner(layout.relation, 0.0, effort)
    values = {name: array.copy() for name, array in sheet.values.items()}
    for position in positions.tolist():
        site = site_at(evaluator, sheet, position)
        if (exact := finite_values(examiner, site)) is None:
            break
        if not layout.may_wrap:
            sheet.remarks[position] = {"finite_exactly": True}
            return sheet
        for name, balls in exact.items():
            values[name].flat[position] = float(balls[site.entry])
    tally.effort += effort - examiner.effort_left
    return layout.sheet(
        sheet.block,
        {name: values[name] for name in values if sheet.against is None or name == "observed"},
        met,
    )
