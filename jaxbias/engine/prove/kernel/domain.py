"""A claim's domain as variables with ranges and facts, one case for each combination of its whole numbers."""

import graphlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import numpy as np
from flint import fmpq

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.any_length import examples_of
from jaxbias.engine.evaluation.size_tests import refusing_python_tests
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.meaning.literals import is_exact, read
from jaxbias.engine.prove.kernel.advice import Tactics
from jaxbias.engine.prove.kernel.budget import Budget, NoRule, TooLarge
from jaxbias.engine.prove.kernel.conditions import SIGNS, Truth, all_of, compare, has_sign
from jaxbias.engine.prove.kernel.entries import as_partial, finite
from jaxbias.engine.prove.kernel.fractions import beyond, float_beside
from jaxbias.engine.prove.kernel.lengths.arrays import Array, built, is_symbolic, stored
from jaxbias.engine.prove.kernel.lengths.elements import element
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, variable
from jaxbias.engine.prove.kernel.unfolding import Unfolding
from jaxbias.errors import InputError

MOST_VARIABLES = 2**12


@dataclass
class Space:
    """What an axis declares its domain in."""

    number: Callable[[float], Value]
    """What a literal means."""
    name: str = ""
    variables: list[tuple[str, float, float, bool]] = field(default_factory=list)
    """Each with its axis, its ends, and whether it is whole."""
    facts: list[Truth] = field(default_factory=list)
    needs: list[tuple[Truth, int]] = field(default_factory=list)
    """What makes the end of a range exist, and how many of the facts come before it."""
    arguments: dict[str, np.ndarray] = field(default_factory=dict)
    shapes: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    """Of the arguments that have a symbolic size."""
    operations: Any = None
    between: tuple[Value, Value] | None = None
    """The ends to which the value of this axis must keep."""
    share: float = 1.0

    def real(self, low: float, high: float) -> Value:
        """An end that was rounded may lie anywhere in its range, so the box reaches past it and a fact says where."""
        if low == high:
            return self.number(low)
        outer = (_outer(end, side) for end, side in ((low, -1), (high, 1)))
        value = self.unknown(*outer, whole=False)
        self.facts += [
            compare(value, how, self.number(end))
            for end, how in ((low, ">="), (high, "<="))
            if np.isfinite(end) and not is_exact(end)
        ]
        return value

    def unknown(self, low: float, high: float, *, whole: bool) -> Value:
        if len(self.variables) == MOST_VARIABLES:
            raise TooLarge(f"it has more than {MOST_VARIABLES:,} variables")
        self.variables.append((self.name, float(low), float(high), whole))
        return variable(len(self.variables) - 1)

    def of_any_length(self, low: Any, high: Any, shape: tuple[Any, ...]) -> np.ndarray:
        self.shapes[self.name], seed = (
            tuple(map(self.operations.length, shape)),
            self.unknown(0, 1, whole=False),
        )
        try:
            ends = [Array(np.broadcast_to(end, stored(shape)).astype(object), shape) for end in (low, high)]
        except ValueError:
            raise NoRule(f"ends of `{self.name}` that differ along an axis of any length") from None
        return built(
            shape,
            lambda at: element(
                *(_outer(end.at(at), side) for end, side in zip(ends, (-1, 1), strict=True)), seed, *at
            ),
        )

    def summed(self, array: np.ndarray, shape: tuple[Any, ...]) -> np.ndarray:
        if is_symbolic(shape[:-1]):
            raise NoRule(
                f"`{self.name}`, which has any number of rows that each sum to 1. Take the softmax of a Box"
            )
        total, whole = partial(self.operations.reduce, "sum"), Array(array, shape)
        return built(
            (*shape[:-1], 1), lambda at: as_partial(total(at[:-1], whole, axes=[len(shape) - 1])).value
        )

    def require(self, value: Value, how: str) -> None:
        self.facts.append(has_sign(value, SIGNS[how]))

    def name_of(self, index: int) -> str:
        """The entry of a parameter that a variable is, or else a name of its own."""
        name = self.variables[index][0]
        if name in self.shapes or name not in self.arguments:
            return name
        array = self.arguments[name]
        own = [at for at in np.ndindex(array.shape) if array[at] is variable(index)]
        return f"{name}{list(own[0]) if own[0] else ''}" if own else f"t{index + 1}"

    def describe(self, index: int) -> str:
        name = self.variables[index][0]
        share = (
            f"a share of {name}'s stick" if self.arguments[name].ndim else f"{name}, as a share of its range"
        )
        return own if (own := self.name_of(index)).partition("[")[0] == name else share

    def for_axis(self, name: str) -> "Space":
        copies: Any = {
            part: getattr(self, part).copy()
            for part in ("variables", "facts", "needs", "arguments", "shapes")
        }
        return replace(self, name=name, between=None, **copies)

    def box(self, budget: Budget, tactics: Tactics) -> Region:
        low, high, whole = (np.array([own[at] for own in self.variables], kind) for at, kind in _COLUMNS)
        return Region(low, high, whole, budget, tactics)


_COLUMNS = (1, float), (2, float), (3, bool)


