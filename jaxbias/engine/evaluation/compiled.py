"""A traced claim at one static choice, compiled once and run over any number of points in chunks."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import GROUPS, Draws, Groups
from jaxbias.engine.evaluation import vetting
from jaxbias.engine.evaluation.arithmetic.shake import Rounding
from jaxbias.engine.evaluation.costs import footprint, work
from jaxbias.engine.evaluation.drawing import POINTS_SHARING_A_DRAW, Drawer
from jaxbias.engine.evaluation.exact import ExactProgram
from jaxbias.engine.evaluation.program import (
    DRAWS_SHAKEN,
    LONG_SWEEP,
    Points,
    Program,
    Trace,
    compared,
    root_key,
)
from jaxbias.engine.evaluation.tracing import Arguments, PointFunctions
from jaxbias.engine.meaning.approximations import has_approximations
from jaxbias.engine.meaning.invariants import has_invariants
from jaxbias.runtime.chunks import OverPoints, evenly
from jaxbias.runtime.devices import HOST_CHUNK_BYTES, chunk_bytes, device_count
from jaxbias.runtime.precision import narrowest
from jaxbias.runtime.products import OverProduct, Product
from jaxbias.runtime.settings import Settings

MAX_CHUNK = 2**16
# On a CPU, a long sweep of small points runs in batches that stay in the cache, many to a call.
CACHE_BYTES = 2**22
CACHE_BATCH = 256
CACHED_CHUNK = 2**15
WORK_OF_A_CALL = 2**22
POINTS_OF_A_CALL = 16, 512
CALLS_A_GRID = 64

Start = Callable[[Points], Callable[[], Any]]
"""Starts the work. Calling its result waits for that."""


class CompiledProgram(Program):
    def __init__(self, claim: Claim, static: Mapping[str, Any], settings: Settings, points: int) -> None:
        """Chunks are sized for so many `points`."""
        super().__init__(claim, static, settings)
        self.functions, self.points = PointFunctions(claim, static), points
        self._example = (
            {name: claim.over[name].centre(shape) for name, shape in claim.shapes(static).items()},
            root_key(0),
        )
        # Jitted at one point, so that `vmap` reuses the trace.
        self._drawn = jax.jit(self.functions.draw)
        self._hypotheses = jax.jit(self.functions.hypotheses)
        self._formulas = jax.jit(self.functions.formulas, static_argnames="shape")

    @cached_property
    def trace(self) -> Trace:
        drawn = self._drawn.trace(*self._example, np.uint32(0))
        shape, kinds = drawn.out_info["observed"].shape, self.functions.kinds
        formulas = self._formulas.trace(*self._example, shape=shape)
        jaxprs = [drawn.jaxpr.jaxpr, formulas.jaxpr.jaxpr]
        outputs = jax.tree.leaves([drawn.out_info, formulas.out_info])
        draw_work, formula_work = map(work, jaxprs)
        return Trace(
            shape=shape,
            bytes=sum(map(footprint, jaxprs)),
            work=formula_work + (0 if self.claim.random else draw_work),
            draw_work=draw_work,
            dtype=narrowest(
                self.settings.dtype, *(output.dtype for output in outputs if output.dtype != bool)
            ),
            is_event=kinds["observed"] == "b",
            is_whole=all(kind in "biu" for role, kind in kinds.items() if role != "assume"),
            may_wrap=self.functions.may_wrap,
            is_approximate=any(map(has_approximations, jaxprs)),
        )

    @cached_property
    def exact(self) -> ExactProgram:
        return ExactProgram(self.functions, self._example, self.trace.shape)

    @cached_property
    def has_float32(self) -> bool:
        return vetting.has_float32(self.exact.jaxpr)

    @property
    def has_invariants(self) -> bool:
        formulas = self._formulas.trace(*self._example, shape=self.trace.shape)
        return any(
            has_invariants(each.jaxpr) for each in (self._drawn.trace(*self._example, np.uint32(0)), formulas)
        )

    @property
    def ball_effort(self) -> float:
        return self.exact.effort

    def fingerprint(self, points: Points) -> str:
        """Of everything that it computes, constants and imported code included."""
        traced = [
            self._hypotheses.trace(*self._example),
            self._drawn.trace(*self._example, np.uint32(0)),
            self._formulas.trace(*self._example, shape=self.trace.shape),
        ]
        return hashlib.sha256("".join(part.lower().as_text() for part in traced).encode()).hexdigest()

    def hypotheses(self, points: Points) -> np.ndarray:
        return self._hypotheses_sweep(points)()

    def start_values(self, points: Points) -> Callable[[], dict[str, np.ndarray]]:
        return self._values_sweep(points)

    def rounding(self, points: Points) -> dict[str, np.ndarray]:
        draws = range(DRAWS_SHAKEN if self.claim.random else 1)
        smooth = self.claim.relation.held_against == "rate"
        found = [self._rounding(*points, np.uint32(draw), smooth=smooth) for draw in draws]
        return jax.tree.map(lambda *errors: np.fmax.reduce(errors), *found)

    def draws(self, points: Points, numbers: range) -> Draws:
        return self._drawer.draws(points, numbers)

    @property
    def points_drawn_together(self) -> int:
        return self._drawer.chunk

    def draw(
        self, points: Points, numbers: range, into: Groups, rows: np.ndarray, tick: Callable[[], None]
    ) -> None:
        (self._drawer.draw if self.claim.estimator.on_device else super().draw)(
            points, numbers, into, rows, tick
        )

    def chunk_size(self, bytes_a_point: int, wanted: int) -> int:
        """For all devices together, and as even as the grid allows."""
        if self.settings.chunk_size:
            return min(self.settings.chunk_size, max(self.points, wanted))
        fits = (
            min(
                max(chunk_bytes() // max(bytes_a_point, 1), 1),
                MAX_CHUNK * max(chunk_bytes() // HOST_CHUNK_BYTES, 1),
            )
            * device_count()
        )
        size = min(wanted, fits)
        return evenly(self.points, size) if size < self.points else size

    @cached_property
    def _drawer(self) -> Drawer:
        wanted = min(self.points, POINTS_SHARING_A_DRAW * device_count())
        return Drawer(self.claim, self._drawn, self.trace, self.chunk_size(self.trace.bytes * GROUPS, wanted))

    @cached_property
    def _rounding(self) -> Rounding:
        def at_point(arguments: Arguments, root: Array, draw: Array) -> dict[str, Array]:
            formulas = self._formulas(arguments, root, shape=self.trace.shape)
            drawn = self._drawn(arguments, root, draw)
            return compared(formulas) | {name: drawn[name] for name in self.claim.drawn.keys() - {"given"}}

        size = self.chunk_size(4 * self.trace.bytes, self._wanted(self.trace.work))
        return Rounding(at_point, (*self._example, np.uint32(0)), size, self.trace.work * self.points)

    def _wanted(self, work_a_point: int) -> int:
        """A call should be worth its overhead, and small enough that a search off the grid can make many."""
        worthwhile = int(np.clip(WORK_OF_A_CALL // max(work_a_point, 1), *POINTS_OF_A_CALL))
        return max(worthwhile, self.points // (CALLS_A_GRID if jax.default_backend() == "cpu" else 1))

    @cached_property
    def _hypotheses_sweep(self) -> Start:
        jaxpr = self._hypotheses.trace(*self._example).jaxpr.jaxpr
        return self._compile(self._hypotheses, footprint(jaxpr), work(jaxpr))

    @cached_property
    def _values_sweep(self) -> Start:
        def at_point(arguments: Arguments, root: Array) -> dict[str, Array]:
            values = self._formulas(arguments, root, shape=self.trace.shape)
            if not self.claim.random:
                values["observed"] = self._drawn(arguments, root, np.uint32(0))["observed"]
            return jax.tree.map(lambda value: jnp.asarray(value, dtype=float), values)

        return self._compile(at_point, self.trace.bytes, self.trace.work)

    def _compile(self, at_point: Callable[..., Any], bytes_a_point: int, work_a_point: int) -> Start:
        is_long = (
            jax.default_backend() == "cpu" and not self.settings.chunk_size and self.points >= LONG_SWEEP
        )
        cached = is_long and bytes_a_point * CACHE_BATCH <= CACHE_BYTES
        size = (
            CACHED_CHUNK * device_count()
            if cached
            else self.chunk_size(bytes_a_point, self._wanted(work_a_point))
        )
        work = work_a_point * self.points
        listed = OverPoints(at_point, size, shared=1, work=work, at_once=CACHE_BATCH * cached)
        if not is_long or device_count() > 1 or len(self._example[0]) < 2:
            return lambda points: listed.start(*points)
        combined = OverProduct(at_point, CACHED_CHUNK, self.chunk_size(bytes_a_point, CACHE_BATCH), work)

        def start(points: Points) -> Callable[[], Any]:
            if isinstance(points.take, Product):
                return combined.start(points.take, points.root)
            return listed.start(*points)

        return start
