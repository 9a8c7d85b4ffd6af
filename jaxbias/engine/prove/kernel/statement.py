"""What a claim says, as goals: that its functions exist, and that its relation is met, in every case."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from flint import fmpq

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.any_length import examples_of, symbolic_sizes
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.size_tests import refusing_python_tests
from jaxbias.engine.evaluation.tracing import ClaimFailure, PointFunctions
from jaxbias.engine.meaning.library import constants_named_in
from jaxbias.engine.prove.kernel.advice import Tactics
from jaxbias.engine.prove.kernel.budget import Budget, NoRule
from jaxbias.engine.prove.kernel.chance.draws import Key, Root
from jaxbias.engine.prove.kernel.chance.statistics import exact_statistic
from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.domain import Domain, Space
from jaxbias.engine.prove.kernel.entries import Partial, as_partial, finite
from jaxbias.engine.prove.kernel.general import GeneralUnfolding
from jaxbias.engine.prove.kernel.lengths.arrays import Array, built, is_symbolic, with_values
from jaxbias.engine.prove.kernel.nodes import nodes_made, substituted
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.solver import Solver
from jaxbias.engine.prove.kernel.terms import Value, Variable, variable

MOST_NODES_REMEMBERED = 50_000

Functions = Callable[[Mapping[str, Any]], PointFunctions]
"""The claim at a static choice."""
Entries = Any
"""An array of Partials."""


class Plan(NamedTuple):
    """How much is written out. The less, the more general is what must be proved."""

    relaxed: Collection[str] = ()
    """The whole numbers that are variables. The others are taken one by one. For Seeds, that means any key."""
    most_unrolled: float = np.inf
    """In steps of a scan."""


class Existence(NamedTuple):
    """That a function has a value throughout a region."""

    role: str
    needs: Truth
    region: Region | None


@dataclass(frozen=True, eq=False)
class Demand:
    """That one entry of observed meets what it is held against."""

    goal: Truth
    region: Region | None
    observed: Partial
    predicted: Partial
    index: tuple[Any, ...]
    """Along an axis of any length, it is a variable."""
    needs: Truth = True
    """Of the hypotheses at the other point, if it compares two."""
    against: Mapping[str, Any] = field(default_factory=dict)
    """The earlier value of the parameter along which it runs."""
    against_index: tuple[Any, ...] | None = None
    pair: tuple[Variable, Variable] | None = None
    """If that parameter is a variable: the variable, which has the earlier value, and one for the later value."""

    def ends(
        self, parameters: dict[str, Any], number: Callable[[Value], float]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parameters of observed, and of what it is held against. `number` gives a variable's value."""
        for along, earlier in self.against.items():
            if self.pair:
                return parameters | {along: number(self.pair[1])}, parameters
            return parameters, parameters | {along: int(earlier) if type(earlier) is fmpq else earlier}
        return parameters, parameters


@dataclass(frozen=True)
class Case:
    static: Mapping[str, Any]
    space: Space
    box: Region
    region: Region | None
    """Where the hypotheses hold."""
    existences: list[Existence]
    demands: list[Demand]
    assumed: Truth = True
    """What `assume` says."""
    counts: Sequence[Value] = ()
    """Of the loops that were not written out."""
    drawn: Mapping[str, Array] = field(default_factory=dict)
    """What a random claim has at one draw."""


class _Earlier(NamedTuple):
    label: Any
    observed: Entries
    hypotheses: Partial
    names: list[str]
    """The axis of each variable."""


