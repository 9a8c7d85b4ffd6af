"""What a rule hands to the solver, and what it may ask of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from jaxbias.engine.prove.kernel.conditions import Truth
from jaxbias.engine.prove.kernel.region import Region

Goals = list[tuple[Truth, Region | None]]


class Step(NamedTuple):
    """One line of a proof for a reader. It has no part in the proof itself."""

    method: str
    text: str = ""
    """With a {} for each term."""
    terms: Sequence[Any] = ()
    region: Region | None = None
    """It names the variables that rules have added."""


class Reduction(NamedTuple):
    """Goals that together imply the one that a rule was given."""

    step: Step
    goals: Goals | None


class Reasoner(Protocol):
    level: int
    memory: dict[Any, Any]

    def lemma(self, goal: Truth, region: Region | None, *, thorough: bool = False) -> bool:
        """Whether it is shown to be nowhere false: by algebra alone, unless `thorough`."""
