"""Arrays with a symbolic size. Along such an axis one entry stands for all, and has that axis's position in it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from jax.export import is_symbolic_dim

from jaxbias.engine.prove.kernel import entries
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.chance.draws import Key
from jaxbias.engine.prove.kernel.conditions import Need, Truth, all_of, compare, conjuncts, need, negation
from jaxbias.engine.prove.kernel.entries import Entry, Masked, Partial, as_partial, needing
from jaxbias.engine.prove.kernel.lengths.binders import Every, Largest, Sorted, summed
from jaxbias.engine.prove.kernel.lengths.elements import lookup
from jaxbias.engine.prove.kernel.loops.recurrence import multiplied
from jaxbias.engine.prove.kernel.nodes import substituted, walk
from jaxbias.engine.prove.kernel.opaque import FIRST_BOUND, FIRST_POSITION, without_needs
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ZERO, Value, Variable, variable

# The position that a sum runs over, while it is being made.
_RUNNING = FIRST_BOUND - 1
LONGEST_TABLE = 64

Index = Sequence[Any]


def position(axis: int) -> Value:
    return variable(FIRST_POSITION + axis)


def is_symbolic(shape: Sequence[Any]) -> bool:
    return any(map(is_symbolic_dim, shape))


def stored(shape: Sequence[Any]) -> tuple[int, ...]:
    return tuple(1 if is_symbolic_dim(size) else size for size in shape)


def built(shape: Sequence[Any], entry: Callable[[list[Value]], Entry]) -> np.ndarray:
    """From the entry at any index."""
    array = np.empty(stored(shape), object)
    for at in np.ndindex(array.shape):
        array[at] = entry(
            [position(axis) if is_symbolic_dim(shape[axis]) else fmpq(own) for axis, own in enumerate(at)]
        )
    return array


def places_in(shape: Sequence[Any], first: int) -> np.ndarray:
    """Each entry's place in the axes from `first` on, in row-major order. Only the first of those may be symbolic."""
    if is_symbolic([size for size in shape[first:] if size != 1][1:]):
        raise NoRule("a draw whose shape has a Sizes variable after its first axis")
    strides = [0 if shape[axis] == 1 else math.prod(shape[axis + 1 :]) for axis in range(first, len(shape))]
    return built(
        shape, lambda at: sum((own * stride for own, stride in zip(at[first:], strides, strict=True)), ZERO)
    )


def with_values(entry: Any, values: Mapping[int, Value]) -> Any:
    """An entry, a key or a need, with values in place of some variables."""
    if type(entry) is Partial:
        return Partial(substituted(entry.value, values), substituted(entry.needs, values))
    if type(entry) is Masked:
        return entries.masked(
            *(with_values(part, values) for part in (entry.condition, entry.first, entry.second))
        )
    if type(entry) is Key:
        return entry.with_numbers([substituted(turn.number, values) for turn in entry.turns])
    return substituted(entry, values)


class Array(NamedTuple):
    entries: np.ndarray
    shape: tuple[Any, ...]

    def at(self, index: Index) -> Entry:
        """An index along a fixed axis that varies becomes cases, or among variables a look-up."""
        for axis, (own, size) in enumerate(zip(index, self.shape, strict=True)):
            if not is_symbolic_dim(size) and type(own) is not fmpq:
                if size > LONGEST_TABLE:
                    raise NoRule(f"an index of any size into more than {LONGEST_TABLE} entries")
                cases = [self.at([*index[:axis], fmpq(at), *index[axis + 1 :]]) for at in range(size)]
                if all(type(case) is Variable for case in cases):
                    return lookup(own, cases)
                for at, case in enumerate(cases[1:], 1):
                    cases[0] = entries.masked(compare(own, ">=", at), case, cases[0])
                return cases[0]
        sizes = list(zip(index, self.shape, strict=True))
        entry = self.entries[
            tuple(0 if is_symbolic_dim(size) else min(max(int(own.p), 0), size - 1) for own, size in sizes)
        ]
        return with_values(
            entry,
            {FIRST_POSITION + axis: own for axis, (own, size) in enumerate(sizes) if is_symbolic_dim(size)},
        )


