"""The entries of an array of any length."""

import math
import random
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel.fractions import stands_for
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import interned
from jaxbias.engine.prove.kernel.opaque import Opaque, whole_in
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, Variable, node_of, plain

WIDTH_WITH_NO_END = 4


class Element(Opaque):
    """One variable stands for the whole array, and the other children are the indices.

    A proof knows only that it lies between `low` and `high`. At a point, the variable is a seed that picks the entries.
    """

    def __init__(self, low: float, high: float, children: Sequence[Any]) -> None:
        super().__init__(children)
        self.low, self.high = low, high

    @property
    def indices(self) -> list[Value]:
        return list(map(plain, self.children[1:]))

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return element(self.low, self.high, *children)

    def ball(self, children: Sequence[arb]) -> arb:
        indices: list[Any] = list(map(whole_in, children[1:]))
        return (
            arb.nan() if None in indices else arb(_picked(self.low, self.high, float(children[0]), indices))
        )

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return Interval.standing_for(np.float64(self.low), np.float64(self.high))

    def span(self, region: Region) -> tuple[float, float]:
        return self.low, self.high


def element(low: float, high: float, seed: Value, *indices: Value) -> Value:
    given = list(map(plain, (seed, *indices)))
    if all(type(number) is fmpq for number in given):
        return _picked(low, high, float(arb(given[0])), [int(index.floor()) for index in given[1:]])
    children = list(map(node_of, given))
    return interned((Element, low, high, *(c.serial for c in children)), lambda: Element(low, high, children))


def _picked(low: float, high: float, seed: float, indices: list[int]) -> fmpq:
    share = fmpq(random.Random(repr((round(seed, 9), low, high, indices))).randint(1, 63), 64)
    first = stands_for(low if math.isfinite(low) else min(high, WIDTH_WITH_NO_END / 2) - WIDTH_WITH_NO_END)
    last = (
        stands_for(high)
        if math.isfinite(high)
        else max(first, fmpq(-WIDTH_WITH_NO_END, 2)) + WIDTH_WITH_NO_END
    )
    return first + (last - first) * share


class Lookup(Opaque):
    """The one of some variables that an index picks, which is its first child. A proof knows only their ranges."""

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return lookup(children[0], children[1:])

    def ball(self, children: Sequence[arb]) -> arb:
        index = whole_in(children[0])
        return arb.nan() if index is None else children[1 + min(max(index, 0), len(children) - 2)]

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return reduce(Interval.hull, children[1:])

    def span(self, region: Region) -> tuple[float, float]:
        if not all(type(child) is Variable and child.index < len(region.low) for child in self.children[1:]):
            return super().span(region)
        indices = [child.index for child in self.children[1:]]
        return region.low[indices].min(), region.high[indices].max()


def lookup(index: Value, values: Sequence[Value]) -> Value:
    if type(index := plain(index)) is fmpq:
        return plain(values[min(max(int(index.floor()), 0), len(values) - 1)])
    children = list(map(node_of, (index, *values)))
    return interned((Lookup, *(child.serial for child in children)), lambda: Lookup(children))
