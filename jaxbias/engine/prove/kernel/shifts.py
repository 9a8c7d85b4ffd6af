"""A polynomial written out afresh around the centre of each box. In several variables that is far tighter, and quicker,
than intervals on its derivatives."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel.algebra import Algebra
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.budget import TooLarge
from jaxbias.engine.prove.kernel.fractions import nearest_float
from jaxbias.engine.prove.kernel.intervals import EPSILON, Interval, point
from jaxbias.engine.prove.kernel.ratios import monomials
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.taylor import Jet
from jaxbias.engine.prove.kernel.terms import Value, node_of

MOST_MONOMIALS, HIGHEST_DEGREE = 2_000, 12
# Within these sizes nothing overflows, and all that underflows comes to less than UNDERFLOW.
LARGEST_END, LARGEST_COEFFICIENT, LEAST_RADIUS, UNDERFLOW = 1e6, 1e30, 1e-20, 1e-150

Exponents = tuple[int, ...]


class Shifts:
    def __init__(self, coefficients: Mapping[Exponents, fmpq], indices: Sequence[int]) -> None:
        count, self._indices = len(indices), indices
        pairs = itertools.combinations_with_replacement(range(count, -1, -1), 2)
        first = [tuple(pair.count(at) for at in range(count)) for pair in pairs]
        below = dict.fromkeys([*first, *(part for own in coefficients for part in _divisors(own))])
        places, self._exponents = {own: at for at, own in enumerate(below)}, np.array(list(below))
        self.size = len(places)
        if self.size > MOST_MONOMIALS:
            raise TooLarge
        self._shift = np.zeros((self.size, self.size))
        for own, coefficient in coefficients.items():
            for part in _divisors(own):
                rest = tuple(a - b for a, b in zip(own, part, strict=True))
                self._shift[places[part], places[rest]] = nearest_float(
                    coefficient * math.prod(map(math.comb, own, part))
                )
        unit = np.eye(count, dtype=int)
        self._linear = [places[tuple(row)] for row in unit]
        self._quadratic = np.array([[places[tuple(a + b)] for a in unit] for b in unit])
        # A sum of n products is off by at most n·ε/2 of the sum of their sizes, in whatever order it is added.
        self._rounding = (self.size + 2 * HIGHEST_DEGREE + count + 16) * EPSILON

    @classmethod
    def of(cls, value: Value, indices: Sequence[int], region: Region) -> "Shifts | None":
        """None unless it is a polynomial of a moderate size in these variables."""
        moderate = np.abs([region.low[indices], region.high[indices]]).max() <= LARGEST_END
        if not (
            moderate
            and node_of(value).is_polynomial
            and node_of(value).support & ~sum(1 << at for at in indices) == 0
        ):
            return None
        try:
            algebra = Algebra(region)
            ((top, _),) = algebra.ratios_of([value])
            if top.total_degree() > HIGHEST_DEGREE or len(top) > MOST_MONOMIALS:
                return None
            found = [
                ({algebra.atoms[at].index: k for at, k in powers}, share) for powers, share in monomials(top)
            ]
            if not all(
                1 / LARGEST_COEFFICIENT < abs(nearest_float(share)) < LARGEST_COEFFICIENT
                for _, share in found
            ):
                return None
            return cls(
                {tuple(powers.get(at, 0) for at in indices): share for powers, share in found}, indices
            )
        except TooLarge:
            return None

    def jet(self, boxes: Enclosures, centres: Enclosures, steps: Interval) -> Jet:
        """A higher monomial in the steps d is at most a weighted mean of the (dᵢ/rᵢ)², times its value at the radii r.

        So it widens the diagonal of the Hessian, and nothing else.
        """
        powers, exponents = self._monomials(centres.sides.low[self._indices]), self._exponents.T
        middle, error = (
            self._shift @ powers,
            self._grown(np.abs(self._shift) @ np.abs(powers) * self._rounding),
        )
        found = point(middle) + Interval(-error, error)
        radii = np.maximum(np.maximum(-steps.low, steps.high), LEAST_RADIUS)
        degrees, scales, is_even = (
            exponents.sum(axis=0),
            self._monomials(radii),
            ~(exponents % 2).any(axis=0)[:, None],
        )
        sizes = np.maximum(-found.low, found.high) * scales

        down, up = (np.where(is_even, np.maximum(end, 0) * scales, sizes) for end in (-found.low, found.high))
        shares = 2 * exponents / np.maximum(degrees, 1) * (degrees > 2)
        widening = Interval(-self._grown(shares @ down / radii**2), self._grown(shares @ up / radii**2))
        slope_change = self._grown(exponents * (degrees > 1) @ sizes / radii)
        bend_change = self._grown(exponents * (exponents - 1) * (degrees > 2) @ sizes / radii**2)

        slopes, squares = found.at(self._linear), found.at(np.diag(self._quadratic)).scaled(point(2.0))
        diagonal = np.eye(len(radii), dtype=bool)[..., None]
        hessian = (squares + widening).at(np.s_[:, None]).where(diagonal, found.at(self._quadratic))
        bends = (squares + point(bend_change)).high
        return Jet(found.at(0), slopes, slopes + Interval(-slope_change, slope_change), hessian, bends)

    def _monomials(self, values: np.ndarray) -> np.ndarray:
        found = np.ones((self.size, values.shape[1]))
        for own, exponents in zip(values, self._exponents.T, strict=True):
            found *= np.cumprod([np.ones_like(own), *[own] * exponents.max()], axis=0)[exponents]
        return found

    def _grown(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * (1 + self._rounding) + UNDERFLOW


def _divisors(exponents: Exponents) -> "itertools.product[Exponents]":
    return itertools.product(*(range(k + 1) for k in exponents))
