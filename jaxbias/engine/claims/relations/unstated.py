"""The relation of a simulation, which does not yet claim anything."""

from dataclasses import dataclass
from typing import Any

from jaxbias.engine.claims.relations.base import Relation
from jaxbias.errors import InputError

NO_RELATION = (
    "it has no relation, so there is nothing to check. Give it one, such as jb.equals(formula), or let "
    "`jaxbias guess` look for its formula"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Unstated(Relation):
    is_stated = False

    def excess(self, observed: Any, predicted: Any) -> Any:
        raise InputError(NO_RELATION)

    def __str__(self) -> str:
        return "has no relation yet"
