"""The walk over a jaxpr. An arithmetic says what a constant is, and what each primitive does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
from jax.extend.core import Literal

from jaxbias.engine.meaning.equations import equations, inner_jaxprs, opened

Body = Callable[..., list[Any]]

# Their rules for derivatives are left behind: only values are computed here.
CALLS = frozenset("jit call closed_call eval_jaxpr remat2 custom_jvp_call custom_vjp_call definition".split())


class Interpreter(ABC):
    def run(self, jaxpr: Any, *inputs: Any) -> list[Any]:
        body, closed_over = opened(jaxpr)
        known = dict(zip(body.invars, inputs, strict=True))
        known |= {
            name: self.constant(value, name.aval)
            for name, value in zip(body.constvars, closed_over, strict=True)
        }

        def read(atom: Any) -> Any:
            return self.constant(atom.val, atom.aval) if isinstance(atom, Literal) else known[atom]

        for equation in self.equations(body):
            results = self._step(equation, [read(atom) for atom in equation.invars])
            known.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in body.outvars]

    def equations(self, jaxpr: Any) -> list[Any]:
        return equations(jaxpr)

    @abstractmethod
    def constant(self, value: Any, aval: Any) -> Any: ...

    @abstractmethod
    def apply(self, equation: Any, inputs: list[Any]) -> list[Any]:
        """Any primitive but a call, a loop or a branch."""

    @abstractmethod
    def scan(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        """body(*carry, *row) gives the next carry, and then what is stacked."""

    @abstractmethod
    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]: ...

    @abstractmethod
    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]: ...

    def _step(self, equation: Any, inputs: list[Any]) -> list[Any]:
        name, params = equation.primitive.name, equation.params
        if name in CALLS:
            return self.run(next(inner_jaxprs(equation)), *inputs)
        if name == "scan":
            fixed, carry, rows = _scan_inputs(params, inputs)
            return self.scan(equation, partial(self.run, params["jaxpr"], *fixed), carry, rows)
        if name == "while":
            first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
            test = partial(self.run, params["cond_jaxpr"], *inputs[:first])
            return self.loop(
                test, partial(self.run, params["body_jaxpr"], *inputs[first:second]), inputs[second:]
            )
        if name == "cond":
            return self.branch(
                inputs[0], [partial(self.run, each) for each in params["branches"]], inputs[1:]
            )
        if name == "custom_linear_solve":
            sizes = params["const_lengths"]
            own = inputs[sizes.matvec + sizes.vecmat :][: sizes.solve]
            return self.run(params["jaxprs"].solve, *own, *inputs[sum(sizes) :])
        return self.apply(equation, inputs)


class Staged(Interpreter):
    """An arithmetic whose values are JAX arrays, or trees of them, so that it can be compiled."""

    def constant(self, value: Any, aval: Any) -> Any:
        return value

    def plain(self, value: Any) -> Any:
        """A value as one array."""
        return value

    def scan(self, equation: Any, body: Body, carry: list[Any], rows: list[Any]) -> list[Any]:
        def step(carried: list[Any], row: list[Any]) -> tuple[list[Any], list[Any]]:
            results = body(*carried, *row)
            return results[: len(carry)], results[len(carry) :]

        length, reverse = equation.params["length"], equation.params["reverse"]
        last, stacked = jax.lax.scan(step, carry, rows, length=length, reverse=reverse)
        return [*last, *stacked]

    def loop(self, test: Body, body: Body, carry: list[Any]) -> list[Any]:
        def step(carried: list[Any]) -> list[Any]:
            # A loop that the user has mapped tests many lanes, and those that are done must stay as they are.
            (going,), results = test(*carried), body(*carried)
            if not going.ndim:
                return results
            return jax.tree.map(partial(_by_lanes(going.ndim), going), results, carried)

        return jax.lax.while_loop(lambda carried: test(*carried)[0].any(), step, carry)

    def branch(self, index: Any, branches: Sequence[Body], inputs: list[Any]) -> list[Any]:
        return jax.lax.switch(self.plain(index), branches, *inputs)


def _by_lanes(rank: int) -> Callable[..., Any]:
    return jax.vmap(_by_lanes(rank - 1)) if rank else jax.lax.select


def _scan_inputs(params: Any, inputs: list[Any]) -> list[list[Any]]:
    """What is fixed, what is carried and what is scanned. JAX 0.11 holds their numbers as a tree."""
    if "ft_in" in params:
        fixed, carried, _ = map(len, params["ft_in"].unpack())
    else:
        fixed, carried = params["num_consts"], params["num_carry"]
    return [inputs[:fixed], inputs[fixed : fixed + carried], inputs[fixed + carried :]]
