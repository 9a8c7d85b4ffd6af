"""What a user's function may get wrong without raising, as read from its trace."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxbias.engine.evaluation.arithmetic.ranges import Ends, Ranges
from jaxbias.engine.meaning.equations import all_jaxprs, constants, float_constants, opened
from jaxbias.engine.meaning.literals import relative_error
from jaxbias.errors import is_users_file


def differs_when_traced_again(jaxpr: Any, function: Callable[..., Any], *arguments: Any) -> bool:
    # JAX remembers the trace of a jitted function or a loop's body, but only under the same settings.
    # This is another name for the highest precision.
    with (
        jax.default_matmul_precision("float32")
        if _has_users_inner_function(jaxpr)
        else contextlib.nullcontext()
    ):
        again = jax.make_jaxpr(lambda *given: function(*given))(*arguments)
    first, second = list(_contents(jaxpr)), list(_contents(again))
    return len(first) != len(second) or not all(map(_same, first, second))


def may_wrap(jaxpr: Any, limits: Sequence[tuple[Any, ...]]) -> bool:
    """`limits` are those of each input, or empty."""
    ranges = Ranges()
    ranges.run(
        jaxpr, *(Ends(float(np.min(ends[0])), float(np.max(ends[1]))) if ends else Ends() for ends in limits)
    )
    return ranges.may_wrap


def is_zero_for_false(jaxpr: Any) -> bool:
    """Whether it gives a number that is 0 or positive whatever its inputs, as where(x > 0, 1, 0) does."""
    ((low, high),) = Ranges().run(jaxpr, *[Ends()] * len(jaxpr.in_avals))
    return jaxpr.out_avals[0].dtype != bool and low == 0 < high < np.inf


def has_float32(jaxpr: Any) -> bool:
    """In a constant or in an operation."""
    results = (
        result.aval for each in all_jaxprs(jaxpr) for equation in each.eqns for result in equation.outvars
    )
    return any(aval.dtype == np.float32 for aval in results) or any(
        np.any(relative_error(array, array.dtype) > 1e-10) for array in float_constants(jaxpr)
    )


def _has_users_inner_function(jaxpr: Any) -> bool:
    places = {opened(each)[0].debug_info.func_src_info or "" for each in list(all_jaxprs(jaxpr))[1:]}
    return any(
        " at " in place and is_users_file(place.partition(" at ")[2].rpartition(":")[0]) for place in places
    )


def _contents(jaxpr: Any) -> Iterator[Any]:
    yield from constants(jaxpr)
    for each in all_jaxprs(jaxpr):
        for equation in each.eqns:
            yield (
                equation.primitive.name,
                *(equation.params.get(name) for name in ("start_indices", "y", "length")),
            )


def _is_numbers(value: Any) -> bool:
    return not isinstance(value, jax.core.Tracer) and isinstance(
        getattr(value, "dtype", np.dtype(float)), np.dtype
    )


def _same(one: Any, other: Any) -> bool:
    if one is other or isinstance(one, tuple):
        return one is other or one == other
    if isinstance(one, jax.core.Tracer) or isinstance(other, jax.core.Tracer | tuple):
        return not isinstance(other, tuple)
    arrays = (
        np.asarray(value if _is_numbers(value) else jax.random.key_data(value)) for value in (one, other)
    )
    return len({array.tobytes() for array in arrays}) == 1
