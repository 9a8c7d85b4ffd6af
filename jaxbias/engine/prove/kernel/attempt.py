"""One run of the solver over all the goals of a claim. It is a proof if it ends with no gap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from jaxbias.engine.claims.axes import Sizes
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.kernel.advice import Tactics
from jaxbias.engine.prove.kernel.bisection import Boxes
from jaxbias.engine.prove.kernel.budget import Budget, NoRule, OutOfTime, Stalled, TooLarge
from jaxbias.engine.prove.kernel.calculus import step_by_step
from jaxbias.engine.prove.kernel.conditions import Signs
from jaxbias.engine.prove.kernel.counterexamples import Examiner, Undefined
from jaxbias.engine.prove.kernel.monotony import goals_on_slopes
from jaxbias.engine.prove.kernel.nodes import has_opaque
from jaxbias.engine.prove.kernel.reasoning import Step
from jaxbias.engine.prove.kernel.solver import Gap, Solver
from jaxbias.engine.prove.kernel.statement import Case, Demand, Existence, Functions, Plan, Statement
from jaxbias.runtime.settings import Progress, no_progress

# Once a proof is out of reach, other goals still get this share of the time: one may be false.
SHARE_WITHOUT_HOPE = 1 / 20
OVERRUN = 2
MOST_GAPS, MOST_COMPANIONS = 256, 64
BITS = 128
# With more cases than this, long ranges of whole numbers are first tried as variables.
MOST_CASES, LONG_RANGE = 1024, 64
MOST_UNROLLED = 32


@dataclass
class Open:
    """A gap, with the solver that left it."""

    case: Case
    gap: Gap
    solver: Solver
    role: str | None
    """The function that may not exist there. None for the relation."""
    demand: Demand | None


class Observer:
    """Is shown the work, for a figure or a guard. It has no say in it."""

    def unfolded(self, case: Case) -> None: ...

    def closed(self, case: Case, demand: Demand, how: str, boxes: Boxes) -> None: ...


class Attempt:
    def __init__(
        self,
        claim: Claim,
        seed: int,
        plan: Plan,
        budget: Budget,
        tactics: Tactics,
        *,
        functions: Functions,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.claim, self._statement = claim, Statement(claim, seed, plan, budget, tactics, functions)
        self._budget, self._observers = budget, observers
        self.steps: list[Step] = []
        self.open: list[Open] = []
        self.undefined: Undefined | None = None
        self.stopped: Exception | None = None
        self.is_complete, self.has_a_point = False, not claim.has_hypotheses
        """Whether every goal was tried, and whether some point is known to meet the hypotheses."""
        self.cases, self._tried = 0, 0.0
        self._current: Case | None = None
        # Rules for what is not written out may work for long, and close no box.
        self._is_patient = bool(claim.endless or claim.random or plan.most_unrolled < math.inf)

    @property
    def is_proof(self) -> bool:
        return self.is_complete and not self.open and self.undefined is None

    @property
    def share(self) -> float:
        """What two gaps have in common is counted twice, so no less was proved."""
        left: dict[int, float] = {}
        cases = {id(own.case): own.case for own in self.open if own.case is not self._current}
        for own in self.open:
            left[id(own.case)] = left.get(id(own.case), 0) + own.gap.boxes.share_of(own.case.box)
        return max(
            self._tried - sum(case.space.share * min(left[key], 1) for key, case in cases.items()), 0.0
        )

    def run(self, progress: Progress = no_progress) -> None:
        """It raises Refuted at a point that is confirmed."""
        budget, start = self._budget, self._budget.spent
        budget.expect_headway(not self._is_patient)
        try:
            for case in self._statement.cases():
                self._current = case
                self._is_patient |= bool(case.counts)
                budget.expect_headway(not self._is_patient)
                for observer in self._observers:
                    observer.unfolded(case)
                self._first_pass(case)
                self._current, self._tried = None, self._tried + case.space.share
                self.cases += case.region is not None
                budget.expect_headway(not self._is_patient)
                progress(self._tried)
                spent = budget.spent - start
                if spent > budget.patience and spent / self._tried > OVERRUN * budget.seconds:
                    raise Stalled(f"its cases would take about {spent / self._tried:,.0f} s or more")
            self.is_complete, self._tried = True, 1.0
            budget.expect_headway(False)
            while self.open and not self._is_hopeless:
                self._go_on()
        except (OutOfTime, Stalled, TooLarge, NoRule, _NoHope) as error:
            self.stopped = error
        except RecursionError:
            self.stopped = TooLarge("its cases nest too deeply")
        finally:
            budget.expect_headway(False)

    def _note(self, case: Case, demand: Demand | None, how: str, boxes: Boxes) -> None:
        if boxes.number:
            self._budget.expect_headway(not (self.is_complete or self._is_patient))
            for observer in self._observers:
                if demand:
                    observer.closed(case, demand, how, boxes)

    @property
    def _is_hopeless(self) -> bool:
        return self.undefined is not None or any(not own.gap.can_go_on for own in self.open)

    def _first_pass(self, case: Case) -> None:
        examiner = Examiner(self.claim, case)
        for existence in case.existences:
            self._exists(case, examiner, existence)
        for demand in case.demands:
            solver = Solver(
                partial(examiner.demand, demand),
                partial(self._note, case, demand),
                steps=self.steps,
                memory=self._statement.solver.memory,
                companions=[
                    other.goal for other in case.demands[:MOST_COMPANIONS] if other.region is demand.region
                ],
            )
            self._keep(case, self._gaps(case, demand, solver), solver, None, demand)
        self.steps[:] = {step[:2]: step for step in self.steps}.values()
        self.has_a_point = self.has_a_point or examiner.finds_a_point()

    def _exists(self, case: Case, examiner: Examiner, existence: Existence) -> None:
        def suspect(point: np.ndarray) -> None:
            try:
                examiner.existence(existence, point)
            except Undefined as found:
                self.undefined = self.undefined or found

        solver = Solver(suspect, partial(self._note, case, None), memory=self._statement.solver.memory)
        self._keep(case, solver.show(existence.needs, existence.region), solver, existence.role, None)

    def _gaps(self, case: Case, demand: Demand, solver: Solver) -> Iterator[Gap]:
        relation, goals = self.claim.relation, None
        if demand.pair and demand.region and case.region:
            value = demand.predicted.value * relation.direction_of_line
            first, signs = demand.pair[0], Signs.POSITIVE if relation.is_strict else Signs.NOT_NEGATIVE
            if case.region.is_whole(first) and (case.region.endless & first.support or has_opaque(value)):
                step = Step("induction", "Compare {} with the next whole number.", [first], case.region)
                goals = step_by_step(value, first.index, case.region, signs)
            else:
                step = Step(
                    "derivatives",
                    "It has no jump or pole, so take its derivative in {}.",
                    [first],
                    case.region,
                )
                goals = goals_on_slopes(value, first.index, case.region, solver, strict=relation.is_strict)
        if goals is not None:
            before = len(self.steps)
            gaps = [gap for goal in goals for gap in solver.show(*goal)]
            if all(gap.can_go_on for gap in gaps):
                self.steps.insert(before, step)
                yield from gaps
                return
        yield from solver.show(demand.goal, demand.region)

    def _keep(
        self, case: Case, gaps: Iterator[Gap], solver: Solver, role: str | None, demand: Demand | None
    ) -> None:
        for gap in gaps:
            self.open.append(Open(case, gap, solver, role, demand))
            patient = self._budget.spent < SHARE_WITHOUT_HOPE * self._budget.seconds
            if len(self.open) > MOST_GAPS or (self._is_hopeless and not patient):
                raise _NoHope

    def _go_on(self) -> None:
        for own in list(self.open):
            left = [replace(own, gap=gap) for gap in own.solver.go_on(own.gap)]
            at = next(at for at, other in enumerate(self.open) if other is own)
            self.open[at : at + 1] = left
            if self._is_hopeless:
                return


def plans(claim: Claim) -> list[Plan]:
    """The last writes out all that can be."""
    names = [name for name, axis in claim.over.items() if not (axis.static or axis.continuous)]
    endless = [name for name in names if {name, *claim.dependence.ancestors(name)} & {*claim.endless}]
    wholes = {name: claim.over[name].envelope.every_value for name in names if name not in endless}
    long = [name for name, values in wholes.items() if len(values) > LONG_RANGE and claim.over[name].ordered]
    are_many = long and math.prod(map(len, wholes.values())) > MOST_CASES
    return [Plan(endless + long)] * bool(are_many) + [Plan(endless)]


def more_general(claim: Claim) -> tuple[Claim, Plan] | None:
    """With any length for a Choice of sizes, any key for Seeds, and long scans as recurrences.

    A proof of it is one of the claim, and may be far shorter. None if the claim has neither such axis.
    """
    sizes = {
        name: Sizes(min(axis.values))
        for name, axis in claim.choices.items()
        if not axis.endless and all(type(value) is int and value > 0 for value in axis.values)
        if max(axis.values) > MOST_UNROLLED and name != claim.relation.along
    }
    keys = [name for name, axis in claim.over.items() if not (axis.static or axis.continuous or axis.ordered)]
    if claim.random or not (sizes or keys):
        return None
    general = claim.narrowed(sizes)
    return general, Plan([*plans(general)[-1].relaxed, *keys], MOST_UNROLLED)


class _NoHope(Exception):
    pass
