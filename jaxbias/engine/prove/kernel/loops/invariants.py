"""A loop's invariants: the largest set of candidates that each step keeps (Flanagan and Leino's Houdini)."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.conditions import Signs, Truth, all_of, ball_at, compare, conjuncts
from jaxbias.engine.prove.kernel.equations import without_linear_equations
from jaxbias.engine.prove.kernel.fractions import stands_for
from jaxbias.engine.prove.kernel.loops.recurrence import Recurrence
from jaxbias.engine.prove.kernel.nodes import support_of, variables_in
from jaxbias.engine.prove.kernel.opaque import definedness, support_of_all
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ZERO, Value, plain, variable

# Candidates are first run for so many steps at so many points, which can only drop some.
TRIAL_STEPS, TRIAL_POINTS = 4, 4
MOST_ENTRIES_GUESSED, SECONDS_FOR_A_GUESS = 64, 0.5


def invariants_of(
    recurrence: Recurrence,
    count: Value,
    region: Region,
    reasoner: Reasoner,
    hopes: Sequence[Truth] | None = (),
) -> list[Truth] | None:
    """Conditions in its bound variables that are true from step 0 to the count. None unless every step exists.

    The `hopes` are tried with the usual guesses. With None for them, only the user's invariants are.
    """
    named = support_of_all([*recurrence.free, *(hopes or ())]) & (1 << len(region.low)) - 1
    support = region.tied_to(named or 1 << len(region.low))
    if support_of(count) & support or region.range_of(count)[1] < np.inf:
        support = region.tied_to(support | support_of(count))
    else:
        # Nothing in the loop depends on when it ends, so one proof serves for every count.
        count = None
    region = region.knowing_only(fact for fact in region.facts if not fact.support & ~support)
    box = [
        (region.low[at], region.high[at], region.whole[at])
        for at in variables_in(support)
        if at < len(region.low)
    ]
    key = (
        recurrence,
        count is not None and terms.node_of(count),
        frozenset(region.facts),
        *box,
        reasoner.level,
        None if hopes is None else tuple(hopes),
    )
    if key not in reasoner.memory:
        guesses = (
            _not_seen_to_fail(recurrence, [*_guesses(recurrence), *hopes], region)
            if hopes is not None
            else []
        )
        reasoner.memory[key] = _kept(recurrence, guesses, count, region, reasoner)
    return reasoner.memory[key]


def at_any_step(
    recurrence: Recurrence, count: Value, region: Region
) -> tuple[Region | None, Value, list[Value]]:
    """With new variables for the number of a step before the count, and for what is carried into it."""
    region, number = region.extended("k", 0, whole=True)
    carried = []
    for entry in range(len(recurrence.start)):
        region, own = region.extended(f"state[{entry}]")
        carried.append(own)
    return region if count is None else region.assuming(compare(number, "<", count)), number, carried


def _kept(
    recurrence: Recurrence, guesses: list[Truth], count: Value, region: Region, reasoner: Reasoner
) -> list[Truth] | None:
    stated = [part for truth in recurrence.invariants for part in conjuncts(truth) if part is not False]
    inside, number, carried = at_any_step(recurrence, count, region)
    later, start = recurrence.stepped(number, carried), list(map(plain, recurrence.start))

    def follows(candidate: Truth, step: Value, state: list[Value], where: Region | None) -> bool:
        goal = recurrence.at(all_of([definedness(candidate), candidate]), step, state)
        goal, where = without_linear_equations(goal, where)
        is_wanted = candidate in stated or getattr(candidate, "signs", None) == Signs.ZERO
        with region.budget.at_most(
            region.budget.left if is_wanted else SECONDS_FOR_A_GUESS * 4**reasoner.level
        ):
            return reasoner.lemma(goal, where, thorough=candidate in stated)
        return False

    if not reasoner.lemma(all_of(map(definedness, start)), region, thorough=True):
        return None
    candidates = dict.fromkeys([*guesses, *stated])
    kept = [candidate for candidate in candidates if follows(candidate, ZERO, start, region)]
    while True:
        assumed = inside and inside.assuming(
            *(recurrence.at(candidate, number, carried) for candidate in kept)
        )
        if kept == (kept := [each for each in kept if follows(each, number + 1, later, assumed)]):
            break
    # Its needs may have been settled in a case that is narrower than this region.
    needs = all_of([recurrence.at(recurrence.needs, number, carried), *map(definedness, later)])
    return kept if reasoner.lemma(needs, assumed, thorough=True) else None


def _guesses(recurrence: Recurrence) -> Iterator[Truth]:
    """An entry keeps its value, its sign or its side of the start, and a row keeps its sum."""
    carried, start = list(map(variable, recurrence.bound[1:])), list(map(plain, recurrence.start))
    if len(start) > MOST_ENTRIES_GUESSED:
        return
    for own, first in zip(carried, start, strict=True):
        yield compare(own, "==", first)
        yield from (compare(own, how) for how in (">", ">=", "<", "<="))
        yield from (compare(own, how, first) for how in (">=", "<="))
    for row in recurrence.rows:
        yield compare(terms.total(carried[at] - start[at] for at in row), "==")


def _not_seen_to_fail(recurrence: Recurrence, candidates: list[Truth], region: Region) -> list[Truth]:
    probes = region.tactics.probes(region.low, region.high, region.whole).T
    points: Iterator[dict[int, fmpq]] = (dict(enumerate(map(stands_for, row.tolist()))) for row in probes)
    met = (point for point in points if ball_at(all_of(region.facts), point) is True)
    for point in itertools.islice(met, TRIAL_POINTS):
        for now in itertools.islice(recurrence.balls(point), TRIAL_STEPS):
            known: dict[Any, Any] = {}
            candidates = [each for each in candidates if ball_at(each, now, known) is not False]
    return candidates