class Statement:
    def __init__(
        self,
        claim: Claim,
        seed: int,
        plan: Plan,
        budget: Budget,
        tactics: Tactics,
        functions: Functions,
    ) -> None:
        self.claim, self._tactics, self._functions = claim, tactics, functions
        self._root, self._plan, self._budget = root_key(seed), plan, budget
        self._last_box: tuple[Any, Region | None, int] = None, None, 0
        self._lines: dict[Any, list[_Earlier]] = {}
        self._keys: dict[Variable, np.ndarray] = {}
        self.solver = Solver()
        """For the lemmas that an exact mean needs."""

    def cases(self) -> Iterator[Case]:
        claim, sizes = self.claim, symbolic_sizes(self.claim)
        statics = claim.static_choices(keep=sizes)
        for chosen in statics:
            static, examples = chosen | sizes, examples_of(claim, chosen | sizes)
            functions = PointFunctions(claim, static) if sizes else self._functions(static)
            with refusing_python_tests(claim) if sizes else nullcontext():
                traces = _Traces(functions.as_written(), examples, self._root)
                if sizes and traces.failure:
                    raise traces.failure
            variables = {str(size): variable(at) for at, size in enumerate(sizes.values())}
            self._unfolding = GeneralUnfolding(
                constants_named_in(traces.assume, *traces.roles.values()), variables, self._plan.most_unrolled
            )
            first = Space(
                self._unfolding.number, operations=self._unfolding.operations, share=1 / len(statics)
            )
            for name in sizes:
                first = first.for_axis(name)
                first.arguments[name] = np.array(first.unknown(*claim.over[name].limits, whole=True), object)
            self._unfolding.begin(self._box(first))
            domain = Domain(claim, static, self._plan.relaxed, self._unfolding, self._box)
            observed = None if sizes else traces.roles.get("observed")
            by_input = self._tactics.costs_by_input(observed) if observed else itertools.repeat(0.0)
            costs = dict(zip(sorted(examples), by_input, strict=False))
            for space in domain.spaces(first, costs):
                self._budget.check()
                yield self._case(chosen, space, traces)

    def _case(self, static: Mapping[str, Any], space: Space, traces: "_Traces") -> Case:
        relation, pair, root = self.claim.relation, None, None
        if self.claim.random:
            space = space.for_axis("key")
            root = Root(space.unknown(0, 1, whole=False), traces.first_key)
        run: Any = self._root
        if not all(self.claim.over[name].ordered for name in self._plan.relaxed):
            space = space.for_axis("seed")
            run = self._any_key(space.unknown(0, 1, whole=False))
        space, typical, in_the_output = self._with_typical_indices(space, traces.shape)
        if (
            relation.along in space.arguments
            and type(first := space.arguments[relation.along].item()) is Variable
        ):
            space = space.for_axis(relation.along)
            _, low, high, whole = space.variables[first.index]
            pair = first, space.unknown(low, high, whole=whole)
        box = self._box(space)
        inputs = [*(space.arguments[name] for name in traces.names), run]
        existences = [
            Existence("the end of a range", needs, box.assuming(*space.facts[:count]))
            for needs, count in space.needs
        ]
        region, assumed = box.assuming(*space.facts), Partial(True, True)
        if region and traces.assume:
            assumed = as_partial(self._unfolding(traces.assume, inputs, region).item())
            existences.append(Existence("assume", assumed.needs, region))
            region = region.assuming(assumed.value)
        region = region and region.assuming(in_the_output)
        if region is None:
            return Case(static, space, box, None, existences, [], assumed.value)

        if traces.failure:
            raise traces.failure
        keyed = [*inputs, np.array(Key(root), object) if root else self._root]
        drawn = {
            name: Array(
                _each(lambda entry: as_partial(finite(entry)), self._unfolding(jaxpr, keyed, region)),
                traces.shape,
            )
            for name, jaxpr in traces.roles.items()
        }

        def unfolded(role: str, name: str) -> Entries:
            def entry(at: list[Value]) -> Partial:
                index = [typical.get(axis, own) for axis, own in enumerate(at)]
                if root is None or name == "predicted":
                    return drawn[name].at(index)
                draws = {own: drawn[own].at(index) for own in self.claim.drawn}
                return exact_statistic(self.claim, draws, name, root, region, self.solver)

            values = built(traces.shape, entry)
            existences.append(Existence(role, all_of(entry.needs for entry in values.flat), region))
            return values

        observed = unfolded("observed", "observed")
        hypotheses = Partial(
            all_of(region.facts), all_of([assumed.needs, *(needs for needs, _ in space.needs)])
        )
        if relation.held_against == "formula":
            predicted = unfolded("the formula", "formula" if self.claim.paired else "predicted")
            demands = [
                self._demand(region, observed[at], predicted[at], at) for at in np.ndindex(observed.shape)
            ]
        elif pair:
            demands = list(self._between_two_points(region, observed, hypotheses, pair))
        elif relation.along:
            demands = list(self._against_earlier_cases(static, space, region, observed, hypotheses))
        else:
            demands = list(self._along_the_output(region, observed, typical, traces.shape))
        if typical:
            demands = [_at_typical_indices(demand, typical) for demand in demands]
        counts, drawn = list(self._unfolding.counts), {name: drawn[name] for name in self.claim.drawn if root}
        return Case(static, space, box, region, existences, demands, assumed.value, counts, drawn)

    def _any_key(self, own: Variable) -> np.ndarray:
        """One array for all cases, so that what is computed from it is computed once."""
        return self._keys.setdefault(own, np.array(Key(Root(own, self._root)), object))

    def _with_typical_indices(
        self, space: Space, shape: tuple[Any, ...]
    ) -> tuple[Space, dict[int, Value], Truth]:
        """A new variable for each axis of observed that has any length, and that each is below that length."""
        typical, inside = {}, []
        for axis in (axis for axis, size in enumerate(shape) if is_symbolic([size])):
            space = space.for_axis(f"index{axis}")
            typical[axis] = space.unknown(0, np.inf, whole=True)
            inside.append(compare(typical[axis], "<=", self._unfolding.operations.length(shape[axis]) - 1))
        return space, typical, all_of(inside)

    def _box(self, space: Space) -> Region:
        """The last case's, while that is the same and what it remembers is not too much."""
        variables, box, born = self._last_box
        if box is None or variables != space.variables or nodes_made() - born > MOST_NODES_REMEMBERED:
            self._last_box = (
                space.variables.copy(),
                (box := space.box(self._budget, self._tactics)),
                nodes_made(),
            )
        return box

    def _demand(
        self,
        region: Region | None,
        observed: Partial,
        predicted: Partial,
        index: tuple[int, ...],
        **more: Any,
    ) -> Demand:
        relation = self.claim.relation
        excess, allowed = relation.excess(observed, predicted), relation.allowed({"predicted": predicted}, 0)
        goal = compare(excess.value, "<=", allowed.value)
        goal = all_of([goal, compare(excess.value, "!=")]) if relation.is_strict else goal
        return Demand(goal, region, observed, predicted, index, **more)

    @property
    def _is_transitive(self) -> bool:
        """With a tolerance, steps that are each allowed may add up to a miss."""
        return not (self.claim.relation.rtol or self.claim.relation.atol)

    def _along_the_output(
        self, region: Region, observed: Entries, typical: Mapping[int, Value], shape: tuple[Any, ...]
    ) -> Iterator[Demand]:
        axis = self.claim.relation.output_line(observed.shape)
        assert axis is not None
        for at in np.ndindex(observed.shape):
            if axis in typical:
                if not self._is_transitive:
                    raise NoRule("a trend with a tolerance along an axis of any length")
                own, before = typical[axis], (*at[:axis], typical[axis] - 1, *at[axis + 1 :])
                earlier = with_values(observed[at], {own.index: own - 1})
                yield self._demand(
                    region.assuming(compare(own, ">=", 1)), observed[at], earlier, at, against_index=before
                )
            for step in range(at[axis])[-1 if self._is_transitive else 0 :]:
                self._budget.check()
                before = (*at[:axis], step, *at[axis + 1 :])
                yield self._demand(region, observed[at], observed[before], at, against_index=before)

    def _between_two_points(
        self, region: Region, observed: Entries, hypotheses: Partial, pair: tuple[Variable, Variable]
    ) -> Iterator[Demand]:
        def later(entry: Partial) -> Partial:
            return Partial(
                *(substituted(part, {pair[0].index: pair[1]}) for part in (entry.value, entry.needs))
            )

        there = later(hypotheses)
        both, against = (
            region.assuming(there.value, compare(pair[1], ">", pair[0])),
            {self.claim.relation.along: pair[0]},
        )
        for at in np.ndindex(observed.shape):
            yield self._demand(
                both, later(observed[at]), observed[at], at, needs=there.needs, against=against, pair=pair
            )

    def _against_earlier_cases(
        self,
        static: Mapping[str, Any],
        space: Space,
        region: Region,
        observed: Entries,
        hypotheses: Partial,
    ) -> Iterator[Demand]:
        """The cases of a line come in ascending order, and can be compared only if they have the same variables."""
        along, over = self.claim.relation.along or "", self.claim.over
        wholes = {name: value.item() for name, value in space.arguments.items() if not over[name].continuous}
        labels = self.claim.label(static) | {
            name: str(value) for name, value in wholes.items() if type(value) is fmpq
        }
        label = static[along] if along in static else space.arguments[along].item()
        line = self._lines.setdefault(repr([item for item in sorted(labels.items()) if item[0] != along]), [])
        names = [name for name, *_ in space.variables]
        for earlier, at in itertools.product(line, np.ndindex(observed.shape)):
            if earlier.names != names:
                raise NoRule(f"a line along `{along}` whose cases have different variables")
            if earlier.observed.shape != observed.shape:
                raise Misfit(f"observed changes its shape along `{along}`")
            both, more = region.assuming(earlier.hypotheses.value), {"against": {along: earlier.label}}
            yield self._demand(
                both, observed[at], earlier.observed[at], at, needs=earlier.hypotheses.needs, **more
            )
        if self._is_transitive and hypotheses.value is True:
            line.clear()
        line.append(_Earlier(label, observed, hypotheses, names))


