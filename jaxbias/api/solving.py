"""`solve`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbias.api.by_claim import one_claim
from jaxbias.api.outcome import Outcome
from jaxbias.api.solution_curves import SolutionCurve
from jaxbias.engine.analysis.quantities import quantity_of
from jaxbias.engine.analysis.quantity import Index, choose_point, is_traced
from jaxbias.engine.analysis.roots import Line, Request, Roots
from jaxbias.engine.analysis.traced_quantity import TracedQuantity
from jaxbias.engine.analysis.traced_roots import TracedLine
from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.catalogue import Target
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.overrides import check_names, override
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.errors import InputError
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.settings import Settings, default_precision
from jaxbias.runtime.wording import format_point
from jaxbias.store.arrays import Arrays
from jaxbias.store.documents import fields_of
from jaxbias.store.provenance import Provenance

MOST_ON_A_CURVE = 128


class Solution(Outcome):
    """Where observed meets a target.

    Attributes:
        solution: {name: value} for the lowest solution, or None if there is none.
        solutions: Every value found, lowest first.
        reach: The least and the greatest that observed gets along the parameter.
    """

    _command = "solve"

    def __init__(self, name: str, roots: Roots, request: Request, record: Provenance) -> None:
        self._name, self._roots, self._request, self._provenance = name, roots, request, record
        self.solutions = roots.solutions
        self.solution = {name: roots.solutions[0]} if roots.solutions else None
        self.reach = roots.reach

    @property
    def ok(self) -> bool:
        return self.solution is not None

    def _results(self) -> dict[str, Any]:
        roots = self._roots
        return fields_of(self._request) | {
            "solution": self.solution,
            "solutions": self.solutions,
            "more_solutions": roots.more,
            "plateau": roots.plateau,
            "jumps": roots.jumps,
            "achieved": roots.achieved,
            "half_width": roots.half_width,
            "reach": self.reach,
        }

    def _datasets(self) -> dict[str, Arrays]:
        return {
            "response": Arrays(
                {"observed": ("position", self._roots.values)}, {"position": self._roots.positions}
            )
        }

    def _page(self) -> Page:
        from jaxbias.report.solution_page import solution_page

        return solution_page(self._request, self._roots, self._provenance)


def _line_in(claim: Claim, at: Mapping[str, Any]) -> tuple[str, list[Any]] | None:
    check_names(at, [claim])
    ranges = {
        name: override(claim.over[name], given)
        for name, given in at.items()
        if isinstance(given, Axis) or (isinstance(given, str) and ":" in given and claim.over[name].ordered)
    }
    lines = [
        (name, axis) for name, axis in ranges.items() if axis.size > 1 and axis.numeric and not axis.sampled
    ]
    if len(lines) > 1 or any(axis.size > MOST_ON_A_CURVE for _, axis in lines):
        raise InputError(f"a curve of solutions runs along one parameter, at up to {MOST_ON_A_CURVE} points")
    return next(((name, axis.coordinates(np.arange(axis.size)).tolist()) for name, axis in lines), None)


def solve(
    claim: Target,
    name: str,
    target: Any,
    *,
    at: Mapping[str, Any] | None = None,
    index: Index = None,
    over: Mapping[str, Any] | None = None,
    seed: int = 0,
    precision: str | None = None,
) -> Any:
    """The value of the parameter `name` at which a claim's `observed`, or its statistic, equals `target`.

    `at` holds the other parameters, which are otherwise at the domain's centre. If `target` or a value in
    `at` is traced, `solution[name]` is a JAX array that can be differentiated, and NaN if out of reach.
    If one value in `at` is a range, such as "0:0.9:4" or an axis, the result has a `curve` of solutions along it.
    The other arguments are those of `sensitivity`.

    It scans the range and refines each crossing. It also finds a target that is only touched: at a turn, a cusp or
    an end. It works in floats, so a curve that rounds to its target, as exp(−x) does to 0, meets it. The
    differentiable form needs a traced claim, and finds crossings and ends but no turns, where the derivative is
    infinite.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(4.0))
        >>> round(jb.solve(claim, "x", 2.0).solution["x"], 6)
        1.414214
    """
    settings, at = Settings(seed=seed, precision=precision or default_precision()), at or {}
    chosen, record = one_claim(claim, over or {}, settings, stated=False)
    check_names([name], [chosen])
    axis = chosen.over[name]
    if name in at:
        raise InputError(f"`{name}` is being solved for, so it cannot also be held")
    if not axis.ordered or axis.size < 2:
        raise InputError(f"`{name}` is {axis}. Only a Range or Integers with two ends can be solved for")
    if line := _line_in(chosen, at):
        along, values = line
        options: dict[str, Any] = {"index": index, "over": over, "seed": seed, "precision": precision}
        return SolutionCurve(
            along, values, [solve(claim, name, target, at={**at, along: x}, **options) for x in values]
        )
    local, static, point = choose_point(chosen, at)

    def request(target: Any, at: dict[str, Any] | None = None, error: str | None = None) -> Request:
        return Request(
            id=chosen.id,
            for_=name,
            log=axis.log,
            subject=local.subject,
            labels=dict(chosen.labels),
            target=target,
            at=at or {},
            error=error,
            warnings=chosen.warnings,
        )

    if is_traced([point, target]):
        if not axis.continuous:
            raise InputError(f"`{name}` is whole, so its solution cannot be traced or differentiated")
        if not chosen.traced:
            raise InputError(
                f"{chosen.id} has traced=False, so its solution cannot be traced or differentiated"
            )
        root = TracedLine(TracedQuantity(local, static, index, settings), name).first_root(point, target)
        return Solution(name, Roots(np.zeros(0), np.zeros(0), [root]), request(target), record)

    target = finite_number(target, "the target")
    with settings.active(), np.errstate(all="ignore"):
        quantity = quantity_of(local, static, index, settings)
        held = {other: value for other, value in quantity.describe(point).items() if other != name}
        try:
            roots, error = Line(quantity, name).all_roots(point, target, settings), None
        except ClaimFailure as failure:
            roots, error = Roots(np.zeros(0), np.zeros(0)), f"{failure}."
    if roots.not_finite.size:
        count = f"{roots.not_finite.size:,} of {roots.positions.size:,} points"
        rare, first = ", or none of the draws meets given=," * bool(chosen.given), roots.not_finite[0]
        error = f"observed is NaN or infinite{rare} at {count}, such as {name}={first:g}.{quantity.remark}"
    if not error and not np.isfinite(roots.values).any():
        raise InputError(f"{chosen.id}: at {format_point(held)}, every `{name}` is outside the hypotheses")
    return Solution(name, roots, request(target, held, error), record)
