"""A claim at one static choice, compiled once and run over any number of points in chunks."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.evaluation.arithmetic.shake import Rounding, from_inputs_alone
from jaxbias.engine.evaluation.costs import footprint, work
from jaxbias.engine.evaluation.exact import ExactProgram
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.tracing import Arguments, PointFunctions
from jaxbias.runtime.chunks import OverPoints, Take, rows_of
from jaxbias.runtime.devices import device_count
from jaxbias.runtime.precision import narrowest
from jaxbias.runtime.settings import Settings

CHUNK_BYTES = 2**27
MAX_CHUNK = 2**16
# On a CPU, a long sweep of small points runs in batches that stay in the cache, many to a call.
CACHE_BYTES = 2**22
CACHE_BATCH = 256
CACHED_CHUNK = 2**15
LONG_SWEEP = 2**20
WORK_OF_A_CALL = 2**22
POINTS_OF_A_CALL = 16, 512
CALLS_A_GRID = 64
DRAWS_SHAKEN = 4


class Points(NamedTuple):
    """Some points that share a static choice, and the run's key."""

    take: Take
    number: int
    root: Array

    @classmethod
    def listed(cls, batch: Arguments, number: int, seed: int) -> "Points":
        return cls(rows_of(dict(batch)), number, root_key(seed))

    @classmethod
    def of(cls, grid: Grid, block: Block, positions: np.ndarray) -> "Points":
        """At flat `positions` in a block. Vectors are gathered a chunk at a time, since all might not fit."""
        chosen = positions if len(positions) < block.size else slice(None)
        # Broadcasting is many times quicker than dividing out each position.
        indices = dict(zip(grid.names, np.indices(block.shape, sparse=True), strict=True))
        tables = grid.tables(block)
        offsets = {name: np.broadcast_to(indices[name], block.shape).ravel()[chosen] for name in tables}
        return cls(
            lambda rows: {name: table.take(offsets[name][rows], axis=0) for name, table in tables.items()},
            len(positions),
            root_key(grid.seed),
        )


@lru_cache(maxsize=8)
def root_key(seed: int) -> Array:
    return jax.random.key(np.uint32(seed))


@dataclass(frozen=True)
class Trace:
    """What tracing a claim at one point shows."""

    shape: tuple[int, ...]
    bytes: int
    work: int
    """Of one deterministic sweep at one point, so without the draws."""
    draw_work: int
    dtype: np.dtype
    """The least precise of its outputs."""
    is_event: bool
    """Observed is true or false."""
    is_whole: bool
    """Observed and the formulas are whole numbers."""
    may_wrap: bool


