"""What a workload is, and the two ways of checking that it agrees with a baseline."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbias.engine.evaluation.arithmetic.rearranged import rearranged
from jaxbias.runtime.compiling import MODERATE_WORK
from jaxbias.runtime.concurrency import calls_at_once, side_by_side
from jaxbias.runtime.devices import spread
from jaxbias.runtime.precision import default_rtol

MAX_STANDARD_ERRORS = 5.0


class Agreement(NamedTuple):
    gap: float
    limit: float
    unit: str


@dataclass(frozen=True, kw_only=True)
class Workload:
    description: str
    size: int
    """The number that grows with the scale."""
    function: Callable[..., Any]
    """Compiled with `jit`, and called with the arguments."""
    arguments: tuple[Any, ...] = ()
    job: Callable[[], Any] | None = None
    """A whole job of the product, timed in place of the function. Its first call includes compilation."""
    calls: float = 1.0
    """How many times the job does the function's work on the device."""
    baselines: Mapping[str, Callable[[], Any]]
    compare: Callable[[Any, Any], Agreement]


def numerically(ours: Any, theirs: Any) -> Agreement:
    pairs = list(zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True))
    gap = np.max([np.max(np.abs(mine - other)) / np.max(np.abs(other)) for mine, other in pairs])
    return Agreement(float(gap), default_rtol(pairs[0][0].dtype), "relative")


def statistically(ours: np.ndarray, theirs: np.ndarray) -> Agreement:
    """For independent runs along the first axis: the largest gap between the two sides' means."""
    variance = ours.var(axis=0, ddof=1) / len(ours) + theirs.var(axis=0, ddof=1) / len(theirs)
    gap = np.max(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) / np.sqrt(variance))
    return Agreement(float(gap), MAX_STANDARD_ERRORS, "standard errors")


def on_every_core(
    function: Callable[..., Any], points: Any, *shared: Any, draws: bool = False
) -> Callable[[], Any]:
    """A job that is compiled and shared out as the engine does a long sweep, or the `draws` of a random claim."""
    function, work = (rearranged(function), MODERATE_WORK) if draws else (function, math.inf)
    program = spread(function, [True] + [False] * len(shared), work=work, side_by_side=True)
    size = len(points) // math.gcd(len(points), calls_at_once())
    calls = jax.device_put([(points[start : start + size], *shared) for start in range(0, len(points), size)])
    return lambda: jax.tree.map(
        lambda *own: np.concatenate(own), *[wait() for wait in side_by_side(program, calls)]
    )


def in_batches(function: Callable[[Any], Any], inputs: Any, cpu_batch: int) -> Any:
    """`vmap`, in batches that fit a CPU's cache. An accelerator takes them all at once."""
    return jax.lax.map(function, inputs, batch_size=cpu_batch if jax.default_backend() == "cpu" else 0)
