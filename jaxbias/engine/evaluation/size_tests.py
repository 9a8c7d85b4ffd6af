"""Catching Python's tests on a symbolic size. To JAX `n == 5` is false, so an `if` would leave 5 out of a proof."""

import dis
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from inspect import unwrap
from types import FrameType
from typing import Any

from jax import export
from jax.errors import InconclusiveDimensionOperation

from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.errors import InputError, is_users_file

_REFUSAL = (
    "Python cannot test, look up or divide by a Sizes variable, since the answer depends on the length. "
    "Compare jnp.asarray(n) in a jnp.where, or start the Sizes later"
)
# These answer even where they cannot know. The others then raise, which the user's code may catch.
_GUESSING, _RAISING = (
    ("__eq__", "__ne__", "__hash__", "__bool__"),
    ("__lt__", "__le__", "__gt__", "__ge__", "__int__"),
)
_watching = threading.local()


@contextmanager
def refusing_python_tests() -> Iterator[None]:
    """It raises ClaimFailure at its end if the user's code caught the error of a test."""
    _watch()
    _watching.tests = []
    try:
        yield
    finally:
        tests, _watching.tests = _watching.tests, None
    if tests:
        raise ClaimFailure(f"{tests[0]}: {_REFUSAL}")


@cache
def _watch() -> None:
    kind = type(export.symbolic_shape("n")[0])
    for name in (*_GUESSING, *_RAISING):
        setattr(kind, name, _watched(name, getattr(kind, name, lambda size: True)))
    for name in ("__floordiv__", "__mod__", "__divmod__"):
        setattr(kind, name, _dividing(getattr(kind, name)))


def _dividing(method: Callable[..., Any]) -> Any:
    """JAX cancels a divisor that is 0 at some length, where Python would raise."""

    def divided(size: Any, divisor: Any) -> Any:
        if export.is_symbolic_dim(divisor):
            with suppress(InconclusiveDimensionOperation):
                if unwrap(type(divisor).__ge__)(divisor, 1):
                    return method(size, divisor)
            _note(sys._getframe(1))
        return method(size, divisor)

    return divided


def _watched(name: str, method: Callable[..., Any]) -> Any:
    @wraps(method)
    def watched(size: Any, *other: Any) -> Any:
        try:
            found = method(size, *other)
        except Exception:
            _note(sys._getframe(1))
            raise
        is_sure = name in _RAISING or (name, found) in (("__eq__", True), ("__ne__", False))
        if not is_sure and _note(sys._getframe(1)):
            raise InputError(f"an error: {_REFUSAL}")
        return found

    return watched


def _note(frame: FrameType) -> bool:
    if getattr(_watching, "tests", None) is None or (asker := _asker(frame)) is None:
        return False
    _watching.tests.append(f"{asker.f_code.co_filename}:{asker.f_lineno}")
    return True


def _asker(frame: FrameType | None) -> FrameType | None:
    """The user's frame, if the answer goes to it. JAX's own tests on shapes only choose between equal programs."""
    is_compared = False
    while frame and (_is_ours_or_jaxs(frame) or not is_users_file(frame.f_code.co_filename)):
        name, is_in_a_tree = (
            frame.f_code.co_name,
            frame.f_code.co_filename.endswith(("tree_util.py", "tree.py")),
        )
        if name in ("array_equal", "array_equiv"):
            return frame.f_back
        if _is_ours_or_jaxs(frame) and not is_in_a_tree:
            if name not in ("__eq__", "__ne__", "__hash__"):
                return None
            is_compared = True
        frame = frame.f_back
    # A jitted function compares its arguments' types with no Python frame of its own.
    is_a_call = frame is not None and "CALL" in dis.opname[frame.f_code.co_code[frame.f_lasti]]
    return None if is_compared and is_a_call else frame


def _is_ours_or_jaxs(frame: FrameType) -> bool:
    """By its module, since the methods that `dataclass` writes have no file."""
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("jax", "jaxlib", "jaxbias")
