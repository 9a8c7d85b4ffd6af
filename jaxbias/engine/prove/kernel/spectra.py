"""Eigenvalues of symmetric matrices, and singular values, known by the facts that define them.

The prover knows that they are in order, that they and their squares and cubes add up to traces, and that the
extreme ones bound xᵀAx or |Ax|² and are attained. With two columns it also has their closed form.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from flint import arb, fmpq_mat

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.functions import sqrt
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import interned, outside_the_opaque, support_of, variables_in
from jaxbias.engine.prove.kernel.opaque import Opaque, definedness, support_of_all
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import HALF, ONE, Value, node_of, plain, variable

LARGEST_MATRIX, MOST_VECTORS, HIGHEST_POWER = 8, 12, 3


class Eigenvalue(Opaque):
    """Of a symmetric A, or if `is_of_gram`, of AᵀA. `rank` is 0 for the largest. Its children are A's entries."""

    def __init__(self, shape: tuple[int, int], rank: int, is_of_gram: bool, children: Sequence[Any]) -> None:
        super().__init__(children)
        self.shape, self.rank, self.is_of_gram = shape, rank, is_of_gram

    @property
    def matrix(self) -> np.ndarray:
        return np.array(list(map(plain, self.children)), object).reshape(self.shape)

    @property
    def siblings(self) -> list[Value]:
        return _eigenvalues(self.matrix, self.is_of_gram)

    def form(self, vector: np.ndarray) -> Value:
        """xᵀAx or |Ax|². Over unit vectors, its extremes are the extreme eigenvalues."""
        image = self.matrix @ vector
        return (image if self.is_of_gram else vector) @ image

    def is_at_least(self, other: Value) -> bool:
        return type(other) is Eigenvalue and other in self.siblings[self.rank :]

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return _eigenvalues(np.array(children, object).reshape(self.shape), self.is_of_gram)[self.rank]

    def ball(self, children: Sequence[arb]) -> arb:
        """That of the midpoints is a root of an exact polynomial. By Weyl, the radii move it by at most their sum."""
        matrix = np.array(children, object).reshape(self.shape)
        balls = list((matrix.T @ matrix if self.is_of_gram else matrix).flat)
        if not all(ball.is_finite() and abs(ball.mid().man_exp()[1]) < 2**14 for ball in balls):
            return arb.nan()
        exact = fmpq_mat(self.shape[1], self.shape[1], [ball.mid().fmpq() for ball in balls])
        polynomial: Any = ((exact + exact.transpose()) / 2).charpoly()
        roots = [root.real for root, times in polynomial.complex_roots() for _ in range(times)]
        root = sorted(roots, key=arb.mid, reverse=True)[self.rank] + arb(
            0, sum(map(arb.rad, balls), arb(0)).upper()
        )
        return root.nonnegative_part() if self.is_of_gram else root

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        size = sum((Interval(0.0, np.maximum(-each.low, each.high)) for each in children), Interval(0.0, 0.0))
        return size**2 if self.is_of_gram else Interval(-size.high, size.high)


def spectrum(matrix: np.ndarray, *, singular: bool) -> list[Value]:
    """From the largest down. Unless they are `singular` values, the matrix is symmetric."""
    values = _eigenvalues(matrix.T if matrix.shape[0] < matrix.shape[1] else matrix, singular)
    return list(map(sqrt, values)) if singular else values


def spectra_in(goal: Truth, region: Region) -> list[Eigenvalue]:
    return [node for node in outside_the_opaque([goal, *region.facts]) if type(node) is Eigenvalue]


def in_closed_form(node: Eigenvalue) -> Value | None:
    """Of a matrix with two columns."""
    if node.shape[1] != 2:
        return None
    (a, b), (_, d) = node.matrix.T @ node.matrix if node.is_of_gram else node.matrix
    return (a + d + sqrt((a - d) * (a - d) + b * b * 4) * (-1 if node.rank else 1)) * HALF


