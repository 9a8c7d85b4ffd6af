"""Eigenvalues of symmetric matrices, and singular values, known by the facts that define them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flint import arb, fmpq_mat

from jaxbias.engine.prove.kernel import terms
from jaxbias.engine.prove.kernel.conditions import Truth, all_of, compare
from jaxbias.engine.prove.kernel.functions import sqrt
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import interned, outside_the_opaque, variables_in
from jaxbias.engine.prove.kernel.opaque import Opaque, definedness, support_of_all
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import HALF, ONE, ZERO, Value, is_zero, node_of, plain, variable

LARGEST_MATRIX, MOST_VECTORS = 8, 12


class Spectral(Opaque):
    """The eigenvalue or singular value that has this `rank`, from 0 for the largest. Its children are the entries."""

    def __init__(self, shape: tuple[int, int], rank: int, is_singular: bool, children: Sequence[Any]) -> None:
        super().__init__(children)
        self.shape, self.rank, self.is_singular = shape, rank, is_singular

    @property
    def matrix(self) -> np.ndarray:
        return np.array(list(map(plain, self.children)), object).reshape(self.shape)

    @property
    def siblings(self) -> list[Value]:
        return spectrum(self.matrix, singular=self.is_singular)

    def form(self, vector: np.ndarray) -> Value:
        """xᵀAx or |Ax|². Over unit vectors, its extremes are the extreme eigenvalues, or singular values squared."""
        image = self.matrix @ vector
        return (image if self.is_singular else vector) @ image

    def squared(self, value: Value) -> Value:
        return value * value if self.is_singular else value

    def is_at_least(self, other: Value) -> bool:
        return other in self.siblings[self.rank :] if type(other) is Spectral else self.is_singular and is_zero(other)

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return spectrum(np.array(children, object).reshape(self.shape), singular=self.is_singular)[self.rank]

    def ball(self, children: Sequence[arb]) -> arb:
        """That of the midpoints is a root of an exact polynomial. By Weyl, the radii move it by at most their sum."""
        if not all(ball.is_finite() and abs(ball.mid().man_exp()[1]) < 2**14 for ball in children):
            return arb.nan()
        matrix = fmpq_mat(*self.shape, [ball.mid().fmpq() for ball in children])
        matrix = matrix.transpose() * matrix if self.is_singular else matrix
        roots = [root.real for root, times in matrix.charpoly().complex_roots() for _ in range(times)]
        root = sorted(roots, key=arb.mid, reverse=True)[self.rank]
        return (root.nonnegative_part().sqrt() if self.is_singular else root) + arb(
            0, sum(map(arb.rad, children)).upper()
        )

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        size = sum(
            (Interval(0.0, np.maximum(-each.low, each.high)) for each in children), Interval(0.0, 0.0)
        ).high
        return Interval(0.0 if self.is_singular else -size, size)


def spectrum(matrix: np.ndarray, *, singular: bool) -> list[Value]:
    """From the largest down. Unless they are `singular` values, the matrix is symmetric."""
    matrix = matrix.T if matrix.shape[0] < matrix.shape[1] else matrix
    if matrix.shape[1] == 1:
        return [sqrt(matrix[:, 0] @ matrix[:, 0]) if singular else matrix[0, 0]]
    children, shape = list(map(node_of, matrix.flat)), (len(matrix), matrix.shape[1])
    return [
        interned(
            (Spectral, shape, rank, singular, *(child.serial for child in children)),
            lambda rank=rank: Spectral(shape, rank, singular, children),  # type: ignore[misc]
        )
        for rank in range(shape[1])
    ]


def spectra_in(goal: Truth, region: Region) -> list[Spectral]:
    return [node for node in outside_the_opaque([goal, *region.facts]) if type(node) is Spectral]


def in_closed_form(node: Spectral) -> Value | None:
    """Of a matrix with two columns."""
    if node.shape[1] != 2:
        return None
    (a, b), (_, d) = node.matrix.T @ node.matrix if node.is_singular else node.matrix
    root = (a + d + sqrt((a - d) * (a - d) + b * b * 4) * (-1 if node.rank else 1)) * HALF
    return sqrt(root) if node.is_singular else root


def facts_on_spectra(goal: Truth, region: Region, reasoner: Reasoner) -> Iterator[Truth]:
    """They are in order, their sum is the trace, and the extreme ones bound the form at the vectors that are at hand."""
    nodes = spectra_in(goal, region)
    for node in dict.fromkeys(each.siblings[0] for each in nodes):
        if reasoner.lemma(
            definedness(node), region.knowing_only(f for f in region.facts if not f.has_opaque)
        ):
            values, size = node.siblings, node.shape[1]
            yield from (compare(a, ">=", b) for a, b in itertools.pairwise(values))
            basis = list(np.where(np.eye(size, dtype=bool), ONE, ZERO))
            yield compare(terms.total(map(node.squared, values)), "==", terms.total(map(node.form, basis)))
            for vector in [*basis, np.full(size, ONE), *_parameters(goal, nodes, size)][:MOST_VECTORS]:
                yield from _bounds(node, vector, vector @ vector, nodes)


def at_extreme_vectors(goal: Truth, region: Region, reasoner: Reasoner) -> Iterator[Region | None]:
    """For each extreme value in the goal: with a unit vector that attains it, at which the others bound their forms."""
    nodes = [node for node in spectra_in(goal, region) if reasoner.lemma(definedness(node), region)]
    for node in sorted(nodes, key=lambda each: -support_of_all(each.children).bit_count()):
        if node.rank not in (0, node.shape[1] - 1):
            continue
        inside, entries = region, []
        for at in range(node.shape[1]):
            inside, entry = inside.extended(f"v[{at}]", -1.0, 1.0)
            entries.append(entry)
        vector = np.array(entries, object)
        facts = [compare(node.squared(node), "==", node.form(vector)), compare(vector @ vector, "==", 1)]
        for other in (each for each in nodes if each.siblings[0] is not node.siblings[0]):
            if other.shape[1] == len(vector):
                facts += _bounds(other, vector, ONE, nodes)
                image = other.matrix @ vector
                for outer in (
                    each for each in nodes if each.shape[1] == len(image) and each not in (node, other)
                ):
                    facts += _bounds(outer, image, image @ image, nodes)
        yield inside.assuming(all_of(facts))


def _bounds(node: Spectral, vector: np.ndarray, length: Value, present: list[Spectral]) -> Iterator[Truth]:
    """`length` is the vector's, squared."""
    for value, how in ((node.siblings[0], ">="), (node.siblings[-1], "<=")):
        if value in present:
            yield compare(node.squared(value) * length, how, node.form(vector))


def _parameters(goal: Truth, nodes: list[Spectral], size: int) -> Iterator[np.ndarray]:
    """Runs of variables that are in no matrix. Any vector would do, and these are likely to be the claim's own."""
    others = variables_in(goal.support & ~support_of_all(nodes))
    for start in range(len(others) - size + 1):
        yield np.array(list(map(variable, others[start : start + size])), object)
