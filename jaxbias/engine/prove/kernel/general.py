"""Unfolding what cannot be written out: arrays of any length, loops of any number of steps, and draws from any key.

At any length: the sign of a product of up to 4 sums is settled on one typical tuple of entries. The prover also
knows Jensen's inequality for the logarithm, Cauchy–Schwarz, maxima, sorting, hypotheses on every entry such as
`jnp.diff(b) <= 0`, and induction on the length.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from flint import fmpq
from jax.export import is_symbolic_dim

from jaxbias.engine.meaning import moves
from jaxbias.engine.meaning.equations import MOVES
from jaxbias.engine.meaning.interpreter import Body
from jaxbias.engine.meaning.invariants import has_invariants, is_invariant, states_an_invariant
from jaxbias.engine.meaning.library import exact_equations
from jaxbias.engine.meaning.number_types import is_signed
from jaxbias.engine.prove.kernel import entries, matrices
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.chance import sampling
from jaxbias.engine.prove.kernel.conditions import all_of, need
from jaxbias.engine.prove.kernel.entries import Entry, Masked, Partial, as_partial, lifted
from jaxbias.engine.prove.kernel.lengths.arrays import (
    Array,
    Operations,
    built,
    is_symbolic,
)
from jaxbias.engine.prove.kernel.lengths.python_numbers import PythonNumbers
from jaxbias.engine.prove.kernel.loops.reading import Loop
from jaxbias.engine.prove.kernel.loops.recurrence import multiplied
from jaxbias.engine.prove.kernel.nodes import support_of, variables_in
from jaxbias.engine.prove.kernel.opaque import POSITIONS, support_of_all, unused
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ZERO, Value, Variable, linear_form, node_of, variable
from jaxbias.engine.prove.kernel.unfolding import Unfolding

_ENTRYWISE_MOVES = {
    "select_n",
    "copy",
    "name",
    "stop_gradient",
    "stage",
    "device_put",
    "optimization_barrier",
}


class GeneralUnfolding(Unfolding):
    def __init__(
        self, named: Mapping[float, Callable[[Any], Any]], sizes: Mapping[str, Value], most_unrolled: float
    ) -> None:
        """`sizes` has a variable for each name that JAX has for a symbolic size. A longer scan is a recurrence."""
        self._most_unrolled = most_unrolled
        super().__init__(named)
        self.operations = Operations(sizes, self.consulted, self._lines.current)
        self._python_numbers = PythonNumbers(support_of_all(sizes.values()))
        self.counts: dict[Any, None] = {}
        """Of the loops that were not written out."""
        self._stated: list[Entry] | None = None
        """The invariants of the step that is being unfolded."""

    def begin(self, region: Region) -> None:
        """For what is computed outside any function, as a domain is."""
        self._region = region

    def equations(self, jaxpr: Any) -> list[Any]:
        return exact_equations(jaxpr, with_invariants=self._stated is not None)

    def scan(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        length, avals = equation.params["length"], [result.aval for result in equation.outvars]
        if (
            not is_symbolic_dim(length)
            and length <= self._most_unrolled
            and (self._stated is not None or not has_invariants(equation.params["jaxpr"]))
        ):
            if any(
                is_symbolic(atom.aval.shape)
                for atom in (
                    *equation.invars[len(equation.invars) - len(rows) :],
                    *equation.outvars[len(carry) :],
                )
            ):
                return self._written_out(equation, body, carry, rows)
            return super().scan(equation, body, carry, rows)
        self._refuse_any_length(equation.outvars[: len(carry)])
        count, arrays = self.operations.length(length), self._arrays(equation, rows)

        def turned(number: Value) -> Value:
            return count - 1 - number if equation.params["reverse"] else number

        loop = Loop(
            self._as_a_step(
                lambda number, *carried: body(*carried, *(_row(x, turned(number)) for x in arrays))
            ),
            carry,
            self.consulted(),
        )
        last = loop.run(count)
        self.counts[node_of(count)] = None

        def stacked(outputs: np.ndarray, shape: tuple[Any, ...]) -> np.ndarray:
            row = Array(outputs, shape[1:])
            return built(shape, lambda at: loop.at_step(row.at(at[1:]), turned(at[0]), is_an_output=True))

        return last + list(map(stacked, loop.outputs, (aval.shape for aval in avals[len(carry) :])))

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        support, region = support_of(as_partial(test(*carry)[0].flat[0]).value), self._region
        if not support or not all(region.is_whole(own) for own in map(variable, variables_in(support))):
            return super().loop(test, body, carry)
        try:
            self._refuse_any_length(self._lines.innermost.outvars)
            loop = Loop(self._as_a_step(lambda _, *carried: body(*carried)), carry, self.consulted())
            count = loop.steps_while(
                lambda region, *carried: self.in_cases(lambda: test(*carried)[0], region)
            )
            last = loop.run(count)
        except NoRule as error:
            if support & region.endless:
                raise NoRule(self._lines.blamed(str(error))) from None
            return super().loop(test, body, carry)
        self.counts[node_of(count)] = None
        return last

    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]:
        """No term stands for one of two keys, so each case is run on its own."""
        if any(
            jax.dtypes.issubdtype(own.aval.dtype, jax.dtypes.prng_key)
            for own in self._lines.innermost.outvars
        ):
            index = np.array(fmpq(int(self.known(index, int))), object)
        return super().branch(index, branches, inputs)

    def _as_a_step(self, body: Callable[..., list[Any]]) -> Any:
        def step(number: Value, carried: list[Any], region: Region) -> tuple[list[Any], Entry]:
            results: list[Any] = []

            def run() -> np.ndarray:
                outer, self._stated = self._stated, []
                try:
                    found = body(number, *carried)
                    stated = entries.logical_and(*self._stated)
                finally:
                    self._stated = outer
                keys = [
                    [x.tolist() for x in each if sampling.is_random(x)] for each in (found, results or found)
                ]
                if keys[0] != keys[1] or not all(
                    isinstance(x, np.ndarray) and x.dtype == object for x in found
                ):
                    raise NoRule(
                        "a loop of any number of steps that gives bits, or a key that depends on the point"
                    )
                results[:] = found
                return np.concatenate(
                    [*(x.ravel() for x in found if not sampling.is_random(x)), np.array([stated], object)]
                )

            flat = iter(self.in_cases(run, region))
            arrays = [
                x if sampling.is_random(x) else np.fromiter(flat, object, x.size).reshape(x.shape)
                for x in results
            ]
            return arrays, next(flat)

        return step

    def _written_out(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        """A scan of a fixed length, whose rows or outputs have a symbolic size."""
        arrays, outputs = self._arrays(equation, rows), {}
        for at in range(equation.params["length"])[:: -1 if equation.params["reverse"] else 1]:
            results = body(*carry, *(_row(array, fmpq(at)) for array in arrays))
            carry, outputs[at] = results[: len(carry)], results[len(carry) :]

        def stacked(which: int, shape: tuple[Any, ...]) -> np.ndarray:
            return built(shape, lambda at: Array(outputs[int(at[0].p)][which], shape[1:]).at(at[1:]))

        return carry + [
            stacked(which, own.aval.shape) for which, own in enumerate(equation.outvars[len(carry) :])
        ]

    def _step(self, equation: Any, inputs: list[Any]) -> list[Any]:
        if self._stated is not None and states_an_invariant(equation):
            # It has to be met again each time, so its last result is of no use.
            self._last.pop(id(equation), None)
        sampler = sampling.sampler_in(equation) if inputs and sampling.is_random(inputs[0]) else None
        if sampler is None:
            outputs = super()._step(equation, inputs)
            self._python_numbers.watch(equation, inputs, outputs)
            return outputs
        if sampler == "_randint":
            return [sampling.dice(equation, inputs)]
        return [self._each(partial(sampling.with_its_law, sampler), super()._step(equation, inputs)[0])]

    def _compute(self, equation: Any, inputs: list[Any], aval: Any) -> Any:
        name, shapes = (
            equation.primitive.name,
            [atom.aval.shape for atom in (*equation.invars, *equation.outvars)],
        )
        if is_invariant(equation) and self._stated is not None:
            self._state(inputs[0], aval.shape)
        is_random = any(map(sampling.is_random, inputs))
        if is_random and name not in MOVES:
            return sampling.generated(equation, inputs)
        if (
            name == "convert_element_type"
            and aval.dtype == np.uint32
            and self._is_folded_in(equation, inputs[0])
        ):
            return inputs[0]
        if name == "dim_as_value" or (any(map(is_symbolic, shapes)) and not _is_entrywise(name)):
            return self._with_any_length(equation, inputs)
        if (
            name == "dynamic_slice"
            and self._stated is not None
            and all(type(x) is Variable for x in inputs[0].flat)
        ):
            return self._looked_up(equation, inputs)
        if is_random and name == "gather":
            indices = self.known(inputs[1], equation.invars[1].aval.dtype)
            if None in (found := moves.gather(equation, inputs[0], indices, np.array(None))):
                raise NoRule("an index past the end of an array of keys")
            return np.asarray(found, object)
        if is_random:
            if not all(map(sampling.is_random, inputs[MOVES[name]])):
                raise NoRule("an array that mixes the claim's key with fixed keys")
            which = [self.known(inputs[0], int)] if name == "select_n" else inputs[:1]
            return self.moved(equation, [*which, *inputs[1:]], aval)
        return super()._compute(equation, inputs, aval)

    def _looked_up(self, equation: Any, inputs: list[Any]) -> Any:
        """A loop takes one row of a parameter at each step. Which one need not be known."""
        table, shape = Array(inputs[0], inputs[0].shape), equation.outvars[0].aval.shape
        starts = [as_partial(start.item()) for start in inputs[1:]]
        if any(support_of(start.value) and size > 1 for start, size in zip(starts, shape, strict=True)):
            return super()._compute(equation, inputs, equation.outvars[0].aval)
        firsts = [
            start.value if size == 1 else min(max(start.value, 0), room - size)
            for start, size, room in zip(starts, shape, table.shape, strict=True)
        ]
        needs = all_of(start.needs for start in starts)
        return built(shape, lambda at: entries.needing(table.at(list(map(operator.add, firsts, at))), needs))

    def _is_folded_in(self, cast: Any, array: Any) -> bool:
        """`fold_in` casts its number. A whole one that varies stays a term."""
        if not is_signed(cast.invars[0].aval):
            return False
        varies = array.dtype == object and any(support_of(as_partial(entry).value) for entry in array.flat)
        return varies and sampling.is_in_fold_in(self._lines.innermost)

    def _with_any_length(self, equation: Any, inputs: list[Any]) -> list[np.ndarray]:
        rule = self.operations.rule(name := equation.primitive.name)
        is_of_truths = bool(inputs) and equation.invars[0].aval.dtype == bool
        if rule is None or not all(isinstance(x, np.ndarray) and x.dtype == object for x in inputs):
            raise NoRule(f"`{name}` on an array of any length")
        combines = name.startswith(("reduce_", "cum", "dot", "sort"))
        is_unsigned = any(getattr(own.aval.dtype, "kind", "") == "u" for own in equation.outvars)
        if is_unsigned or (combines and is_of_truths != name.endswith(("_and", "_or"))):
            raise NoRule(f"`{name}` on an array of this type and any length")
        arrays = self._arrays(equation, inputs)

        def output(number: int, shape: tuple[Any, ...]) -> np.ndarray:
            params = equation.params | {"shape": shape, "output": number}
            return built(shape, lambda at: rule(at, *arrays, **params))

        return [output(number, own.aval.shape) for number, own in enumerate(equation.outvars)]

    def _state(self, truths: np.ndarray, shape: tuple[Any, ...]) -> None:
        assert self._stated is not None
        whole = as_partial(self.operations.reduce("and", [], Array(truths, shape), axes=range(len(shape))))
        self._stated.append(
            Partial(need(whole.value, "breaks its invariant", self._lines.current()), whole.needs)
        )

    def _rule(self, name: str, operand: Any, params: Any) -> Callable[..., Entry] | None:
        if name == "integer_pow" and is_symbolic_dim(params["y"]):
            raise NoRule("`integer_pow` by a Sizes variable. Write it with **")
        rule = super()._rule(name, operand, params)
        return lifted(partial(self._power, rule)) if name == "pow" and rule else rule

    def _power(self, plain: Callable[..., Entry], base: Value, exponent: Value) -> Entry:
        """A power whose exponent counts steps is a loop that multiplies, so that induction can take a step of it."""
        constant, parts = linear_form(exponent)
        if (
            len(parts) != 1
            or type(own := next(iter(parts))) is not Variable
            or support_of(base) & own.support
        ):
            return plain(base, exponent)
        first = ZERO
        if not own.support & POSITIONS:
            if not (own.support & self._region.endless and self._region.is_whole(own)):
                return plain(base, exponent)
            if (first := self.consulted().ends(own.index)[0]) is None:
                return plain(base, exponent)
        first = ZERO if first >= 0 and constant * parts[own] >= 0 else first
        factor = as_partial(plain(base, parts[own]))
        (index,) = unused(1, support_of(base))
        repeated = entries.needing(multiplied(factor.value, index, own - first), factor.needs)
        return entries.multiply(plain(base, constant + parts[own] * first), repeated)

    def _either(self, condition: Entry, first: Entry, second: Entry) -> Entry:
        if support_of(as_partial(condition).value) & POSITIONS or Masked in (type(first), type(second)):
            return entries.masked(condition, first, second)
        return super()._either(condition, first, second)

    def _known(self, entry: Entry) -> Any:
        if support_of(as_partial(entry).value) & POSITIONS:
            raise NoRule("an index or a loop that differs along an array of any length")
        return super()._known(entry)

    def _natively(self, equation: Any, inputs: list[Any]) -> list[Any]:
        if any(is_symbolic(atom.aval.shape) for atom in (*equation.invars, *equation.outvars)):
            raise NoRule(f"`{equation.primitive.name}` on an array of any length")
        return super()._natively(equation, inputs)

    @staticmethod
    def _arrays(equation: Any, last: list[Any]) -> list[Array]:
        """Its last operands."""
        atoms = equation.invars[len(equation.invars) - len(last) :]
        if not all(isinstance(x, np.ndarray) and x.dtype == object for x in last):
            raise NoRule("a scan of any length over bits or fixed keys")
        return [Array(x, atom.aval.shape) for x, atom in zip(last, atoms, strict=True)]

    @staticmethod
    def _refuse_any_length(carried: Any) -> None:
        if any(is_symbolic(result.aval.shape) for result in carried):
            raise NoRule("a loop of any number of steps that carries an array of any length")


def _is_entrywise(name: str) -> bool:
    combines = name in matrices.RULES or name.startswith(("reduce", "cum", "scatter", "iota"))
    return name in _ENTRYWISE_MOVES or not (combines or name in MOVES)


def _row(array: Array, number: Value) -> np.ndarray:
    return built(array.shape[1:], lambda at: array.at([number, *at]))
