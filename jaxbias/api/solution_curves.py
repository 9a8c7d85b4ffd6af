"""`solve` at each value of another parameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from jaxbias.api.outcome import Outcome
from jaxbias.report.page import Page

if TYPE_CHECKING:
    from jaxbias.api.solving import Solution


class SolutionCurve(Outcome):
    """Where observed meets a target, as another parameter moves.

    Attributes:
        curve: For each value of that parameter: the value, and the lowest solution or None, by their names.
    """

    _command = "solve"

    def __init__(self, along: str, values: Sequence[Any], solutions: Sequence["Solution"]) -> None:
        self._along, self._solutions, self._provenance = along, solutions, solutions[0]._provenance
        name = solutions[0]._name
        self.curve = [
            {along: value, name: own.solution and own.solution[name]}
            for value, own in zip(values, solutions, strict=True)
        ]

    @property
    def ok(self) -> bool:
        return any(own.ok for own in self._solutions)

    def _results(self) -> dict[str, Any]:
        each = [own._results() for own in self._solutions]
        shared = {key: each[0][key] for key in ("id", "for", "target", "subject", "labels", "warnings")}
        held = {name: value for name, value in each[0]["at"].items() if name != self._along}
        return shared | {"along": self._along, "at": held, "curve": self.curve, "points": each}

    def _page(self) -> Page:
        from jaxbias.report.solution_page import curve_page

        return curve_page(
            self._along, self.curve, [own._request for own in self._solutions], self._provenance
        )
