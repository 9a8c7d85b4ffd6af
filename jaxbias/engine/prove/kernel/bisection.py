"""Branch and bound: boxes are cut until a term has its sign on each, or until the effort is spent."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.prove.kernel.advice import finite_floats
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.conditions import Sign, Signs
from jaxbias.engine.prove.kernel.intervals import Interval, middle, point
from jaxbias.engine.prove.kernel.nodes import size_of, support_of, variables_in, walk
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.shifts import Shifts
from jaxbias.engine.prove.kernel.taylor import Expansion, Jet
from jaxbias.engine.prove.kernel.terms import Value

FEWEST_FOR_SHIFTS, MOST_VARIABLES_FOR_CURVATURE = 3, 16
MOST_TERMS_FOR_CURVATURE = 5_000
MOST_MULTIPLIERS = 4
MOST_ENDS = 2**24
NUMBERS_IN_A_BATCH = 2**23
LARGEST_BATCH, SMALLEST_GENERATION = 2**12, 48


class Boxes(NamedTuple):
    """One a column. A box may have shrunk to the face where its term is least, and still stands for its `cover`."""

    low: np.ndarray
    high: np.ndarray
    cover_low: np.ndarray
    cover_high: np.ndarray

    @classmethod
    def of(cls, region: Region) -> "Boxes":
        return cls(*(end[:, None].copy() for end in (region.low, region.high) * 2))

    @classmethod
    def joined(cls, parts: list["Boxes"]) -> "Boxes":
        return cls(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))

    @property
    def number(self) -> int:
        return self.low.shape[1]

    def take(self, columns: Any) -> "Boxes":
        return Boxes(*(array[:, columns] for array in self))

    def share_of(self, region: Region) -> float:
        """Of the region's box, by volume."""
        spread = region.low < region.high
        widths = (self.cover_high / 2 - self.cover_low / 2)[spread]
        shares = widths / (region.high / 2 - region.low / 2)[spread, None]
        return float(np.where(np.isinf(widths), 1.0, shares).prod(axis=0).sum())


class Remaining(NamedTuple):
    left: Boxes
    can_go_on: bool
    """Whether more effort could close more."""
    failure: np.ndarray | None = None
    """A point at which the term seems to lack its sign."""


class _Look(NamedTuple):
    boxes: Boxes
    weights: np.ndarray
    """How much a cut along each variable would help."""
    concave: np.ndarray
    """The variables along which the least value is at an end."""
    shrunk: np.ndarray


