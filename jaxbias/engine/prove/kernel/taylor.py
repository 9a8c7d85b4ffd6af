"""Lower bounds from a function's derivatives. Their error falls as the square, or the cube, of a box's width."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.prove.kernel.advice import Tactics, finite_floats
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.intervals import ALL_REALS, Interval, contracted, middle, point
from jaxbias.engine.prove.kernel.nodes import every, walk
from jaxbias.engine.prove.kernel.terms import Value, derivative

HALF = point(0.5)


class Jet(NamedTuple):
    """A function on some boxes, which are the last axis. What is not known on a box is all the reals."""

    value: Interval
    """At the centre, as is `slopes`."""
    slopes: Interval
    gradient: Interval
    hessian: Interval | None
    """At a step d from the centre, the function is value + slopes·d + dᵀHd/2 for some H in it."""
    bends: Any = np.inf
    """No second derivative along a variable is above this."""

    def less(self, other: "Jet", multiple: np.ndarray) -> "Jet":
        parts = (
            own and theirs and own - theirs * point(multiple)
            for own, theirs in zip(self[:4], other[:4], strict=True)
        )
        return Jet(*parts)  # type: ignore[arg-type]

    def take(self, boxes: np.ndarray) -> "Jet":
        return Jet(*(part and part.at(np.s_[..., boxes]) for part in self[:4]))  # type: ignore[arg-type]

    def by_mean_value(self, steps: Interval) -> Interval:
        return self.value + (self.gradient * steps).summed()

    def by_second_order(self, steps: Interval, tactics: Tactics) -> Any:
        """For any L and w, dᵀHd/2 ≥ w·Lᵀd − |w|²/2 + dᵀ(H − LLᵀ)d/2. So the convex part costs nothing."""
        if self.hessian is None:
            return -np.inf
        radii, diagonal = np.maximum(-steps.low, steps.high), np.eye(len(steps.low), dtype=bool)[..., None]
        guess = np.where(diagonal, self.hessian.low, middle(*self.hessian))
        factor = finite_floats(tactics.convex_part(guess, radii), guess.shape)
        image = finite_floats(tactics.lowest_step(middle(*self.slopes), factor, radii), radii.shape)
        linear = self.slopes + contracted("ikb,kb->ib", factor, image)
        rest = self.hessian - contracted("ikb,jkb->ijb", factor, factor)
        worst = np.where(diagonal, np.maximum(-rest.low, 0), np.maximum(-rest.low, rest.high))
        loss = contracted("ib,ib->b", contracted("ijb,jb->ib", worst, radii).high, radii)
        loss += contracted("kb,kb->b", image, image)
        return (self.value + (linear * steps).summed() - loss.scaled(HALF)).low


class Expansion:
    def __init__(self, value: Value, indices: Sequence[int], *, second_order: bool) -> None:
        self.value, self.gradient = value, [derivative(value, index) for index in indices]
        self.hessian: list[list[Value]] = []
        for row, slope in enumerate(self.gradient if second_order else ()):
            before = [self.hessian[column][row] for column in range(row)]
            self.hessian.append([*before, *(derivative(slope, index) for index in indices[row:])])

    @property
    def size(self) -> int:
        return len(walk(self.terms))

    @property
    def terms(self) -> list[Value]:
        return [self.value, *self.gradient, *(entry for row in self.hessian for entry in row)]

    def jet(self, boxes: Enclosures, centres: Enclosures, steps: Interval) -> Jet:
        """`steps` is each box less its centre."""
        steady = boxes.is_steady(self.value)
        value, slopes = centres.stacked([self.value]).at(0), centres.stacked(self.gradient)
        gradient, hessian = boxes.stacked(self.gradient).where(steady, ALL_REALS), self.curvature(boxes)
        if hessian is not None:
            near = slopes + (hessian * steps.at(np.s_[:, None])).summed()
            gradient = gradient.within(near).where(self._is_smooth(boxes), gradient)
        smooth = self._is_smooth(boxes)
        bends = np.einsum("iib->ib", hessian.high) if hessian else np.inf
        return Jet(value.where(steady, ALL_REALS), slopes.where(smooth, gradient), gradient, hessian, bends)

    def curvature(self, boxes: Enclosures) -> Interval | None:
        if not self.hessian:
            return None
        rows = [boxes.stacked(row) for row in self.hessian]
        return Interval(*map(np.array, zip(*rows, strict=True))).where(self._is_smooth(boxes), ALL_REALS)

    def _is_smooth(self, boxes: Enclosures) -> Any:
        return every(map(boxes.is_steady, [self.value, *self.gradient]))


def is_convex(hessian: Interval) -> bool:
    """Whether every matrix in it is LLᵀ, plus a matrix whose diagonal outweighs the rest of each row."""
    sizes = np.diag(hessian.low)
    if not (np.isfinite(hessian).all() and (sizes > 0).all()):
        return False
    scale = point(1 / np.sqrt(sizes))
    scaled = hessian * scale.at(np.s_[:, None]) * scale.at(np.s_[None])
    values, vectors = np.linalg.eigh(middle(*scaled))
    factor = vectors * np.sqrt(np.maximum(values - values[0] * (1 - 1e-9), 0))
    rest = scaled - contracted("ik,jk->ij", factor, factor)
    others = point(np.maximum(-rest.low, rest.high) * ~np.eye(len(sizes), dtype=bool))
    return bool((np.diag(rest.low) >= others.summed().high).all())
