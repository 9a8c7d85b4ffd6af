"""A library function means the function that it names, and not JAX's constant or series for it.

A few floats are JAX's own constants, and stand for the real number that they are nearest to, whoever wrote them.
1/log 10, π/180 and 180/π always do, since a trace cannot tell `deg2rad(x)` from `x * math.radians(1)`. π, π/2, 2π,
√½, √(2/π), 2/√π, √π/2 and log √(2π) do in a claim where a library function uses the same float. So `norm.pdf` can
be proved equal to a formula with `2 * jnp.pi`.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from flint import fmpq
from jax import lax
from jax.extend.core import Literal, Primitive, jaxpr_as_fun
from jax.scipy import special

from jaxbias.engine.meaning.approximations import approximation_in, callers, source_of
from jaxbias.engine.meaning.equations import all_jaxprs, inner_jaxprs, live, with_whole_powers
from jaxbias.engine.meaning.invariants import states_an_invariant

DEFINITION, APPROXIMATION = Primitive("definition"), Primitive("approximation")
"""Equations of our own: a call to what a function means, and code that has no exact meaning."""
HALF = fmpq(1, 2)
# Up to this many unknowns, a linear system is solved by determinants, which need no choice of pivots.
MOST_UNKNOWNS = 5

# Each float, and the real number that it is written for, in an arithmetic's own π, power and logarithm.
CONSTANTS: dict[float, Callable[[Any], Any]] = {
    math.pi: lambda m: m.pi,
    math.pi / 2: lambda m: m.pi * HALF,
    2 * math.pi: lambda m: m.pi * 2,
    math.sqrt(0.5): lambda m: m.power(HALF, HALF),
    math.sqrt(2 / math.pi): lambda m: m.power(m.pi * HALF, -HALF),
    2 / math.sqrt(math.pi): lambda m: m.power(m.pi, -HALF) * 2,
    math.sqrt(math.pi) / 2: lambda m: m.power(m.pi, HALF) * HALF,
    math.log(math.sqrt(2 * math.pi)): lambda m: m.log(m.pi * 2) * HALF,
}
# JAX inlines log10, deg2rad and rad2deg without a sign, but no one means anything else by these floats.
UNMISTAKABLE: dict[float, Callable[[Any], Any]] = {
    0.4342944819032518: lambda m: m.power(m.log(fmpq(10)), fmpq(-1)),
    math.pi / 180: lambda m: m.pi * fmpq(1, 180),
    180 / math.pi: lambda m: m.power(m.pi, fmpq(-1)) * 180,
}
_LIBRARY = re.compile(r"jax._src.(scipy|nn|lax.special)")

_read: WeakKeyDictionary[Any, dict[bool, list[Any]]] = WeakKeyDictionary()


def constants_named_in(*jaxprs: Any) -> dict[float, Callable[[Any], Any]]:
    """Those that library functions use here. Equal literals are one number, so the user's own π is then π too."""
    found = dict(UNMISTAKABLE)
    for equation in (
        each for jaxpr in filter(None, jaxprs) for part in all_jaxprs(jaxpr) for each in part.eqns
    ):
        for value in CONSTANTS.keys() & map(abs, _literals([equation])):
            if any(
                _LIBRARY.search(file) or name.startswith(("sinc", "_sinc"))
                for file, name in callers(equation)
            ):
                found[value] = CONSTANTS[value]
    return found


def exact_equations(jaxpr: Any, *, with_invariants: bool = False) -> list[Any]:
    """Those that the outputs depend on, with each library function as its definition, or marked as an approximation."""
    known = _read.setdefault(jaxpr, {})
    if with_invariants not in known:
        listed = _with_inlined_functions(list(with_whole_powers(jaxpr.eqns)))
        makers = {variable: equation for equation in listed for variable in equation.outvars}
        defined = [_defined(equation, makers) for equation in listed]
        kept = live(
            defined, jaxpr.outvars, lambda equation: with_invariants and states_an_invariant(equation)
        )
        known[with_invariants] = list(map(_marked, kept))
    return known[with_invariants]


def _ndtr(x: Any) -> Any:
    return lax.erfc(-x * jnp.sqrt(0.5)) / 2


_PRIMITIVES: dict[str, Callable[..., Any]] = {
    "log2": lambda x, **_: jnp.log(x) / jnp.log(2.0),
    "one_minus_square": lambda x, **_: 1 - x * x,
    "cumlogsumexp": lambda x, **params: jnp.log(lax.cumsum(jnp.exp(x), **params)),
}
# These leave no call in a trace. Each is known by a literal of its own, and then by every one of its steps.
_INLINED: dict[float, tuple[Callable[..., Any], int, Callable[..., Any]]] = {
    0.0833333333333333: (special.betaln, 2, lambda a, b: lax.lgamma(a) + lax.lgamma(b) - lax.lgamma(a + b)),
    -math.expm1(-2): (special.ndtri, 1, lambda p: jnp.sqrt(2.0) * lax.erf_inv(2 * p - 1)),
    math.sqrt(0.5): (special.ndtr, 1, _ndtr),
}


