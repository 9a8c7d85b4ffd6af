"""What a claim says of its observed value."""

from jaxbias.engine.claims.relations.approximation import approximates
from jaxbias.engine.claims.relations.base import Relation
from jaxbias.engine.claims.relations.comparison import Comparison, at_least, at_most, equals
from jaxbias.engine.claims.relations.monotone import Monotone, decreasing, increasing

__all__ = [
    "Comparison",
    "Monotone",
    "Relation",
    "approximates",
    "at_least",
    "at_most",
    "decreasing",
    "equals",
    "increasing",
]
