"""The gradient at one point. It is right, or it is refused with the reason."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.engine.analysis.quantity import Quantity, affordable_draws, repeated
from jaxbias.engine.analysis.traced_quantity import TracedQuantity, expectation
from jaxbias.engine.evaluation.gradients import with_gradient
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.estimates import mean_of
from jaxbias.runtime.precision import relative_rounding
from jaxbias.runtime.settings import Settings
from jaxbias.runtime.wording import format_value

BATCHES = 16
MOST_DIFFERENCED_ENTRIES = 32
MOST_RANDOM_ENTRIES = 4_096
# As shares of a parameter's range.
DIFFERENCE_STEP = 1 / 64
PROBE_STEP = 1 / 1024
AGREEMENT = 0.01
AUTODIFF, DIFFERENCES = "automatic differentiation", "finite differences on shared draws"


class Derivative(NamedTuple):
    value: np.ndarray | None
    half_width: np.ndarray | None
    method: str
    """Or why there is no value."""


class Stencil(NamedTuple):
    """Offsets along a line, and weights for a derivative of fourth order and of second."""

    offsets: np.ndarray
    weights: np.ndarray


class Slope(NamedTuple):
    value: float
    doubt: float
    kinked: bool


def derivatives(
    quantity: Quantity, point: Arguments, settings: Settings, names: list[str] | None = None
) -> dict[str, Derivative]:
    names = names or [name for name in point if quantity.claim.over[name].continuous]
    if quantity.claim.random:
        if isinstance(quantity, TracedQuantity) and quantity.is_plain_mean:
            return {name: _of_expectation(quantity, point, name, settings) for name in names}
        return {name: _by_batches(quantity, point, name) for name in names}
    gradients, found = quantity.gradients(repeated(point, 1), 1, 0, 1), {}
    for name in names:
        if name not in gradients:
            why = "JAX cannot differentiate observed" if quantity.claim.traced else "the claim is not traced"
            found[name] = _by_differences(quantity, point, name, settings, why)
        else:
            gradient = quantity.claim.over[name].tangent(point[name], gradients[name][0])
            found[name] = _checked(quantity, point, name, gradient, settings)
    return found


def _checked(
    quantity: Quantity, point: Arguments, name: str, gradient: np.ndarray, settings: Settings
) -> Derivative:
    """Autodiff follows the branch that is taken, so at a special case such as where(x == 0, …) it is wrong."""
    axis, start = quantity.claim.over[name], point[name]
    direction = (
        axis.tangent(start, np.random.default_rng(0).uniform(0.5, 1, start.shape))
        if start.ndim
        else np.ones(())
    )
    finite = bool(np.isfinite(gradient).all())
    along = _slope(quantity, point, name, direction, settings)
    if finite and (
        along is None or (abs(along.value - np.vdot(gradient, direction)) <= along.doubt and not along.kinked)
    ):
        return Derivative(gradient, None, AUTODIFF)
    if along is None or (along.kinked and not finite):
        return Derivative(None, None, "the derivative is NaN or infinite at this point")
    if along.kinked:
        return Derivative(gradient, None, f"{AUTODIFF}, at a kink: differences on its two sides disagree")
    said = f"{AUTODIFF} and differences disagree (the former gives {format_value(gradient.tolist())})"
    return _by_differences(quantity, point, name, settings, said)


def _by_differences(
    quantity: Quantity, point: Arguments, name: str, settings: Settings, said: str
) -> Derivative:
    """`said` is why autodiff does not serve."""
    axis, start = quantity.claim.over[name], point[name]
    units: Any = (
        np.eye(start.size).reshape(-1, *start.shape) if start.size <= MOST_DIFFERENCED_ENTRIES else []
    )
    slopes = [
        slope
        for unit in units
        if (slope := _slope(quantity, point, name, axis.tangent(start, unit), settings))
    ]
    if len(slopes) < start.size:
        limit = f"are limited to {MOST_DIFFERENCED_ENTRIES} entries" if not len(units) else "do not settle"
        return Derivative(None, None, f"{said}, and finite differences {limit}")
    values, doubts, kinked = (np.reshape(part, start.shape) for part in zip(*slopes, strict=True))
    return Derivative(
        values, doubts, f"finite differences{' across a kink' * bool(kinked.any())}, since {said}"
    )


def _slope(
    quantity: Quantity, point: Arguments, name: str, direction: np.ndarray, settings: Settings
) -> Slope | None:
    """By differences at two sizes of step. None if they do not agree, so that they say nothing."""
    fits = [stencil(quantity, point, name, direction, share) for share in (PROBE_STEP, PROBE_STEP / 8)]
    slopes, bends, noise = [], [], 0.0
    # A long computation, or one in float32, has far more than one rounding.
    rounding = quantity.rounding(repeated(point, 1), 1).item()
    for fit in fits:
        if fit is None:
            return None
        line = point[name] + np.multiply.outer(np.r_[fit.offsets, 0], direction)
        *values, centre = quantity.means(repeated(point, len(line)) | {name: line}, len(line), 0, 1)
        slopes.append(fit.weights[0] @ values)
        # The slope on the right, less that on the left. It shrinks with the step, except at a kink.
        bends.append((values[1] + values[2] - 2 * centre) / fit.offsets[2] if fit.offsets[0] else 0.0)
        noise = np.abs(fit.weights[0]) @ np.fmax(relative_rounding(settings.dtype) * np.abs(values), rounding)
    gap, size = abs(slopes[0] - slopes[1]), max(abs(slopes[1]), abs(bends[1]))
    if not gap <= AGREEMENT * size + noise:
        return None
    kinked = abs(bends[1]) > max(AGREEMENT * size + noise, abs(bends[0]) / 2)
    return Slope(slopes[1], 8 * gap + noise + 1e-6 * size, bool(kinked))


def stencil(
    quantity: Quantity, point: Arguments, name: str, direction: np.ndarray, share: float
) -> Stencil | None:
    """Centred where the domain and the hypotheses allow, and otherwise on one side."""
    axis, start = quantity.claim.over[name], point[name]
    step = share * axis.scale(start)
    for shrink in (1, 1 / 8):
        for units, coarse in (
            ([-2, -1, 1, 2], [1, 2]),
            ([0, 1, 2, 3, 4], [0, 1, 2]),
            ([0, -1, -2, -3, -4], [0, 1, 2]),
        ):
            offsets = np.array(units) * step * shrink
            line = start + np.multiply.outer(offsets, direction)
            inside = np.all((line >= axis.leeway[0]) & (line <= axis.leeway[1]))
            if (
                inside
                and quantity.meets_hypotheses(repeated(point, len(line)) | {name: line}, len(line)).all()
            ):
                weights = np.zeros((2, len(units)))
                for row, used in zip(weights, (list(range(len(units))), coarse), strict=True):
                    row[used] = np.linalg.inv(np.vander(np.array(units)[used], increasing=True))[1] / (
                        step * shrink
                    )
                return Stencil(offsets, weights)
    return None


def _by_batches(quantity: Quantity, point: Arguments, name: str) -> Derivative:
    """Differences of any statistic. Separate batches of draws give the interval."""
    axis, start = quantity.claim.over[name], point[name]
    if start.size > MOST_DIFFERENCED_ENTRIES:
        return Derivative(
            None, None, f"it needs differences, which are limited to {MOST_DIFFERENCED_ENTRIES} entries"
        )
    draws, found = affordable_draws(quantity.work * 4 * start.size) // BATCHES, []
    for unit in np.eye(start.size):
        direction = axis.tangent(start, unit.reshape(start.shape))
        if (fit := stencil(quantity, point, name, direction, DIFFERENCE_STEP)) is None:
            return Derivative(None, None, "the hypotheses leave no room to move this parameter")
        line = repeated(point, len(fit.offsets)) | {name: start + np.multiply.outer(fit.offsets, direction)}
        values = [quantity.means(line, len(fit.offsets), batch * draws, draws) for batch in range(BATCHES)]
        fine, coarse = map(mean_of, fit.weights @ np.transpose(values))
        found.append((fine.value, fine.high - fine.value + abs(fine.value - coarse.value)))
    slopes, widths = np.transpose(found).reshape(2, *start.shape)
    if quantity.claim.given and not np.isfinite(slopes).all():
        return Derivative(None, None, f"some batches of {draws:,} draws have none that meets given=")
    return _unless_heavy(quantity.estimate(point).heavy, slopes, widths, DIFFERENCES)


def _of_expectation(quantity: TracedQuantity, point: Arguments, name: str, settings: Settings) -> Derivative:
    """A draw that jumps as the parameter moves makes its own derivative wrong, without making it 0."""
    axis, start = quantity.claim.over[name], point[name]
    if start.size > MOST_RANDOM_ENTRIES:
        return Derivative(
            None, None, f"a random claim's gradient is limited to {MOST_RANDOM_ENTRIES:,} entries"
        )

    def draw(value: Array, key: Array) -> Array:
        return quantity.at_key({**point, name: value}, key)["observed"]

    direction = axis.tangent(start, np.random.default_rng(0).uniform(0.5, 1, start.shape))
    probe = stencil(quantity, point, name, direction, PROBE_STEP)
    if probe is None:
        return Derivative(None, None, "the hypotheses leave no room to move this parameter")
    if name in quantity.gradients(repeated(point, 1), 1, 0, 1):

        def pathwise(key: Array) -> Array:
            differentiated: Any = with_gradient(lambda value, key: (draw(value, key), None), start, key)
            slope = differentiated(start, key)[0]
            values = jax.vmap(draw, (0, None))(start + np.multiply.outer(probe.offsets, direction), key)
            along = jnp.vdot(slope, direction)
            rounding = relative_rounding(settings.dtype) * (jnp.abs(values) @ np.abs(probe.weights[0]))
            mismatch = jnp.abs(values @ probe.weights[0] - along) - 1e-3 * jnp.abs(along) - rounding
            truncation = jnp.abs(values @ (probe.weights[0] - probe.weights[1]))
            return jnp.append(slope.ravel(), mismatch - truncation / 4)

        found, kept = expectation(pathwise, quantity.work * 8 + 64 * start.size, settings)
        if kept["highest"][-1].max() <= 0:
            mean = axis.tangent(start, found.estimate.value[:-1].reshape(start.shape))
            return _unless_heavy(
                found.heavy[:-1],
                mean,
                (found.estimate.high - found.estimate.value)[:-1].reshape(start.shape),
                AUTODIFF,
            )
    if start.size > MOST_DIFFERENCED_ENTRIES:
        return Derivative(
            None,
            None,
            f"draws jump as it moves, and differences are limited to {MOST_DIFFERENCED_ENTRIES} entries",
        )
    directions = [axis.tangent(start, unit.reshape(start.shape)) for unit in np.eye(start.size)]
    stencils = [fit for each in directions if (fit := stencil(quantity, point, name, each, DIFFERENCE_STEP))]
    if len(stencils) < len(directions):
        return Derivative(
            None, None, "draws jump as it moves, and the hypotheses leave no room for differences"
        )

    def differences(key: Array) -> Array:
        lines = (
            start + np.multiply.outer(s.offsets, each) for s, each in zip(stencils, directions, strict=True)
        )
        return jnp.stack(
            [
                s.weights @ jax.vmap(draw, (0, None))(line, key)
                for s, line in zip(stencils, lines, strict=True)
            ],
            axis=1,
        )

    found, _ = expectation(differences, quantity.work * 5 * start.size, settings)
    (fine, coarse), (width, _) = (
        array.reshape(2, *start.shape)
        for array in (found.estimate.value, found.estimate.high - found.estimate.value)
    )
    # The gap between the two orders stands for the error of the step's size.
    return _unless_heavy(found.heavy[: start.size], fine, width + np.abs(fine - coarse), DIFFERENCES)


def _unless_heavy(heavy: np.ndarray, mean: np.ndarray, half_width: np.ndarray, method: str) -> Derivative:
    if not np.isfinite(mean).all():
        return Derivative(None, None, "the derivative of some draws is NaN or infinite")
    if heavy.any():
        return Derivative(None, None, "the draws' derivatives are too heavy-tailed to trust their mean")
    return Derivative(mean, half_width, method)
