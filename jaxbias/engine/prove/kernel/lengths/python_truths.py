"""At a real length `n / 8 > 1` is Python's bool, for which True + True is 2 and ~True is −2. In a trace it is JAX's."""

from typing import Any

import numpy as np

from jaxbias.engine.meaning.approximations import callers
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.entries import as_partial
from jaxbias.engine.prove.kernel.nodes import support_of

_BARS = ("_operator_or", "_operator_ror")
_REFUSAL = (
    "`+`, `|` or `~` on comparisons of a Sizes variable, which Python reads in another way. Use jnp.where"
)


class PythonTruths:
    """Any single truth that comes from sizes and constants alone may be Python's, even if the sizes cancel."""

    def __init__(self, sizes: int) -> None:
        """`sizes` is the support of all the sizes together."""
        self._sizes, self._from_sizes = sizes, dict[int, Any]()

    def watch(self, equation: Any, inputs: list[Any], outputs: list[Any]) -> None:
        """Refuses a step that means something else to Python."""
        # Beside a truth of JAX's, `|` is safe. `+` is not, since True * True is Python's whole number.
        is_mixed = equation.primitive.name == "or" and any(id(own) in self._from_sizes for own in inputs)
        if is_mixed and _is_of_truths(equation) and not any(name in _BARS for _, name in callers(equation)):
            raise NoRule(_REFUSAL)
        if not self._sizes or not all(map(_is_one_entry, inputs)):
            return
        supports = [support_of(as_partial(own.item()).value) for own in inputs]
        is_from_sizes = any(supports) or any(id(own) in self._from_sizes for own in inputs)
        if not is_from_sizes or any(support & ~self._sizes for support in supports):
            return
        if equation.primitive.name in ("or", "not") and _is_of_truths(equation):
            raise NoRule(_REFUSAL)
        self._from_sizes |= {id(own): own for own in outputs}


def _is_of_truths(equation: Any) -> bool:
    return all(own.aval.dtype == bool for own in equation.outvars)


def _is_one_entry(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object and not value.shape
