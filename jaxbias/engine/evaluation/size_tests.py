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

import jax.numpy as jnp
import numpy as np
from jax import export
from jax.errors import InconclusiveDimensionOperation

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.any_length import symbolic_sizes
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.errors import InputError, callers_line

_REFUSAL = (
    "Python cannot test, look up or divide by a Sizes variable, since the answer depends on the length. "
    "Compare jnp.asarray(n) in a jnp.where, or start the Sizes later"
)
# These answer even where they cannot know. The others then raise, which the user's code may catch.
_GUESSING, _RAISING = (
    ("__eq__", "__ne__", "__hash__", "__bool__"),
    ("__lt__", "__le__", "__gt__", "__ge__", "__int__"),
)
# A test that JAX itself gets wrong only at the first so many lengths is left to the guard, which runs those.
FIRST_LENGTHS = 4
# These look at shapes on behalf of whoever calls them.
_GO_BETWEENS = sys.stdlib_module_names | {"numpy", "chex", "jaxtyping", "opt_einsum"}
_REFLECTED = {np.add: "__radd__", np.subtract: "__rsub__", np.multiply: "__rmul__", np.divide: "__rtruediv__"}
_REFLECTED |= {np.floor_divide: "__rfloordiv__", np.remainder: "__rmod__", np.power: "__rpow__"}
_COMPARING = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_watching = threading.local()


@contextmanager
def refusing_python_tests(claim: Claim) -> Iterator[None]:
    """It raises ClaimFailure at its end if the user's code caught the error of a test."""
    _watch()
    _watching.later, _watching.tests = symbolic_sizes(claim, FIRST_LENGTHS), []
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
    for name in ("__floordiv__", "__mod__", "__divmod__", "__truediv__", "__rtruediv__"):
        setattr(kind, name, _dividing(getattr(kind, name), is_reflected=name == "__rtruediv__"))
    for name in (
        f"__{side}{own}__" for own in "add sub mul floordiv mod divmod pow".split() for side in ("", "r")
    ):
        if name in vars(kind):
            setattr(kind, name, _keeping_types(getattr(kind, name)))
    kind.__array_ufunc__ = _in_numpy  # type: ignore[union-attr]


def _keeping_types(method: Callable[..., Any]) -> Any:
    def computed(size: Any, other: Any) -> Any:
        _refuse_narrow(getattr(other, "dtype", None))
        is_a_whole_power = method.__name__ == "__rpow__" and isinstance(other, int) and abs(other) > 1
        if is_a_whole_power and _note(sys._getframe(1)):
            raise InputError(
                f"an error: {other}**n has another type in JAX than in Python. Write {other}.0**n"
            )
        return method(size, other)

    return computed


def _in_numpy(size: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """As NumPy would do without this, but it would drop the other numbers' types before the size saw them."""
    for dtype in (options.get("dtype"), *(getattr(own, "dtype", None) for own in inputs)):
        _refuse_narrow(dtype)
    is_plain = ufunc in (*_REFLECTED, *_COMPARING) and not options
    if not is_plain and _note(sys._getframe(1)):
        raise InputError(f"an error: NumPy's {ufunc.__name__} cannot take a Sizes variable. Use jax.numpy")
    if method == "__call__" and ufunc in _REFLECTED and inputs[1] is size:
        return getattr(size, _REFLECTED[ufunc])(inputs[0])
    boxed = (np.array(own, object) if export.is_symbolic_dim(own) else own for own in inputs)
    return getattr(ufunc, method)(*boxed, **options)


def _refuse_narrow(dtype: Any) -> None:
    """A size takes an int32 for a plain whole number, where a real length would give an int32 that wraps."""
    is_narrow = dtype is not None and dtype not in (np.int64, np.float64) and jnp.issubdtype(dtype, np.number)
    if is_narrow and _note(sys._getframe(2)):
        raise InputError(
            f"an error: a Sizes variable meets a number of type {dtype}. Make that a plain number"
        )


def _dividing(method: Callable[..., Any], *, is_reflected: bool) -> Any:
    """JAX cancels or hides a divisor that is 0 at some length, where Python would raise."""

    def divided(size: Any, other: Any) -> Any:
        if export.is_symbolic_dim(divisor := size if is_reflected else other):
            with suppress(InconclusiveDimensionOperation):
                if unwrap(type(divisor).__ge__)(divisor, 1):
                    return method(size, other)
            _note(sys._getframe(1))
        return method(size, other)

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
        against = other[0] if other else 0
        # A call that compares, or an object that does, is a look-up in one of JAX's caches.
        is_a_look_up = _is_at_a_call(caller := sys._getframe(1)) or caller.f_code.co_name in _GUESSING
        is_a_test = name == "__bool__" or (name != "__hash__" and not is_a_look_up)
        is_a_value = is_a_test and isinstance(against, int | np.integer)
        # Only a comparison of shapes is left to the guard at the first lengths. These choose between values.
        is_a_branch = name == "__bool__" or caller.f_code.co_filename.endswith("conditionals.py")
        if not is_sure and (
            _note(caller) or (is_a_value and _note_if_reached(size, int(against), is_a_branch))
        ):
            raise InputError(f"an error: {_REFUSAL}")
        return found

    return watched


def _note(frame: FrameType) -> bool:
    if getattr(_watching, "tests", None) is None or (asker := _asker(frame)) is None:
        return False
    _watching.tests.append(f"{asker.f_code.co_filename}:{asker.f_lineno}")
    return True


def _note_if_reached(size: Any, value: int, is_a_branch: bool) -> bool:
    """JAX compares shapes with 0 and 1, but also tests what it is given, as `cond` does. Whether that may go wrong."""
    if getattr(_watching, "tests", None) is None or not _watching.later:
        return False
    tests, _watching.tests = _watching.tests, None
    try:
        (shifted,) = export.symbolic_shape(str(size), scope=next(iter(_watching.later.values())).scope)
        for side in (1, -1):
            with suppress(InconclusiveDimensionOperation):
                if side * ((size if is_a_branch else shifted) - value) > 0:
                    return False
    finally:
        _watching.tests = tests
    tests.append(callers_line() or "JAX")
    return True


def _asker(frame: FrameType | None) -> FrameType | None:
    """The user's frame, or that of a library, if the answer goes to it and not to JAX."""
    is_compared = False
    while frame and (_is_ours_or_jaxs(frame) or _package_of(frame) in _GO_BETWEENS):
        name, is_in_a_tree = (
            frame.f_code.co_name,
            frame.f_code.co_filename.endswith(("tree_util.py", "tree.py")),
        )
        if name in ("array_equal", "array_equiv"):
            return frame.f_back
        if _is_ours_or_jaxs(frame) and not is_in_a_tree and name not in ("computed", "_in_numpy"):
            if name not in ("__eq__", "__ne__", "__hash__"):
                return None
            is_compared = True
        frame = frame.f_back
    # A jitted function compares its arguments' types with no Python frame of its own.
    return None if is_compared and frame and _is_at_a_call(frame) else frame


def _is_at_a_call(frame: FrameType) -> bool:
    return "CALL" in dis.opname[frame.f_code.co_code[frame.f_lasti]]


def _is_ours_or_jaxs(frame: FrameType) -> bool:
    return _package_of(frame) in ("jax", "jaxlib", "jaxbias")


def _package_of(frame: FrameType) -> str:
    """By its module, since the methods that `dataclass` writes have no file."""
    return frame.f_globals.get("__name__", "").partition(".")[0]
