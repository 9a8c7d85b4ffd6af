"""Showing that a condition is nowhere false on a region: by algebra, by cases, by boxes, and by rules that
reduce it to other goals."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from jaxbias.engine.prove.kernel import calculus, generalising, strategy
from jaxbias.engine.prove.kernel.advice import finite_floats
from jaxbias.engine.prove.kernel.algebra import Coarse
from jaxbias.engine.prove.kernel.bisection import Bisection, Boxes
from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.cases import cases_of, for_each_rival, in_every_case, kink_count
from jaxbias.engine.prove.kernel.conditions import (
    Junction,
    Need,
    Sign,
    Signs,
    Truth,
    all_of,
    compare,
    conjuncts,
    disjuncts,
    has_sign,
    negation,
)
from jaxbias.engine.prove.kernel.endless import on_boxes, without_the_untied
from jaxbias.engine.prove.kernel.equations import by_equations
from jaxbias.engine.prove.kernel.lengths.binders import Every
from jaxbias.engine.prove.kernel.lengths.tuples import typical
from jaxbias.engine.prove.kernel.loops.induction import aligned, inductions, unrolled
from jaxbias.engine.prove.kernel.loops.recurrence import State
from jaxbias.engine.prove.kernel.nodes import has_opaque, outside_the_opaque, support_of
from jaxbias.engine.prove.kernel.points import truth_at
from jaxbias.engine.prove.kernel.reasoning import Goals, Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.signs import SignFinder
from jaxbias.engine.prove.kernel.terms import MINUS_ONE, Value, node_of

FIRST_BOXES, FIRST_SECONDS = 2**11, 2.0
FEW_KINKS, MOST_VARIABLES = 12, 32
THIN = 1 / 200
DEEPEST, HIGHEST_LEVEL, HIGHEST_LEVEL_OF_RULES = 24, 8, 2
# A rule that leads nowhere must leave time for the next.
SECONDS_FOR_A_RULE, SHARE_FOR_A_RULE = 3.0, 0.7
# A tall polynomial is quicker to expand than to enclose.
TALL = 8
# In steps or entries, for a point that may refute the claim itself.
LONGEST_PROBE = 64


@dataclass
class Gap:
    """Where a goal was not shown."""

    region: Region
    boxes: Boxes
    why: str
    bisection: Bisection | None = None
    """If more effort could close it."""
    level: int = 0
    given: Value = None
    need: Need | None = None
    goal: Truth | None = None
    """If more effort could close it from the start."""

    @property
    def can_go_on(self) -> bool:
        return self.bisection is not None or self.goal is not None


@dataclass
class Solver:
    """Its methods yield gaps. If they yield none, the goal is shown."""

    suspect: Callable[[np.ndarray], None] = lambda point: None
    """Told of each point at which the goal may fail."""
    closed: Callable[[str, Boxes], None] = lambda how, boxes: None
    level: int = 0
    """Each level takes several times the effort of the one before."""
    depth: int = 0
    steps: list[Step] = field(default_factory=list)
    memory: dict[Any, Any] = field(default_factory=dict)
    """Lemmas, which all the solvers of one claim share."""
    companions: Sequence[Truth] = ()
    """The other goals on the same region, which an induction may take together."""
    with_boxes: bool = True
    with_rules: bool = False
    """Whether it rewrites goals on a box too. With no end it always does."""
    with_induction: bool = True

    def show(self, goal: Truth, region: Region | None) -> Iterator[Gap]:
        if region is None:
            return
        for part in conjuncts(goal) if goal is not False else [False]:
            region.budget.check()
            if type(part) is Sign:
                yield from self._sign(part, region)
            elif type(part) is Need:
                for gap in self.show(part.condition, region):
                    yield replace(gap, need=gap.need or part)
            elif type(part) is Junction:
                yield from self._one_of(part, region)
            elif type(part) is Every:
                inside, index = typical(part.count, region)
                if not self.shown([(part.at(index), inside)], with_rules=True):
                    yield self._given_up(region, "it was not shown for a typical entry")
            elif part is not False:
                yield from self.show(False, region.assuming(negation(part)))
            else:
                yield from self._no_point(region)

    def shown(self, goals: Goals | None, step: Step | None = None, **changes: Any) -> bool:
        """Whether they all can be, within a deeper search. What fails there says nothing of the claim."""
        if goals is None or not all(_is_plausible(*goal) for goal in goals):
            return False
        return self._by_a_deeper(
            lambda deeper: (gap for goal in goals for gap in deeper.show(*goal)), step, **changes
        )

    def lemma(self, goal: Truth, region: Region | None, *, thorough: bool = False) -> bool:
        if goal is True or region is None:
            return True
        key, unheard = (goal, region.key, self.level, thorough), replace(self, steps=[], with_induction=False)
        if key not in self.memory:
            self.memory[key] = any(
                unheard.shown([(goal, region)], with_boxes=with_boxes, with_rules=True)
                for with_boxes in (False, True)[: 1 + thorough]
            )
        return self.memory[key]

    def _by_a_deeper(
        self, gaps: Callable[["Solver"], Iterator[Gap]], step: Step | None = None, **changes: Any
    ) -> bool:
        deeper = Solver(
            level=self.level,
            depth=self.depth + 1,
            memory=self.memory,
            **{"with_boxes": self.with_boxes, "with_induction": self.with_induction, **changes},
        )
        with suppress(TooLarge):
            if deeper.depth <= DEEPEST and next(gaps(deeper), None) is None:
                self.steps += [*filter(None, [step]), *deeper.steps]
                return True
        return False

    def go_on(self, gap: Gap) -> Iterator[Gap]:
        harder = replace(self, level=gap.level + 1)
        left = (
            harder._by_boxes(gap.bisection, gap.boxes, gap.given)
            if gap.bisection
            else harder.show(gap.goal, gap.region)
        )
        return (replace(each, need=gap.need) for each in left)

    def _by_one_of(
        self, reductions: Iterator[Reduction], region: Region, turns: int = 1, **changes: Any
    ) -> bool:
        """Boxes are slow to fail, so the outermost solver begins without them."""
        with_boxes = self.with_boxes and bool(self.depth or self.level)
        with suppress(TooLarge):
            for step, goals in reductions:
                with region.budget.at_most(
                    min(turns * SECONDS_FOR_A_RULE * 4**self.level, region.budget.left * SHARE_FOR_A_RULE)
                ):
                    if self.shown(goals, step, with_rules=True, with_boxes=with_boxes, **changes):
                        return True
        return False

    def _unsolved(self, goal: Truth, region: Region, why: str) -> Gap:
        gap = self._given_up(region, why)
        return replace(gap, goal=goal, level=self.level) if self.level < HIGHEST_LEVEL_OF_RULES else gap

    def _with_opaque_terms(self, goal: Truth, region: Region) -> Iterator[Gap]:
        if self.memory.get(key := ("shown", goal, region.key)):
            return
        if not self.depth and (failure := region.tactics.failure(goal, region, LONGEST_PROBE)) is not None:
            yield self._failed(region, failure)
            return
        own, inside = aligned(goal, region)
        if own is not goal or inside is not region:
            is_shown = self._by_one_of(iter([Reduction(Step("algebra"), [(own, inside)])]), region)
        else:
            is_shown = self._by_one_of(generalising.reductions(goal, region, self), region)
            if not is_shown and type(goal) is Sign and (parts := cases_of(goal.term, region)) is not None:
                is_shown = self._by_one_of(
                    iter([Reduction(Step("cases"), [(goal, part) for part in parts])]), region
                )
        if not is_shown and self.with_induction and goal is not False:
            is_shown = self._by_induction(goal, region)
        self.memory[key] = is_shown and not self.depth
        if not is_shown:
            yield self._unsolved(goal, region, _why_open(goal))

    def _by_induction(self, goal: Truth, region: Region) -> bool:
        """One entry of a result may follow only from all the entries at the step before."""
        if len(self.companions) > 1 and goal in self.companions:
            together = all_of(self.companions)
            if (key := (together, region, self.level)) not in self.memory:
                self.memory[key] = self._by_one_of(
                    inductions(together, region), region, len(self.companions), with_induction=False
                )
            if self.memory[key]:
                return True
        return self._by_one_of(
            chain(inductions(goal, region), unrolled(goal, region)), region, with_induction=False
        )

    def _one_of(self, goal: Junction, region: Region) -> Iterator[Gap]:
        """One part is shown where the others are false."""
        if region.truth(goal) is not True:
            *others, last = sorted(disjuncts(goal), key=lambda part: (type(part) is not Sign, part.height))
            yield from self.show(last, region.assuming(*map(negation, others)))

    def _no_point(self, region: Region) -> Iterator[Gap]:
        if has_opaque(*region.facts):
            yield from self._with_opaque_terms(False, region)
            return
        failure = region.tactics.failure(False, region)
        for fact in reversed(region.facts) if failure is None else ():
            if self.shown([(negation(fact), region.knowing_only(f for f in region.facts if f is not fact))]):
                return
        if region.endless or not self.with_boxes:
            if failure is not None or not self._by_one_of(by_equations(False, region), region):
                yield self._given_up(region, "a case that breaks it could not be ruled out")
            return
        yield from self._by_boxes(
            Bisection(MINUS_ONE, Signs.NOT_NEGATIVE, region), Boxes.of(region), MINUS_ONE
        )

    def _sign(self, goal: Sign, region: Region) -> Iterator[Gap]:
        value, signs = goal.as_a_lower_bound()
        if self.with_rules and in_every_case(goal, region):
            self._done("cases", region)
            return
        simpler = for_each_rival(value, signs)
        if simpler is not None and has_opaque(simpler):
            self.companions = [part for each in self.companions for part in _against_each_rival(each)]
        simpler = region.simplified(goal) if simpler is None else simpler
        if simpler is not goal:
            if simpler is True:
                self._done("cases", region)
            yield from self.show(simpler, region)
        elif not (goal.term.is_polynomial and goal.height > TALL) and region.truth(goal) is True:
            self._done("intervals", region)
        elif has_opaque(goal, *region.facts):
            yield from self._with_opaque_terms(goal, region)
        else:
            yield from (
                self._zero(value, region) if signs == Signs.ZERO else self._inequality(value, signs, region)
            )

    def _zero(self, value: Value, region: Region) -> Iterator[Gap]:
        goal, atoms, why = has_sign(value, Signs.ZERO), value, "algebra does not make the two sides the same"
        try:
            finder = SignFinder(value, region)
            if finder.is_zero:
                self._done("algebra", region)
                return
            atoms = finder.atoms_left
        except TooLarge as error:
            why = str(error)
        both_sides: Goals = [(compare(value, how), region) for how in (">=", "<=")]
        if (parts := cases_of(atoms, region)) is not None:
            yield from self._in_each(goal, parts)
        elif (failure := region.tactics.failure(goal, region)) is not None:
            yield self._failed(region, failure)
        elif self._by_one_of(by_equations(goal, region), region):
            self._done("equations", region)
        elif region.live_facts and self.shown(both_sides):
            self._done("algebra", region)
        else:
            yield self._given_up(region, why)

    def _inequality(self, value: Value, signs: Signs, region: Region) -> Iterator[Gap]:
        strict, forms, why = not signs & Signs.ZERO, [value], "algebra does not settle it"
        goal = has_sign(value, signs)
        if self.with_rules and self._by_one_of(strategy.before_algebra(value, signs, region), region):
            return
        try:
            for coarse in dict.fromkeys([region.tactics.coarseness(value), Coarse.NOT]):
                finder = SignFinder(value, region, coarse)
                if finder.signs(strict=strict).within(signs):
                    self._done("algebra", region)
                    return
            forms.insert(0, finder.remainder(strict=strict))
        except TooLarge as error:
            why = str(error)
        fewest = min(map(kink_count, forms))
        forms = [form for form in forms if kink_count(form) == fewest]
        if not support_of(value) and truth_at(goal, {}, region.budget):
            self._done("intervals", region)
        elif fewest <= FEW_KINKS and (parts := cases_of(forms[0], region)) is not None:
            yield from self._in_each(has_sign(forms[-1], signs), parts)
        elif (failure := region.tactics.failure(goal, region)) is not None:
            yield self._failed(region, failure)
        elif self.depth and any(
            self.shown(calculus.from_base(value, signs, region, *end))
            for end in region.tactics.zeros_at_an_end(value, region)
        ):
            self.steps.append(Step("derivatives"))
        elif self._by_one_of(
            strategy.after_algebra(
                value, forms[0], signs, region, with_rules=self.with_rules, is_outermost=not self.depth
            ),
            region,
        ):
            self._done("algebra", region)
        elif not self.with_boxes:
            yield self._given_up(region, why)
        elif (region := without_the_untied(goal, region)).endless:
            step = Step("boxes", "Map each range that has no end onto one from 0 to 1.")
            if not (
                self.depth + self.level and self.shown(on_boxes(has_sign(forms[0], signs), region), step)
            ):
                yield self._unsolved(goal, region, f"{why}, and nor do boxes on a domain with no end")
        elif (count := support_of(forms[0]).bit_count()) > MOST_VARIABLES:
            yield self._given_up(region, f"{why}, and {count} variables are too many for boxes")
        else:
            form = forms[region.tactics.better_form(list(forms), signs, region)]
            yield from self._by_boxes(Bisection(form, signs, region), Boxes.of(region), value)

    def _in_each(self, goal: Truth, parts: list[Region]) -> Iterator[Gap]:
        self.steps.append(Step("cases"))
        for part in parts:
            yield from self.show(goal, part)

    def _given_up(self, region: Region, why: str) -> Gap:
        """A miss that floats cannot see may yet show in exact arithmetic."""
        for point in region.tactics.probes(region.low, region.high, region.whole).T[:6]:
            self.suspect(point)
        return Gap(region, Boxes.of(region), why)

    def _by_boxes(self, bisection: Bisection, boxes: Boxes, given: Value) -> Iterator[Gap]:
        """The bisection may be on another form than the `given` value, whose sign implies that one's."""
        region, effort = bisection.region, FIRST_BOXES * (4 if self.depth else 8) ** self.level
        remaining = bisection.run(boxes, effort, 2.0 ** (-24 * 2**self.level), self.closed)
        self.steps.append(Step("boxes"))
        if remaining.failure is not None:
            yield replace(self._failed(region, remaining.failure), boxes=remaining.left)
            return
        left, was_cut_short = np.ones(remaining.left.number, bool), True
        # While much is left, more boxes are likelier to help than a search for where it touches.
        is_thin = remaining.left.share_of(region) < THIN or not remaining.can_go_on
        with region.budget.at_most(
            FIRST_SECONDS * 3**self.level if is_thin else FIRST_SECONDS / (1 + self.level)
        ):
            # A box that has shrunk to a face stands for its cover in the form that shrank it, and in no other.
            ways = [(remaining.left[:2], partial(self._near, bisection))]
            if node_of(given) is not node_of(bisection.value):
                ways.append((remaining.left[2:], partial(self._in_form, given, bisection.signs)))
            for (lows, highs), close in ways:
                for group, low, high in region.tactics.hulls(lows, highs, region.low, region.high, left):
                    low, high = (
                        np.clip(finite_floats(end, region.low.shape), region.low, region.high)
                        for end in (low, high)
                    )
                    is_inside = (low <= lows[:, group].T).all() and (high >= highs[:, group].T).all()
                    if is_inside and close(region.inside(low, high)):
                        left[group] = False
                        self.closed("touching", remaining.left.take(group))
            was_cut_short = False
        if left.any():
            more = (
                bisection if (remaining.can_go_on or was_cut_short) and self.level < HIGHEST_LEVEL else None
            )
            why = "boxes cannot close a place where it touches, jumps or has no finite slope"
            yield Gap(region, remaining.left.take(left), why, more, self.level, given)

    def _in_form(self, value: Value, signs: Signs, hull: Region) -> bool:
        if (region := hull.assuming()) is None:
            return True
        return self._by_a_deeper(
            lambda deeper: deeper._by_boxes(Bisection(value, signs, region), Boxes.of(region), value)
        )

    def _near(self, bisection: Bisection, hull: Region) -> bool:
        """On the hull of some boxes that are left, where the bound may touch."""
        value, signs = bisection.value, bisection.signs
        for point in hull.tactics.probes(hull.low, hull.high, hull.whole).T[2:6]:
            self.suspect(point)
        goal, region = has_sign(value, signs), hull.assuming()
        if region is None or goal is True:
            return True
        if (simpler := region.simplified(goal)) is not goal:
            return self.shown([(simpler, region)])
        with suppress(TooLarge):
            if SignFinder(value, region).signs(strict=not signs & Signs.ZERO).within(signs):
                self.steps.append(Step("algebra"))
                return True
        for method, goals in strategy.where_it_touches(value, signs, region, bisection.region):
            if self.shown(goals, Step(method)):
                return True
        return False

    def _done(self, method: str, region: Region) -> None:
        self.steps.append(Step(method))
        self.closed("whole", Boxes.of(region))

    def _failed(self, region: Region, point: np.ndarray) -> Gap:
        self.suspect(point)
        is_far = np.abs(point[region.whole]).max(initial=0) > LONGEST_PROBE
        why = "it seems to fail at a point" + ", which may be too far out to replay" * bool(
            is_far and region.endless
        )
        return Gap(region, Boxes.of(region), why)


def _against_each_rival(goal: Truth) -> list[Truth]:
    if type(goal) is not Sign:
        return [goal]
    found = for_each_rival(*goal.as_a_lower_bound())
    return [goal] if found is None else conjuncts(found)


def _why_open(goal: Truth) -> str:
    if any(type(node) is State for node in outside_the_opaque([goal])):
        return (
            "induction does not show it. Give its loop a jb.invariant, or claim more, for a step to build on"
        )
    return "what is known of its sums, entries or spectra does not settle it"


def _is_plausible(goal: Truth, region: Region | None) -> bool:
    return region is None or goal is True or region.tactics.failure(goal, region) is None