class Program:
    def __init__(self, functions: PointFunctions, points: int, settings: Settings) -> None:
        self.functions = functions
        self.points = points
        self.settings = settings
        shapes = functions.claim.shapes(functions.static)
        self._example = (
            {name: functions.claim.over[name].centre(shape) for name, shape in shapes.items()},
            root_key(0),
        )
        # Jitted at one point, so that `vmap` reuses the trace.
        self.observed = jax.jit(functions.observed)
        self._hypotheses = jax.jit(functions.hypotheses)
        self._formulas = jax.jit(functions.formulas, static_argnames="shape")

    @cached_property
    def trace(self) -> Trace:
        observed = self.observed.trace(*self._example, np.uint32(0))
        shape = observed.out_info.shape
        formulas = self._formulas.trace(*self._example, shape=shape)
        jaxprs = [observed.jaxpr.jaxpr, formulas.jaxpr.jaxpr]
        outputs = jax.tree.leaves([observed.out_info, formulas.out_info])
        draw_work, formula_work = map(work, jaxprs)
        return Trace(
            shape=shape,
            bytes=sum(map(footprint, jaxprs)),
            work=formula_work + (0 if self.functions.claim.random else draw_work),
            draw_work=draw_work,
            dtype=narrowest(self.settings.dtype, *(output.dtype for output in outputs)),
            is_event=self.functions.kinds["observed"] == "b",
            is_whole=all(kind in "biu" for role, kind in self.functions.kinds.items() if role != "assume"),
            may_wrap=self.functions.may_wrap,
        )

    @cached_property
    def exact(self) -> ExactProgram:
        return ExactProgram(self.functions, self._example, self.trace.shape)

    def fingerprint(self) -> str:
        """Of everything that it computes, constants and imported code included."""
        traced = [
            self._hypotheses.trace(*self._example),
            self.observed.trace(*self._example, np.uint32(0)),
            self._formulas.trace(*self._example, shape=self.trace.shape),
        ]
        return hashlib.sha256("".join(part.lower().as_text() for part in traced).encode()).hexdigest()

    def hypotheses(self, points: Points) -> np.ndarray:
        """The value of `assume` at each point."""
        return self._hypotheses_sweep.start(*points)()

    def start_values(self, points: Points) -> Callable[[], dict[str, np.ndarray]]:
        """The formulas at each point, and `observed` too unless it is random. Calling the result waits for them."""
        return self._values_sweep.start(*points)

    def rounding(self, points: Points) -> dict[str, np.ndarray]:
        """The rounding error of `observed` and of each formula. For a random claim, the largest of a few draws'."""
        draws = range(DRAWS_SHAKEN if self.functions.claim.random else 1)
        smooth = self.functions.claim.relation.held_against == "rate"
        found = [self._rounding(*points, np.uint32(draw), smooth=smooth) for draw in draws]
        return jax.tree.map(lambda *errors: np.fmax.reduce(errors), *found)

    def least_rounding(self, points: Points) -> dict[str, np.ndarray]:
        """No more than `rounding`, and often nearly as much, with nothing new to compile."""
        eps = float(np.finfo(self.settings.dtype).eps)
        return from_inputs_alone(lambda take: self.start_values(points._replace(take=take)), points.take, eps)

    def chunk_size(self, bytes_a_point: int, wanted: int) -> int:
        """For all devices together, and as even as the grid allows."""
        if self.settings.chunk_size:
            return min(self.settings.chunk_size, max(self.points, wanted))
        fits = min(max(CHUNK_BYTES // max(bytes_a_point, 1), 1), MAX_CHUNK) * device_count()
        size = min(wanted, fits)
        return math.ceil(self.points / math.ceil(self.points / size)) if size < self.points else size

    @cached_property
    def _rounding(self) -> Rounding:
        def at_point(arguments: Arguments, root: Array, draw: Array) -> dict[str, Array]:
            formulas = self._formulas(arguments, root, shape=self.trace.shape)
            return formulas | {"observed": self.observed(arguments, root, draw)}

        size = self.chunk_size(4 * self.trace.bytes, self._wanted(self.trace.work))
        return Rounding(at_point, (*self._example, np.uint32(0)), size, self.trace.work * self.points)

    def _wanted(self, work_a_point: int) -> int:
        """A call should be worth its overhead, and small enough that a search off the grid can make many."""
        worthwhile = int(np.clip(WORK_OF_A_CALL // max(work_a_point, 1), *POINTS_OF_A_CALL))
        return max(worthwhile, self.points // (CALLS_A_GRID if jax.default_backend() == "cpu" else 1))

    @cached_property
    def _hypotheses_sweep(self) -> OverPoints:
        jaxpr = self._hypotheses.trace(*self._example).jaxpr.jaxpr
        return self._compile(self._hypotheses, footprint(jaxpr), work(jaxpr))

    @cached_property
    def _values_sweep(self) -> OverPoints:
        def at_point(arguments: Arguments, root: Array) -> dict[str, Array]:
            values = self._formulas(arguments, root, shape=self.trace.shape)
            if not self.functions.claim.random:
                values["observed"] = self.observed(arguments, root, np.uint32(0))
            return jax.tree.map(lambda value: jnp.asarray(value, dtype=float), values)

        return self._compile(at_point, self.trace.bytes, self.trace.work)

    def _compile(self, at_point: Callable[..., Any], bytes_a_point: int, work_a_point: int) -> OverPoints:
        cached = (
            jax.default_backend() == "cpu"
            and not self.settings.chunk_size
            and self.points >= LONG_SWEEP
            and bytes_a_point * CACHE_BATCH <= CACHE_BYTES
        )
        size = (
            CACHED_CHUNK * device_count()
            if cached
            else self.chunk_size(bytes_a_point, self._wanted(work_a_point))
        )
        work = work_a_point * self.points
        return OverPoints(at_point, size, shared=1, work=work, at_once=CACHE_BATCH * cached)
