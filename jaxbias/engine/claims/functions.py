"""Users' functions, called with the parameters that they name."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import takewhile
from typing import Any

from jax.errors import (
    ConcretizationTypeError,
    NonConcreteBooleanIndexError,
    TracerArrayConversionError,
    TracerBoolConversionError,
    TracerIntegerConversionError,
)

from jaxbias.errors import InputError, is_users_file, suggest, summarise

KEY, RNG = "key", "rng"
"""What names a random draw, in a traced claim and in one that is not."""


class ByName:
    """A function of some of a claim's parameters. A constant stands for a function of none."""

    def __init__(
        self,
        function: Callable[..., Any] | Any,
        role: str,
        axes: Collection[str],
        given_at: str | None,
        draw: str = KEY,
    ) -> None:
        """`given_at` is the line to blame for a constant, or for a function that is not the user's own."""
        self.role, self._given_at, self._draw = role, given_at, draw
        self.function = function if callable(function) else lambda: function
        try:
            parameters = list(inspect.signature(self.function).parameters.values())
        except ValueError as error:
            raise InputError(f"the parameters of {role} have no names: wrap it in a lambda") from error
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        passed = [p for p in named if p.name in axes or self._is_draw(p)]
        self.defaults = {p.name: p.default for p in named if p not in passed}
        for name, default in self.defaults.items():
            if default is inspect.Parameter.empty:
                raise InputError(self._why_unknown(name, axes))
        # jax.grad and jax.vmap show a function's names, but count its arguments by place.
        wrapper = inspect.signature(self.function, follow_wrapped=False).parameters.values()
        by_place = any(p.kind is p.VAR_POSITIONAL for p in wrapper)
        leading = (
            takewhile(lambda p: p in passed and p.kind is p.POSITIONAL_OR_KEYWORD, named) if by_place else ()
        )
        self._positional = [p.name for p in (*(p for p in passed if p.kind is p.POSITIONAL_ONLY), *leading)]
        self.names = [p.name for p in passed]
        if any(p.kind is p.VAR_KEYWORD for p in parameters):
            self.names += [name for name in axes if name not in self.names]

    def __call__(self, point: Mapping[str, Any]) -> Any:
        return self.bound(point)()

    def bound(self, point: Mapping[str, Any]) -> Callable[[], Any]:
        keywords = {name: point[name] for name in self.names if name not in self._positional}
        return partial(self.function, *(point[name] for name in self._positional), **keywords)

    @property
    def random(self) -> bool:
        return self._draw in self.names

    @property
    def line(self) -> str | None:
        """`file:line` of the definition, where there is one."""
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        own = code is not None and is_users_file(code.co_filename)
        return f"{code.co_filename}:{code.co_firstlineno}" if code and own else self._given_at

    def blamed(self, what: str, line: str | None = None) -> str:
        line = line or self.line
        return f"{self.role}{f' ({line})' if line else ''} {what}"

    def _is_draw(self, parameter: inspect.Parameter) -> bool:
        """A formula whose key has a default keeps it."""
        paired = self.role == "predicted" and parameter.default is parameter.empty
        return parameter.name == self._draw and (paired or self.role in ("observed", "given"))

    def _why_unknown(self, name: str, axes: Collection[str]) -> str:
        if name == self._draw:
            return (
                f"{self.role} names `{name}`, but only observed, the formula and given may be random. "
                f"For one {name} a point, use Seeds"
            )
        remedy = {
            KEY: " With traced=False, a random function names `rng`, a NumPy generator.",
            RNG: " For a NumPy generator, give traced=False. A traced claim names `key`.",
        }.get(name) or suggest(name, axes)
        return (
            f"{self.role} names the parameter `{name}`, which is not in `over` ({', '.join(axes) or 'empty'})."
            + (remedy or " Add an axis for it.")
        )


def why_raised(error: BaseException, *, traced: bool) -> str:
    """With the remedy, if it is tracing that the function could not bear."""
    if not traced:
        return f"raised {summarise(error)}"
    # JAX 0.11 fails on `process_primitive` when Python loops over an array of any length.
    signs = "_DimExpr|[Ss]ymbolic dimension|polymorphi|InconclusiveDimension|'process_primitive'"
    if re.search(signs, f"{type(error).__name__} {error}"):
        return (
            f"raised {summarise(error)}. A proof for every length gives a Sizes variable no one value, so Python "
            "cannot loop over it, branch on it or take len(). Use jnp.sum, jax.vmap or jax.lax.fori_loop for a loop, "
            "x.shape[0] for len(x), and jnp.asarray(n) in a comparison. Or make it a Choice, to prove those "
            "lengths alone"
        )
    if re.search(r"valid indices\. Got .*\bn\d", str(error)):
        return "used a Sizes variable as an index. JAX takes x[-1], or x[jnp.asarray(n - 1)]"
    causes = (error, error.__cause__, error.__context__)
    remedy = next(
        (text for kind, text in _REMEDIES.items() if any(isinstance(one, kind) for one in causes)), None
    )
    if "concrete values of integer type" in str(error):
        remedy = "An axis that sets a size must be a Choice"
    if remedy is None and re.search(r"Tracer|[Tt]raced|immutable|PRNGKey|key<", str(error)):
        remedy = "Write it with jax.numpy and jax.random"
    return f"raised {summarise(error)}" + (
        f". {remedy}. Or give traced=False, to run plain Python" if remedy else ""
    )


_REMEDIES = {
    TracerBoolConversionError: "Use jnp.where, & and | in place of if, and and or; or make the axis a Choice",
    TracerArrayConversionError: "Use jax.numpy in place of NumPy; or make the axis a Choice",
    TracerIntegerConversionError: "Make the axis a Choice, or loop with jax.lax.fori_loop",
    ConcretizationTypeError: "Use jax.numpy in place of math; an axis that sets a size must be a Choice",
    NonConcreteBooleanIndexError: "Use jnp.where in place of a mask as an index",
}
