"""The mean of a term over its draws, as a term without them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.algebra import Algebra, simplest
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.chance.draws import Draw, Root
from jaxbias.engine.prove.kernel.chance.integrals import Integral, Powers
from jaxbias.engine.prove.kernel.conditions import Truth, all_of
from jaxbias.engine.prove.kernel.equations import without_linear_equations
from jaxbias.engine.prove.kernel.functions import EXP, Call, exp, is_call
from jaxbias.engine.prove.kernel.lengths.binders import Binder, Total, summed
from jaxbias.engine.prove.kernel.lengths.tuples import partitions, typical
from jaxbias.engine.prove.kernel.loops.invariants import at_any_step, invariants_of
from jaxbias.engine.prove.kernel.loops.recurrence import Recurrence, State, multiplied
from jaxbias.engine.prove.kernel.nodes import outside_the_opaque, replaced, substituted, support_of, walk
from jaxbias.engine.prove.kernel.opaque import Fold, definedness, support_of_all, unused
from jaxbias.engine.prove.kernel.ratios import monomials
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ONE, ZERO, Product, Term, Value, node_of, plain, variable

MOST_MOMENTS, MOST_SUMS = 64, 4
SHARED_BITS = (
    "two draws that may come from one key, and are not the same draw. Split the key, once for each draw"
)


class Expectation:
    def __init__(self, root: Root, reasoner: Reasoner, carried: int = 0) -> None:
        """For one step of a loop, `carried` has a bit for each variable that is random too, but is held fixed."""
        self._carried = carried
        self._root, self._bit, self._reasoner = root, root.variable.support, reasoner
        self.needs: list[Truth] = []
        """What makes the means that were taken finite."""
        self.tails: dict[Any, None] = {}
        """Terms that must have a finite mean, even if they cancel."""

    def of(self, value: Value, region: Region) -> Value:
        if not support_of(value) & self._bit:
            return value
        region.budget.check()
        value = simplest(region.simplified(value), region)
        random = [node for node in outside_the_opaque([value]) if node.support & self._bit]
        counts = [node.count for node in random if isinstance(node, Fold)]
        if (
            support_of_all([*counts, *(x for draw in _draws_in(random) for x in draw.children[1:])])
            & self._bit
        ):
            raise NoRule("a random index into draws, or a random number of steps or terms")
        if any(node.support & self._carried for node in random):
            raise NoRule(
                "the mean of a random sum or loop inside a loop, if it depends on what the outer one carries"
            )
        if (mean := self._of_an_exponential(value, random, region)) is not None:
            return mean
        is_of_one_loop = len(set(map(_fold_of, random))) == 1 and type(random[0]) is State
        if is_of_one_loop and not support_of(value) & self._carried:
            return self._of_a_loop(value, random, region)
        if any(type(node) is not Draw for node in random):
            folds = [node for node in random if type(node) is not Draw]
            parts = self._polynomial(value, folds, region)
            return terms.total(self._with_folds(factor, powers, region) for powers, factor in parts.items())
        if any(one.may_share_bits(other) for one, other in itertools.combinations(random, 2)):
            raise NoRule(SHARED_BITS)
        if not random:
            return value
        integral = Integral(
            random[0], region, self._reasoner, self.needs.append, lambda tail: self._tail(tail, region)
        )
        # Once to merge the exponentials, and `of` once more for what then cancels in their exponent.
        mean = self.of(simplest(integral.of(value), region), region)
        return simplest(mean, region)

    def _tail(self, factor: Value, region: Region) -> None:
        """A mean that is 0 by symmetry need not exist, so what multiplies it is integrated by itself."""
        values = walk([factor], lambda node: (child for child in node.children if isinstance(child, Term)))
        may_be_heavy = (
            type(node) is Call
            or (
                type(node) is Product and any(k < 0 and x.support & self._bit for x, k in node.powers.items())
            )
            for node in values
            if node.support & self._bit
        )
        if (node := node_of(factor)) in self.tails or not (node.support & self._carried or any(may_be_heavy)):
            return
        if not all(map(math.isfinite, region.range_of(node))):
            self.tails[node] = None
            self.of(factor, region)

    def _polynomial(self, value: Value, atoms: Sequence[Any], region: Region) -> dict[Powers, Value]:
        """Its coefficients in these atoms, which may be nowhere else in it."""
        algebra, chosen = Algebra(region), set(atoms)
        ((top, bottom),) = algebra.ratios_of([value])
        found: dict[Powers, list[Value]] = {}
        for powers, share in monomials(top):
            own = sorted(
                ((algebra.atoms[at], k) for at, k in powers if algebra.atoms[at] in chosen),
                key=lambda pair: pair[0].serial,
            )
            rest = algebra.monomial(pair for pair in powers if algebra.atoms[pair[0]] not in chosen)
            found.setdefault(tuple(own), []).append(rest * share)
        parts = {own: terms.divide(terms.total(each), algebra.term_of(bottom)) for own, each in found.items()}
        if not chosen.isdisjoint(walk(parts.values())):
            raise NoRule("the mean of a function of a random loop or sum, unless it is a polynomial in that")
        return parts

    def _with_folds(self, factor: Value, powers: Powers, region: Region) -> Value:
        """Of a factor times some powers of what one loop carries, or of sums of one length."""
        folds = [node for node, k in powers for _ in range(k)]
        if any(one.may_share_bits(other) for one in _draws_in([factor]) for other in _draws_in(folds)):
            raise NoRule(SHARED_BITS)
        kinds = set(map(_fold_of, folds))
        self._tail(factor, region)
        if not folds:
            return self.of(factor, region)
        if len(kinds) > 1 or type(folds[0]) not in (State, Total):
            raise NoRule(
                "the mean of a random maximum or sorting of any length, or of a product of different random loops"
            )
        mean = (
            self.of(terms.product(powers), region)
            if type(folds[0]) is State
            else self._of_sums(folds, region)
        )
        return self.of(factor, region) * mean

    def _of_an_exponential(self, value: Value, random: list[Any], region: Region) -> Value | None:
        """The exponential of a sum of independent terms is a product, and so is its mean."""
        if not (random and type(random[0]) is Total and len(set(map(_fold_of, random))) == 1):
            return None
        factor, exponent = _as_an_exponential(value)
        if support_of(factor) & self._bit:
            return None
        parts, count = self._polynomial(exponent, random, region), random[0].count
        inside, index = typical(count, region)
        if inside is None or any(
            sum(k for _, k in powers) > 1 or x.support & self._bit
            for powers, x in ((a, node_of(b)) for a, b in parts.items())
        ):
            return None
        term = terms.total(share * powers[0][0].at(index) for powers, share in parts.items() if powers)
        self._require_fresh(_draws_in([term]), index)
        scale, own = _as_an_exponential(self._apart(exp(term), inside))
        return (
            factor
            * exp(parts.get((), ZERO) + summed(own, index.index, count, self.needs))
            * (ONE if node_of(scale) is node_of(ONE) else multiplied(scale, index.index, count))
        )

    def _of_sums(self, sums: list[Total], region: Region) -> Value:
        """Terms at different indices are independent, so the mean of a product is a sum of products of cumulants."""
        inside, index = typical(sums[0].count, region)
        if inside is None:
            return ZERO
        if len(sums) > MOST_SUMS:
            raise NoRule(f"the mean of a product of more than {MOST_SUMS} random sums")
        self._require_fresh(_draws_in([each.at(index) for each in sums]), index)

        def cumulant(block: list[Total]) -> Value:
            def mean(part: list[Total]) -> Value:
                return self._apart(math.prod((each.at(index) for each in part), start=ONE), inside)

            own = terms.total(
                math.prod(map(mean, parts), start=ONE)
                * ((-1) ** (len(parts) - 1) * math.factorial(len(parts) - 1))
                for parts in partitions(block)
            )
            return summed(own, index.index, sums[0].count, self.needs)

        return terms.total(math.prod(map(cumulant, blocks), start=ONE) for blocks in partitions(sums))

    def _of_a_loop(self, value: Value, states: list[State], region: Region) -> Value:
        """The means of monomials in what it carries follow a recurrence of their own, if there are few of them."""
        recurrence, count = states[0].recurrence, states[0].count
        if (kept := invariants_of(recurrence, count, region, self._reasoner)) is None:
            raise NoRule(
                "the mean of a random loop, until each step is shown to exist and to keep its invariants"
            )
        # One that names a draw would bring it into every step, where it would pass for a fresh one.
        sure = [truth for truth in kept if not support_of(truth) & self._bit]
        inside, number, carried = at_any_step(recurrence, count, region)
        start = list(map(plain, recurrence.start))
        target = replaced(value, {state: carried[state.entry] for state in states})
        at_first = dict(zip((own.index for own in carried), start, strict=True))
        # The invariants are true one step further than the last step begins.
        inside, to_the_end = (
            own and own.assuming(*(recurrence.at(truth, number, carried) for truth in sure))
            for own in (inside, at_any_step(recurrence, count + 1, region)[0])
        )
        if inside is None or to_the_end is None:
            return self.of(substituted(target, at_first), region)
        step = dict(zip(at_first, recurrence.stepped(number, carried), strict=True)) | {
            number.index: number + 1
        }
        fresh = _draws_in(list(step.values()))
        self._require_fresh(fresh, number)
        if any(one.may_share_bits(other) for one in fresh for other in _draws_in(start)):
            raise NoRule(SHARED_BITS)

        names: dict[Powers, int] = {}
        bound = unused(MOST_MOMENTS, support_of(value))

        def in_moments(value: Value, *, is_a_step: bool) -> Value:
            value, known = without_linear_equations(value, inside if is_a_step else to_the_end)
            if is_a_step and known:
                own = Expectation(self._root, self._reasoner, support_of_all(carried))
                value = own.finite_mean(value, known)
                # Each gets its moments too, and so is shown by the same induction to have a finite mean.
                for tail in (tail for tail in own.tails if not tail.support & self._bit):
                    named(tail, known)
            return named(value, known or to_the_end)

        def named(value: Value, region: Region) -> Value:
            parts = self._polynomial(value, carried, region)
            if len(names.keys() | parts.keys()) >= MOST_MOMENTS:
                raise NoRule("the mean of a random loop whose moments each need higher ones")
            return terms.total(
                factor * (variable(names.setdefault(powers, bound[len(names)])) if powers else ONE)
                for powers, factor in parts.items()
            )

        wanted = in_moments(target, is_a_step=False)
        steps: list[Value] = []
        while len(steps) < len(names):
            steps.append(
                in_moments(substituted(terms.product(list(names)[len(steps)]), step), is_a_step=True)
            )
        first = tuple(self.of(substituted(terms.product(powers), at_first), region) for powers in names)
        moments = Recurrence(
            (number.index, *names.values()), first, tuple(steps), all_of(map(definedness, steps))
        )
        last = moments.made().after(count)
        return substituted(wanted, {number.index: count, **dict(zip(names.values(), last, strict=False))})

    def _apart(self, value: Value, region: Region) -> Value:
        """In a region with variables of its own, which no need may carry out of it."""
        return Expectation(self._root, self._reasoner).finite_mean(value, region)

    def finite_mean(self, value: Value, region: Region) -> Value:
        mean = self.of(value, region)
        if not self._reasoner.lemma(all_of([*self.needs, definedness(mean)]), region, thorough=True):
            raise NoRule("a mean that was not shown to be finite at every step")
        return mean

    @staticmethod
    def _require_fresh(draws: list[Draw], index: Any) -> None:
        """No draw at one value of the index may share its bits with a draw at another."""
        if not all(_is_fresh(one, other, index) for one, other in itertools.product(draws, repeat=2)):
            raise NoRule(
                "draws that may use one key at two steps. Split the key at each step, or fold the step's number in"
            )


def _as_an_exponential(value: Value) -> tuple[Value, Value]:
    """A factor and an exponent."""
    constant, parts = terms.linear_form(value)
    powers = terms.powers_of(next(iter(parts))) if len(parts) == 1 and not constant else {}
    exponent = terms.combination((base.argument, fmpq(k)) for base, k in powers.items() if is_call(base, EXP))
    return terms.product(
        [(value, 1), *((base, -k) for base, k in powers.items() if is_call(base, EXP))]
    ), exponent


def _fold_of(node: Any) -> Any:
    """It is the same for the entries of one loop after one count, and for sums of one length."""
    return node.recurrence if type(node) is State else type(node), node.children[0]


def _is_fresh(one: Draw, other: Draw, index: Any) -> bool:
    def counts(number: Value) -> bool:
        return type(plain(plain(number) - index)) is fmpq

    if counts(one.place) and node_of(one.place) is node_of(other.place):
        return True
    (unknown,) = unused(1, one.support | other.support)
    if not one.may_share_bits(substituted(other, {index.index: variable(unknown)})):
        return True
    for at, (turn, same) in enumerate(zip(one.key.turns, other.key.turns, strict=False)):
        # A number that is the same at every step, such as an outer loop's, tells no two steps apart.
        if turn == same and not (turn.pattern or turn.number.support & index.support):
            continue
        if turn != same or (turn.number.support and not counts(turn.number)):
            return False
        if turn.number.support:
            # What follows a repeated pattern must not begin another.
            rests = [
                key.turns[at + 1 :][: len(turn.pattern)] for each in (one, other) for key in each.sources
            ]
            return not turn.pattern or all(
                not any(x.number.support or x.pattern for x in rest)
                and tuple(plain(x.number).p % 2**32 for x in rest)
                != tuple(own % 2**32 for own in turn.pattern)
                for rest in rests
            )
    return False


def _draws_in(roots: Sequence[Any]) -> list[Draw]:
    """Those inside sums and loops too."""

    def inside(node: Any) -> Iterator[Any]:
        yield from node.children
        if type(node) is State:
            yield from map(node_of, (*node.recurrence.start, *node.recurrence.step))
        elif isinstance(node, Binder):
            yield node_of(node.body)

    return [node for node in walk(roots, inside) if type(node) is Draw]
