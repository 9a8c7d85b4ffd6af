"""A claim at one point, as pure JAX functions."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.errors import (
    ConcretizationTypeError,
    TracerArrayConversionError,
    TracerBoolConversionError,
    TracerIntegerConversionError,
)

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.functions import KEY
from jaxbias.engine.evaluation import vetting
from jaxbias.engine.evaluation.arithmetic.wholes import Wholes
from jaxbias.errors import summarise, users_line

Arguments = Mapping[str, Any]
"""The traced parameters. Seeds come as their numbers."""

_REMEDIES = {
    TracerBoolConversionError: "Use jnp.where, & and | in place of if, and and or; or make the axis a Choice",
    TracerArrayConversionError: "Use jax.numpy in place of NumPy; or make the axis a Choice",
    TracerIntegerConversionError: "Make the axis a Choice, or loop with jax.lax.fori_loop",
    ConcretizationTypeError: "Use jax.numpy in place of math; an axis that sets a size must be a Choice",
}
_IMPURE = (
    "gives different values when it is traced twice. JAX runs it once and keeps what it saw, so NumPy's generator or "
    "the clock would become a constant. For randomness, let observed take `key`, and draw with jax.random"
)
_ZERO_FOR_FALSE = (
    "gives 0 where it seems to mean false. A number counts as met at 0 and above, so this excludes nothing. "
    "Return the comparison itself, or a number that is negative outside the hypotheses"
)


class ClaimFailure(Exception):
    """A claim's own function went wrong. That is the verdict `error`, and other claims still run."""


class PointFunctions:
    """A claim at one static choice. `root` is the run's key, from which all other keys derive."""

    def __init__(self, claim: Claim, static: Mapping[str, Any]) -> None:
        self.claim = claim
        self.static = static
        self._widen = True
        # Jitted, so that users' code is traced once however it is then transformed.
        self._roles = {role: jax.jit(partial(self._run, role)) for role in claim.functions}
        self._may_wrap: dict[str, bool] = {}
        self.kinds: dict[str, str] = {}
        """NumPy's letter for what each function returns, once it has been traced."""

    def as_written(self) -> "PointFunctions":
        """With whole numbers left to wrap, for an arithmetic in which they have no limit."""
        other = copy.copy(self)
        other._widen = False
        return other

    @property
    def may_wrap(self) -> bool:
        return any(self._may_wrap.values())

    def hypotheses(self, arguments: Arguments, root: Array) -> Array:
        """The least value of `assume`: at least 0 where the hypotheses hold."""
        if self.claim.assume is None:
            return jnp.zeros(())
        value = self._call("assume", arguments, root)
        # NaN is added back because a minimum need not propagate it.
        slack = jnp.where(value, 0.0, -1.0) if value.dtype == bool else value
        return jnp.where(jnp.any(jnp.isnan(slack)), jnp.nan, jnp.min(slack))

    def observed(self, arguments: Arguments, root: Array, draw: Array | int = 0) -> Array:
        """The mechanism's value. A draw's key depends on the seed and the draw's number alone."""
        return self.drawn(
            arguments,
            root,
            jax.random.fold_in(jax.random.fold_in(root, 0), draw) if self.claim.random else root,
        )

    def drawn(self, arguments: Arguments, root: Array, key: Array) -> Array:
        return _as_float(self._call("observed", {**arguments, KEY: key}, root))

    def formulas(self, arguments: Arguments, root: Array, shape: tuple[int, ...]) -> dict[str, Array]:
        """`predicted` and the `remainder` that an approximation allows, where the relation has them."""
        relation = self.claim.relation
        results = {role: self._shaped(role, arguments, root, shape) for role in relation.functions}
        return relation.formulas(results, {**self.static, **arguments})

    def _shaped(self, role: str, arguments: Arguments, root: Array, shape: tuple[int, ...]) -> Array:
        value = _as_float(self._call(role, arguments, root))
        try:
            return jnp.broadcast_to(value, shape)
        except ValueError:
            raise self._failure(
                role, f"has shape {value.shape}, which does not fit observed's {shape}"
            ) from None

    def _call(self, role: str, arguments: Arguments, root: Array) -> Array:
        given, function = (dict(arguments), root), self._roles[role]
        if role not in self._may_wrap:
            self._may_wrap[role] = self._vet(role, *given)
        if not (self._widen and self._may_wrap[role]):
            return function(*given)
        jaxpr, wholes = function.trace(*given).jaxpr, Wholes()
        inputs = (
            wholes.constant(x, aval) for x, aval in zip(jax.tree.leaves(given), jaxpr.in_avals, strict=True)
        )
        return wholes.number(*wholes.run(jaxpr, *inputs))

    def _vet(self, role: str, arguments: Arguments, root: Array) -> bool:
        """Refuses what would give a wrong verdict without a sign, and says whether whole numbers may wrap."""
        jaxpr = self._roles[role].trace(arguments, root).jaxpr
        if vetting.differs_when_traced_again(jaxpr, partial(self._run, role), arguments, root):
            raise self._failure(role, _IMPURE)
        if role == "assume" and vetting.is_zero_for_false(jaxpr):
            raise self._failure(role, _ZERO_FOR_FALSE)
        self.kinds[role] = jaxpr.out_avals[0].dtype.kind
        limits = [self.claim.over[name].limits if name != KEY else () for name in sorted(arguments)]
        return vetting.may_wrap(jaxpr, [*limits, ()])

    def _run(self, role: str, arguments: Arguments, root: Array) -> Array:
        point = {**self.static, **arguments}
        for name, axis in self.claim.over.items():
            point[name] = axis.argument(point[name], root, name)
        try:
            returned = self.claim.functions[role](point)
        except (Exception, SystemExit) as error:
            remedy = next((f". {text}" for kind, text in _REMEDIES.items() if isinstance(error, kind)), "")
            if "concrete values of integer type" in str(error):
                remedy = ". An axis that sets a size must be a Choice"
            raise self._failure(role, f"raised {summarise(error)}{remedy}", users_line(error)) from error
        try:
            value = jnp.asarray(returned)
        except (TypeError, ValueError):
            raise self._failure(
                role, f"returned {type(returned).__name__}, not a number or an array"
            ) from None
        if not value.size or not jnp.isdtype(value.dtype, ("bool", "integral", "real floating")):
            raise self._failure(role, f"returned {value.dtype} of shape {value.shape}, not real numbers")
        return value

    def _failure(self, role: str, what: str, line: str | None = None) -> ClaimFailure:
        line = line or self.claim.functions[role].line
        return ClaimFailure(f"{role}{f' ({line})' if line else ''} {what}")


def _as_float(value: Array) -> Array:
    return value if jnp.issubdtype(value.dtype, jnp.floating) else value.astype(float)
