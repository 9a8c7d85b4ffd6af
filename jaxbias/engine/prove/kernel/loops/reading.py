"""A loop of any number of steps as a recurrence: its body is unfolded once, on variables."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from jaxbias.engine.prove.kernel import entries
from jaxbias.engine.prove.kernel.algebra import simplest
from jaxbias.engine.prove.kernel.budget import Budget, NoRule, TooLarge
from jaxbias.engine.prove.kernel.chance.draws import Key, Root
from jaxbias.engine.prove.kernel.conditions import (
    Condition,
    Need,
    Sign,
    Signs,
    Truth,
    all_of,
    compare,
    has_sign,
    need,
)
from jaxbias.engine.prove.kernel.entries import Entry, as_partial, needing
from jaxbias.engine.prove.kernel.kinks import floor, maximum
from jaxbias.engine.prove.kernel.lengths.arrays import with_values
from jaxbias.engine.prove.kernel.loops.recurrence import Recurrence
from jaxbias.engine.prove.kernel.nodes import replaced, support_of, walk
from jaxbias.engine.prove.kernel.opaque import POSITIONS, definedness, support_of_all, without_needs
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ZERO, Value, linear_form, node_of, plain

Step = Callable[[Value, list[np.ndarray], Region], tuple[list[np.ndarray], Entry]]
"""From a step's number and what is carried, in a region: the next carry and then any outputs, and its invariants."""


