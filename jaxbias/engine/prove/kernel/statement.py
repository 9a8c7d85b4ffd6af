"""What a claim says, as goals: that its functions exist, and that its relation is met, in every case."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from flint import fmpq

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.program import root_key
from jaxbias.engine.evaluation.tracing import ClaimFailure, PointFunctions
from jaxbias.engine.meaning.library import constants_named_in
from jaxbias.engine.prove.kernel import entries
from jaxbias.engine.prove.kernel.advice import Tactics
from jaxbias.engine.prove.kernel.budget import Budget, NoRule
from jaxbias.engine.prove.kernel.conditions import Condition, Truth, all_of, compare
from jaxbias.engine.prove.kernel.domain import Domain, Space
from jaxbias.engine.prove.kernel.entries import Partial, as_partial
from jaxbias.engine.prove.kernel.nodes import nodes_made, substituted
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ZERO, Value, Variable
from jaxbias.engine.prove.kernel.unfolding import Unfolding, finite

MOST_NODES_REMEMBERED = 50_000

Functions = Callable[[Mapping[str, Any]], PointFunctions]
"""The claim at a static choice."""
Entries = Any
"""An array of Partials."""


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
    index: tuple[int, ...]
    needs: Truth = True
    """Of the hypotheses at the other point, if it compares two."""
    against: Mapping[str, Any] = field(default_factory=dict)
    """The earlier value of the parameter along which it runs."""
    against_index: tuple[int, ...] | None = None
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
        relaxed: Collection[str],
        budget: Budget,
        tactics: Tactics,
        functions: Functions,
    ) -> None:
        self.claim, self._tactics, self._functions = claim, tactics, functions
        self._root, self._relaxed, self._budget = root_key(seed), relaxed, budget
        self._last_box: tuple[Any, Region | None, int] = None, None, 0
        self._lines: dict[Any, list[_Earlier]] = {}

    def cases(self) -> Iterator[Case]:
        statics = self.claim.static_choices()
        for static in statics:
            examples = {
                name: self.claim.over[name].centre(shape) for name, shape in self.claim.shapes(static).items()
            }
            traces = _Traces(self._functions(static).as_written(), examples, self._root)
            self._unfolding = Unfolding(constants_named_in(traces.observed, traces.predicted, traces.assume))
            domain = Domain(self.claim, static, self._relaxed, self._unfolding, self._box)
            by_input = (
                self._tactics.costs_by_input(traces.observed) if traces.observed else itertools.repeat(0.0)
            )
            costs = dict(zip(sorted(examples), by_input, strict=False))
            for space in domain.spaces(Space(self._unfolding.number, share=1 / len(statics)), costs):
                self._budget.check()
                yield self._case(static, space, traces)

    def _case(self, static: Mapping[str, Any], space: Space, traces: "_Traces") -> Case:
        relation, pair = self.claim.relation, None
        if (
            relation.along in space.arguments
            and type(first := space.arguments[relation.along].item()) is Variable
        ):
            space = space.for_axis(relation.along)
            _, low, high, whole = space.variables[first.index]
            pair = first, space.unknown(low, high, whole=whole)
        box, inputs = (
            self._box(space),
            [*(space.arguments[name] for name in sorted(space.arguments)), self._root],
        )
        existences = [
            Existence("the end of a range", needs, box.assuming(*space.facts[:count]))
            for needs, count in space.needs
        ]
        region, assumed = box.assuming(*space.facts), Partial(True, True)
        if region and traces.assume:
            assumed = as_partial(
                entries.logical_and(*map(_is_met, self._unfolding(traces.assume, inputs, region).flat))
            )
            existences.append(Existence("assume", assumed.needs, region))
            region = region.assuming(assumed.value)
        if region is None:
            return Case(static, space, box, None, existences, [], assumed.value)

        if traces.predicted is None:
            raise traces.failure

        def unfolded(role: str, jaxpr: Any) -> Entries:
            found = self._unfolding(jaxpr, inputs, region)
            values = np.array([as_partial(finite(entry)) for entry in found.flat], object).reshape(
                found.shape
            )
            existences.append(Existence(role, all_of(entry.needs for entry in values.flat), region))
            return values

        observed = unfolded("observed", traces.observed)
        hypotheses = Partial(
            all_of(region.facts), all_of([assumed.needs, *(needs for needs, _ in space.needs)])
        )
        if relation.held_against == "formula":
            predicted = unfolded("the formula", traces.predicted)
            demands = [
                self._demand(region, observed[at], predicted[at], at) for at in np.ndindex(observed.shape)
            ]
        elif pair:
            demands = list(self._between_two_points(region, observed, hypotheses, pair))
        elif relation.along:
            demands = list(self._against_earlier_cases(static, space, region, observed, hypotheses))
        else:
            demands = list(self._along_the_output(region, observed))
        return Case(static, space, box, region, existences, demands, assumed.value)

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

    def _along_the_output(self, region: Region, observed: Entries) -> Iterator[Demand]:
        axis = self.claim.relation.output_line(observed.shape)
        assert axis is not None
        for at in np.ndindex(observed.shape):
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
        self.assume = functions.claim.assume and jax.make_jaxpr(functions.assumed)(examples, root)
        self.observed = self.predicted = None
        try:
            self.observed = jax.make_jaxpr(lambda *given: functions.draw(*given)["observed"])(examples, root)
            formulas = partial(functions.formulas, shape=self.observed.out_avals[0].shape)
            self.predicted = jax.make_jaxpr(lambda *given: formulas(*given).get("predicted"))(examples, root)
        except ClaimFailure as failure:
            # It is no fault in a case that the hypotheses leave out.
            self.failure = failure


def _is_met(entry: Any) -> Any:
    """What `assume` returns is true, or at least 0."""
    value: Value = as_partial(entry).value
    return entry if isinstance(value, bool | Condition) else entries.comparison(">=")(entry, ZERO)
