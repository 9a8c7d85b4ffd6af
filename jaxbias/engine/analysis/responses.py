"""Response curves: observed along one parameter, with the others held."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxbias.engine.analysis.quantity import Quantity, repeated
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.precision import relative_rounding

POINTS = 129
DRAWS = 2**12
# A curve jumps if its slopes leave this share of its movement unexplained, and a finer look does not help.
UNEXPLAINED = 0.02
ZOOMS = 3
# A step of this many times the value's own rounding error is no jump.
ROUNDINGS = 4


class Response(NamedTuple):
    """For a vector, `positions` is the distance along the line on which observed rises fastest.

    Where that line leaves a curved domain, the nearest point in the domain stands for it.
    """

    positions: np.ndarray
    values: np.ndarray
    held: float
    label: str
    log: bool
    jumps: bool


def response(quantity: Quantity, point: Arguments, name: str, gradient: np.ndarray | None) -> Response | None:
    axis, start = quantity.claim.over[name], point[name]
    if axis.fixed or not (axis.ordered or axis.continuous):
        return None
    if not axis.ordered:
        moving = gradient is not None and np.any(gradient)
        anywhere = axis.from_unit(np.random.default_rng(0).random(axis.unit_shape(start.shape)))
        direction: Any = gradient if moving else anywhere - start
        direction = np.asarray(direction) / (np.linalg.norm(np.ravel(direction)) or 1.0)
        if not direction.any():
            return None
        positions = np.linspace(*axis.reach(start, direction), POINTS)
        origin, held, label = start, 0.0, f"{name}, along {'its gradient' if moving else 'a random line'}"
    else:
        positions = np.unique(axis.from_unit(np.linspace(0, 1, POINTS)))
        origin, direction, held, label = np.array(0), np.array(1), float(start), name

    draws = 1 if not quantity.claim.random else DRAWS if quantity.claim.traced else DRAWS // 4

    def trace(positions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        batch = repeated(point, len(positions)) | {
            name: axis.nearest(origin + np.multiply.outer(positions, direction))
        }
        values = quantity.means(batch, len(positions), 0, draws)
        return batch, np.where(quantity.meets_hypotheses(batch, len(positions)), values, np.nan)

    batch, values = trace(positions)
    jumps = not quantity.claim.random and gradient is not None
    finer, heights, movement = positions, values, np.nansum(np.abs(np.diff(values)))
    rounding = POINTS * relative_rounding(jnp.result_type(float)) * np.abs(np.nan_to_num(values)).max()
    for _ in range(ZOOMS if jumps else 0):
        if (slopes := quantity.gradients(batch, len(finer), 0, 1).get(name)) is None:
            jumps = False
            break
        explained = (np.diff(batch[name], axis=0) * (slopes[1:] + slopes[:-1]) / 2).reshape(
            len(finer) - 1, -1
        )
        missed = np.nan_to_num(np.abs(np.diff(heights) - explained.sum(axis=1)), posinf=0)
        is_explained = missed.sum() <= UNEXPLAINED * movement + rounding
        if is_explained or missed.max() <= ROUNDINGS * quantity.rounding(repeated(point, 1), 1).item():
            jumps = False
            break
        worst = int(np.argmax(missed))
        finer, movement = np.linspace(finer[worst], finer[worst + 1], POINTS), missed[worst]
        batch, heights = trace(finer)
    return Response(positions, values, held, label, axis.log, jumps)
