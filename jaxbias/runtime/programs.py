"""A compiled program that is safe to call from several threads."""

import threading
from typing import Any

import jax
from jax.extend.core import jaxprs_in_params

# On a CPU, each of these occupies one of XLA's threads while it waits for the others to do its work. As many such
# calls as there are cores would wait for ever.
_WAITING = frozenset(
    """cholesky eig eigh fft geqp3 geqrf hessenberg householder_product lu ormqr qr schur svd triangular_solve
    tridiagonal tridiagonal_solve""".split()
)
_ONE_AT_A_TIME = threading.Lock()


class Compiled:
    def __init__(self, jitted: Any) -> None:
        self.jitted = jitted
        self._is_exclusive: bool | None = None

    def is_exclusive(self, *arguments: Any) -> bool:
        """Whether it must not run beside another of its kind."""
        if self._is_exclusive is None:
            on_cpu = jax.default_backend() == "cpu"
            self._is_exclusive = on_cpu and _waits(self.jitted.trace(*arguments).jaxpr)
        return self._is_exclusive

    def __call__(self, *arguments: Any) -> Any:
        if not self.is_exclusive(*arguments):
            return self.jitted(*arguments)
        with _ONE_AT_A_TIME:
            return jax.block_until_ready(self.jitted(*arguments))


def _waits(jaxpr: Any) -> bool:
    return any(
        equation.primitive.name in _WAITING or any(map(_waits, jaxprs_in_params(equation.params)))
        for equation in jaxpr.eqns
    )
