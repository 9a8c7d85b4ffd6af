"""Terms and conditions on many boxes at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.conditions import Possible
from jaxbias.engine.prove.kernel.functions import Call
from jaxbias.engine.prove.kernel.intervals import ALL_REALS, Interval
from jaxbias.engine.prove.kernel.nodes import Node, walk
from jaxbias.engine.prove.kernel.terms import Variable


class Enclosures:
    def __init__(self, sides: Interval, budget: Budget) -> None:
        """`sides` has a row for each variable. Any other, such as the index of a sum, may be any number."""
        self.sides, self._budget = sides, budget
        self._found: dict[Node, Any] = {}
        self._steady: dict[Node, Any] = {}

    def of(self, root: Any) -> Any:
        """An Interval for a number, and what is Possible for a truth."""
        if isinstance(root, bool):
            return Possible(np.bool_(root), np.bool_(not root))
        if type(root) is fmpq:
            return Interval.of(root)
        for node in self._missing(root, self._found):
            # Arb takes a function at one number at a time.
            self._budget.check(1 + self.sides.low[:1].size * (1 if type(node) is Call else 1 / 500))
            self._found[node] = (
                (self.sides.at(node.index) if node.index < len(self.sides.low) else ALL_REALS)
                if type(node) is Variable
                else node.enclosure([self._found[child] for child in node.children])
            )
        return self._found[root]

    def is_steady(self, root: Any) -> Any:
        """On which boxes it is defined throughout, and has no jump and no infinite slope."""
        if not isinstance(root, Node):
            return np.True_
        self.of(root)
        for node in self._missing(root, self._steady):
            found, steady = (
                [known[child] for child in node.children] for known in (self._found, self._steady)
            )
            self._steady[node] = node.is_steady(found, steady)
        return np.asarray(self._steady[root])

    def stacked(self, values: Iterable[Any]) -> Interval:
        shape, found = self.sides.low.shape[1:], list(map(self.of, values))
        return Interval(
            *(np.array([np.broadcast_to(end, shape) for end in ends]) for ends in zip(*found, strict=True))
        )

    @staticmethod
    def _missing(root: Node, known: dict[Node, Any]) -> list[Any]:
        return (
            [] if root in known else walk([root], lambda node: (c for c in node.children if c not in known))
        )
