"""Examining a point at which a goal may fail. It counts only if exact arithmetic confirms it."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.prove.kernel.bisection import Bisection, Boxes
from jaxbias.engine.prove.kernel.conditions import Need, Sign, Signs, Truth, all_of, ball_at
from jaxbias.engine.prove.kernel.fractions import stands_for
from jaxbias.engine.prove.kernel.nodes import Node, substituted, support_of, walk
from jaxbias.engine.prove.kernel.opaque import FIRST_POSITION
from jaxbias.engine.prove.kernel.points import MOST_BITS, truth_at, value_at
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.statement import Case, Demand, Existence
from jaxbias.engine.prove.kernel.terms import MINUS_ONE, Variable

Point = Mapping[int, fmpq]
MOST_DIGITS = 40
LONGEST, MOST_STEPS = 2**12, 2**22
BOXES_FOR_A_POINT, BESIDE = 2**13, 1e-9


@dataclass
class Refuted(Exception):
    point: dict[str, Any]
    witness: dict[str, Any]
    demand: Demand
    parameters: dict[str, Any]
    earlier: dict[str, Any]
    """The parameters of what it is held against."""
    case: Case
    at: Point


class Undefined(Exception):
    def __init__(self, point: dict[str, Any], role: str, need: Need) -> None:
        self.point, self.role, self.need = point, role, need


class Examiner:
    def __init__(self, claim: Claim, case: Case) -> None:
        self._claim, self._case = claim, case

    def existence(self, existence: Existence, numbers: np.ndarray) -> None:
        numbers = numbers[: len(self._case.box.low)]
        point = _exact(numbers)
        if self.is_in(existence.region, numbers) and self._truth(existence.needs, point) is False:
            raise Undefined(
                self._labelled(
                    parameters_at(self._claim, self._case, lambda value: float(value_at(value, point)))
                ),
                existence.role,
                self._culprit(existence.needs, point),
            )

    def demand(self, demand: Demand, numbers: np.ndarray) -> None:
        """It raises Refuted if the demand fails there, or on a short step from there."""
        numbers = numbers[: len(self._case.box.low)]
        needs = [
            *(own.needs for own in self._case.existences),
            demand.needs,
            demand.observed.needs,
            demand.predicted.needs,
        ]

        def fails(candidate: np.ndarray) -> bool:
            point = _exact(candidate)
            return (
                self.is_in(demand.region, candidate)
                and self._truth(demand.goal, point) is False
                and bool(self._truth(all_of(needs), point))
            )

        # The longest step that goes the wrong way may barely do so, and the next is clearer.
        if found := list(itertools.islice(filter(fails, _pairs(demand, numbers)), 2)):
            raise self._refutation(demand, _exact(found[-1]))

    def is_met(self, demand: Demand, numbers: np.ndarray) -> bool | None:
        """None if that cannot be told, or it has no value there."""
        point, needs = _exact(numbers), all_of([demand.needs, demand.observed.needs, demand.predicted.needs])
        return self._truth(demand.goal, point) if self._truth(needs, point) else None

    def finds_a_point(self) -> bool:
        """One that meets the hypotheses in exact arithmetic, since rounding can meet those that no number does."""
        region = self._case.region
        if region is None or not region.facts:
            return region is not None
        probes = region.tactics.probes(region.low, region.high, region.whole).T
        if any(self.is_in(region, point) for point in probes) or any(map(self._is_beside_one, probes)):
            return True
        if region.endless:
            return False
        search = Bisection(MINUS_ONE, Signs.NOT_NEGATIVE, region)
        found = search.run(Boxes.of(region), BOXES_FOR_A_POINT, 2.0**-48, lambda how, boxes: None)
        candidates = [found.failure] if found.failure is not None else []
        candidates += [
            region.tactics.simplest(*(end[:, at] for end in found.left[:2]))
            for at in range(found.left.number)[:32]
        ]
        return any(self.is_in(region, point) for point in candidates)

    def _is_beside_one(self, numbers: np.ndarray) -> bool:
        """Few floats lie on a sphere. But a point of it is near each, so it is enough if all those near it will do."""
        case, (numbers, moved) = self._case, onto_the_domain(self._claim, self._case, numbers)
        radius, curved = moved * BESIDE, equations_of(case)
        near = case.box.inside(numbers - radius, numbers + radius).enclosures
        others = all_of(fact for fact in case.region.facts if fact not in curved) if case.region else False
        return bool(radius.any() and near.is_steady(others) and not near.of(others).false)

    def is_in(self, region: Region | None, numbers: np.ndarray) -> bool:
        if region is None or np.any(
            (numbers < region.low) | (numbers > region.high) | region.whole & (numbers % 1 != 0)
        ):
            return False
        point = _exact(numbers)
        return can_be_run(self._claim, self._case, point) and self._truth(all_of(region.facts), point) is True

    def _truth(self, condition: Truth, point: Point) -> bool | None:
        return truth_at(condition, point, self._case.box.budget)

    def _culprit(self, needs: Any, point: Point) -> Need:
        """The earliest that fails, since what comes after it has no meaning."""
        while type(needs) is not Need:
            failing = (
                part for part in sorted(needs.children, key=lambda node: node.serial) if _has_need(part)
            )
            needs = next(part for part in failing if self._truth(part, point) is False)
        return needs

    def _refutation(self, demand: Demand, point: Point) -> Refuted:
        def number(value: Any) -> float:
            return float(value_at(value, point))

        parameters, earlier = demand.ends(parameters_at(self._claim, self._case, number), number)
        with precise(MOST_BITS):
            observed, predicted = (
                value_at(side.value, point) for side in (demand.observed, demand.predicted)
            )
            witness: dict[str, Any] = {"observed": float(observed), "predicted": float(predicted)}
            witness |= {
                "index": list(whole_numbers(demand.index, number)),
                "miss": abs(observed - predicted).str(3, radius=False),
            }
            if witness["observed"] == witness["predicted"] and not (observed - predicted).contains(0):
                witness["exactly"] = [side.str(MOST_DIGITS, radius=False) for side in (observed, predicted)]
        if demand.against_index is not None:
            witness["against_index"] = list(whole_numbers(demand.against_index, number))
        for along in demand.against:
            witness["against"] = {along: self._labelled(earlier)[along]}
        return Refuted(self._labelled(parameters), witness, demand, parameters, earlier, self._case, point)

    def _labelled(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        whole = {
            name: int(parameters[name])
            for name in self._case.space.arguments
            if not self._claim.over[name].continuous
        }
        return self._claim.label({**parameters, **whole})


def can_be_run(
    claim: Claim, case: Case, point: Point, longest: int = LONGEST, most_steps: int = MOST_STEPS
) -> bool:
    """Whether its arrays and loops are short enough to replay in JAX."""
    sizes = (case.space.arguments[name].item() for name in claim.endless if claim.over[name].static)
    limits = [*((size, longest) for size in sizes), *((count, most_steps) for count in case.counts)]
    own = (1 << len(point)) - 1
    return all(ball_at(value, point) <= most for value, most in limits if not support_of(value) & ~own)


def parameters_at(claim: Claim, case: Case, number: Callable[[Any], float]) -> dict[str, Any]:
    """By name. `number` gives a term's value at the point."""
    found = dict(case.static)
    for name, array in case.space.arguments.items():
        if name in case.space.shapes:
            shape = whole_numbers(case.space.shapes[name], number)
            entries = (
                substituted(
                    array[tuple(np.minimum(at, np.subtract(array.shape, 1)))],
                    {FIRST_POSITION + axis: fmpq(own) for axis, own in enumerate(at)},
                )
                for at in np.ndindex(shape)
            )
            found[name] = np.reshape(list(map(number, entries)), shape)
        else:
            value = np.reshape(list(map(number, array.flat)), array.shape)
            found[name] = int(value) if claim.over[name].static else value
    return found


