"""Tracing a claim once for every length, with a symbolic size in place of each `Sizes`."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any

import jax
import numpy as np
from jax import export

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.tracing import PointFunctions
from jaxbias.errors import InputError, is_users_file

_watching = threading.local()


def symbolic_sizes(claim: Claim) -> dict[str, Any]:
    """In a shape they are called n0, n1 and so on, since JAX reserves some names."""
    names = [name for name in claim.endless if claim.over[name].static]
    bounds = [f"n{at} >= {claim.over[name].limits[0]}" for at, name in enumerate(names)]
    scope = export.SymbolicScope(bounds)
    return {name: export.symbolic_shape(f"n{at}", scope=scope)[0] for at, name in enumerate(names)}


def examples_of(claim: Claim, static: Mapping[str, Any]) -> dict[str, Any]:
    """The shape and type of each traced parameter."""
    return {
        name: jax.ShapeDtypeStruct(
            shape, jax.dtypes.canonicalize_dtype(float if claim.over[name].continuous else int)
        )
        for name, shape in claim.shapes(static).items()
    }


def trace_for_any_length(claim: Claim) -> None:
    """It raises ClaimFailure if that cannot be done."""
    static = claim.static_choices()[0] | symbolic_sizes(claim)
    functions, given = PointFunctions(claim, static), (examples_of(claim, static), root_key(0), np.uint32(0))
    for role in claim.functions:
        jax.eval_shape(lambda *given, role=role: functions.as_traced(role, *given), *given)


@contextmanager
def refusing_python_tests() -> Iterator[None]:
    """JAX takes `n == 5` to be false of a symbolic n, so a user's `if` would leave that length out of the proof."""
    _watch()
    _watching.on = True
    try:
        yield
    finally:
        _watching.on = False


@cache
def _watch() -> None:
    kind = type(export.symbolic_shape("n")[0])
    for name in ("__eq__", "__ne__", "__hash__", "__bool__"):
        setattr(kind, name, _watched(name, getattr(kind, name, lambda size: True)))


def _watched(name: str, method: Callable[..., Any]) -> Any:
    def watched(size: Any, *other: Any) -> Any:
        found = method(size, *other)
        is_sure = (name, found) in (("__eq__", True), ("__ne__", False))
        if getattr(_watching, "on", False) and not is_sure and _steers(sys._getframe(1)):
            raise InputError(
                "an error: Python cannot test or look up a Sizes variable, since the answer depends on the length. "
                "Compare jnp.asarray(n) in a jnp.where, or start the Sizes later"
            )
        return found

    return watched


def _steers(frame: FrameType | None) -> bool:
    """JAX's own tests on shapes choose between equal programs, but for those that answer a user's question.

    Any other library is taken to ask on behalf of whoever called it.
    """
    while frame and not is_users_file(frame.f_code.co_filename) and not _is_ours_or_jaxs(frame):
        frame = frame.f_back
    return not (frame and _is_ours_or_jaxs(frame)) or frame.f_code.co_name in ("array_equal", "array_equiv")


def _is_ours_or_jaxs(frame: FrameType) -> bool:
    """By its module, since the methods that `dataclass` writes have no file."""
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("jax", "jaxlib", "jaxbias")
