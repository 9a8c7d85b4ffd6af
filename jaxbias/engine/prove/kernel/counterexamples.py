"""Examining a point at which a goal may fail. It counts only if exact arithmetic confirms it."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.prove.kernel.bisection import Bisection, Boxes
from jaxbias.engine.prove.kernel.conditions import Need, Sign, Signs, Truth, all_of
from jaxbias.engine.prove.kernel.fractions import stands_for
from jaxbias.engine.prove.kernel.nodes import Node, walk
from jaxbias.engine.prove.kernel.points import MOST_BITS, truth_at, value_at
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.statement import Case, Demand, Existence
from jaxbias.engine.prove.kernel.terms import MINUS_ONE, Variable

Point = Mapping[int, fmpq]
MOST_DIGITS = 40
BOXES_FOR_A_POINT, BESIDE = 2**13, 1e-9


@dataclass
class Refuted(Exception):
    point: dict[str, Any]
    witness: dict[str, Any]
    demand: Demand
    parameters: dict[str, Any]
    earlier: dict[str, Any]
    """The parameters of what it is held against."""


class Undefined(Exception):
    def __init__(self, point: dict[str, Any], role: str, need: Need) -> None:
        self.point, self.role, self.need = point, role, need


class Examiner:
    def __init__(self, claim: Claim, case: Case) -> None:
        self._claim, self._case = claim, case

    def existence(self, existence: Existence, numbers: np.ndarray) -> None:
        point = _exact(numbers)
        if self.is_in(existence.region, numbers) and self._truth(existence.needs, point) is False:
            raise Undefined(
                self._labelled(parameters_at(self._case, lambda value: float(value_at(value, point)))),
                existence.role,
                self._culprit(existence.needs, point),
            )

    def demand(self, demand: Demand, numbers: np.ndarray) -> None:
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

    def finds_a_point(self) -> bool:
        """One that meets the hypotheses in exact arithmetic, since rounding can meet those that no number does."""
        region = self._case.region
        if region is None or not region.facts:
            return region is not None
        probes = region.tactics.probes(region.low, region.high, region.whole).T
        if any(self.is_in(region, point) for point in probes) or any(map(self._is_beside_one, probes)):
            return True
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
        return self._truth(all_of(region.facts), _exact(numbers)) is True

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

        parameters, earlier = demand.ends(parameters_at(self._case, number), number)
        with precise(MOST_BITS):
            observed, predicted = (
                value_at(side.value, point) for side in (demand.observed, demand.predicted)
            )
            witness: dict[str, Any] = {"observed": float(observed), "predicted": float(predicted)}
            witness |= {"index": list(demand.index), "miss": abs(observed - predicted).str(3, radius=False)}
            if witness["observed"] == witness["predicted"] and not (observed - predicted).contains(0):
                witness["exactly"] = [side.str(MOST_DIGITS, radius=False) for side in (observed, predicted)]
        if demand.against_index is not None:
            witness["against_index"] = list(demand.against_index)
        for along in demand.against:
            witness["against"] = {along: self._labelled(earlier)[along]}
        return Refuted(self._labelled(parameters), witness, demand, parameters, earlier)

    def _labelled(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        whole = {
            name: int(parameters[name])
            for name in self._case.space.arguments
            if not self._claim.over[name].continuous
        }
        return self._claim.label({**parameters, **whole})


def parameters_at(case: Case, number: Callable[[Any], float]) -> dict[str, Any]:
    """By name. `number` gives a term's value at the point."""
    arguments = case.space.arguments.items()
    return {
        **case.static,
        **{name: np.reshape(list(map(number, value.flat)), value.shape) for name, value in arguments},
    }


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
        step = (region.high[second] - region.low[first]) * 2.0**-halvings
        step = max(round(step), 1) if region.whole[first] else float(f"{step:.1g}")
        for ends in ((numbers[first], numbers[first] + step), (numbers[first] - step, numbers[first])):
            moved = numbers.copy()
            moved[[first, second]] = ends
            yield moved
