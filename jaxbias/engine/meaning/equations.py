"""Reading a jaxpr: the equations that matter, and what their primitives have in common."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, Var

from jaxbias.engine.meaning.number_types import is_float, is_signed
from jaxbias.runtime.compiling import compiler_options

# For each primitive that only moves numbers about, the operands that it moves. The others are positions.
MOVES: dict[str, slice] = {
    **dict.fromkeys(
        "broadcast_in_dim concatenate copy device_put name optimization_barrier pad reshape rev slice split "
        "squeeze stack stage stop_gradient tile transpose unstack".split(),
        slice(None),
    ),
    "select_n": slice(1, None),
    "gather": slice(1),
    "dynamic_slice": slice(1),
    "dynamic_update_slice": slice(2),
}
SELECTS = frozenset("max min clamp reduce_max reduce_min cummax cummin".split())
# Their results are among their operands, or as exact.
NEVER_ROUNDED = (
    MOVES.keys()
    | SELECTS
    | set("abs neg sign floor ceil round sort top_k iota scatter bitcast_convert_type".split())
)
SUMS = frozenset("reduce_sum cumsum dot_general".split())
COMPARISONS = frozenset("eq ne lt le gt ge eq_to lt_to le_to".split())

_compiled: dict[tuple[Any, ...], Any] = {}
_live: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()


def opened(jaxpr: Any) -> tuple[Any, Sequence[Any]]:
    """A jaxpr, closed or not, and its constants."""
    return getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ())


def equations(jaxpr: Any) -> list[Any]:
    """Those that the outputs depend on, with a whole number's power as one `pow`."""
    if jaxpr not in _live:
        _live[jaxpr] = live(list(with_whole_powers(jaxpr.eqns)), jaxpr.outvars)
    return _live[jaxpr]


def live(
    listed: Sequence[Any], outputs: Sequence[Any], wanted: Callable[[Any], bool] = lambda equation: False
) -> list[Any]:
    """`wanted` says which to keep though nothing uses them."""
    needed, kept = {atom for atom in outputs if isinstance(atom, Var)}, []
    for equation in reversed(listed):
        if not needed.isdisjoint(equation.outvars) or wanted(equation):
            kept.append(equation)
            needed.update(atom for atom in equation.invars if isinstance(atom, Var))
    return kept[::-1]


def inner_jaxprs(equation: Any) -> Iterator[Any]:
    for value in equation.params.values():
        yield from (one for one in (value if isinstance(value, tuple) else [value]) if hasattr(one, "eqns"))


def all_jaxprs(jaxpr: Any) -> Iterator[Any]:
    yield jaxpr
    for equation in jaxpr.eqns:
        for inner in inner_jaxprs(equation):
            yield from all_jaxprs(inner)


def constants(jaxpr: Any) -> Iterator[Any]:
    for each in all_jaxprs(jaxpr):
        body, closed_over = opened(each)
        yield from closed_over
        atoms = [*(atom for equation in body.eqns for atom in equation.invars), *body.outvars]
        yield from (atom.val for atom in atoms if isinstance(atom, Literal))


def float_constants(jaxpr: Any) -> list[np.ndarray]:
    plain = (
        value
        for value in constants(jaxpr)
        if isinstance(value, float) or (hasattr(value, "dtype") and is_float(value))
    )
    return [np.asarray(value) for value in plain]


def bind(equation: Any, inputs: Sequence[Any], **changes: Any) -> list[Any]:
    """JAX's own result."""
    primitive = equation.primitive
    if primitive.name == "pow" and is_signed(equation.outvars[0].aval):
        # Only ±1 may have a negative power, and there the sign makes no difference.
        return [jnp.power(inputs[0], jnp.abs(inputs[1]))]
    result = primitive.bind(*inputs, **primitive.get_bind_params(equation.params | changes))
    return list(result) if primitive.multiple_results else [result]


def bind_now(equation: Any, inputs: Sequence[Any], **changes: Any) -> list[Any]:
    """The same on concrete arrays. Run eagerly, each primitive would be optimised for far longer than it runs."""
    key = equation.primitive, *(equation.params | changes).items()
    if key not in _compiled:
        _compiled[key] = jax.jit(
            lambda *given: bind(equation, given, **changes), compiler_options=compiler_options(0)
        )
    return _compiled[key](*inputs)


def with_whole_powers(listed: Sequence[Any]) -> Iterator[Any]:
    """JAX unrolls such a power into squarings that read six bits of the exponent, so 2**64 is 1 and 2**-1 is noise."""
    names, at = [equation.primitive.name for equation in listed], 0
    while at < len(listed):
        if names[at : at + 3] == ["eq", "ne", "and"] and is_signed(listed[at].invars[0].aval):
            pattern, result, power = _unrolled_power()
            if names[at : at + len(pattern)] == pattern:
                operands = [listed[at].invars[0], listed[at + 1].invars[0]]
                yield power.replace(invars=operands, outvars=listed[at + result].outvars)
                at += len(pattern)
                continue
        yield listed[at]
        at += 1


@cache
def _unrolled_power() -> tuple[list[str], int, Any]:
    """Its primitives in this release of JAX, which of them gives the result, and an equation to stand for it."""
    jaxpr = jax.make_jaxpr(jnp.power)(np.int32(2), np.int32(2)).jaxpr
    result = [equation.outvars[0] for equation in jaxpr.eqns].index(jaxpr.outvars[0])
    (power,) = jax.make_jaxpr(jax.lax.pow)(np.float32(2), np.float32(2)).eqns
    return [equation.primitive.name for equation in jaxpr.eqns], result, power
