"""A claim at one point, as pure JAX functions."""

import copy
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.export import is_symbolic_dim
from jax.flatten_util import ravel_pytree

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.equations import ON_AN_EQUATION, misses
from jaxbias.engine.claims.functions import KEY, why_raised
from jaxbias.engine.claims.statistics.base import library_of
from jaxbias.engine.claims.trees import Flattener
from jaxbias.engine.evaluation import vetting
from jaxbias.engine.evaluation.arithmetic.wholes import Wholes
from jaxbias.engine.meaning.hypotheses import apart, count_equations
from jaxbias.errors import users_line
from jaxbias.runtime.precision import narrowest, rounding_of_a_draw

Arguments = Mapping[str, Any]
"""The traced parameters. Seeds come as their numbers."""

_IMPURE = (
    "gives different values when it is traced twice. JAX runs it once and keeps what it saw, so NumPy's generator or "
    "the clock would become a constant. For randomness, let observed take `key`, and draw with jax.random. "
    "Or give traced=False, and let it take `rng`, a NumPy generator"
)
NO_EVENT = "must be true or false for each draw. Return a comparison, such as x > 0"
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
        self._widen, self._flattened = True, Flattener(jnp)
        # Jitted, so that users' code is traced once however it is then transformed.
        self._roles = {role: jax.jit(partial(self._run, role)) for role in claim.functions}
        self._may_wrap: dict[str, bool] = {}
        self._equations: int | None = None
        self._precisions: set[np.dtype] = set()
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

    def traces(self) -> Iterator[Any]:
        """Of each function and each dependent range, just as they were written. None for one that fails."""
        claim, key = self.claim, jax.eval_shape(jax.random.key, 0)
        example = {name: claim.over[name].centre(shape) for name, shape in claim.shapes(self.static).items()}
        for ends in claim.dependence.ends.values():
            yield jax.make_jaxpr(lambda point, ends=ends: ends.at({**self.static, **point}))(example)
        for role in claim.functions:
            try:
                yield jax.make_jaxpr(partial(self._run, role))(example | {KEY: key}, key)
            except ClaimFailure:
                yield None

    def hypotheses(self, arguments: Arguments, root: Array) -> Array:
        """The least value of `assume`, and of the room in any dependent range: at least 0 where the hypotheses hold."""
        assumed, sides = self.apart(arguments, root)
        slack = least_slack(assumed)
        if sides.size:
            reals = {name: x for name, x in arguments.items() if self.claim.over[name].continuous}
            flat, unflatten = ravel_pytree(jax.lax.stop_gradient(reals))
            residual, _, rounding = misses(
                lambda x: self.apart({**jax.lax.stop_gradient(arguments), **unflatten(x)}, root)[1],
                flat.astype(float),
            )
            is_met = jnp.isfinite(residual) & (abs(residual) <= ON_AN_EQUATION * rounding)
            slack = jnp.where(is_met.all(), slack, -1.0)
        return self.claim.dependence.slack({**self.static, **arguments}, slack)

    def apart(self, arguments: Arguments, root: Array) -> tuple[Array, Array]:
        """`assumed` without its equations, and their sides."""
        if self.claim.assume is None:
            return jnp.zeros(()), jnp.zeros((2, 0))
        if self._equations is None:
            self._equations = count_equations(self.assumed, arguments, root)
        if self._equations:
            return apart(self.assumed, arguments, root)
        return self.assumed(arguments, root), jnp.zeros((2, 0))

    def assumed(self, arguments: Arguments, root: Array) -> Array:
        """What `assume` returns: truths, or numbers that are at least 0 where it is met."""
        found = self._call("assume", arguments, root)
        return found if found.dtype == bool else _as_float(found)

    def draw(self, arguments: Arguments, root: Array, number: Array | int = 0) -> dict[str, Array]:
        """`observed`, and whatever else the claim has at each draw. A key depends on the seed and its number alone."""
        return self.draw_at(arguments, root, self.key(root, number))

    def draw_at(self, arguments: Arguments, root: Array, key: Array) -> dict[str, Array]:
        keyed = {**arguments, KEY: key}
        observed = _as_float(self._call("observed", keyed, root))
        others = {name: role for name, role in self.claim.drawn.items() if name != "observed"}
        found = {name: self.shaped(role, keyed, root, observed.shape) for name, role in others.items()}
        if "given" in found:
            if self.kinds["given"] != "b":
                raise self._failure("given", NO_EVENT)
            found["given"] = found["given"] != 0
        if self.claim.relation.statistic:
            found["rtol"] = jnp.full(
                observed.shape, rounding_of_a_draw(narrowest(observed.dtype, *self._precisions))
            )
        return found | {"observed": observed}

    def formulas(self, arguments: Arguments, root: Array, shape: tuple[int, ...]) -> dict[str, Array]:
        """What the relation holds observed against. A formula that is random is given at its first draw."""
        relation, keyed = self.claim.relation, {**arguments, KEY: self.key(root, 0)}
        results = {role: self.shaped(role, keyed, root, shape) for role in relation.functions}
        return relation.formulas(results, {**self.static, **arguments})

    def as_traced(self, role: str, arguments: Arguments, root: Array, number: Array) -> Array:
        """One function at a draw, with all that the user wrote."""
        return self._roles[role]({**arguments, KEY: self.key(root, number)}, root)

    def key(self, root: Array, number: Array | int) -> Array:
        return jax.random.fold_in(jax.random.fold_in(root, 0), number) if self.claim.random else root

    def shaped(self, role: str, arguments: Arguments, root: Array, shape: tuple[int, ...]) -> Array:
        value = _as_float(self._call(role, arguments, root))
        try:
            return jnp.broadcast_to(value, shape)
        except jax.errors.InconclusiveDimensionOperation as error:
            raise self._failure(role, why_raised(error, traced=True)) from None
        except ValueError:
            raise self._failure(role, misshapen(value.shape, shape)) from None

    def _call(self, role: str, arguments: Arguments, root: Array) -> Array:
        keyed = self.claim.functions[role].random
        given = {name: value for name, value in arguments.items() if keyed or name != KEY}, root
        function = self._roles[role]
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
        self.kinds[role] = jaxpr.out_avals[0].dtype.kind
        if any(map(is_symbolic_dim, self.static.values())):
            # The same functions are vetted at the sizes at which they are run.
            return False
        if vetting.differs_when_traced_again(jaxpr, partial(self._run, role), arguments, root):
            raise self._failure(role, _IMPURE)
        if role == "assume" and vetting.is_zero_for_false(jaxpr):
            raise self._failure(role, _ZERO_FOR_FALSE)
        # A mean of truth values is a float32, whatever the run's precision.
        if self.claim.relation.statistic and role in ("observed", "predicted") and vetting.has_float32(jaxpr):
            self._precisions.add(np.dtype(np.float32))
        limits = [self.claim.over[name].tried_limits if name != KEY else () for name in sorted(arguments)]
        return vetting.may_wrap(jaxpr, [*limits, ()])

    def _run(self, role: str, arguments: Arguments, root: Array) -> Array:
        point = {**self.static, **arguments}
        for name, axis in self.claim.over.items():
            point[name] = axis.argument(point[name], root, name)
        try:
            returned = self._returned(role, point)
        except (Exception, SystemExit) as error:
            raise self._failure(role, why_raised(error, traced=True), users_line(error)) from error
        try:
            returned = self._flattened(role, returned)
        except ValueError as error:
            raise self._failure(role, str(error)) from None
        try:
            value = jnp.asarray(returned)
        except OverflowError:
            raise self._failure(role, "returned a whole number past 2^63. Write it as a float") from None
        except (TypeError, ValueError):
            raise self._failure(
                role, f"returned {type(returned).__name__}, not a number or an array"
            ) from None
        if (0 in value.shape and role != "assume") or not jnp.isdtype(
            value.dtype, ("bool", "integral", "real floating")
        ):
            raise self._failure(role, f"returned {value.dtype} of shape {value.shape}, not real numbers")
        return value

    def _returned(self, role: str, point: dict[str, Any]) -> Any:
        """A float64 parameter would widen float32 weights inside a loop, which JAX refuses. A Python float does not."""
        try:
            return self.claim.functions[role](point)
        except TypeError as error:
            if "carry" not in str(error) or "float32" not in str(error):
                raise
        reals = [name for name, axis in self.claim.over.items() if axis.continuous and axis.ordered]
        return self.claim.functions[role](
            point | {name: jax.lax.full_like(1.0, point[name]) for name in reals}
        )

    def _failure(self, role: str, what: str, line: str | None = None) -> ClaimFailure:
        return ClaimFailure(self.claim.functions[role].blamed(what, line))


def least_slack(value: Any) -> Any:
    """Of what `assume` returns. NaN is added back because a minimum need not propagate it."""
    library = library_of(value)
    slack = library.where(value, 0.0, -1.0) if value.dtype == bool else value
    return library.where(
        library.any(library.isnan(slack)), library.nan, library.min(slack) if slack.size else 0.0
    )


def misshapen(shape: tuple[int, ...], wanted: tuple[int, ...]) -> str:
    return f"has shape {shape}, which does not fit observed's {wanted}"


def _as_float(value: Array) -> Array:
    return value if jnp.issubdtype(value.dtype, jnp.floating) else value.astype(float)
