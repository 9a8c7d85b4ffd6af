"""A claim in plain Python, called at one point and one draw at a time.

It is called only where the hypotheses hold. An exception counts as NaN at its point, and the `error` gives its
cause.
"""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import Draws
from jaxbias.engine.evaluation.arithmetic.balls import NoBallForm
from jaxbias.engine.evaluation.exact import ExactProgram
from jaxbias.engine.evaluation.plain import PlainFunctions, Streams, Undefined
from jaxbias.engine.evaluation.program import DRAWS_SHAKEN, Points, Program, Trace, compared
from jaxbias.engine.evaluation.roughness import grown_from_rounding, rounding_from_outside
from jaxbias.engine.evaluation.tracing import Arguments, ClaimFailure, least_slack
from jaxbias.runtime.precision import narrowest, rounding_of_a_draw
from jaxbias.runtime.settings import Settings

# What a call costs cannot be seen, and no verdict may depend on a clock. This buys a search of some 1,000 calls.
WORK_OF_A_CALL = 2**17
POINTS_LOOKED_AT = 3
POINTS_TRIED = 64
SMALLER = 24
ENTRIES_AT_ONCE = 2**8


class UntracedProgram(Program):
    """Where a function raises, as math.log(0) does, its value is NaN, and the reason is kept."""

    def __init__(self, claim: Claim, static: Mapping[str, Any], settings: Settings) -> None:
        super().__init__(claim, static, settings)
        self._functions, self._streams = PlainFunctions(claim, static), Streams()
        self._trace: Trace | None = None
        self._raised: dict[bytes, str] = {}

    @property
    def trace(self) -> Trace:
        if self._trace is None:
            raise ClaimFailure("it has not run at any point that meets the hypotheses")
        return self._trace

    def trace_at(self, points: Points) -> Trace:
        self._trace = self._trace or self._look_at(points)
        return self._trace

    @property
    def exact(self) -> ExactProgram:
        raise NoBallForm("code that is not traced")

    def fingerprint(self, points: Points) -> str:
        """Of its values at the points, since what it calls cannot be seen."""
        met = [row for row, slack in enumerate(self.hypotheses(points)) if slack >= 0]
        values = [self.estimates(points.part(row, 1), range(DRAWS_SHAKEN)) for row in met]
        return hashlib.sha256(
            b"".join(np.float32(array).tobytes() for array in jax.tree.leaves(values))
        ).hexdigest()

    def work(self, draws: int) -> int:
        return WORK_OF_A_CALL * (1 + draws)

    def hypotheses(self, points: Points) -> np.ndarray:
        return np.array([self._slack(*each) for each in _each(points)])

    def start_values(self, points: Points) -> Callable[[], dict[str, np.ndarray]]:
        self.trace_at(points)
        values = _stacked([self._values(*each) for each in _each(points)])
        return lambda: values

    def rounding(self, points: Points) -> dict[str, np.ndarray]:
        def at_draw(point: Arguments, seed: int, number: int) -> dict[str, np.ndarray]:
            def values(moved: Arguments, wide: bool = False) -> dict[str, np.ndarray]:
                found = compared(self._values(moved, seed, wide))
                if not self.claim.random:
                    return found
                drawn = self._draws(moved, seed, range(number, number + 1), wide)
                return found | {
                    name: drawn[name].reshape(self.trace.shape)
                    for name in self.claim.drawn.keys() - {"given"}
                }

            errors = rounding_from_outside(values, point, self.trace.dtype)
            if "predicted" in errors and not (self.claim.random or self.trace.is_whole):
                smaller = (values(each) for each in self._smaller(point) if self._slack(each, seed) >= 0)
                grown = grown_from_rounding(values(point), smaller if point else None)
                errors["observed"] = np.fmax(errors["observed"], grown)
            return errors

        numbers = range(DRAWS_SHAKEN if self.claim.random else 1)
        tries = [_stacked([at_draw(*each, number) for each in _each(points)]) for number in numbers]
        return jax.tree.map(lambda *errors: np.fmax.reduce(errors), *tries)

    def raised_at(self, arguments: Arguments) -> str | None:
        return self._raised.get(_name(arguments))

    @property
    def first_raised(self) -> str | None:
        return next(iter(self._raised.values()), None)

    def draws(self, points: Points, numbers: range) -> Draws:
        self.trace_at(points)
        return _stacked([self._draws(*each, numbers) for each in _each(points)])

    @property
    def points_drawn_together(self) -> int:
        return max(min(ENTRIES_AT_ONCE // math.prod(self.trace.shape), 8), 1)

    def _slack(self, point: Arguments, seed: int) -> float:
        within = self.claim.dependence.slack({**self.static, **point}, np.zeros(()))
        if self.claim.assume is None or within < 0:
            return float(within)
        try:
            assumed = least_slack(self._functions.value("assume", point, seed))
        except Undefined as reason:
            self._raised[_name(point)], assumed = str(reason), np.nan
        return float(assumed if assumed < 0 else assumed + within)

    def _smaller(self, point: Arguments) -> Iterator[Arguments]:
        """Points on the way to this one, from the low end of all its whole numbers."""
        over = self.claim.over
        lows = {
            name: over[name].tried_limits[0]
            for name in point
            if over[name].ordered and not over[name].continuous
        }
        shares = np.unique(
            np.r_[np.linspace(0, 1, SMALLER, endpoint=False), np.geomspace(1e-4, 0.1, SMALLER // 2)]
        )
        steps = dict.fromkeys(
            tuple(int(low + share * (point[name] - low)) for name, low in lows.items()) for share in shares
        )
        return ({**point, **dict(zip(lows, map(np.int64, step), strict=True))} for step in steps if lows)

    def _values(self, point: Arguments, seed: int, wide: bool = False) -> dict[str, np.ndarray]:
        relation, shape = self.claim.relation, self.trace.shape
        roles = [*relation.functions, *["observed"] * (not self.claim.random)]
        results = {role: self._called(role, point, seed, range(1), wide).reshape(shape) for role in roles}
        observed = {"observed": results.pop("observed")} if "observed" in results else {}
        return observed | relation.formulas(results, {**self.static, **point})

    def _draws(
        self, point: Arguments, seed: int, numbers: range, wide: bool = False
    ) -> dict[str, np.ndarray]:
        found = {
            name: self._called(role, point, seed, numbers, wide) for name, role in self.claim.drawn.items()
        }
        if self.trace.is_event and np.any(
            (found["observed"] % 1 > 0) | (np.abs(found["observed"] - 0.5) > 0.5)
        ):
            raise self._functions.failure(
                "observed", "gives true or false at some draws, and numbers at others"
            )
        if self.claim.relation.statistic:
            found["rtol"] = np.broadcast_to(rounding_of_a_draw(self.trace.dtype), found["observed"].shape)
        if "given" not in found:
            return found
        # A draw at which the event is undefined must not pass for one that is left out.
        unknown = np.isnan(found["given"])
        return found | {
            "observed": np.where(unknown, np.nan, found["observed"]),
            "given": found["given"] != 0,
        }

    def _called(self, role: str, point: Arguments, seed: int, numbers: range, wide: bool) -> np.ndarray:
        """Shape (output entry, draw)."""
        random = self.claim.functions[role].random
        generators = self._streams.of(seed, numbers) if random else [None]
        try:
            values = self._functions.values(role, point, seed, generators, self.trace.shape, wide=wide)
        except Undefined as reason:
            values = np.full((1, *self.trace.shape), np.nan)
            if not wide:
                self._raised.setdefault(_name(point), str(reason))
        return np.broadcast_to(values.reshape(len(values), -1).T, (math.prod(self.trace.shape), len(numbers)))

    def _look_at(self, points: Points) -> Trace:
        rows = np.unique(np.linspace(0, points.number - 1, POINTS_TRIED).astype(int))
        spread = np.array(list(dict.fromkeys([rows[0], rows[-1], rows[len(rows) // 2], *rows])))
        seen, reasons = [], []
        for point, seed in _each(Points(lambda some: points.take(spread[some]), len(spread), points.root)):
            try:
                seen.append(
                    {
                        role: self._repeatable(role, point, seed)
                        for role in self.claim.functions.keys() - {"assume"}
                    }
                )
            except Undefined as reason:
                reasons.append(str(reason))
            if len(seen) == POINTS_LOOKED_AT:
                break
        if not seen:
            raise ClaimFailure(reasons[0])
        values = list(itertools.chain.from_iterable(each.values() for each in seen))
        return Trace(
            shape=seen[0]["observed"].shape,
            bytes=8 * seen[0]["observed"].size,
            work=WORK_OF_A_CALL,
            draw_work=WORK_OF_A_CALL,
            dtype=narrowest(
                self.settings.dtype, *(value.dtype for value in values if value.dtype.kind == "f")
            ),
            is_event=all(each["observed"].dtype == bool for each in seen),
            is_whole=all(value.dtype.kind in "biu" for value in values),
        )

    def _repeatable(self, role: str, point: Arguments, seed: int) -> np.ndarray:
        """Two events may agree by chance, so they are asked more often."""
        for number in range(16):
            first, second = (
                self._functions.value(
                    role, point, seed, next(self._streams.of(seed, range(number, number + 1)))
                )
                for _ in range(2)
            )
            if first.shape != second.shape or not np.allclose(
                first, second, rtol=1e-6, atol=1e-12, equal_nan=True
            ):
                raise ClaimFailure(self.claim.functions[role].blamed(_IMPURE))
            if first.dtype.kind == "f":
                break
        return first


_IMPURE = (
    "gives different values when it is called twice at one point. "
    "For randomness, let it take `rng`, and draw from that generator alone"
)


def _each(points: Points) -> Iterator[tuple[Arguments, int]]:
    seed = int(jax.random.key_data(points.root)[-1])
    for start in range(0, points.number, ENTRIES_AT_ONCE):
        rows = np.arange(start, min(start + ENTRIES_AT_ONCE, points.number))
        batch = points.take(rows)
        yield from (({name: values[row] for name, values in batch.items()}, seed) for row in range(len(rows)))


def _stacked(rows: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def _name(point: Arguments) -> bytes:
    return b"".join(np.asarray(point[name]).tobytes() for name in sorted(point))
