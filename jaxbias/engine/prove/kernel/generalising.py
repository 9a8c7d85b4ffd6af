"""Rules for a goal that has opaque terms. Each becomes a new variable, of which only its lemmas are known."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

from jaxbias.engine.prove.kernel import spectra
from jaxbias.engine.prove.kernel.chance.draws import Draw
from jaxbias.engine.prove.kernel.conditions import Condition, Sign, Signs, Truth, all_of, compare
from jaxbias.engine.prove.kernel.equations import without_linear_equations
from jaxbias.engine.prove.kernel.lengths.lemmas import facts_on_entries, with_witnesses
from jaxbias.engine.prove.kernel.lengths.tuples import by_jensen, by_tuples
from jaxbias.engine.prove.kernel.loops.invariants import invariants_of
from jaxbias.engine.prove.kernel.loops.recurrence import State
from jaxbias.engine.prove.kernel.nodes import outside_the_opaque, replaced
from jaxbias.engine.prove.kernel.reasoning import Reasoner, Reduction, Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.rewriting import in_logarithms, without_logarithms, without_roots
from jaxbias.engine.prove.kernel.terms import Value, plain, variable


class Guesses(Enum):
    """At a loop's invariants, in the order in which they are tried. Each is slower than the one before."""

    NONE, USUAL, THE_GOAL = range(3)


def reductions(goal: Truth, region: Region, reasoner: Reasoner) -> Iterator[Reduction]:
    loops = [node for node in outside_the_opaque([goal]) if type(node) is State]
    is_unaided = bool(loops) and not any(loop.recurrence.invariants for loop in loops)
    # A loop of a fixed length often only makes the inputs, of which nothing need be known.
    is_fixed = is_unaided and not any(loop.children[0].support for loop in loops)
    tried = set()
    for guesses in [Guesses.NONE] * is_fixed + [Guesses.USUAL] + [Guesses.THE_GOAL] * is_unaided:
        found = generalised(goal, region, reasoner, guesses=guesses)
        if (key := tuple((own, inside and inside.key) for own, inside in found.goals or ())) not in tried:
            tried.add(key)
            yield found
    if type(goal) is not Sign or goal.signs == Signs.NOT_ZERO:
        return
    value, signs = goal.as_a_lower_bound()
    if nodes := spectra.spectra_in(goal, region):
        step = Step(
            "spectra", "Take a unit vector v at which an extreme eigenvalue or singular value is attained."
        )
        for inside in spectra.at_extreme_vectors(goal, region, reasoner):
            yield Reduction(
                step, generalised(goal, inside, reasoner, with_spectra=False).goals if inside else []
            )
        forms = {node: spectra.in_closed_form(node) for node in nodes}
        if None not in forms.values():
            facts = (replaced(fact, forms) for fact in region.facts)
            step = Step("spectra", "With two columns, a spectrum has a closed form.")
            yield Reduction(step, [(replaced(goal, forms), region.knowing_only(()).assuming(*facts))])
    if signs == Signs.ZERO and nodes:
        yield Reduction(Step("algebra"), [(compare(value, how), region) for how in (">=", "<=")])
    yield from by_tuples(value, signs, region, reasoner)
    if signs != Signs.ZERO:
        yield from without_roots(value, signs, region)
        yield from without_logarithms(value, signs, region)
        # What a loop carries is no mean of anything, and induction needs the time.
        for form, condition in [] if loops else [(value, True), *in_logarithms(value, region)]:
            for step, goals in by_jensen(form, signs, region):
                yield Reduction(step, [(condition, region), *(goals or ())])


def generalised(
    goal: Truth,
    region: Region,
    reasoner: Reasoner,
    *,
    with_spectra: bool = True,
    guesses: Guesses = Guesses.USUAL,
) -> Reduction:
    known: Any = with_witnesses(goal, region, reasoner)
    loops = list(_facts_on_loops(goal, known, reasoner, guesses)) if known else []
    known = known and known.assuming(*loops)
    lemmas = list(facts_on_entries(goal, known, reasoner)) if known else []
    known = known and known.assuming(*lemmas)
    if known and with_spectra:
        known = known.assuming(*spectra.facts_on_spectra(goal, known, reasoner))
    if known is None:
        return Reduction(Step("algebra"), [])
    facts = [fact for fact in known.facts if not fact.is_opaque]
    wider, stand_ins = known.knowing_only(()), {}
    for node in outside_the_opaque([goal, *facts]):
        if isinstance(node, Condition):
            wider, own = wider.extended(node, 0.0, 1.0, whole=True)
            stand_ins[node] = compare(own, ">")
            continue
        wider, stand_ins[node] = wider.extended(node, *node.span(known))
        if type(node) is Draw:
            facts.append(node.law.inside(node))
    inside = wider.assuming(*(replaced(fact, stand_ins) for fact in facts))
    step = Step("algebra")
    if shown := [fact for fact in loops if fact in known.live_facts and not _is_a_flag(fact)]:
        step = Step(
            "induction", "At every step of the loop, {}. Each step keeps that.", [all_of(shown)], known
        )
    elif spectra.spectra_in(goal, region):
        text = "A spectrum is in order, adds up to the trace, and its ends bound xᵀAx or |Ax|² at any unit vector."
        step = Step("spectra", text * with_spectra)
    elif shown := [fact for fact in lemmas if fact in known.facts]:
        step = Step(
            "sums", "Take each sum, maximum and entry as a number, of which {}.", [all_of(shown)], known
        )
    return Reduction(step, [without_linear_equations(replaced(goal, stand_ins), inside)])


def _facts_on_loops(goal: Truth, region: Region, reasoner: Reasoner, guesses: Guesses) -> Iterator[Truth]:
    """A loop's invariants are proved without the facts on loops, which could lead back here."""
    states = [node for node in outside_the_opaque([goal, *region.facts]) if type(node) is State]
    without = region.knowing_only(
        fact for fact in region.facts if not any(type(node) is State for node in outside_the_opaque([fact]))
    )
    for recurrence, count in {(node.recurrence, node.children[0]): None for node in states}:
        own = [node for node in states if (node.recurrence, node.children[0]) == (recurrence, count)]
        wanted = replaced(goal, dict(zip(own, map(_as_carried, own), strict=True)))
        is_plain = not (
            isinstance(wanted, bool) or wanted is goal or wanted.has_opaque or wanted.support & count.support
        )
        hopes, count = (
            None if guesses is Guesses.NONE else [wanted] * (is_plain and guesses is Guesses.THE_GOAL),
            plain(count),
        )
        if not reasoner.lemma(compare(count, ">="), without):
            continue
        if (kept := invariants_of(recurrence, count, without, reasoner, hopes)) is not None:
            *carried, _ = recurrence.after(count, most_unrolled=-1)
            yield recurrence.exists_after(count)
            yield from (
                compare(carried[at], "==", value) for at, value in recurrence.written_out(count).items()
            )
            yield from (recurrence.at(truth, count, carried) for truth in kept)


def _as_carried(state: State) -> Value:
    """Its variable in the loop's own step. The flag has none."""
    return (
        variable(state.recurrence.bound[1 + state.entry])
        if state.entry < len(state.recurrence.start)
        else state
    )


def _is_a_flag(fact: Truth) -> bool:
    return any(
        type(node) is State and node.defined_if is True and node.recurrence.needs is not True
        for node in outside_the_opaque([fact])
    )
