"""`equals`, `at_most` and `at_least`."""

from dataclasses import dataclass
from typing import Any, Literal

from jaxbias.engine.claims.relations.base import Formula, Relation, formula


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison(Relation):
    """Each point on its own against a formula. `side` is where observed may lie: above, below, or on it."""

    side: Literal[-1, 0, 1]

    def excess(self, observed: Any, predicted: Any) -> Any:
        return self.side * (predicted - observed) if self.side else abs(predicted - observed)

    @property
    def two_sided(self) -> bool:
        return not self.side

    def __str__(self) -> str:
        return ("equals the formula", "is at least the formula", "is at most the formula")[self.side]


def equals(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed equals `predicted`, a function of the parameters or a constant."""
    return Comparison(predicted=formula(predicted), side=0, rtol=rtol, atol=atol)


def at_most(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed never exceeds `predicted`."""
    return Comparison(predicted=formula(predicted), side=-1, rtol=rtol, atol=atol)


def at_least(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed is never below `predicted`."""
    return Comparison(predicted=formula(predicted), side=1, rtol=rtol, atol=atol)
