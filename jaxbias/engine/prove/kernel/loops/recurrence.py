"""What a loop carries after any number of steps."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flint import arb, fmpq

from jaxbias.engine.prove.kernel.conditions import Truth, all_of, ball_at, compare
from jaxbias.engine.prove.kernel.kinks import where
from jaxbias.engine.prove.kernel.nodes import Node, interned, substituted, support_of
from jaxbias.engine.prove.kernel.opaque import (
    Fold,
    Opaque,
    definedness,
    free_variables,
    point_of,
    support_of_all,
    unused,
    whole_in,
    without_needs,
)
from jaxbias.engine.prove.kernel.terms import ONE, ZERO, Value, divide, node_of, plain, variable

# In steps: those that are written out if their number is a constant, and those that are computed at a point.
MOST_UNROLLED, MOST_COMPUTED = 16, 2**10


@dataclass(frozen=True, eq=False)
class Recurrence:
    """The step, its needs and the invariants are in the `bound` variables: the step's number, then the carry."""

    bound: tuple[int, ...]
    start: tuple[Value, ...]
    step: tuple[Value, ...]
    needs: Truth = True
    invariants: tuple[Truth, ...] = ()
    """What the user says of every step. They are only candidates."""
    rows: tuple[tuple[int, ...], ...] = ()
    """The entries that are one row of an array, whose sum may stay the same."""

    def made(self, values: Mapping[int, Value] | None = None) -> "Recurrence":
        """The one that has these values for free variables, and names its bound ones as all that are equal do."""
        values = dict(values or {})
        taken = support_of_all(values.get(free.index, free) for free in self.free)
        bound = tuple(unused(len(self.bound), taken))
        inside = values | {old: variable(new) for old, new in zip(self.bound, bound, strict=True)}
        start = tuple(node_of(substituted(value, values)) for value in self.start)
        step = tuple(node_of(substituted(value, inside)) for value in self.step)
        needs, *invariants = (substituted(truth, inside) for truth in (self.needs, *self.invariants))
        parts = bound, start, step, needs, tuple(invariants), self.rows
        return interned((Recurrence, *parts), lambda: Recurrence(*parts))

    @cached_property
    def free(self) -> list[Any]:
        inside = support_of_all([*self.step, self.needs, *self.invariants])
        return free_variables(inside & ~sum(1 << index for index in self.bound) | support_of_all(self.start))

    @cached_property
    def factor(self) -> Value | None:
        """If it is a power: its base."""
        ratio = divide(self.step[0], variable(self.bound[1])) if [*map(plain, self.start)] == [ONE] else None
        return None if ratio is None or any(support_of(ratio) >> index & 1 for index in self.bound) else ratio

    def at(self, root: Any, number: Value, carried: Sequence[Value]) -> Any:
        """A term or a condition in the bound variables, at one step."""
        return plain(substituted(root, dict(zip(self.bound, (number, *carried), strict=True))))

    def stepped(self, number: Value, carried: Sequence[Value]) -> list[Value]:
        return [self.at(value, number, carried) for value in self.step]

    def after(self, count: Value, *, most_unrolled: int = MOST_UNROLLED) -> list[Value]:
        """What is carried, and last a number that is above 0 if every step had what it needs."""
        if type(count := plain(count)) is fmpq and count <= most_unrolled:
            carried = [*map(plain, self.start), ONE]
            for number in range(int(count.ceil())):
                carried = self.with_the_flag(fmpq(number), carried)
            return carried
        states = [self._state(entry, node_of(count)) for entry in range(len(self.start) + 1)]
        return states if self.needs is not True else [*states[:-1], ONE]

    def with_the_flag(self, number: Value, carried: Sequence[Value]) -> list[Value]:
        *own, flag = carried
        return [
            *self.stepped(number, own),
            where(self.at(without_needs(self.needs), number, own), flag, ZERO),
        ]

    def written_out(self, count: Value) -> dict[int, Value]:
        """After a few steps, the entries that depend on no other, such as a running total."""
        found, others = {}, sum(1 << index for index in self.bound[1:])
        for entry, step in enumerate(self.step if type(count) is fmpq and count <= MOST_UNROLLED else ()):
            if not support_of(step) & others & ~(1 << self.bound[1 + entry]):
                found[entry] = plain(self.start[entry])
                for number in range(int(count.ceil())):
                    found[entry] = self.at(step, fmpq(number), [found[entry]] * len(self.step))
        return found

    def exists_after(self, count: Value) -> Truth:
        return compare(self.after(count, most_unrolled=0)[-1], ">")

    def balls(self, point: Mapping[int, Any]) -> Iterator[dict[int, Any]]:
        """The point with the bound variables too, at each step in turn."""
        known: dict[Node, Any] = {}
        carried, number = [ball_at(value, point, known) for value in self.start], 0
        while True:
            yield (now := {**point, **dict(zip(self.bound, (fmpq(number), *carried), strict=True))})
            known = {}
            carried, number = [ball_at(value, now, known) for value in self.step], number + 1

    def run(self, given: Sequence[arb], count: int) -> list[dict[int, Any]]:
        """`balls` up to the count at least. The last run is kept, since every entry asks for it."""
        key = point_of(given)
        last: Any = vars(self).get("last")
        if last is None or last[0] != key:
            point = {free.index: ball for free, ball in zip(self.free, given, strict=True)}
            last = vars(self)["last"] = key, self.balls(point), []
        last[2].extend(itertools.islice(last[1], max(count + 1 - len(last[2]), 0)))
        return last[2]

    def _state(self, entry: int, count: Any) -> "State":
        return interned((self, entry, count.serial), lambda: State(self, entry, count))


class State(Opaque, Fold):
    """One entry of `Recurrence.after`. Its children are the count, which is not negative, and the free variables."""

    def __init__(self, recurrence: Recurrence, entry: int, count: Any) -> None:
        super().__init__([count, *recurrence.free])
        self.recurrence, self.entry, self.count = recurrence, entry, plain(count)

    @property
    def family(self) -> Any:
        return self.recurrence

    @property
    def inner_support(self) -> int:
        return support_of_all(self.recurrence.free)

    @property
    def defined_if(self) -> Truth:
        start = self.recurrence.start
        return self.entry == len(start) or all_of(
            [*map(definedness, start), self.recurrence.exists_after(self.count)]
        )

    def last_step(self) -> Value:
        before = self.recurrence.after(self.count - 1)
        return self.recurrence.with_the_flag(self.count - 1, before)[self.entry]

    def rebuilt(self, children: Sequence[Value]) -> Value:
        count, *given = children
        values = {free.index: child for free, child in zip(self.recurrence.free, given, strict=True)}
        return self.recurrence.made(values).after(count)[self.entry]

    def ball(self, children: Sequence[arb]) -> arb:
        recurrence, count = self.recurrence, whole_in(children[0], MOST_COMPUTED)
        if count is None:
            return arb.nan()
        steps = recurrence.run(children[1:], count := max(count, 0))
        if self.entry == len(recurrence.start):
            first = next(
                (met for now in steps[:count] if (met := ball_at(recurrence.needs, now)) is not True), True
            )
            return arb.nan() if first is None else arb(int(first))
        return steps[count][recurrence.bound[1 + self.entry]]


def multiplied(factor: Value, index: int, count: Value) -> Value:
    """The product of a factor over an index from 0 up to the count."""
    (own,) = unused(1, support_of_all([factor, variable(index)]))
    return (
        Recurrence((index, own), (ONE,), (variable(own) * factor,), definedness(factor))
        .made()
        .after(count)[0]
    )
