"""Exact arithmetic for the interpreter: a traced function becomes an array of formulas, with its loops unrolled.

Floats, signed numbers and truths are NumPy arrays of entries. Unsigned bits and random keys stay as they are.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from flint import fmpq

from jaxbias.engine.meaning import moves
from jaxbias.engine.meaning.entrywise import Entrywise
from jaxbias.engine.meaning.equations import MOVES, NEVER_ROUNDED, bind_now
from jaxbias.engine.meaning.interpreter import Body
from jaxbias.engine.meaning.library import APPROXIMATION, UNMISTAKABLE
from jaxbias.engine.meaning.lines import Lines
from jaxbias.engine.meaning.number_types import (
    can_wrap,
    holds_exactly,
    is_float,
    is_narrow,
    is_signed,
    unread,
)
from jaxbias.engine.prove.kernel import entries, functions, matrices
from jaxbias.engine.prove.kernel.budget import NoRule, TooLarge
from jaxbias.engine.prove.kernel.conditions import Condition, all_of, compare, conjuncts, negation
from jaxbias.engine.prove.kernel.entries import (
    Entry,
    Undecided,
    as_partial,
    finite,
    lifted,
    needing,
    select,
    undefined,
)
from jaxbias.engine.prove.kernel.fractions import exactly, nearest_float
from jaxbias.engine.prove.kernel.kinks import first_question
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.rules import Rules, truncated
from jaxbias.engine.prove.kernel.terms import ZERO, Value, within

MOST_ENTRIES = 2**22
MOST_FORKS = 64
ENTRIES_BETWEEN_CHECKS = 2**11


class Unfolding(Entrywise):
    """It keeps each equation's last result, so a function that is run again redoes only what has changed."""

    functions = SimpleNamespace(pi=functions.pi(), power=functions.real_power, log=functions.log)

    def __init__(
        self, named: Mapping[float, Callable[[Any], Any]] = UNMISTAKABLE, region: Any = None
    ) -> None:
        super().__init__(named)
        self._region: Region = region
        self._lines = Lines()
        self._rules = Rules(self._lines.current)
        self._last: dict[int, tuple[Any, list[Any], list[Any], Region | None]] = {}
        self._needs: list[Any] = []
        """Of each entry whose value was used as an index or a decision."""

    def __call__(self, jaxpr: Any, inputs: Sequence[Any], region: Region) -> np.ndarray:
        """Its one result."""
        return self.in_cases(lambda: self.run(jaxpr, *inputs)[0], region)

    def in_cases(self, run: Callable[[], np.ndarray], region: Region, forks: int = MOST_FORKS) -> np.ndarray:
        """Where an index or a loop's end depends on the point, each case is run on its own."""
        outer, self._region, self._needs = (self._region, self._needs), region, []
        try:
            result, needs = run(), all_of(self._needs)
        except Undecided as fork:
            if not forks:
                raise TooLarge(
                    f"its indices and loops depend on the point more than {MOST_FORKS} times"
                ) from None
            needs = all_of([*self._needs, fork.needs])
            if not (
                sides := list(filter(None, map(region.assuming, (fork.condition, negation(fork.condition)))))
            ):
                # The region has no point, so either side serves.
                sides = [region.knowing_only([*region.facts, *conjuncts(fork.condition)])]
            result, *other = (self._each(finite, self.in_cases(run, side, forks - 1)) for side in sides)
            result = self._each(partial(select, fork.condition), result, *other) if other else result
        finally:
            self._region, self._needs = outer[0] or region, outer[1]
        return result if needs is True else self._each(partial(needing, needs=needs), result)

    def consulted(self) -> Region:
        """The region of the case that is being run. What is computed from it is kept for that case alone."""
        self._needs.append(True)
        return self._region

    def within(self, centre: fmpq, radius: fmpq) -> Value:
        return within(centre, radius)

    def entries(self, value: Any, aval: Any) -> Any:
        return self._held(value, aval, self.number)

    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        self._region.budget.check()
        avals = [result.aval for result in equation.outvars]
        if what := unread(equation):
            raise NoRule(self._lines.blamed(what))
        if math.prod(size for size in avals[0].shape if isinstance(size, int)) > MOST_ENTRIES:
            raise TooLarge(f"it has an array of more than {MOST_ENTRIES:,} entries")
        try:
            results = self._in_its_type(equation, self._compute(equation, inputs, avals[0]))
        except NoRule as error:
            raise NoRule(self._lines.blamed(str(error))) from None
        results = results if isinstance(results, list) else [results]
        return [_as_array(result, aval) for result, aval in zip(results, avals, strict=True)]

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        return super().loop(lambda *carried: [self.known(test(*carried)[0], bool)], body, carry)

    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]:
        which = index.item()
        if type(as_partial(which).value) is fmpq or not all(map(_has_entries, inputs)):
            return super().branch(self.known(index, int), branches, inputs)
        results = [branch(*inputs) for branch in branches]
        if not all(map(_has_entries, results[0])):
            return results[int(np.clip(self.known(index, int), 0, len(results) - 1))]
        return [self._each(self._one_of, index, *cases) for cases in zip(*results, strict=True)]

    def known(self, array: Any, dtype: Any) -> np.ndarray:
        if not _has_entries(array):
            return array
        try:
            return self._each(self._known, array).astype(dtype)
        except OverflowError:
            raise NoRule("a whole number that does not fit its type") from None

    def combiner(self, how: str) -> Any:
        return np.frompyfunc(entries.FOLDS[how], 2, 1)

    def _step(self, equation: Any, inputs: list[Any]) -> list[Any]:
        _, earlier, results, region = self._last.get(id(equation), (None, None, None, None))
        is_the_same = earlier is not None and all(a is b for a, b in zip(earlier, inputs, strict=True))
        if is_the_same and (region is None or (region is self._region and self.consulted())):
            return results  # type: ignore[return-value]
        before = len(self._needs)
        with self._lines.at(equation):
            results = super()._step(equation, inputs)
        if all(needs is True for needs in self._needs[before:]):
            region = self._region if len(self._needs) > before else None
            self._last[id(equation)] = equation, inputs, results, region
        return results

    def _compute(self, equation: Any, inputs: list[Any], aval: Any) -> Any:
        name, params = equation.primitive.name, equation.params
        if equation.primitive is APPROXIMATION:
            how = "stops at a tolerance" if params["of"].is_solver else "JAX only approximates"
            raise NoRule(f"`{params['of'].name}`, which {how}")
        if name == "convert_element_type":
            return self._converted(inputs[0], equation.invars[0].aval, aval)
        if not _is_unfolded(aval) or not any(
            map(_has_entries, inputs[-1:] if name == "select_n" else inputs[:1])
        ):
            return self._natively(equation, inputs)
        if name == "select_n":
            return self._selected(equation, *inputs)
        if name in MOVES or name.startswith("scatter"):
            if name.startswith("scatter"):
                self._vet_scatter(equation, inputs, aval)
            return self.moved(equation, inputs, aval)
        if (
            name.startswith(("reduce_", "cum"))
            and (how := name.removeprefix("reduce_").removeprefix("cum")) in entries.FOLDS
        ):
            operand = equation.invars[0].aval
            how = {"max": "or", "min": "and"}.get(how, how) if operand.dtype == bool else how
            if (how in ("and", "or")) == (operand.dtype == bool):
                return self._reduced(how, inputs[0], params)
        if name in matrices.RULES and equation.invars[0].aval.dtype != bool:
            # A sort may carry unsigned places along with its keys.
            inputs = [
                x if _has_entries(x) else self._each(fmpq, np.asarray(x).astype(object)) for x in inputs
            ]
            found = matrices.RULES[name](
                matrices.Tools(self._each, self._rules, self._known), *inputs, **params
            )
            if name != "sort":
                return found
            return [
                x if _is_unfolded(own.aval) else self.known(x, own.aval.dtype)
                for x, own in zip(found, equation.outvars, strict=True)
            ]
        rule = self._rule(name, equation.invars[0].aval, params)
        return self._each(rule, *inputs) if rule else self._natively(equation, inputs)

    def _in_its_type(self, equation: Any, result: Any) -> Any:
        aval, name = equation.outvars[0].aval, equation.primitive.name
        if name in NEVER_ROUNDED - {"abs", "neg", "iota"} or not (can_wrap(equation) or is_narrow(aval)):
            return result
        first = _as_array(result[0] if isinstance(result, list) else result, aval)
        operands = [atom.aval for atom in equation.invars]
        if is_signed(aval):
            return self._each(
                self._rules.fitting(aval.dtype, from_a_float=any(map(is_float, operands))), first
            )
        is_widened = name == "convert_element_type" and operands[0].dtype == bool
        if not (
            is_widened or name in ("abs", "neg") or all(_is_held(aval.dtype, entry) for entry in first.flat)
        ):
            raise NoRule(f"rounding to {aval.dtype}")
        return result

    def _vet_scatter(self, equation: Any, inputs: list[Any], aval: Any) -> None:
        overwrites = equation.primitive.name == "scatter"
        if equation.params["update_jaxpr"] is not None if overwrites else aval.dtype == bool:
            raise NoRule("this kind of `scatter`")
        if overwrites:
            indices = self.known(inputs[1], equation.invars[1].aval.dtype)
            writes = moves.scatter(equation, np.zeros(aval.shape), indices, np.ones(inputs[2].shape), np.add)
            if writes.max(initial=0) > 1:
                raise NoRule("two writes to one entry, of which XLA may keep either")

    def _rule(self, name: str, operand: Any, params: Any) -> Callable[..., Entry] | None:
        rules = self._rules
        if operand.dtype == bool:
            return rules.of_truths.get(name)
        if name == "integer_pow":
            return lambda base: rules.of_any["pow"](base, fmpq(params["y"]))
        if name == "round":
            return rules.round(params["rounding_method"] == jax.lax.RoundingMethod.TO_NEAREST_EVEN)
        return (rules.of_floats if is_float(operand) else rules.of_wholes).get(name) or rules.of_any.get(name)

    def _selected(self, equation: Any, which: np.ndarray, *cases: np.ndarray) -> np.ndarray:
        if equation.invars[0].aval.dtype != bool:
            return self._each(self._one_of, which, *cases)
        if set(map(type, which.flat)) <= {bool}:
            return np.where(which.astype(bool), cases[1], cases[0])
        return self._each(self._either, which, cases[1], cases[0])

    def _either(self, condition: Entry, first: Entry, second: Entry) -> Entry:
        """Infinity is no value of a term, so a case that has it is run on its own."""
        if entries.is_infinite(first) or entries.is_infinite(second):
            return first if self._known(condition) else second
        return select(condition, first, second)

    def _one_of(self, index: Entry, *cases: Entry) -> Entry:
        result = cases[0]
        for number, case in enumerate(cases[1:], 1):
            result = self._either(self._rules.of_any["ge"](index, fmpq(number)), case, result)
        return result

    def _converted(self, array: Any, old: Any, new: Any) -> Any:
        if not _has_entries(array):
            if not _is_unfolded(new):
                return np.asarray(array).astype(new.dtype)
            return self._each(bool if new.dtype == bool else fmpq, np.asarray(array).astype(object))
        if old.dtype == bool and new.dtype != bool:
            array = self._each(entries.as_number, array)
        if new.dtype == bool:
            return (
                array
                if old.dtype == bool
                else self._each(self._rules.of_any["ne"], array, np.array(ZERO, object))
            )
        if is_float(new):
            return array
        array = self._each(lifted(truncated), array) if is_float(old) else array
        if is_signed(new):
            return array
        wholes = self.known(array, object)
        wrapped = wholes % 2 ** np.iinfo(new.dtype).bits
        if is_float(old) and np.any(wrapped != wholes):
            raise NoRule(f"a float that does not fit {new.dtype}")
        return np.asarray(wrapped, new.dtype)

    def _reduced(self, how: str, array: np.ndarray, params: Any) -> np.ndarray:
        if "axes" not in params:
            flipped = (params["axis"],) * params["reverse"]
            return np.flip(self.combiner(how).accumulate(np.flip(array, flipped), params["axis"]), flipped)
        return matrices.folded(self._each, entries.FOLDS[how], array, params["axes"])

    def _natively(self, equation: Any, inputs: list[Any]) -> list[Any]:
        """For what involves no rounding: counting, keys, bits, and the floats that are made of bits."""
        name, operands = equation.primitive.name, [atom.aval for atom in equation.invars]
        results = [result.aval for result in equation.outvars]
        if name == "iota" and _is_unfolded(results[0]):
            counts = np.indices(equation.params["shape"])[equation.params["dimension"]]
            return [self._each(fmpq, counts.astype(object))]
        if any(map(is_float, operands)) or (name != "bitcast_convert_type" and any(map(is_float, results))):
            raise NoRule(f"`{name}`")
        if any(map(is_signed, operands)) and any(map(is_signed, results)):
            raise NoRule(f"`{name}`")  # it could wrap
        found = bind_now(
            equation, [self.known(x, aval.dtype) for x, aval in zip(inputs, operands, strict=True)]
        )
        return [self._held(value, aval, exactly) for value, aval in zip(found, results, strict=True)]

    def _known(self, entry: Entry) -> Any:
        if type(entry) is bool:
            return entry
        if type(entry) is fmpq:
            return int(entry.p)
        own = as_partial(entry)
        self._needs.append(own.needs)
        value = self._region.truth(own.value) if isinstance(own.value, Condition) else own.value
        value = self._region.simplified(value)
        value = self._region.truth(value) if isinstance(value, Condition) else value
        if type(value) in (bool, fmpq):
            return self._known(value)
        if isinstance(value, Condition):
            raise Undecided(value, True)
        if (question := first_question([value])) is not None:
            raise Undecided(question, True)
        low, high = self._region.range_of(value)
        if not high - low <= 2**MOST_FORKS or np.floor(high) < np.ceil(low):
            raise NoRule("an index that has no bound")
        least, most = int(np.ceil(low)), int(np.floor(high))
        while least < most:
            middle = (least + most) // 2
            below = self._region.truth(compare(value, "<=", middle))
            if not isinstance(below, bool):
                raise Undecided(below, True)
            least, most = (least, middle) if below else (middle + 1, most)
        return least

    def _held(self, value: Any, aval: Any, from_float: Callable[[Any], fmpq]) -> Any:
        if not _is_unfolded(aval):
            return value
        if not is_float(aval):
            return _entrywise(bool if aval.dtype == bool else fmpq, np.asarray(value).astype(object))
        floats = np.asarray(np.asarray(value, aval.dtype), float)
        if floats.size > MOST_ENTRIES:
            raise TooLarge(f"it has an array of more than {MOST_ENTRIES:,} entries")

        def entry(number: Any) -> Entry:
            if math.isnan(number):
                return undefined("is NaN", self._lines.current())
            return from_float(number) if math.isfinite(number) else number

        return self._each(entry, floats.astype(object))

    def _each(self, function: Callable[..., Any], *arrays: Any) -> np.ndarray:
        arrays = np.broadcast_arrays(*arrays)
        result = np.empty(arrays[0].size, object)
        for start in range(0, result.size, ENTRIES_BETWEEN_CHECKS):
            self._region.budget.check()
            part = slice(start, start + ENTRIES_BETWEEN_CHECKS)
            result[part] = _entrywise(function, *(array.flat[part] for array in arrays))
            self._region.budget.charge(result[part])
        return result.reshape(arrays[0].shape)


def _is_held(dtype: Any, entry: Entry) -> bool:
    """Whether a narrow float has it with no rounding."""
    return (
        type(entry) is fmpq
        and holds_exactly(dtype, near := nearest_float(entry))
        and math.isfinite(near)
        and exactly(near) == entry
    )


def _entrywise(function: Callable[..., Any], *arrays: np.ndarray) -> np.ndarray:
    return np.frompyfunc(function, len(arrays), 1)(*arrays, out=np.empty(arrays[0].shape, object))


def _is_unfolded(aval: Any) -> bool:
    return isinstance(aval.dtype, np.dtype) and (aval.dtype.kind in "bi" or is_float(aval))


def _has_entries(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == object


def _as_array(result: Any, aval: Any) -> Any:
    return np.asarray(result, dtype=object) if _is_unfolded(aval) else result
