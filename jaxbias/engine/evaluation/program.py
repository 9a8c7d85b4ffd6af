"""A claim at one static choice, compiled once and run over any number of points in chunks."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.tracing import (
    Arguments,
    PointFunctions,
    footprint,
    narrowest,
    narrowest_float,
    work,
)
from jaxbias.runtime.chunks import OverPoints, Rows
from jaxbias.runtime.devices import device_count
from jaxbias.runtime.settings import Settings

CHUNK_BYTES = 2**27
MAX_CHUNK = 2**16
# On a CPU, a long sweep of small points runs in batches that stay in the cache, many to a call.
CACHE_BYTES = 2**22
CACHE_BATCH = 256
CACHED_CHUNK = 2**15
LONG_SWEEP = 2**20


@dataclass(frozen=True)
class Points:
    """Some points of a block that has one static choice: flat `positions` within it."""

    tables: Mapping[str, tuple[int, np.ndarray]]
    shape: tuple[int, ...]
    positions: np.ndarray
    root: Array

    @classmethod
    def of(cls, grid: Grid, block: Block, positions: np.ndarray) -> "Points":
        tables = {name: (grid.names.index(name), table) for name, table in grid.tables(block).items()}
        return cls(tables, block.shape, positions, jax.random.key(np.uint32(grid.seed)))

    def take(self, rows: Rows) -> dict[str, np.ndarray]:
        return {
            name: table.take(self._offsets[axis][rows], axis=0) for name, (axis, table) in self.tables.items()
        }

    @cached_property
    def _offsets(self) -> dict[int, np.ndarray]:
        """Along each axis. Broadcasting is many times quicker than dividing out each position."""
        chosen = self.positions if len(self.positions) < math.prod(self.shape) else slice(None)
        indices = np.indices(self.shape, sparse=True)
        return {
            axis: np.broadcast_to(indices[axis], self.shape).ravel()[chosen]
            for axis, _ in self.tables.values()
        }


@dataclass(frozen=True)
class Trace:
    """What tracing a claim at one point shows."""

    shape: tuple[int, ...]
    bytes: int
    work: int
    """Of one deterministic sweep at one point, so without the draws."""
    output_dtype: np.dtype
    inner_dtype: np.dtype


class Program:
    def __init__(self, functions: PointFunctions, example: Points, points: int, settings: Settings) -> None:
        self.functions = functions
        self.points = points
        self.settings = settings
        self._example = {name: values[0] for name, values in example.take(slice(1)).items()}, example.root
        # Jitted at one point, so that users' code is traced once and `vmap` reuses the trace.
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
        return Trace(
            shape=shape,
            bytes=sum(map(footprint, jaxprs)),
            work=sum(map(work, jaxprs[self.functions.claim.random :])),
            output_dtype=narrowest(self.settings.dtype, *(output.dtype for output in outputs)),
            inner_dtype=narrowest(*(narrowest_float(jaxpr, self.settings.dtype) for jaxpr in jaxprs)),
        )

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
        return self._hypotheses_sweep.start(points.take, len(points.positions), points.root)()

    def start_values(self, points: Points) -> Callable[[], dict[str, np.ndarray]]:
        """The formulas at each point, and `observed` too unless it is random. Calling the result waits for them."""
        return self._values_sweep.start(points.take, len(points.positions), points.root)

    def chunk_size(self, bytes_a_point: int, most: int = MAX_CHUNK) -> int:
        if self.settings.chunk_size:
            return min(self.settings.chunk_size, self.points)
        fits = min(max(CHUNK_BYTES // max(bytes_a_point, 1), 1), most) * device_count()
        return math.ceil(self.points / math.ceil(self.points / fits))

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
        size = CACHED_CHUNK * device_count() if cached else self.chunk_size(bytes_a_point)
        work = work_a_point * self.points
        return OverPoints(at_point, size, shared=1, work=work, at_once=CACHE_BATCH * cached)