class Loop:
    def __init__(self, step: Step, carry: list[np.ndarray], region: Region) -> None:
        """A first run shows what has a closed form: a constant, a counter, or a key that is split in the same way."""
        if not all(isinstance(array, np.ndarray) and array.dtype == object for array in carry):
            raise NoRule("a loop of any number of steps that carries bits or a fixed key")
        self._step, self._carry, self._outer = step, carry, region
        self._start = [entry for array in carry for entry in array.flat]
        if any(map(entries.is_infinite, self._start)):
            raise NoRule("a loop of any number of steps that carries infinity")
        self._inside, self._number = region.extended("k", 0, whole=True)
        self._unknowns: list[Any] = []
        for entry in self._start:
            self._inside, own = self._inside.extended("state")
            self._unknowns.append(
                Key(Root(entry.root.variable, entry.root.real)) if type(entry) is Key else own
            )
        # A draw from a key that is carried is another at each step.
        self._varying = support_of_all(
            [self._number, *(x.root.variable if type(x) is Key else x for x in self._unknowns)]
        )
        after = self._run(self._unknowns, self._inside)[0]
        self._closed = list(map(self._closed_form, self._start, self._unknowns, after))
        self._open = [at for at, closed in enumerate(self._closed) if closed is None]

    def steps_while(self, test: Callable[..., np.ndarray]) -> Value:
        """How often a `while` runs, if it compares a counter with something that does not change.

        The test is given the region that has the step's variables, and what is carried.
        """
        going, *others = map(as_partial, test(self._inside, *self._shaped(self._state(self._number))).flat)
        slope = linear_form(going.value.term)[1].get(self._number) if type(going.value) is Sign else None
        if slope and going.needs is True and all(other.value is going.value for other in others):
            limit = self._number - going.value.term * (1 / slope)
            signs = going.value.signs if slope > 0 else going.value.signs.flipped
            if not support_of(limit) & self._varying and signs in (Signs.NEGATIVE, Signs.NOT_POSITIVE):
                down = (lambda value: value) if self._outer.is_whole(limit) else floor
                return self._outer.simplified(
                    maximum([down(limit) + 1 if signs & Signs.ZERO else -down(-limit), ZERO])
                )
        raise NoRule("a `while_loop` that does not count up to a limit, as `fori_loop` does")

    def run(self, count: Value) -> list[np.ndarray]:
        """What is carried at the end. It readies `outputs`."""
        inside = self._inside.assuming(compare(self._number, "<", count)) or self._inside
        after, self.outputs, stated = self._run(self._state(self._number), inside)
        # An output that is what the step hands on is the state one step later, if it has no other needs.
        self._next = {_parts_of(after[at]): self._unknowns[at] for at in self._open}
        numbers = [as_partial(entry) for entry in after if type(entry) is not Key]
        invariants = without_needs(as_partial(stated).value)
        self._recurrence = Recurrence(
            (self._number.index, *(self._unknowns[at].index for at in self._open)),
            tuple(_as_number(self._start[at]) for at in self._open),
            tuple(_tidied(_as_number(after[at])) for at in self._open),
            _tidied_needs(
                all_of([*(entry.needs for entry in [*numbers, as_partial(stated)]), as_partial(stated).value])
            ),
            (invariants,) * isinstance(invariants, Condition),
            self._rows(),
        ).made()
        if support_of_all(self._recurrence.free) & POSITIONS:
            raise NoRule("a loop of any number of steps that carries an array of any length")
        first = next((node for node in walk([self._recurrence.needs]) if type(node) is Need), None)
        words = (first.otherwise, first.line) if first else ("has no value at some step", None)
        if as_partial(stated).value is not True:
            words = ("breaks an invariant, or has no value, at some step", None)
        before = (as_partial(entry).needs for entry in self._start if type(entry) is not Key)
        self._needs = all_of([*before, need(self._recurrence.exists_after(count), *words)])
        return self._shaped([self.at_step(entry, count) for entry in self._state(self._number)])

    def at_step(self, entry: Any, number: Value, *, is_an_output: bool = False) -> Any:
        """An entry of `outputs` or of what is carried, at the step of this number."""
        if type(entry) is not Key and not _is_a_truth(entry) and not entries.is_infinite(entry):
            own = as_partial(entry)
            if is_an_output and (handed_on := self._next.get(_parts_of(entry))):
                return self.at_step(handed_on, number + 1)
            entry = needing(_tidied(own.value), _tidied_needs(own.needs))
        carried = self._recurrence.after(number, most_unrolled=0)
        values = {self._unknowns[at].index: own for at, own in zip(self._open, carried, strict=False)}
        entry = with_values(entry, values | {self._number.index: number})
        return entry if type(entry) is Key else needing(entry, self._needs)

    def _run(self, state: Sequence[Any], region: Region) -> tuple[list[Any], list[np.ndarray], Entry]:
        results, stated = self._step(self._number, self._shaped(state), region)
        return (
            [entry for array in results[: len(self._carry)] for entry in array.flat],
            results[len(self._carry) :],
            stated,
        )

    def _state(self, number: Value) -> list[Any]:
        return [
            own if closed is None else closed(number)
            for own, closed in zip(self._unknowns, self._closed, strict=True)
        ]

    def _shaped(self, state: Sequence[Any]) -> list[np.ndarray]:
        """A truth is carried as a number."""
        own = (
            entries.comparison("!=")(entry, ZERO) if _is_a_truth(first) and not _is_a_truth(entry) else entry
            for entry, first in zip(state, self._start, strict=True)
        )
        return [np.fromiter(own, object, array.size).reshape(array.shape) for array in self._carry]

    def _closed_form(self, start: Any, before: Any, after: Any) -> Callable[[Value], Any] | None:
        if type(start) is Key:
            numbers = [plain(turn.number) for turn in after.turns]
            if after.root is not before.root or any(
                turn.pattern or turn.number.support for turn in after.turns
            ):
                raise NoRule("a key that a loop carries, and does not split in the same way at each step")
            return lambda number: (
                start.turned(number, tuple(int(own.p) for own in numbers)) if numbers else start
            )
        if entries.is_infinite(after):
            raise NoRule("a loop of any number of steps that carries infinity")
        if _is_a_truth(start) or support_of(change := as_partial(after).value - before) & self._varying:
            return None
        # With no step, the loop has a value even where its change has none.
        exists = self._outer.truth(definedness(change)) is True
        return (lambda number: as_partial(start).value + change * number) if exists else None

    def _rows(self) -> tuple[tuple[int, ...], ...]:
        places, rows = iter(range(len(self._start))), []
        for array in (array for array in self._carry if array.size):
            for row in np.fromiter(places, int, array.size).reshape(-1, array.shape[-1] if array.ndim else 1):
                rows.append(tuple(self._open.index(at) for at in row if at in self._open))
        return tuple(row for row in rows if len(row) > 1)


def _tidied(value: Value) -> Value:
    """Often a row is divided by its own sum, which is 1."""
    with suppress(TooLarge):
        tidy = simplest(value, Region.of_one_point(Budget(np.inf)))
        if type(tidy) is fmpq or (definedness(tidy) is True and definedness(value) is not True):
            return tidy
    return value


def _tidied_needs(needs: Truth) -> Truth:
    return replaced(
        needs,
        {node: has_sign(_tidied(node.term), node.signs) for node in walk([needs]) if type(node) is Sign},
    )


def _parts_of(entry: Entry) -> tuple[Any, Any]:
    own = as_partial(entry)
    return own.value if _is_a_truth(own) else node_of(own.value), own.needs


def _is_a_truth(entry: Any) -> bool:
    return isinstance(as_partial(entry).value, bool | Condition)


def _as_number(entry: Entry) -> Value:
    return as_partial(entries.as_number(entry) if _is_a_truth(entry) else entry).value
