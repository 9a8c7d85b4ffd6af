"""Terms as ratios of polynomials in their atoms: the variables, and each exp, log, root or case.

Equal ratios mean equal terms. Where a term is defined, so are its atoms, and its denominator is not 0.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any

from flint import fmpq

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.conditions import Signs
from jaxbias.engine.prove.kernel.functions import COS, ERFC, EXP, LOG, SIN, Call, is_call, real_power
from jaxbias.engine.prove.kernel.nodes import Node, walk
from jaxbias.engine.prove.kernel.ratios import Polynomial, Ratio, Ring, monomials
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ONE, Product, Sum, Value, node_of, plain, powers_of

MOST_ATOMS, SMALLEST_SHARED = 1024, 64
MOST_TERMS_IN_AN_ARGUMENT, MOST_TERMS_IN_A_DIVISOR = 512, 3
# exp(kx) is the kth power of exp(x), and likewise for an angle and a root, up to these k.
HIGHEST_POWER, HIGHEST_MULTIPLE, HIGHEST_ROOT = 2048, 8, 12
LARGEST_FACTORED_BITS = 64


class Coarse(IntEnum):
    """What is taken for an atom as it stands. That loses identities, but keeps ranges, and the polynomials small."""

    NOT, CALLS, RECIPROCALS = range(3)


class _Full(Exception):
    """The ring has no generator left."""


class Algebra:
    def __init__(self, region: Region, coarse: Coarse = Coarse.NOT) -> None:
        self.region, self._coarse = region, coarse
        self._units: dict[tuple[Any, Node], tuple[fmpq, fmpq]] = {}
        """For a monomial under exp or in an angle: the share that is its atom, and the largest share seen."""
        self._size = 0

    @classmethod
    def suited_to(cls, values: Sequence[Value], region: Region, coarse: Coarse) -> "Algebra":
        """Large terms share the region's, which knows most of their parts already."""
        if len(walk(values)) < SMALLEST_SHARED:
            return cls(region, coarse)
        return region.memory.setdefault((cls, coarse), cls(region, coarse))

    def ratios_of(self, values: Sequence[Value]) -> list[Ratio]:
        """In one ring. Ratios from an earlier call may be in another."""
        leaves = [node for node in walk(values, _opened) if type(node) not in (Sum, Product)]
        size = len(leaves) + sum(type(node) is Call for node in leaves) + 4
        is_fresh = not len(leaves) < self._size <= 4 * size
        while True:
            if is_fresh:
                self._start(size)
            try:
                self._stale = False
                ratios = [self.reduced(self._ratio(value)) for value in values]
                if not self._stale:
                    return ratios
            except _Full:
                size = 2 * size if is_fresh else size + size // 2
            is_fresh = True

    def term_of(self, polynomial: Polynomial) -> Value:
        return terms.combination((self.monomial(powers), share) for powers, share in monomials(polynomial))

    def monomial(self, powers: Iterable[tuple[int, int]]) -> Value:
        """Its exponentials become one, which keeps it in range."""
        self.region.budget.check()
        atoms = [(self.atoms[index], k) for index, k in powers]
        exponent = terms.combination((atom.argument, fmpq(k)) for atom, k in atoms if is_call(atom, EXP))
        return terms.product(
            [(EXP(exponent), 1), *((atom, k) for atom, k in atoms if not is_call(atom, EXP))]
        )

    def term_of_ratio(self, ratio: Ratio) -> Value:
        return terms.divide(*map(self.term_of, ratio))

    def reduced(self, ratio: Ratio) -> Ratio:
        """With the square of a root written as what is under it, and cos² as 1 − sin²."""
        for index, (degree, value) in sorted(self.relations.items(), reverse=True):
            if any(polynomial.degrees()[index] >= degree for polynomial in ratio):
                top, bottom = (self._lowered(polynomial, index, degree, value) for polynomial in ratio)
                ratio = self.ring.product([(top, 1), (bottom, -1)])
        return ratio

    def _lowered(self, polynomial: Polynomial, index: int, degree: int, value: Ratio) -> Ratio:
        ring = self.ring
        return ring.total(
            ring.product(
                [(Ratio(part * ring.generators[index] ** (k % degree), ring.one), 1), (value, k // degree)]
            )
            for k, part in enumerate(ring.by_power(polynomial, index))
        )

    def _start(self, size: int) -> None:
        if size > MOST_ATOMS:
            raise TooLarge(f"it has more than {MOST_ATOMS:,} atoms")
        self._size, self.ring = size, Ring(size, self.region.budget)
        self.atoms: list[Any] = []
        self.arguments: dict[int, Ratio] = {}
        """Of the atoms that are calls."""
        self.relations: dict[int, tuple[int, Ratio]] = {}
        """A power of an atom, and what that equals."""
        self._places: dict[Node, int] = {}
        self._found: dict[Node, Ratio] = {}
        self._monomials: dict[Any, tuple[Node, Polynomial]] = {}

    def _ratio(self, value: Value) -> Ratio:
        if type(value) is fmpq:
            return self.ring.constant(value)
        if value.is_polynomial and value.height > 2 and value not in self._found:
            self._found[value] = Ratio(self._from_the_top(value), self.ring.one)
        return self._below(value)

    def _below(self, root: Node) -> Ratio:
        for node in walk([root], lambda node: () if node in self._found else self._operands(node)):
            if node not in self._found:
                self.region.budget.check()
                self._found[node] = self._of_node(node)
        return self._found[root]

    def _operands(self, node: Any) -> Iterable[Node]:
        if type(node) not in (Sum, Product):
            return () if self._coarse else _opened(node)
        parts = node.parts if type(node) is Sum else [node]
        return (
            base
            for part in parts
            for base, k in powers_of(part).items()
            if k > 0 or self._coarse < Coarse.RECIPROCALS
        )

    def _product(self, powers: Iterable[tuple[Any, int]]) -> Ratio:
        return self.ring.product(
            (self._reciprocal(base), -k)
            if k < 0 and self._coarse == Coarse.RECIPROCALS
            else (self._found[base], k)
            for base, k in powers
        )

    def _of_sum(self, node: Sum) -> Ratio:
        """Sums that several parts have as factors are multiplied in once."""
        ring, groups = self.ring, defaultdict(list)
        for part, share in node.parts.items():
            own = self._product((base, k) for base, k in powers_of(part).items() if type(base) is not Sum)
            shared = sorted(
                (pair for pair in powers_of(part).items() if type(pair[0]) is Sum),
                key=lambda pair: pair[0].serial,
            )
            groups[tuple(shared)].append(Ratio(own.top * share, own.bottom))
        parts = (
            ring.product([(ring.total(own), 1), (self._product(shared), 1)]) for shared, own in groups.items()
        )
        return ring.total([ring.constant(node.constant), *parts])

    def _reciprocal(self, base: Value) -> Ratio:
        """Often a row is divided by its own sum, which is 1."""
        node = node_of(terms.power(base, -1))
        if node not in self._found:
            top, bottom = Algebra(self.region).ratios_of([node])[0]
            is_constant = top.is_constant() and bottom.is_one()
            self._found[node] = (
                self.ring.constant(top.leading_coefficient()) if is_constant else self._generator(node)
            )
        return self._found[node]

    def _of_node(self, node: Any) -> Ratio:
        found = self._found
        if type(node) is Sum:
            return self._of_sum(node)
        if type(node) is Product:
            return self._product(node.powers.items())
        if type(node) is not Call or self._coarse:
            return self._atom(node)
        argument = self.reduced(found[node.children[0]])
        if len(argument.top) + len(argument.bottom) > MOST_TERMS_IN_AN_ARGUMENT:
            return self._atom(node, argument)
        if node.function.exponent is not None:
            return self._root(argument, node.function.exponent)
        special: dict[Any, Callable[[Ratio], Ratio]] = {
            EXP: self._exp,
            LOG: self._log,
            SIN: lambda angle: self._sine_and_cosine(angle)[0],
            COS: lambda angle: self._sine_and_cosine(angle)[1],
            ERFC: self._erfc,
        }
        if node.function in special:
            return special[node.function](argument)
        folded = node.rebuilt([self.term_of_ratio(argument)])
        return self._atom(folded, argument) if is_call(folded, node.function) else self._ratio(folded)

    def _from_the_top(self, root: Any) -> Polynomial:
        """Carries a weight down to each node, as reverse-mode differentiation does.

        A chain of matrices is then multiplied from the end that is summed over, where its entries stay small.
        """
        ring, result = self.ring, 0 * self.ring.one
        weights, waiting = {root: ring.one}, [(0, root)]
        while waiting:
            node = heapq.heappop(waiting)[1]
            weight, tallest = weights.pop(node), max(node.children, key=lambda c: c.height, default=node)
            if type(node) is Sum:
                result, shares = (
                    result + weight * node.constant,
                    [(c, weight * s) for c, s in node.parts.items()],
                )
            elif type(node) is Product and node.powers[tallest] == 1 and tallest.height > 2:
                others = ((self._below(base), k) for base, k in node.powers.items() if base is not tallest)
                shares = [(tallest, ring.times(weight, ring.product(others).top))]
            else:
                result, shares = result + ring.times(weight, self._below(node).top), []
            for child, share in shares:
                if child not in weights:
                    heapq.heappush(waiting, (-child.serial, child))
                weights[child] = weights[child] + share if child in weights else share
        return result

    def _atom(self, value: Value, argument: Ratio | None = None) -> Ratio:
        if type(value) in (fmpq, Sum, Product):
            return self._ratio(value)
        return self._generator(value, argument)

    def _generator(self, value: Value, argument: Ratio | None = None) -> Ratio:
        if value not in self._places:
            if len(self.atoms) == self._size:
                raise _Full
            self._places[value] = len(self.atoms)
            self.atoms.append(value)
        if argument is not None:
            self.arguments[self._places[value]] = argument
        return Ratio(self.ring.generators[self._places[value]], self.ring.one)

    def _multiples(self, argument: Ratio, kind: Any, highest: int) -> list[tuple[Value, Ratio, int]]:
        """An argument as a sum of whole multiples of monomials: each as a term and as a ratio, and its multiple."""
        found, bottom = [], node_of(self.term_of(argument.bottom))
        for powers, share in monomials(argument.top):
            if (powers, bottom) not in self._monomials:
                top = math.prod(
                    (self.ring.generators[index] ** k for index, k in powers), start=self.ring.one
                )
                self._monomials[powers, bottom] = (
                    node_of(terms.divide(self.monomial(powers), plain(bottom))),
                    top,
                )
            monomial, top = self._monomials[powers, bottom]
            key = kind, monomial
            unit, largest = self._units.get(key, (abs(share), abs(share)))
            finer, largest = unit.gcd(share), max(largest, abs(share))
            if largest <= highest * finer:
                self._units[key], self._stale = (finer, largest), self._stale or finer != unit
            else:
                finer = abs(share)
            found.append(
                (plain(monomial) * finer, Ratio(top * finer, argument.bottom), int((share / finer).p))
            )
        return found

    def _exp(self, argument: Ratio) -> Ratio:
        if (
            1 < len(argument.bottom) <= MOST_TERMS_IN_A_DIVISOR
            and (parts := divmod(argument.top, argument.bottom))[0]
        ):
            # With its whole part taken out, a fraction has one form.
            whole, rest = Ratio(parts[0], self.ring.one), Ratio(parts[1], argument.bottom)
            return self.ring.product((self._exp(part), 1) for part in (whole, rest))
        factors = []
        for term, ratio, multiple in self._multiples(argument, EXP, HIGHEST_POWER):
            part, share = next(iter(terms.linear_form(term)[1].items()), (term, ONE))
            if (
                is_call(part, LOG)
                and share.q <= HIGHEST_ROOT
                and self._places.get(part, -1) in self.arguments
            ):
                factors.append((self._root(self.arguments[self._places[part]], share * multiple), 1))
            else:
                factors.append((self._atom(EXP(term), ratio), multiple))
        return self.ring.product(factors)

    def _log(self, argument: Ratio) -> Ratio:
        """The logarithm of a product is a sum, as far as the factors' signs are known."""
        ring, parts, rest = self.ring, [], []
        for polynomial, side in zip(argument, (1, -1), strict=True):
            content, factors = ring.factored(polynomial)
            if not content:
                raise TooLarge("it takes the logarithm of 0")
            rest.append((ring.constant(1 if content > 0 else -1), 1))
            for whole, up in ((abs(content.p), side), (content.q, -side)):
                primes = whole.factor() if whole.bit_length() <= LARGEST_FACTORED_BITS else [(whole, 1)]
                parts += [(self._atom(LOG(fmpq(prime)), ring.constant(prime)), up * k) for prime, k in primes]
            for factor, k in factors:
                signs = self.region.signs_of(node_of(self.term_of(factor)))
                sign = (
                    1 if signs.within(Signs.NOT_NEGATIVE) else -1 if signs.within(Signs.NOT_POSITIVE) else 0
                )
                rest.append((ring.constant(sign) if sign else Ratio(factor, ring.one), side * k))
                parts += [(self._plain_log(Ratio(sign * factor, ring.one)), side * k)] if sign else []
        parts.append((self._plain_log(ring.product(rest)), 1))
        return ring.total(Ratio(top * k, bottom) for (top, bottom), k in parts)

    def _plain_log(self, argument: Ratio) -> Ratio:
        term = self.term_of_ratio(argument)
        if is_call(term, EXP) and self._places.get(term) in self.arguments:
            return self.arguments[self._places[term]]
        return self._atom(LOG(term), argument)

    def _root(self, argument: Ratio, exponent: fmpq) -> Ratio:
        if exponent.q == 1:
            return self.ring.product([(argument, int(exponent.p))])
        top, bottom = argument
        size = abs(top.leading_coefficient()) if len(top) == 1 and bottom.is_one() else ONE
        if size != 1 and not top.is_constant():
            parts = self.ring.constant(size), Ratio(top / size, bottom)
            return self.ring.product((self._root(part, exponent), 1) for part in parts)
        if (
            top.is_constant()
            and bottom.is_one()
            and top.leading_coefficient() > 0
            and size.height_bits() <= LARGEST_FACTORED_BITS
        ):
            primes = [*size.p.factor(), *((prime, -k) for prime, k in size.q.factor())]
            if [k for _, k in primes] != [1]:
                return self.ring.product(
                    (self._root(self.ring.constant(prime), exponent), k) for prime, k in primes
                )
        base = self.term_of_ratio(argument)
        if exponent.q > HIGHEST_ROOT:
            return self.ring.product(
                [(self._atom(real_power(base, abs(exponent)), argument), 1 if exponent > 0 else -1)]
            )
        root = real_power(base, fmpq(1, exponent.q))
        atom = self._atom(root, argument)
        if type(root) is Call:
            self.relations[self._places[root]] = int(exponent.q), argument
        return self.ring.product([(atom, int(exponent.p))])

    def _sine_and_cosine(self, angle: Ratio) -> tuple[Ratio, Ratio]:
        ring, multiples = self.ring, self._multiples(angle, SIN, HIGHEST_MULTIPLE)
        sine, cosine = 0 * ring.one, ring.one
        for term, _, multiple in multiples:
            s, c = (self._atom(function(term)).top for function in (SIN, COS))
            self.relations[self._places[COS(term)]] = 2, Ratio(1 - s * s, ring.one)
            s = s if multiple > 0 else -s
            for _ in range(abs(multiple)):
                sine, cosine = (
                    ring.times(sine, c) + ring.times(cosine, s),
                    ring.times(cosine, c) - ring.times(sine, s),
                )
        return Ratio(sine, ring.one), Ratio(cosine, ring.one)

    def _erfc(self, argument: Ratio) -> Ratio:
        """erfc(−x) = 2 − erfc(x). The side that is kept is the one with the tail, where intervals are sharp."""
        term = self.term_of_ratio(argument)
        if not self.region.signs_of(node_of(term)).within(Signs.NOT_POSITIVE):
            return self._atom(ERFC(term), argument)
        return Ratio(2 - self._atom(ERFC(-term), Ratio(-argument.top, argument.bottom)).top, self.ring.one)


def simplest(value: Value, region: Region) -> Value:
    """The same term, with all that cancels taken out."""
    algebra = Algebra(region)
    return algebra.term_of_ratio(algebra.ratios_of([value])[0])


def _opened(node: Node) -> Sequence[Node]:
    return () if node.is_kink else node.children