class Operations:
    """The primitives that move or combine such arrays. Each gives the entry at an index of its result."""

    def __init__(
        self, sizes: Mapping[str, Value], region: Callable[[], Region], line: Callable[[], str | None]
    ) -> None:
        """`sizes` has a variable for each name that JAX has for one."""
        self._sizes, self._region, self._line = sizes, region, line

    def length(self, size: Any) -> Value:
        if not is_symbolic_dim(size):
            return fmpq(int(size))
        try:
            # JAX writes a size as a formula in its variables, and has no other public way to give its value.
            return eval(str(size).replace("^", "**"), {"__builtins__": {}}, dict(self._sizes))
        except NameError:
            raise NoRule("a size that divides a Sizes variable, or takes its minimum or maximum") from None

    def rule(self, name: str) -> Callable[..., Entry] | None:
        how = name.removeprefix("reduce_").removeprefix("cum")
        if how != name and how in ("sum", "prod", "max", "min", "and", "or"):
            return partial(self.reduce if name.startswith("reduce_") else self._running, how)
        return getattr(self, f"_on_{name}", None)

    def _on_dim_as_value(self, at: Index, *, dim: Any, **_: Any) -> Entry:
        return self.length(dim)

    def _on_iota(self, at: Index, *, dimension: int, **_: Any) -> Entry:
        return at[dimension]

    def _on_broadcast_in_dim(self, at: Index, x: Array, *, broadcast_dimensions: Any, **_: Any) -> Entry:
        return x.at(
            [
                at[axis] if size != 1 else ZERO
                for axis, size in zip(broadcast_dimensions, x.shape, strict=True)
            ]
        )

    def _on_transpose(self, at: Index, x: Array, *, permutation: Any, **_: Any) -> Entry:
        return x.at([at[list(permutation).index(axis)] for axis in range(len(at))])

    def _on_reshape(self, at: Index, x: Array, *, shape: Any, dimensions: Any, **_: Any) -> Entry:
        if dimensions or [size for size in x.shape if size != 1] != [size for size in shape if size != 1]:
            raise NoRule("a `reshape` of an array of any length that merges or splits its axes")
        long = (own for own, size in zip(at, shape, strict=True) if size != 1)
        return x.at([ZERO if size == 1 else next(long) for size in x.shape])

    def _on_squeeze(self, at: Index, x: Array, *, shape: Any, **_: Any) -> Entry:
        return self._on_reshape(at, x, shape=shape, dimensions=None)

    def _on_rev(self, at: Index, x: Array, *, dimensions: Any, **_: Any) -> Entry:
        return x.at(
            [
                self.length(x.shape[axis]) - 1 - own if axis in dimensions else own
                for axis, own in enumerate(at)
            ]
        )

    def _on_slice(self, at: Index, x: Array, *, start_indices: Any, strides: Any, **_: Any) -> Entry:
        steps = strides or [1] * len(at)
        return x.at(
            [
                self.length(start) + own * self.length(step)
                for start, own, step in zip(start_indices, at, steps, strict=True)
            ]
        )

    def _on_dynamic_slice(self, at: Index, x: Array, *starts: Array, shape: Any, **_: Any) -> Entry:
        return self._window(x, [start.at([]) for start in starts], shape, at)

    def _on_gather(
        self, at: Index, x: Array, indices: Array, *, dimension_numbers: Any, slice_sizes: Any, **_: Any
    ) -> Entry:
        numbers = dimension_numbers
        batch = [own for axis, own in enumerate(at) if axis not in numbers.offset_dims]
        offsets, starts = (at[axis] for axis in numbers.offset_dims), [ZERO] * len(x.shape)
        for column, axis in enumerate(numbers.start_index_map):
            starts[axis] = indices.at([*batch, fmpq(column)])
        for axis, own in zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True):
            starts[axis] = batch[own]
        single = {*numbers.collapsed_slice_dims, *numbers.operand_batching_dims}
        return self._window(
            x, starts, slice_sizes, [ZERO if axis in single else next(offsets) for axis in range(len(starts))]
        )

    def _on_concatenate(self, at: Index, *parts: Array, dimension: int, **_: Any) -> Entry:
        first, *rest = parts
        own, size = at[dimension], self.length(first.shape[dimension])
        is_first = compare(own, "<", size) if rest else True
        later = [*at[:dimension], own - size, *at[dimension + 1 :]]
        if isinstance(is_first, bool):
            return first.at(at) if is_first else self._on_concatenate(later, *rest, dimension=dimension)
        return entries.masked(is_first, first.at(at), self._on_concatenate(later, *rest, dimension=dimension))

    def _on_stack(self, at: Index, *parts: Array, axis: int, **_: Any) -> Entry:
        return parts[int(at[axis].p)].at([*at[:axis], *at[axis + 1 :]])

    def _on_unstack(self, at: Index, x: Array, *, axis: int, output: int, **_: Any) -> Entry:
        return x.at([*at[:axis], fmpq(output), *at[axis:]])

    def _on_split(self, at: Index, x: Array, *, sizes: Any, axis: int, output: int, **_: Any) -> Entry:
        return x.at([*at[:axis], at[axis] + self.length(sum(sizes[:output])), *at[axis + 1 :]])

    def _on_dot_general(self, at: Index, a: Array, b: Array, *, dimension_numbers: Any, **_: Any) -> Entry:
        summed_axes, batch_axes = dimension_numbers
        free = iter(at[len(batch_axes[0]) :])
        frames = [
            [
                at[batch.index(axis)] if axis in batch else None if axis in own else next(free)
                for axis in range(len(x.shape))
            ]
            for x, own, batch in zip((a, b), summed_axes, map(list, batch_axes), strict=True)
        ]

        def term(running: Index) -> Entry:
            factors = (
                x.at(_filled(frame, own, running))
                for x, frame, own in zip((a, b), frames, summed_axes, strict=True)
            )
            return entries.multiply(*factors)

        return self._folded("sum", term, [a.shape[axis] for axis in summed_axes[0]])

    def _on_sort(self, at: Index, *arrays: Array, dimension: int, **_: Any) -> Entry:
        x, count = arrays[0], self.length(arrays[0].shape[dimension])
        entry = (
            as_partial(x.at(_filled(at, [dimension], [variable(_RUNNING)])))
            if is_symbolic_dim(x.shape[dimension])
            else None
        )
        if len(arrays) > 1 or entry is None or entries.is_infinite(entry):
            raise NoRule("`argsort`, or this kind of `sort`, of an array of any length")
        return needing(
            Sorted.of(entry.value, _RUNNING, count, at[dimension]),
            self._for_every(entry.needs, _RUNNING, count),
        )

    def reduce(self, how: str, at: Index, x: Array, *, axes: Any, **_: Any) -> Entry:
        kept = iter(at)
        frame = [None if axis in axes else next(kept) for axis in range(len(x.shape))]
        return self._folded(
            how, lambda running: x.at(_filled(frame, axes, running)), [x.shape[axis] for axis in axes]
        )

    def _running(self, how: str, at: Index, x: Array, *, axis: int, reverse: bool, **_: Any) -> Entry:
        size = self.length(x.shape[axis])

        def term(running: Index) -> Entry:
            return x.at(_filled(at, [axis], [size - 1 - running[0] if reverse else running[0]]))

        count = size - at[axis] if reverse else at[axis] + 1
        return self._over(how, lambda own: term([own]), count, _RUNNING)

    def _folded(
        self, how: str, term: Callable[[Index], Entry], sizes: Sequence[Any], done: Index = ()
    ) -> Entry:
        if len(done) == len(sizes):
            return term(done)
        count = self.length(sizes[len(done)])
        return self._over(
            how, lambda own: self._folded(how, term, sizes, [*done, own]), count, _RUNNING - len(done)
        )

    def _over(self, how: str, term: Callable[[Value], Entry], count: Value, index: int) -> Entry:
        if type(count) is fmpq:
            return entries.FOLDS[how](*(term(fmpq(at)) for at in range(int(count.p))))
        if type(entry := term(variable(index))) is Masked and how == "max":
            return self._largest_unmasked(entry, count, index)
        if entries.is_infinite(entry := as_partial(entry)):
            raise NoRule("infinity in an array of any length")
        value, needs = self._region().simplified(entry.value), []
        if how in ("and", "or"):
            result = (
                Every.of(value, index, count)
                if how == "and"
                else negation(Every.of(negation(value), index, count))
            )
        elif how in ("max", "min"):
            side = 1 if how == "max" else -1
            result = Largest.of(value * side, index, count) * side
            needs.append(compare(count, ">=", 1))
        else:
            result = summed(value, index, count, needs) if how == "sum" else multiplied(value, index, count)
        own = need(
            self._region().truth(all_of(needs)),
            "has a sum or a maximum that may have no terms, and then no value",
            self._line(),
        )
        return needing(result, all_of([self._for_every(entry.needs, index, count), own]))

    def _for_every(self, needs: Truth, index: int, count: Value) -> Truth:
        """Each keeps its words."""
        found = []
        for part in conjuncts(needs):
            first = next((node for node in walk([part]) if type(node) is Need), None)
            every = self._region().truth(Every.of(without_needs(part), index, count))
            found.append(need(every, first.otherwise, first.line) if first else every)
        return all_of(found)

    def _largest_unmasked(self, entry: Masked, count: Value, index: int) -> Entry:
        """In place of −∞ stands the least of the entries, with 0 for each that is masked."""

        def over(how: str, own: Entry) -> Entry:
            return self._over(how, lambda _: own, count, index)

        is_shown = entries.comparison(">")(entry, -math.inf)
        least = over("min", entries.select(is_shown, entries.finite(entry), ZERO))
        largest = over("max", entries.select(is_shown, entries.finite(entry), least))
        return entries.masked(over("or", is_shown), largest, -math.inf)

    def _window(self, x: Array, starts: Sequence[Entry], sizes: Sequence[Any], offsets: Index) -> Entry:
        own = [as_partial(start) for start in starts]
        values = [self._region().simplified(start.value) for start in own]
        inside = all_of(
            all_of([compare(start, ">="), compare(start + self.length(size), "<=", self.length(room))])
            for start, size, room in zip(values, sizes, x.shape, strict=True)
        )
        needs = all_of(
            [
                *(start.needs for start in own),
                need(self._region().truth(inside), "indexes past the end of an array", self._line()),
            ]
        )
        entry = x.at([start + offset for start, offset in zip(values, offsets, strict=True)])
        if type(entry) is not Key:
            return needing(entry, needs)
        if needs is not True:
            raise NoRule("an index that varies into keys of any number")
        return entry


def _filled(frame: Index, axes: Sequence[int], values: Index) -> list[Any]:
    given = dict(zip(axes, values, strict=True))
    return [given.get(axis, own) for axis, own in enumerate(frame)]
