"""A hash of what a traced claim says. Two processes that load one file need not find the same claim in it."""

import enum
import hashlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.tracing import PointFunctions
from jaxbias.engine.meaning.equations import all_jaxprs, opened


def identity(claim: Claim) -> str:
    """Of its domain, its relation, and the trace of each of its functions at every static choice."""
    total = hashlib.sha256(claim.digest().encode())
    for static in claim.static_choices():
        for jaxpr in PointFunctions(claim, static).traces():
            for part in all_jaxprs(jaxpr) if jaxpr else ():
                total.update(repr(list(_contents(part))).encode())
    return total.hexdigest()


def _contents(jaxpr: Any) -> Iterator[Any]:
    body, constants = opened(jaxpr)
    numbers = {variable: at for at, variable in enumerate([*body.constvars, *body.invars])}

    def names(atoms: Any) -> list[Any]:
        return [
            (
                _hashed(atom.val) if isinstance(atom, Literal) else numbers.setdefault(atom, len(numbers)),
                atom.aval,
            )
            for atom in atoms
        ]

    yield from map(_hashed, constants)
    for equation in body.eqns:
        settings = [(name, value) for name, value in equation.params.items() if _is_plain(value)]
        yield equation.primitive.name, settings, names(equation.invars), names(equation.outvars)
    yield names(body.outvars)


def _is_plain(value: Any) -> bool:
    """Any other setting is a jaxpr, which is read in its turn, or a function or a device, which prints its address."""
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | np.generic | np.dtype | enum.Enum | None)


def _hashed(value: Any) -> str:
    is_key = isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
    return hashlib.sha256(np.asarray(jax.random.key_data(value) if is_key else value).tobytes()).hexdigest()