def whole_numbers(values: Sequence[Any], number: Callable[[Any], float]) -> tuple[int, ...]:
    return tuple(value if isinstance(value, int) else round(number(value)) for value in values)


def onto_the_domain(claim: Claim, case: Case, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The point with its variables on each sphere or other curved axis, as near as floats allow, and which moved."""
    numbers, moved = numbers.copy(), np.zeros(len(numbers), bool)
    for name, value in case.space.arguments.items():
        places = [entry.index for entry in value.flat if type(entry) is Variable]
        if len(places) == value.size and any(fact.support >> places[0] & 1 for fact in equations_of(case)):
            numbers[places], moved[places] = (
                claim.over[name].nearest(numbers[places].reshape(value.shape)).ravel(),
                True,
            )
    return numbers, moved


def equations_of(case: Case) -> list[Any]:
    return [fact for fact in case.space.facts if type(fact) is Sign and fact.signs == Signs.ZERO]


def _exact(numbers: np.ndarray) -> Point:
    return dict(enumerate(map(stands_for, numbers.tolist())))


def _has_need(node: Node) -> bool:
    return any(type(part) is Need for part in walk([node]))


def _pairs(demand: Demand, numbers: np.ndarray) -> Iterator[np.ndarray]:
    """Where a slope has the wrong sign, a short enough step goes the wrong way."""
    yield numbers
    if demand.pair is None or demand.region is None:
        return
    (first, second), region = (variable.index for variable in demand.pair), demand.region
    for halvings in range(2, 56, 3):
        step = (
            np.nan_to_num(region.high[second] - region.low[first], posinf=4 + abs(numbers[first]))
            * 2.0**-halvings
        )
        step = max(round(step), 1) if region.whole[first] else float(f"{step:.1g}")
        for ends in ((numbers[first], numbers[first] + step), (numbers[first] - step, numbers[first])):
            moved = numbers.copy()
            moved[[first, second]] = ends
            yield moved
