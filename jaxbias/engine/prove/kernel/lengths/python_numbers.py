"""At a real length `n / 8` is Python's float, and in a trace it is JAX's. What is made of it may then differ in type.

Python's `n / 8 > 1` is a bool for which True + True is 2 and ~True is −2. Its `round(n / 8)` is a whole number
that takes on the type of whatever it meets. So these are refused where they are made.
"""

from typing import Any

import numpy as np

from jaxbias.engine.meaning.approximations import callers
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.entries import as_partial
from jaxbias.engine.prove.kernel.nodes import support_of

_TESTS = frozenset(f"_operator_{name}" for name in "lt le gt ge eq ne round".split())


class PythonNumbers:
    def __init__(self, sizes: int) -> None:
        """`sizes` is the support of all the sizes together."""
        self._sizes, self._from_sizes = sizes, dict[int, Any]()

    def watch(self, equation: Any, inputs: list[Any], outputs: list[Any]) -> None:
        """It follows the single numbers that come from sizes and constants alone, even if the sizes cancel."""
        if not self._sizes or not all(map(_is_one_entry, inputs)):
            return
        supports = [support_of(as_partial(own.item()).value) for own in inputs]
        is_from_sizes = any(supports) or any(id(own) in self._from_sizes for own in inputs)
        if not is_from_sizes or any(support & ~self._sizes for support in supports):
            return
        if _may_be_pythons(equation):
            raise NoRule(
                "this step on a Sizes variable, which Python reads in another way. Compare jnp.asarray(n) or call "
                "jnp.less, and write jnp.round"
            )
        self._from_sizes |= {id(own): own for own in outputs}


def _may_be_pythons(equation: Any) -> bool:
    frames, kinds = list(callers(equation)), {own.aval.dtype.kind for own in equation.invars}
    outside = [at for at, (file, _) in enumerate(frames) if "jax/_src" not in file.replace("\\", "/")]
    # An operator is two frames of JAX's, under the line that has it.
    is_typed = any(at >= 2 and frames[at - 2][1] in _TESTS for at in outside[:1])
    return is_typed and "f" in kinds


def _is_one_entry(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object and not value.shape