def _defined(equation: Any, makers: dict[Any, Any]) -> Any:
    name = equation.primitive.name
    if name in _PRIMITIVES:
        return _call(equation, partial(_PRIMITIVES[name], **equation.params), equation.invars)
    if name == "div" and equation.outvars[0].aval.dtype == np.float32:
        return _as_a_mean_of_truths(equation, makers)
    if name == "custom_jvp_call":
        file, function = source_of(next(inner_jaxprs(equation)))
        if function == "log_ndtr" and _LIBRARY.search(file):
            return _call(equation, lambda x: jnp.log(_ndtr(x)), equation.invars[-1:])
    if name == "custom_linear_solve":
        jaxprs, sizes = equation.params["jaxprs"], equation.params["const_lengths"]
        is_lu = re.search(r"jax._src.lax.linalg", source_of(jaxprs.solve)[0])
        if is_lu and 0 < equation.invars[-1].aval.size <= MOST_UNKNOWNS:
            operands = [*equation.invars[: sizes.matvec], equation.invars[-1]]
            return _call(equation, partial(_by_determinants, jaxpr_as_fun(jaxprs.matvec)), operands)
    return equation


def _as_a_mean_of_truths(division: Any, makers: dict[Any, Any]) -> Any:
    """JAX takes one in float32, which no user asked for. Any other division is left as it is."""
    (source, count), steps = division.invars, []
    for name in ("reduce_sum", "convert_element_type", "convert_element_type"):
        if isinstance(source, Literal) or source not in makers or makers[source].primitive.name != name:
            return division
        steps.append(makers[source])
        source = steps[-1].invars[0]
    if source.aval.dtype != bool or not isinstance(count, Literal):
        return division
    axes = steps[0].params["axes"]
    return _call(division, lambda truths: truths.astype(float).sum(axes) / float(count.val), [source])


def _marked(equation: Any) -> Any:
    is_exact = equation.primitive.name in ("definition", "broadcast_in_dim", "convert_element_type")
    found = None if is_exact else approximation_in(equation)
    return equation.replace(primitive=APPROXIMATION, params={"of": found}) if found else equation


def _call(equation: Any, definition: Callable[..., Any], operands: Sequence[Any]) -> Any:
    result = equation.outvars[0].aval
    given = (jax.ShapeDtypeStruct(atom.aval.shape, atom.aval.dtype) for atom in operands)
    jaxpr = jax.make_jaxpr(lambda *x: jnp.broadcast_to(definition(*x), result.shape))(*given)
    return equation.replace(primitive=DEFINITION, invars=list(operands), params={"jaxpr": jaxpr})


def _by_determinants(product: Callable[..., Any], *operands: Any) -> Any:
    """Cramer's rule, for the x at which product(*matrix, x) is the last operand."""
    *matrix, target = operands
    size = target.size
    columns = [
        list(product(*matrix, unit.reshape(target.shape))[0].ravel())
        for unit in np.eye(size, dtype=target.dtype)
    ]
    columns.append(list(target.ravel()))

    @cache
    def determinant(chosen: tuple[int, ...]) -> Any:
        row = len(chosen) - 1
        minors = (determinant(chosen[:at] + chosen[at + 1 :]) if row else 1 for at in range(len(chosen)))
        return sum((-1) ** (row + at) * columns[chosen[at]][row] * minor for at, minor in enumerate(minors))

    own = tuple(range(size))
    tops = [(-1) ** (size - 1 - at) * determinant((*own[:at], *own[at + 1 :], size)) for at in own]
    return (jnp.stack(tops) / determinant(own)).reshape(target.shape)


def _with_inlined_functions(listed: list[Any]) -> list[Any]:
    """Each one's last step becomes a call to its definition. The others are then dead, but for a derivative."""
    for mark in _INLINED.keys() & _literals(listed):
        function, count, definition = _INLINED[mark]
        reference = jax.make_jaxpr(function)(*[np.float64(0.5)] * count).jaxpr
        pattern, steps = _steps(reference.eqns), _steps(listed)
        for start in range(len(steps) - len(pattern) + 1):
            window = steps[start : start + len(pattern)]
            if _is_a_copy(window, pattern):
                first, last = listed[window[0][0]], window[-1][0]
                listed[last] = _call(listed[last], definition, first.invars[:count])
    return listed


def _steps(listed: Sequence[Any]) -> list[tuple[int, str, list[Any], list[Any]]]:
    """Each equation's place, name, operands and results. Broadcasts, and casts among floats, are seen through."""
    same: dict[Any, Any] = {}
    found = []
    for place, equation in enumerate(listed):
        name = equation.primitive.name
        operands = [
            repr(np.asarray(a.val).tolist()) if isinstance(a, Literal) else same.get(a, a)
            for a in equation.invars
        ]
        if name == "broadcast_in_dim" or (
            name == "convert_element_type" and equation.params["new_dtype"] == equation.invars[0].aval.dtype
        ):
            same[equation.outvars[0]] = operands[0]
        else:
            found.append((place, name, operands, equation.outvars))
    return found


def _is_a_copy(steps: Sequence[Any], pattern: Sequence[Any]) -> bool:
    """Whether they have the same primitives and literals, wired in the same way."""
    twins: dict[Any, Any] = {}
    for (_, name, operands, results), (_, wanted, sources, targets) in zip(steps, pattern, strict=True):
        if name != wanted or len(operands) != len(sources):
            return False
        if operands != [
            s if isinstance(s, str) else twins.setdefault(s, own)
            for s, own in zip(sources, operands, strict=True)
        ]:
            return False
        twins.update(zip(targets, results, strict=False))
    return True


def _literals(listed: Sequence[Any]) -> Iterator[float]:
    atoms: Iterator[Any] = (
        atom for equation in listed for atom in equation.invars if isinstance(atom, Literal)
    )
    return (float(atom.val) for atom in atoms if atom.aval.dtype == np.float64 and not atom.aval.shape)
