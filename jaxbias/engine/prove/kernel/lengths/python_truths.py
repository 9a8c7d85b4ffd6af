"""At a real length `n / 8 > 1` is Python's bool, for which True + True is 2 and ~True is −2. In a trace it is JAX's."""

from typing import Any

import numpy as np

from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.entries import as_partial
from jaxbias.engine.prove.kernel.nodes import support_of

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class PythonTruths:
    def __init__(self, sizes: int) -> None:
        """`sizes` is the support of all the sizes together."""
        self._sizes, self._found = sizes, dict[int, Any]()

    def watch(self, equation: Any, inputs: list[Any], outputs: list[Any]) -> None:
        """Refuses a step that means something else to Python."""
        name, avals = equation.primitive.name, [atom.aval for atom in equation.invars]
        if (
            not self._sizes
            or name not in (*_COMPARISONS, "and", "xor", "or", "not")
            or any(own.shape for own in avals)
        ):
            return
        if name in _COMPARISONS:
            is_pythons = all(own.weak_type and own.dtype.kind == "f" for own in avals) and self._of_sizes(
                inputs
            )
        else:
            is_pythons = all(id(own) in self._found for own in inputs)
        if is_pythons and name in ("or", "not"):
            raise NoRule(
                "`+`, `|` or `~` on comparisons of a Sizes variable, which Python reads in another way. Use jnp.where"
            )
        if is_pythons:
            self._found[id(outputs[0])] = outputs[0]

    def _of_sizes(self, inputs: list[Any]) -> bool:
        entries = (np.asarray(own).item() for own in inputs)
        return not any(support_of(as_partial(entry).value) & ~self._sizes for entry in entries)
