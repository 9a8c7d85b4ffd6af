"""What the type of a number means.

The run's own float is a real number, and its own whole number has no limit. A narrower type means what JAX does
with it: a whole number wraps, and a float is rounded.
"""

from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

NEGATIVE_POWER = "raises a whole number to a negative power. Make the base a float, as in 2.0**-k"


def is_float(value: Any) -> bool:
    return _is_float(value.dtype)


def is_signed(value: Any) -> bool:
    """Unsigned numbers are bits, such as a generator's, and JAX computes them."""
    return getattr(value.dtype, "kind", "") == "i"


def is_unbounded(value: Any) -> bool:
    return is_signed(value) and value.dtype.itemsize >= _own_bytes()


def is_narrow(value: Any) -> bool:
    return (is_signed(value) or is_float(value)) and value.dtype.itemsize < _own_bytes()


def can_wrap(equation: Any) -> bool:
    """Whether its result is a signed number that must be brought into its type's range."""
    result, is_cast = equation.outvars[0].aval, equation.primitive.name == "convert_element_type"
    return is_signed(result) and (
        is_narrow(result) or (is_cast and equation.invars[0].aval.dtype.kind == "u")
    )


def unread(equation: Any) -> str | None:
    """What it computes with, if that has no meaning here."""
    for aval in (atom.aval for atom in (*equation.invars, *equation.outvars)):
        kind = getattr(aval.dtype, "kind", "")
        if kind == "c" or hasattr(aval, "inner_aval"):
            return "complex numbers" if kind == "c" else "mutable arrays"
        if kind == "V" and not is_float(aval):
            return f"the type {aval.dtype}"
    if equation.primitive.name == "pow" and can_wrap(equation):
        return f"a power in {equation.outvars[0].aval.dtype}, of whose exponent JAX reads six bits"
    algorithm = equation.params.get("precision")
    is_stated = isinstance(algorithm, jax.lax.DotAlgorithm | jax.lax.DotAlgorithmPreset)
    return "a product that rounds as its `precision` says" if is_stated else None


def into_range(whole: int, dtype: Any, *, from_a_float: bool) -> int:
    """XLA wraps a whole number, and clips a float."""
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return min(max(whole, least), most) if from_a_float else (whole - least) % (most - least + 1) + least


def holds_exactly(dtype: Any, number: float) -> bool:
    return float(np.asarray(number).astype(dtype)) == number


@cache
def _is_float(dtype: Any) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.floating))


def _own_bytes() -> int:
    return 8 if jax.config.jax_enable_x64 else 4  # type: ignore[attr-defined]
