"""Taking a goal apart into its cases."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.conditions import Sign, Signs, Truth, all_of, disjuncts, has_sign, negation
from jaxbias.engine.prove.kernel.kinks import Maximum, open_kinks
from jaxbias.engine.prove.kernel.nodes import replaced, size_of, support_of, walk
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.signs import SignFinder
from jaxbias.engine.prove.kernel.terms import Value, linear_form, plain

LARGEST_QUESTION = 200
FEWEST_QUESTIONS, MOST_QUESTIONS, MOST_LEAVES = 4, 64, 2**12
_STRICT = Signs.NEGATIVE, Signs.ZERO, Signs.POSITIVE, Signs.NOT_ZERO


def kink_count(value: Value) -> int:
    """About how many questions it takes to settle all its cases."""
    kinks = {node.needed for node in walk([value]) if node.is_kink and node.support}
    return sum(max(len(operands) - 1, 1) for operands in kinks)


def cases_of(value: Value, region: Region) -> list[Region] | None:
    """Parts of the region that cover each point at which the value is defined. None if there is nothing to settle."""
    facts = [fact for fact in region.live_facts if fact.support & support_of(value) or not support_of(value)]
    for fact in facts:
        ways = [side for way in disjuncts(fact) for side in _sides(way, region)]
        if len(ways) > 1 and not any(region.truth(way) is True for way in ways):
            return _parts(region, ways)
    for roots in ([value], facts):
        outer = walk(roots, lambda node: () if node.is_kink else (c for c in node.needed if c.has_kinks))
        kinks = sorted(
            (node for node in outer if node.is_kink), key=lambda node: (len(node.needed), node.height)
        )
        for question in (_innermost(kink).question for kink in kinks):
            if question is not None and not isinstance(region.truth(question), bool):
                return _implied(question, region) or split(region, question)
    return None


def in_every_case(goal: Truth, region: Region) -> bool:
    """Whether a goal with many cases is plain in each, with no thought of which of them can occur together."""
    questions = [
        node for node in walk([goal]) if type(node) is Sign and node is not goal and not node.has_kinks
    ]
    if not FEWEST_QUESTIONS <= len(questions) <= MOST_QUESTIONS:
        return False
    answers = {question: region.truth(_by_algebra(question, region)) for question in questions}
    waiting = [replaced(goal, {question: own for question, own in answers.items() if isinstance(own, bool)})]
    for _ in range(MOST_LEAVES):
        region.budget.check()
        if (own := region.truth(waiting.pop())) is not True:
            inner = (
                node for node in walk([own]) if type(node) is Sign and node is not own and not node.has_kinks
            )
            if question := next(inner, None):
                waiting += [replaced(own, {question: answer}) for answer in (True, False)]
            elif type(own) is not Sign or _by_algebra(own, region) is not True:
                return False
        if not waiting:
            return True
    return False


def _by_algebra(question: Sign, region: Region) -> Truth:
    """Its answer, if it has the same one throughout."""
    for answer, truth in ((True, question), (False, negation(question))):
        with suppress(TooLarge):
            is_plausible = region.tactics.failure(truth, region) is None
            if is_plausible and SignFinder(truth.term, region).signs(strict=truth.signs in _STRICT).within(
                truth.signs
            ):
                return answer
    return question


def split(region: Region, question: Truth) -> list[Region]:
    """The parts where it is true and those where it is false."""
    answers = (way for answer in (question, negation(question)) for way in disjuncts(answer))
    return _parts(region, (side for way in answers for side in _sides(way, region)))


def for_each_rival(value: Value, signs: Signs) -> Truth | None:
    """To be above a maximum is to be above each of its parts. None unless there is just one such maximum."""
    parts = linear_form(value)[1]
    maxima = [part for part, share in parts.items() if type(part) is Maximum and share < 0]
    if len(maxima) != 1 or signs not in (Signs.POSITIVE, Signs.NOT_NEGATIVE):
        return None
    (top,) = maxima
    return all_of(has_sign(value + (plain(rival) - top) * parts[top], signs) for rival in top.children)


def _innermost(kink: Any) -> Any:
    """Maxima are settled from the inside, so that each answer is a plain fact."""
    return open_kinks([kink])[0] if type(kink) is Maximum and kink.support else kink


def _implied(question: Truth, region: Region) -> list[Region] | None:
    """If the facts imply a sign for the question's term, the region with that as a fact too."""
    if type(question) is not Sign or question.has_kinks or size_of(question) > LARGEST_QUESTION:
        return None
    try:
        implied = has_sign(question.term, SignFinder(question.term, region).signs(strict=False))
    except TooLarge:
        return None
    return None if region.truth(implied) is True else _parts(region, [implied]) or None


def _parts(region: Region, ways: Iterable[Truth]) -> list[Region]:
    """What each way settles is taken out of the other facts too."""
    parts: list[Any] = []
    for part in filter(None, map(region.assuming, ways)):
        parts.append(part.assuming(*(part.simplified(fact) for fact in part.facts if fact.has_kinks)))
    return list(filter(None, parts))


def _sides(truth: Truth, region: Region) -> list[Truth]:
    if type(truth) is Sign and truth.signs == Signs.NOT_ZERO:
        return [has_sign(truth.term, side) for side in Signs.NOT_ZERO & region.signs_of(truth.term)]
    return [truth]