class _Traces:
    def __init__(self, functions: PointFunctions, examples: Mapping[str, Any], root: Any) -> None:
        claim, self.names, self.first_key = functions.claim, sorted(examples), functions.key(root, 0)
        self.assume = claim.assume and jax.make_jaxpr(lambda *given: _is_met(functions.assumed(*given)))(
            examples, root
        )
        self.roles: dict[str, Any] = {}
        """Each of `claim.drawn`, and `predicted`. They take the parameters, the run's key and the draw's."""
        self.shape: tuple[Any, ...] = ()
        self.failure: ClaimFailure | None = None

        def traced(function: Callable[..., Mapping[str, Any]], name: str) -> Any:
            return jax.make_jaxpr(lambda *given: function(*given)[name])(examples, root, root)

        try:
            self.roles = {name: traced(functions.draw_at, name) for name in claim.drawn}
            self.shape = self.roles["observed"].out_avals[0].shape
            if claim.relation.of_a_draw:
                self.roles["predicted"] = traced(
                    lambda point, root, _: {"": functions.shaped("probability", point, root, self.shape)}, ""
                )
            elif claim.relation.functions and not claim.paired:
                self.roles["predicted"] = traced(
                    lambda point, root, _: functions.formulas(point, root, self.shape), "predicted"
                )
        except ClaimFailure as failure:
            # It is no fault in a case that the hypotheses leave out.
            self.failure = failure


def _each(function: Callable[[Any], Any], array: np.ndarray) -> np.ndarray:
    return np.fromiter(map(function, array.flat), object, array.size).reshape(array.shape)


def _at_typical_indices(demand: Demand, typical: Mapping[int, Value]) -> Demand:
    def index(at: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(typical.get(axis, own) if isinstance(own, int) else own for axis, own in enumerate(at))

    return replace(
        demand, index=index(demand.index), against_index=demand.against_index and index(demand.against_index)
    )


def _is_met(assumed: Any) -> Any:
    """What `assume` returns is true, or at least 0."""
    return (assumed if assumed.dtype == bool else assumed >= 0).all()
