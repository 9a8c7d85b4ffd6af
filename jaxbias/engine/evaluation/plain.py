"""Calling users' plain Python, and the NumPy generators that stand for its draws."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.functions import RNG, why_raised
from jaxbias.engine.claims.trees import Flattener
from jaxbias.engine.evaluation.tracing import NO_EVENT, Arguments, ClaimFailure, misshapen
from jaxbias.errors import users_line
from jaxbias.runtime.settings import FIRST_DRAWS

_PLAIN = frozenset([float, bool, np.float64, np.float32, np.int64, np.bool_])


class Undefined(ClaimFailure):
    """A function raised, or returned no number, at one point."""


class Streams:
    """One generator, put into the state of each draw in turn. That is far quicker than making a new one."""

    def __init__(self) -> None:
        self.generator = np.random.Generator(np.random.SFC64(0))

    def of(self, seed: int, numbers: range) -> Iterator[np.random.Generator]:
        """A draw's state depends on the seed and its number alone."""
        bits = self.generator.bit_generator
        words: dict[str, np.ndarray] = {}
        state = {"bit_generator": "SFC64", "state": words, "has_uint32": 0, "uinteger": 0}
        for number in numbers:
            words["state"] = _states(seed, number // FIRST_DRAWS)[number % FIRST_DRAWS]
            bits.state = state
            yield self.generator


@lru_cache(maxsize=8)
def _states(seed: int, batch: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, batch]).integers(2**64, size=(FIRST_DRAWS, 4), dtype=np.uint64)


class PlainFunctions:
    def __init__(self, claim: Claim, static: Mapping[str, Any]) -> None:
        self._claim, self._static, self._flattened = claim, static, Flattener(np)

    def value(
        self, role: str, point: Arguments, seed: int, generator: np.random.Generator | None = None
    ) -> np.ndarray:
        value = self._numbers(
            role, self._returned(role, self._caller(role, point, seed, generator, wide=False))
        )
        if role == "given" and value.dtype != bool:
            raise self.failure(role, NO_EVENT)
        return value

    def values(
        self,
        role: str,
        point: Arguments,
        seed: int,
        generators: Iterable[np.random.Generator | None],
        shape: tuple[int, ...],
        *,
        wide: bool,
    ) -> np.ndarray:
        """One row for each state of a generator. `wide` tries NumPy's extended precision."""
        values, call = [], None
        for generator in generators:
            call = call or self._caller(role, point, seed, generator, wide=wide)
            value = self._returned(role, call)
            values.append(value if not shape and type(value) in _PLAIN else self._shaped(role, value, shape))
        return np.array(values, dtype=np.longdouble if wide else float)

    def failure(self, role: str, what: str) -> ClaimFailure:
        return Undefined(self._claim.functions[role].blamed(what))

    def _caller(
        self, role: str, point: Arguments, seed: int, generator: Any, *, wide: bool
    ) -> Callable[[], Any]:
        function, over = self._claim.functions[role], self._claim.over
        given = {**self._static, **point}

        def arguments() -> dict[str, Any]:
            own = {
                name: over[name].plain_argument(given[name], seed, name)
                for name in function.names
                if name in over
            }
            widened = {
                name: np.longdouble(own[name])
                for name in own
                if wide and over[name].continuous and over[name].numeric
            }
            return {RNG: generator} | own | widened

        first = arguments()
        # An array or a generator may be changed by a call, so each call gets its own.
        if all(isinstance(first[name], int | np.generic) for name in point if name in first):
            return function.bound(first)
        return lambda: function(arguments())

    def _returned(self, role: str, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except (Exception, SystemExit) as error:
            reason = self._claim.functions[role].blamed(why_raised(error, traced=False), users_line(error))
            raise Undefined(reason) from error

    def _shaped(self, role: str, returned: Any, shape: tuple[int, ...]) -> np.ndarray:
        value = self._numbers(role, returned)
        if role == "observed" and value.shape != shape:
            raise self.failure(
                role, f"changes shape, from {shape} to {value.shape}. What sets a size must be a Choice"
            )
        try:
            return value if value.shape == shape else np.broadcast_to(value, shape)
        except ValueError:
            raise self.failure(role, misshapen(value.shape, shape)) from None

    def _numbers(self, role: str, returned: Any) -> np.ndarray:
        try:
            returned = self._flattened(role, returned)
        except ValueError as error:
            raise self.failure(role, str(error)) from None
        try:
            # A copy, since it may be a buffer that the next call fills again.
            value = np.asarray(returned).copy()
            if value.dtype == object:
                # Fractions, decimals and whole numbers past 2^63.
                value = np.vectorize(float, otypes=[float])(value)
        except OverflowError:
            raise self.failure(role, "returned a number too large for a float") from None
        except (TypeError, ValueError):
            raise self.failure(
                role, f"returned {type(returned).__name__}, not a number or an array"
            ) from None
        if not value.size or value.dtype.kind not in "biuf":
            raise self.failure(role, f"returned {value.dtype} of shape {value.shape}, not real numbers")
        return value
