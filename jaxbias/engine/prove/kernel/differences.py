"""The sign of a polynomial by successive difference substitution (Lu Yang).

Made homogeneous, it is written for each order of its variables in their differences, again and again, until no
coefficient is negative. It may touch 0 wherever its variables are in simple ratios.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from jaxbias.engine.prove.kernel.bernstein import Span
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.conditions import Signs
from jaxbias.engine.prove.kernel.ratios import Polynomial

MOST_VARIABLES, MOST_TERMS, TRIAL_POINTS = 6, 2**15, 24

Cell = tuple[Polynomial, ...]
"""A form, and then those that are not negative at the points that matter."""


def by_differences(
    polynomial: Polynomial,
    facts: Sequence[Polynomial],
    spans: Mapping[int, Span],
    most_work: int,
    budget: Budget,
) -> Signs:
    """The facts are not negative. The work is counted in terms that are written."""
    size = len(spans) + (
        not all(map(_is_homogeneous, [polynomial, *facts])) or any(s.low or s.high for s in spans.values())
    )
    if (
        not 1 < size <= MOST_VARIABLES
        or math.comb(int(polynomial.total_degree()) + size - 1, size - 1) > MOST_TERMS
    ):
        return Signs.ANY
    ring = fmpq_mpoly_ctx.get([("d", size)])
    cells = [
        tuple(_homogeneous(each.compose(*images, ctx=ring), ring) for each in (polynomial, *facts))
        for images in _orthants(polynomial, spans, ring)
    ]
    seen = set(_signs_at_some_points(cells, size))
    for side in (side for side in (1, -1) if Signs.of(-side) not in seen):
        if found := _least_sign(
            [(side * form, *rest) for form, *rest in cells],
            ring,
            most_work,
            budget,
            is_affine=size > len(spans),
        ):
            return found if side > 0 else found.flipped
    return Signs.ANY


def _signs_at_some_points(cells: list[Cell], size: int) -> Iterator[Signs]:
    """Substitution is slow to come upon a wrong sign."""
    points = (2 ** np.random.default_rng(0).uniform(0, 8, (TRIAL_POINTS, size))).astype(int).tolist()
    for (form, *facts), point in itertools.product(cells, points):
        if all(fact(*point) >= 0 for fact in facts):
            yield Signs.of(form(*point))


def _orthants(polynomial: Polynomial, spans: Mapping[int, Span], ring: Any) -> Iterator[list[Polynomial]]:
    """Each generator as an end plus or minus a new one that is not negative, or as either sign of that."""
    ways: list[list[Polynomial]] = [[ring.constant(0)] for _ in polynomial.degrees()]
    for (index, (low, high, *_)), own in zip(spans.items(), ring.gens(), strict=False):
        ways[index] = [own + low] if low is not None else [high - own] if high is not None else [own, -own]
    return map(list, itertools.product(*ways))


def _is_homogeneous(polynomial: Polynomial) -> bool:
    return len(set(map(sum, polynomial.monoms()))) < 2


def _homogeneous(polynomial: Polynomial, ring: Any) -> Polynomial:
    """The last generator stands for 1, unless it is needed for none."""
    degree = polynomial.total_degree()
    return ring.from_dict(
        {(*own[:-1], own[-1] + degree - sum(own)): share for own, share in polynomial.terms()}
    )


def _least_sign(cells: list[Cell], ring: Any, work: int, budget: Budget, *, is_affine: bool) -> Signs | None:
    """A form is 0 at the origin, which is no point only if a generator stands for 1."""
    generators, signs = ring.gens(), Signs.POSITIVE if is_affine else Signs.NOT_NEGATIVE
    waiting, generation_of = [(cell, 0) for cell in cells], dict[bytes, int]()
    orders = [
        [sum(generators[: place + 1]) for place in order]
        for order in itertools.permutations(range(len(generators)))
    ]
    for cell, generation in waiting:
        form, *facts = cell
        if any(max(fact.coeffs(), default=0) < 0 and all(_corners(fact)) for fact in facts):
            continue
        if min(form.coeffs(), default=0) >= 0:
            signs |= Signs.POSITIVE if all(_corners(form)) else Signs.NOT_NEGATIVE
            continue
        corners = zip(*map(_corners, cell), strict=True)
        if any(value < 0 and all(other >= 0 for other in others) for value, *others in corners):
            return None
        for images in orders:
            budget.check()
            child = tuple(each.compose(*images) for each in cell)
            if (work := work - len(child[0]) - 64) < 0:
                return None
            met_in = generation_of.get(key := sha256(str(child).encode()).digest())
            if met_in is None or (facts and met_in <= generation):
                generation_of[key] = generation + 1
                waiting.append((child, generation + 1))
            elif met_in <= generation:
                # A cell may come back for ever, as the one around √2 does. Each rational point still ends at a corner,
                # so by continuity the form is not negative. But it may be 0, and facts may leave no rational point.
                signs |= Signs.ZERO
    return signs


def _corners(form: Polynomial) -> list[fmpq]:
    """Its values where one generator is 1 and the others are 0."""
    size, degree = len(form.degrees()), max(int(form.total_degree()), 0)
    return [form[tuple(degree * (at == own) for at in range(size))] for own in range(size)]
