"""The profiles that explain a profile: other schedules, each force in turn, and each depth."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from jaxbias.depth.architecture import Architecture
from jaxbias.mechanisms.fast_rollout import alibi_layer
from jaxbias.mechanisms.settled_rollout import DECAY_TO_SETTLE, settled_layer
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.settings import Progress, Settings, no_progress

DEPTH_FRACTIONS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
# A shorter row takes less time than a second kind of layer would to compile.
VERY_LONG_ROW = 2**16


@dataclass(kw_only=True)
class Collapse:
    total_mixing: float
    residual_floor: float
    in_the_limit: bool | None


def compute_profile(
    architecture: Architecture, precision: str, progress: Progress = no_progress
) -> np.ndarray:
    """A layer at a time, so that one compiled program serves every depth and schedule."""
    slopes, diagonal = (
        table / architecture.temperature for table in (architecture.slopes, architecture.diagonal)
    )
    layer = _quickest_layer(architecture, float(slopes.min()))
    row = np.zeros(architecture.length)
    row[-1] = 1
    with Settings(precision=precision).active():
        for done, at in enumerate(reversed(range(architecture.layers))):
            progress(done / architecture.layers)
            row = layer(row, architecture.mixing[at], slopes[at], diagonal[at], architecture.head_weights[at])
            jax.block_until_ready(row)
    return np.asarray(row, dtype=float)


def variations(given: Architecture) -> dict[str, dict[str, Architecture]]:
    """By group and label. The given architecture ends each group, and appears as itself."""
    ones, zeros = np.ones(given.layers), np.zeros((given.layers, 1))
    # Heads without slopes or content are all alike, so one stands for them.
    bare = replace(given, slopes=zeros, diagonal=zeros, head_weights=zeros + 1)
    encoded = replace(given, diagonal=0 * given.diagonal) if given.diagonal.any() else given
    depths = sorted({max(round(given.layers * fraction), 1) for fraction in DEPTH_FRACTIONS} - {given.layers})
    return {
        "schedule": {
            "attention only": _with_mixing(given, ones),
            "fixed at 1/2": _with_mixing(given, ones / 2),
            "given": given,
        },
        "force": {
            "mask": replace(bare, mixing=ones),
            "+ residual": bare,
            "+ encoding": encoded,
            "+ content": given,
        },
        "depth": {str(depth): _first_layers(given, depth) for depth in depths} | {str(given.layers): given},
    }


def collapse(architecture: Architecture) -> Collapse:
    """What Theorem 5.4 says of the schedule. `in_the_limit` is None where it says nothing."""
    power, total = architecture.decay_power, float(architecture.mixing.sum())
    return Collapse(
        total_mixing=total,
        residual_floor=float(np.prod(1 - architecture.mixing)),
        in_the_limit=None if power is None or architecture.mask != "causal" else total > 0 and power <= 1,
    )


def _with_mixing(given: Architecture, mixing: np.ndarray) -> Architecture:
    return given if np.array_equal(given.mixing, mixing) else replace(given, mixing=mixing)


def _first_layers(given: Architecture, depth: int) -> Architecture:
    by_layer = ("mixing", "slopes", "diagonal", "head_weights")
    return replace(given, **{name: getattr(given, name)[:depth] for name in by_layer})


def _quickest_layer(architecture: Architecture, least_slope: float) -> Callable[..., Any]:
    # Under `jit` and `grad` the slopes are not known, and the general way is used.
    is_long = architecture.mask == "causal" and architecture.length >= VERY_LONG_ROW
    if is_long and least_slope * architecture.length > 4 * DECAY_TO_SETTLE:
        # A power of two, so that the variations share a program.
        reach = max(DECAY_TO_SETTLE / least_slope, 2)
        return _compiled(settled_layer, settled=2 ** math.ceil(math.log2(reach)))
    return _compiled(
        alibi_layer, window=architecture.window, prefix=architecture.prefix, tilted=least_slope < 0
    )


@functools.lru_cache(maxsize=32)
def _compiled(layer: Callable[..., Any], **fixed: Any) -> Callable[..., Any]:
    return jax.jit(functools.partial(layer, **fixed), compiler_options=compiler_options())
