"""A draw, known by the way to its key and its place in an array. Two draws that differ in those are independent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
from flint import arb, fmpq

from jaxbias.engine.prove.kernel.chance.laws import Dice, Law
from jaxbias.engine.prove.kernel.intervals import Interval
from jaxbias.engine.prove.kernel.nodes import interned, support_of
from jaxbias.engine.prove.kernel.opaque import FIRST_BOUND, Opaque, whole_in
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import Value, node_of, plain

MOST_REPEATED, FURTHEST_PLACE = 2**7, 2**22


@dataclass(frozen=True)
class Turn:
    """`fold_in(key, number)`, which is also `split(key)[number]`. Or else a pattern of those, `number` times."""

    number: Any
    pattern: tuple[int, ...] = ()


@dataclass(frozen=True)
class Key:
    """The claim's key is `root`, and this one comes from it by `turns`."""

    root: "Root"
    turns: tuple[Turn, ...] = ()

    def turned(self, number: Value, pattern: tuple[int, ...] = ()) -> "Key":
        if pattern and type(count := plain(number)) is fmpq and count <= MOST_REPEATED:
            return replace(
                self, turns=self.turns + tuple(Turn(node_of(fmpq(at))) for at in pattern) * int(count.p)
            )
        return replace(self, turns=(*self.turns, Turn(node_of(number), pattern)))

    def with_numbers(self, numbers: Sequence[Value]) -> "Key":
        key = Key(self.root)
        for turn, number in zip(self.turns, numbers, strict=True):
            key = key.turned(number, turn.pattern)
        return key


@dataclass(frozen=True, eq=False)
class Root:
    variable: Any
    """Every draw depends on it, so that none passes for a constant."""
    real: Any
    """The key of one real draw, at which the guard holds ours against JAX's."""
    _folded: dict[tuple[int, ...], Any] = field(default_factory=dict)

    def folded(self, path: tuple[int, ...]) -> Any:
        """The real key with each of these numbers folded in."""
        if path and path not in self._folded:
            self._folded[path] = jax.random.fold_in(self.folded(path[:-1]), np.uint32(path[-1]))
        return self._folded[path] if path else self.real


class Draw(Opaque):
    """Its children are the root's variable, its place, and the number of each turn."""

    def __init__(self, law: Law, key: Key, children: Sequence[Any]) -> None:
        super().__init__(children)
        self.law, self.key, self.place = law, key, plain(children[1])
        self._balls: dict[tuple[Any, ...], arb] = {}

    def rebuilt(self, children: Sequence[Value]) -> Value:
        return draw(self.law, self.key.with_numbers(children[2:]), children[1])

    def ball(self, children: Sequence[arb]) -> arb:
        given = tuple(whole_in(ball, FURTHEST_PLACE) for ball in children[1:])
        if any(number is None or number < 0 for number in given):
            return arb.nan()
        if given not in self._balls:
            self._balls[given] = self._drawn(*given)
        return self._balls[given]

    def _drawn(self, place: Any, *numbers: Any) -> arb:
        path: tuple[int, ...] = ()
        for turn, number in zip(self.key.turns, numbers, strict=True):
            if turn.pattern and number > MOST_REPEATED:
                return arb.nan()
            path += turn.pattern * number if turn.pattern else (number,)
        return self.law.drawn(self.key.root.folded(path), place)

    def enclosure(self, children: Sequence[Interval]) -> Interval:
        return Interval(*map(np.float64, self.law.ends))

    def span(self, region: Region) -> tuple[float, float]:
        return self.law.ends

    @property
    def sources(self) -> Iterator[Key]:
        """The keys whose bits it is made of."""
        yield from (self.key.turned(fmpq(at)) for at in (0, 1)) if isinstance(self.law, Dice) else [self.key]

    def may_share_bits(self, other: "Draw") -> bool:
        return _may_be_equal(self.place, other.place) and any(
            _may_meet(one.turns, another.turns) for one in self.sources for another in other.sources
        )


def draw(law: Law, key: Key, place: Value) -> Draw:
    children = [key.root.variable, node_of(place), *(turn.number for turn in key.turns)]
    return interned((Draw, law, key, children[1].serial), lambda: Draw(law, key, children))


def _may_be_equal(first: Value, second: Value) -> bool:
    """A variable that is bound may have another value in each."""
    gap = plain(plain(first) - plain(second))
    return support_of(first) >= 1 << FIRST_BOUND or type(gap) is not fmpq or gap.p % 2**32 == 0


def _may_meet(first: Sequence[Turn], second: Sequence[Turn]) -> bool:
    for one, other in zip(first, second, strict=False):
        # A count that is bound may differ, and the turns after it then no longer line up.
        if (one != other or one.number.support >= 1 << FIRST_BOUND) and (one.pattern or other.pattern):
            return True
        if not _may_be_equal(one.number, other.number):
            return False
    longer = first[len(second) :] or second[len(first) :]
    return all(turn.pattern for turn in longer)