class Bisection:
    def __init__(self, value: Value, signs: Signs, region: Region) -> None:
        """The signs are POSITIVE, NOT_NEGATIVE or NOT_ZERO."""
        self.value, self.signs, self.region = value, signs, region
        self._facts, support = region.live_facts, support_of(value)
        for fact in self._facts * 2:
            support |= fact.support if fact.support & support or not support else 0
        self.indices = [index for index in variables_in(support) if region.low[index] < region.high[index]]
        small = size_of(value) * len(self.indices) <= MOST_TERMS_FOR_CURVATURE
        second = small and len(self.indices) <= MOST_VARIABLES_FOR_CURVATURE
        few = FEWEST_FOR_SHIFTS <= len(self.indices) <= MOST_VARIABLES_FOR_CURVATURE
        shifts = Shifts.of(value, self.indices, region) if few else None
        self._own = shifts or Expansion(value, self.indices, second_order=second)
        plain = [
            f for f in self._facts if type(f) is Sign and f.signs != Signs.NOT_ZERO and f.support & support
        ]
        self._constraints = [
            (fact, Expansion(fact.term, self.indices, second_order=second))
            for fact in plain[:MOST_MULTIPLIERS]
        ]
        nodes = (
            len(walk([value, *self._facts]))
            + self._own.size
            + sum(each.size for _, each in self._constraints)
        )
        numbers = 4 * nodes + 8 * len(self.indices) ** (3 if second or shifts else 1)
        self._batch = int(np.clip(NUMBERS_IN_A_BATCH // (numbers + 1), 1, LARGEST_BATCH))

    def run(
        self, boxes: Boxes, effort: int, finest: float, closed: Callable[[str, Boxes], None]
    ) -> Remaining:
        """It looks at about `effort` boxes, none narrower than `finest` of the region, and tells which it closes."""
        aside, most = [boxes.take(slice(0))], MOST_ENDS // (4 * len(boxes.low) + 1)
        while boxes.number and self.indices:
            looks = []
            for start in range(0, boxes.number, self._batch):
                look, failure = self._look(boxes.take(slice(start, start + self._batch)), closed)
                looks.append(look)
                if failure is not None:
                    rest = boxes.take(slice(start + self._batch, None))
                    return Remaining(
                        Boxes.joined([*aside, *(look.boxes for look in looks), rest]), False, failure
                    )
            effort, boxes = effort - boxes.number, Boxes.joined([look.boxes for look in looks])
            weights, concave, shrunk = (
                np.concatenate([look[part] for look in looks], axis=-1) for part in (1, 2, 3)
            )
            weights = np.where(self._shares(boxes) > finest, weights, 0)
            stuck = ~weights.any(axis=0) & ~shrunk
            aside.append(boxes.take(stuck))
            boxes = boxes.take(~stuck)
            room = most - sum(part.number for part in aside)
            if boxes.number and 2 * boxes.number > min(effort, room):
                return Remaining(Boxes.joined([*aside, boxes]), 2 * boxes.number <= room)
            boxes = self._cut(boxes, weights[:, ~stuck], concave[:, ~stuck])
        left = Boxes.joined([*aside, boxes])
        return Remaining(left, bool(self.indices) and bool((self._shares(left) > 0).any()))

    def _look(self, boxes: Boxes, closed: Callable[[str, Boxes], None]) -> tuple[_Look, np.ndarray | None]:
        region, count = self.region, boxes.number
        sides = Interval.standing_for(boxes.low, boxes.high)
        middles = middle(boxes.low, boxes.high)
        middles = np.clip(np.where(region.whole[:, None], middles.round(), middles), boxes.low, boxes.high)
        moving = np.isin(np.arange(len(middles)), self.indices)[:, None]
        on_box, at_centre = (
            Enclosures(each, region.budget) for each in (sides, point(middles).where(moving, sides))
        )
        steps = (sides - point(middles)).at(self.indices)
        jet = self._own.jet(on_box, at_centre, steps)
        outside, feasible, tied = np.zeros(count, bool), np.ones(count, bool), np.zeros(steps.low.shape, bool)
        for fact in self._facts:
            outside |= ~on_box.of(fact).true
            feasible &= ~at_centre.of(fact).false
            unsure = on_box.of(fact).false | ~on_box.is_steady(fact)
            tied |= np.array([bool(fact.support >> index & 1) for index in self.indices])[:, None] & unsure

        low, high = on_box.stacked([self.value]).at(0).within(jet.by_mean_value(steps))
        if (rest := ~outside & (low <= 0)).any():
            low[rest] = np.maximum(
                low[rest], jet.take(rest).by_second_order(steps.at(np.s_[:, rest]), region.tactics)
            )
        if self._constraints and self.signs != Signs.NOT_ZERO and tied.any():
            low = np.maximum(low, self._with_multipliers(jet, on_box, at_centre, steps))
        met = (
            (low >= 0)
            if self.signs & Signs.ZERO
            else (low > 0) | (high < 0) & bool(self.signs & Signs.NEGATIVE)
        )
        closed("outside", boxes.take(outside))
        closed("bounded", boxes.take(met & ~outside))

        centre = at_centre.stacked([self.value]).at(0)
        zero = (centre.low == 0) & (centre.high == 0) & (not self.signs & Signs.ZERO)
        fails = ~met & ~outside & feasible & (zero | (centre.high < 0) & (not self.signs & Signs.NEGATIVE))
        failure = middles[:, np.argmin(np.where(fails, centre.high, np.inf))] if fails.any() else None

        kept, free = ~met & ~outside, ~tied & (self.signs != Signs.NOT_ZERO)
        boxes = Boxes(boxes.low.copy(), boxes.high.copy(), *boxes[2:])
        own_low, own_high = boxes.low[self.indices], boxes.high[self.indices]
        rising, falling = free & (jet.gradient.low >= 0), free & (jet.gradient.high <= 0)
        boxes.low[self.indices] = np.where(falling & ~rising, own_high, own_low)
        boxes.high[self.indices] = np.where(rising, own_low, own_high)
        concave = free & (jet.bends <= 0)
        weights = self._weights(boxes, jet, tied)
        # Rounding hides the rest, and no cut can help.
        noise = (
            np.isfinite(centre.low)
            & (centre.low <= 0)
            & (centre.high >= 0)
            & (low >= 4 * (centre.low - centre.high))
        )
        weights = np.where(noise, 0, weights)
        shrunk = ((rising | falling) & (own_low < own_high)).any(axis=0)
        return _Look(boxes.take(kept), weights[:, kept], concave[:, kept], shrunk[kept]), failure

    def _with_multipliers(self, jet: Jet, on_box: Enclosures, at_centre: Enclosures, steps: Interval) -> Any:
        """Where g ≥ 0, f is at least f − λg for any λ ≥ 0."""
        tactics = self.region.tactics
        for fact, expansion in self._constraints:
            own = expansion.jet(on_box, at_centre, steps)
            guess = tactics.multiplier(middle(*jet.slopes), middle(*own.slopes), steps.high - steps.low)
            multiple = finite_floats(guess, steps.low.shape[1:])
            least, most = (
                0 if fact.signs & Signs.POSITIVE else -np.inf,
                0 if fact.signs & Signs.NEGATIVE else np.inf,
            )
            jet = jet.less(own, np.where(on_box.of(fact).false, np.clip(multiple, least, most), 0.0))
        return np.maximum(jet.by_mean_value(steps).low, jet.by_second_order(steps, tactics))

    def _shares(self, boxes: Boxes) -> np.ndarray:
        """Each side as a share of the region's, or of its distance from 0 if that is less. 0 if it cannot be cut."""
        low, high = boxes.low[self.indices], boxes.high[self.indices]
        whole = (self.region.high / 2 - self.region.low / 2)[self.indices, None]
        near = np.where(low * high > 0, np.maximum(abs(low), abs(high)), np.inf)
        shares = (high / 2 - low / 2) / np.minimum(whole, near)
        return np.where(
            self.region.whole[self.indices, None],
            shares > 0,
            np.where(np.nextafter(low, high) < high, shares, 0),
        )

    def _weights(self, boxes: Boxes, jet: Jet, tied: np.ndarray) -> np.ndarray:
        def relative(weights: np.ndarray) -> np.ndarray:
            return np.nan_to_num(weights / weights.max(axis=0))

        widths = (boxes.high - boxes.low)[self.indices]
        shares = widths / (self.region.high - self.region.low)[self.indices, None]
        spread = (jet.gradient.high - jet.gradient.low + tied * abs(middle(*jet.gradient))) * widths
        return relative(np.where(widths > 0, spread, 0)) + relative(shares) * np.where(tied, 1, 1 / 8)

    def _cut(self, boxes: Boxes, weights: np.ndarray, concave: np.ndarray) -> Boxes:
        """A few boxes cost as much as many, so those are cut again at once."""
        while boxes.number:
            columns, usable = np.arange(boxes.number), self._shares(boxes) > 0
            best = np.argmax(np.where(usable, weights + 4 * concave, -1), axis=0)
            at = np.array(self.indices)[best], columns
            low, high, to_faces = boxes.low[at], boxes.high[at], concave[best, columns]
            below = np.clip(finite_floats(self.region.tactics.cut(low, high), low.shape), low, high)
            below = np.where(
                self.region.whole[at[0]], np.clip(np.floor(below), low, np.maximum(high - 1, low)), below
            )
            above = np.minimum(below + self.region.whole[at[0]], high)
            first, second = boxes.take(columns), boxes.take(columns)
            first.high[at], second.low[at] = np.where(to_faces, low, below), np.where(to_faces, high, above)
            first.cover_high[at] = np.where(to_faces, first.cover_high[at], below)
            second.cover_low[at] = np.where(to_faces, second.cover_low[at], below)
            weights[best, columns] /= 2
            both = usable.any(axis=0)
            boxes = Boxes.joined([boxes.take(~both), first.take(both), second.take(both)])
            weights, concave = (
                np.concatenate([x[:, ~both], x[:, both], x[:, both]], axis=1) for x in (weights, concave)
            )
            if boxes.number >= min(SMALLEST_GENERATION, self._batch) or not both.any():
                break
        return boxes