def facts_on_spectra(goal: Truth, region: Region, reasoner: Reasoner) -> Iterator[Truth]:
    """They are in order, their powers add up to traces, and the extreme ones bound the form at the vectors at hand."""
    nodes = _defined(goal, region, reasoner)
    for node in dict.fromkeys(each.siblings[0] for each in nodes):
        values, size = node.siblings, node.shape[1]
        yield from (compare(a, ">=", b) for a, b in itertools.pairwise(values))
        basis = list(np.eye(size, dtype=object) * np.array(ONE))
        yield compare(terms.total(values), "==", terms.total(map(node.form, basis)))
        if set(values) <= set(nodes):
            square = power = node.matrix.T @ node.matrix if node.is_of_gram else node.matrix
            for k in range(2, min(size, HIGHEST_POWER) + 1):
                power = power @ square
                yield compare(terms.total(value**k for value in values), "==", power.trace())
        if node.is_of_gram and node.shape[0] == size:
            pairs = zip(values, _eigenvalues(node.matrix.T, True), strict=True)
            yield from (compare(own, "==", other) for own, other in pairs if other in nodes)
        for vector in [*basis, np.full(size, ONE), *_parameters(goal, nodes, size)][:MOST_VECTORS]:
            yield from _bounds(node, vector, vector @ vector, nodes)


def at_extreme_vectors(goal: Truth, region: Region, reasoner: Reasoner) -> Iterator[Region | None]:
    """For each extreme value in the goal: with a unit vector that attains it, at which the others bound their forms."""
    nodes = _defined(goal, region, reasoner)
    for node in sorted(nodes, key=lambda each: -support_of_all(each.children).bit_count()):
        if node.rank not in (0, node.shape[1] - 1):
            continue
        inside, entries = region, []
        for at in range(node.shape[1]):
            inside, entry = inside.extended(f"v[{at}]", -1.0, 1.0)
            entries.append(entry)
        vector = np.array(entries, object)
        facts = [compare(node, "==", node.form(vector)), compare(vector @ vector, "==", 1)]
        others = [each for each in nodes if each.siblings[0] is not node.siblings[0]]
        for other in (each for each in others if each.shape[1] == len(vector)):
            facts += _bounds(other, vector, ONE, nodes)
            image = other.matrix @ vector
            for outer in (each for each in others if each.shape[1] == len(image) and each is not other):
                facts += _bounds(outer, image, image @ image, nodes)
                if outer.shape == other.shape and all(x.is_of_gram and not x.rank for x in (other, outer)):
                    # By Cauchy and Schwarz.
                    facts.append(compare(sqrt(other) * sqrt(outer), ">=", image @ (outer.matrix @ vector)))
        yield inside.assuming(all_of(facts))


def _eigenvalues(matrix: np.ndarray, is_of_gram: bool) -> list[Value]:
    if matrix.shape[1] == 1:
        return [matrix[:, 0] @ matrix[:, 0] if is_of_gram else matrix[0, 0]]
    children, shape = list(map(node_of, matrix.flat)), (len(matrix), matrix.shape[1])
    key = Eigenvalue, shape, is_of_gram, *(child.serial for child in children)
    return [
        interned((*key, rank), partial(Eigenvalue, shape, rank, is_of_gram, children))
        for rank in range(shape[1])
    ]


def _defined(goal: Truth, region: Region, reasoner: Reasoner) -> list[Eigenvalue]:
    without = region.knowing_only(fact for fact in region.facts if not fact.has_opaque)
    return [node for node in spectra_in(goal, region) if reasoner.lemma(definedness(node), without)]


def _bounds(
    node: Eigenvalue, vector: np.ndarray, length: Value, present: list[Eigenvalue]
) -> Iterator[Truth]:
    """`length` is the vector's, squared."""
    for value, how in ((node.siblings[0], ">="), (node.siblings[-1], "<=")):
        if value in present:
            yield compare(value * length, how, node.form(vector))


def _parameters(goal: Truth, nodes: list[Eigenvalue], size: int) -> Iterator[np.ndarray]:
    """Runs of variables that are in no matrix. Any vector would do, and these are likely to be the claim's own."""
    others = variables_in(support_of(goal) & ~support_of_all(nodes))
    for start in range(len(others) - size + 1):
        yield np.array(list(map(variable, others[start : start + size])), object)
