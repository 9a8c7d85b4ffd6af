"""Points at which a claim is true or false, and points on the border between the two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.discover.features import features_of
from jaxbias.engine.discover.text import Feature
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.search.cube import Cube
from jaxbias.engine.search.objective import Objective
from jaxbias.runtime.settings import Settings

POINTS, LEAST_POINTS, ON_A_BORDER = 4096, 256, 160
WORK = 2**33
HALVINGS, NOISY_HALVINGS = 50, 8
# In the unit cube. A point this far past the border is surely false, however the border's own numbers were rounded.
PAST = 1e-3

Values = dict[Feature, np.ndarray]
"""Of each feature, at some points."""


class Border(NamedTuple):
    """The last true points on lines along one parameter, on which the claim then turns false."""

    name: str
    is_above: bool
    values: Values


@dataclass
class Labelled:
    true: Values
    false: Values
    """These two are spread evenly, so their numbers give shares of the domain."""
    also_false: Values
    """At corners, just past the borders, and wherever `verify` has found one."""
    borders: list[Border]


def joined(parts: list[Values]) -> Values:
    return {feature: np.concatenate([part[feature] for part in parts]) for feature in parts[0]}


def count_of(values: Values) -> int:
    return len(next(iter(values.values()), ()))


def label(claim: Claim, settings: Settings) -> Labelled:
    """It needs the settings to be active."""
    evaluator, random = Evaluator(claim, settings), np.random.default_rng(settings.seed)
    statics = claim.static_choices(keep=claim.relation.along)
    parts = [_Labeller(evaluator, static, random, len(statics)).run() for static in statics]
    lines: dict[tuple[str, bool], list[Values]] = {}
    for border in (border for part in parts for border in part.borders):
        lines.setdefault(border[:2], []).append(border.values)
    true, false, also_false = (
        joined([vars(part)[name] for part in parts]) for name in ("true", "false", "also_false")
    )
    return Labelled(true, false, also_false, [Border(*line, joined(own)) for line, own in lines.items()])


class _Labeller:
    """At one static choice."""

    def __init__(
        self, evaluator: Evaluator, static: Mapping[str, Any], random: np.random.Generator, shares: int
    ) -> None:
        self._claim, self._static, self._random = evaluator.claim, static, random
        self._cube = Cube(self._claim, static, widened=False)
        self._objective = Objective(evaluator, static, self._cube)
        affordable = WORK // self._objective.work if self._claim.traced else 0
        self._count = max(int(np.clip(affordable, LEAST_POINTS, POINTS)) // shares, 32)

    def run(self) -> Labelled:
        unit = self._random.random((self._count, self._cube.size))
        corners = np.where(self._random.random(unit.shape) < 0.7, unit.round(), unit)[: self._count // 4]
        labels, borders, past = self._labels(unit), [], [corners]
        for name, inside, outside in self._crossings(unit, labels):
            is_above = (outside - inside).sum(axis=1) > 0
            step = np.sign(outside - inside) * PAST
            for _ in range(NOISY_HALVINGS if self._claim.random else HALVINGS):
                is_true = (self._labels(middle := (inside + outside) / 2) > 0)[:, None]
                inside, outside = np.where(is_true, middle, inside), np.where(is_true, outside, middle)
            borders += [
                Border(name, side, self._values(inside[is_above == side]))
                for side in (True, False)
                if side in is_above
            ]
            past.append(np.clip(outside + step, 0, 1))
        others = np.concatenate(past)
        true, false, also_false = unit[labels > 0], unit[labels < 0], others[self._labels(others) < 0]
        return Labelled(self._values(true), self._values(false), self._values(also_false), borders)

    def _crossings(
        self, unit: np.ndarray, labels: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """For each parameter: true points, and false ones that differ from them in that alone."""
        for name, columns in self._cube.columns.items():
            other = unit.copy()
            other[:, columns] = self._random.random(other[:, columns].shape)
            rows = np.flatnonzero(labels * self._labels(other) < 0)[
                : max(ON_A_BORDER * self._count // POINTS, 24)
            ]
            if rows.size:
                is_true = labels[rows, None] > 0
                yield (
                    name,
                    np.where(is_true, unit[rows], other[rows]),
                    np.where(is_true, other[rows], unit[rows]),
                )

    def _labels(self, unit: np.ndarray) -> np.ndarray:
        """1 where it is true and −1 where it is false. Outside the hypotheses it is 0."""
        reading = self._objective.read(self._with_neighbours(unit))
        # Where it is undefined, a hypothesis is needed just as much.
        return np.where(
            reading.slack >= 0, np.where((reading.miss <= 0) & (reading.miss > -np.inf), 1, -1), 0
        )

    def _with_neighbours(self, unit: np.ndarray) -> np.ndarray:
        """A trend is true at a point if it is between that and the next."""
        unit = unit.copy()
        if self._cube.paired:
            first = self._cube.columns[self._cube.paired].start
            unit[:, first + 1] = unit[:, first]
        return unit

    def _values(self, unit: np.ndarray) -> Values:
        # One more row, since an empty batch has no shape to go by.
        batch = self._cube.values(self._with_neighbours(np.vstack([unit, np.full(self._cube.size, 0.5)])))
        if (paired := self._cube.paired) and self._claim.over[paired].continuous:
            batch[paired] = batch[paired].mean(axis=1)
        elif paired:
            batch[paired] = batch[paired][:, 0]
        batch |= {
            name: np.full(len(unit) + 1, value, object)
            for name, value in self._static.items()
            if np.isscalar(value)
        }
        return {feature: values[:-1] for feature, values in features_of(self._claim, batch).items()}