class Domain:
    def __init__(
        self,
        claim: Claim,
        static: Mapping[str, Any],
        relaxed: Collection[str],
        unfolding: Unfolding,
        box_of: Callable[[Space], Region],
    ) -> None:
        """The `relaxed` whole numbers are variables, and the others are taken one by one."""
        self._claim, self._static, self._relaxed = claim, static, relaxed
        self._unfolding, self._box_of = unfolding, box_of
        self.shapes = claim.shapes(static)
        self._ends: dict[str, Any] = {}

    def spaces(self, space: Space, costs: Mapping[str, float]) -> Iterator[Space]:
        """Axes that have variables come first, in the claim's order, so that every case numbers them alike.

        Of the others, those on which the most work depends change the least often.
        """
        over, ends = self._claim.over, self._claim.dependence.ends
        varying = [name for name in self.shapes if over[name].continuous or name in self._relaxed]
        wished = varying + sorted(
            (name for name in self.shapes if name not in varying), key=lambda name: -costs[name]
        )
        parents = {
            name: [p for p in ends[name].parents if p in self.shapes] if name in ends else []
            for name in wished
        }
        order: dict[str, None] = {}
        for name in wished:
            above = {
                own: parents[own] for own in (*self._claim.dependence.ancestors(name), name) if own in parents
            }
            order |= dict.fromkeys(graphlib.TopologicalSorter(above).static_order())
        return self._extended(space, list(order))

    def _extended(self, before: Space, names: Sequence[str]) -> Iterator[Space]:
        if not names:
            yield before
            return
        space = before.for_axis(names[0])
        values = self._values(space, self._claim.over[names[0]].written)
        for value in values:
            own = space.for_axis(names[0])
            own.arguments[names[0]] = np.asarray(
                fmpq(value) if isinstance(value, int) else value, dtype=object
            )
            own.share /= len(values)
            if space.between:
                number, (low, high) = own.arguments[names[0]].item(), space.between
                own.facts += [compare(number, ">=", low), compare(number, "<=", high)]
            yield from self._extended(own, names[1:])

    def _values(self, space: Space, axis: Axis) -> Sequence[Any]:
        name = space.name
        if axis.depends:
            return self._dependent(space, axis)
        if axis.continuous:
            if is_symbolic(self.shapes[name]) and not axis.any_length:
                raise NoRule(
                    f"the domain of `{name}` at every length. Use a Box, and say the rest in assume="
                )
            if (value := axis.symbolic(space, self.shapes[name])) is None:
                raise NoRule(f"the domain of `{name}`")
            return [value]
        if name not in self._relaxed:
            return axis.every_value
        return [
            space.unknown(
                *(axis.limits if axis.ordered else (axis.every_value[0], axis.every_value[-1])), whole=True
            )
        ]

    def _dependent(self, space: Space, axis: Axis) -> Sequence[Any]:
        """The range that `verify` samples for it is no bound, so its ends are enclosed anew."""
        claim, name, region = self._claim, space.name, self._box_of(space).assuming(*space.facts)
        # An empty range still gives a case, with no point, since the ends before it have to exist.
        if region is None:
            space.facts.append(False)
            return [0]
        parents = sorted(parent for parent in claim.dependence.ends[name].parents if parent in self.shapes)
        ends = self._unfolding(
            self._traced_ends(name, parents), [space.arguments[p] for p in parents], region
        )
        low, high = (as_partial(finite(end)) for end in ends)
        if (needs := all_of([low.needs, high.needs])) is not True:
            space.needs.append((needs, len(space.facts)))
        low, high, along = low.value, high.value, claim.relation.along
        if axis.continuous and along not in (name, *claim.dependence.ancestors(name)):
            space.facts.append(compare(high, ">=", low))
            return [low + (high - low) * space.real(0, 1)]
        least, most = (_bound(region, end, side) for end, side in ((low, -1), (high, 1)))
        if not (np.isfinite(most - least) or region.endless):
            raise NoRule(f"a range with no bound that intervals can find, which `{name}` has")
        space.between = low, high
        if not axis.continuous:
            least, most = np.ceil(least), np.floor(most)
            if name not in self._relaxed and np.isfinite(most - least):
                return range(int(least), int(max(most, least)) + 1)
        return [space.unknown(least, max(most, least), whole=not axis.continuous)]

    def _traced_ends(self, name: str, parents: list[str]) -> Any:
        if name not in self._ends:
            at = self._claim.dependence.ends[name].at
            examples = {parent: examples_of(self._claim, self._static)[parent] for parent in parents}
            try:
                with refusing_python_tests(self._claim):
                    self._ends[name] = jax.make_jaxpr(lambda point: at({**self._static, **point}))(examples)
            except InputError as error:
                raise ClaimFailure(str(error)) from error
        return self._ends[name]


def _outer(end: float, side: int) -> float:
    if np.isinf(end):
        return end
    centre, radius = read(float(end))
    return float_beside(centre + side * radius, side)


def _bound(region: Region, end: Value, side: int) -> float:
    if type(end) is fmpq:
        return float_beside(end, side)
    return beyond(*region.range_of(end))[side > 0]
