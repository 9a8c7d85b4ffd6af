"""The rollout's last row for ALiBi heads, in O(layers · heads · length) and with no length × length array.

A row of attention has three parts: its own position, a geometric series over earlier positions and,
inside a prefix, one over later positions. Each series is measured from its largest term, so nothing
overflows. A positive slope is a `decay` away from the query. A negative one is a `tilt` towards the
farthest key.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxbias.mechanisms.metrics import normalise
from jaxbias.mechanisms.recurrence import across_runs, geometric_sum, send_back

# From here on, the plain causal mask is worth a way of its own.
LONG_ROW = 200
LEAST_STEPS = 16


def alibi_profile(
    length: int,
    mixing: Float[Array, " layer"],
    slopes: ArrayLike,
    *,
    diagonal: ArrayLike = 0.0,
    head_weights: ArrayLike = 1.0,
    temperature: ArrayLike = 1.0,
    window: int | None = None,
    prefix: int = 0,
) -> Float[Array, " position"]:
    """`rollout_row` of the kernels that `alibi_kernel` makes.

    `slopes`, `diagonal` and `head_weights` broadcast to (layer, head). The mask is causal, unless it has
    a `window` or a `prefix`. A prefix of the whole length is the full mask.

    Args:
        length: The number of tokens.
        mixing: λ, the share of a layer's output that comes from attention.
        slopes: Each head's penalty for a unit of distance.
        diagonal: Each head's extra score for a token's own position.
        head_weights: How much each head counts. They are scaled to sum to 1.
        temperature: τ, which divides the logits.
        window: How many tokens each one sees, if not all before it.
        prefix: How many tokens at the start all can see.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxbias import mechanisms
        >>> print(jnp.array_str(mechanisms.alibi_profile(3, jnp.array([0.5, 0.5]), 0.0), precision=3))
        [0.319 0.236 0.444]
    """
    mixing = jnp.atleast_1d(mixing)
    shape = jnp.broadcast_shapes((len(mixing), 1), *map(jnp.shape, (slopes, diagonal, head_weights)))
    inputs = [
        jnp.broadcast_to(jnp.asarray(given, dtype=float), shape) for given in (slopes, diagonal, head_weights)
    ]

    def through_layers(*, tilted: bool) -> Array:
        # Reverse mode then keeps one row for each layer, and works out the rest again.
        @jax.checkpoint
        def layer(row: Array, inputs: tuple[Array, ...]) -> tuple[Array, None]:
            share, slopes, diagonal, weights = inputs
            logits = slopes / temperature, diagonal / temperature
            return alibi_layer(
                row, share, *logits, weights, window=window, prefix=prefix, tilted=tilted
            ), None

        last = jnp.zeros(length).at[-1].set(1.0)
        return jax.lax.scan(layer, last, (jnp.broadcast_to(mixing, shape[0]), *inputs), reverse=True)[0]

    with jax.ensure_compile_time_eval():
        negative = jnp.any(jnp.asarray(slopes) / temperature < 0)
    if isinstance(negative, jax.core.Tracer):
        return jax.lax.cond(
            negative, lambda: through_layers(tilted=True), lambda: through_layers(tilted=False)
        )
    return through_layers(tilted=bool(negative))


def alibi_layer(
    row: Array,
    share: Array,
    slopes: Array,
    diagonal: Array,
    weights: Array,
    *,
    window: int | None,
    prefix: int,
    tilted: bool,
) -> Array:
    """row·R for one layer. Unless `tilted`, no slope may be negative, and it is twice as fast."""
    if window is not None and (window < 1 or prefix):
        raise ValueError(f"a window must be at least 1 and cannot have a prefix: {window=}, {prefix=}")
    if len(row) >= LONG_ROW and not (tilted or window or prefix > 1):
        return (1 - share) * row + share * _attend_causally(row, slopes, diagonal, normalise(weights))
    slopes = slopes[:, None]
    # Not `maximum`, whose derivative at a slope of 0 is one half.
    decay = jnp.where(slopes < 0, 0.0, slopes)
    tilt = decay - slopes if tilted else jnp.zeros((1, 1))
    heads = _Heads(
        min(window or len(row), len(row)), min(prefix, len(row)), decay, tilt, diagonal[:, None], tilted
    )
    return (1 - share) * row + share * heads.attend(row, normalise(weights))


def _attend_causally(row: Array, slopes: Array, diagonal: Array, weights: Array) -> Array:
    """row·A, with no exponential for each head and position.

    The queries after the first are cut into runs, and one scan steps through all runs at once. A query's geometric
    sum splits into a part from its run's start and a part from its step, which are two small tables.
    """
    queries = len(row) - 1
    steps = max(math.isqrt(queries) // 4, LEAST_STEPS)
    masses = jnp.pad(row[1:], (0, -queries % steps)).reshape(-1, steps)
    starts, offsets = (jnp.arange(count, dtype=float)[:, None] for count in masses.shape)
    own, back = _over_larger(diagonal, -slopes)
    so_far, scale = (
        own + back * geometric_sum(slopes, starts * steps),
        back * jnp.exp(-slopes * starts * steps),
    )
    ratio, run_ratio = jnp.exp(-slopes), jnp.exp(-slopes * steps)

    @jax.checkpoint
    def step(carried: Array, inputs: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        mass, within_run = inputs
        unit = mass[:, None] / (so_far + scale * within_run)
        carried = ratio * carried + unit
        return carried, (unit @ (weights * own), carried @ (weights * back))

    inputs = masses.T, geometric_sum(slopes, offsets + 1)
    leaving, (kept, sent) = jax.lax.scan(step, jnp.zeros_like(so_far), inputs, reverse=True)
    _, entering = across_runs(run_ratio, leaving)
    sent += (jnp.exp(-slopes * (steps - offsets)) * weights * back) @ entering.T
    return jnp.append(row[0], kept.T.ravel()[:queries]) + jnp.append(sent.T.ravel()[:queries], 0.0)


class _Heads(NamedTuple):
    window: int
    prefix: int
    decay: Array
    tilt: Array
    diagonal: Array
    tilted: bool

    def attend(self, row: Array, weights: Array) -> Array:
        """row·A. The row is cut into segments of one window, so a query sees its own and the one before."""
        length = len(row)
        masses = jnp.pad(row, (0, -length % self.window)).reshape(-1, self.window)
        positions = jnp.arange(masses.size, dtype=float).reshape(masses.shape)
        within = self._within_window if len(masses) > 1 else self._within_segment
        total = send_back(within, masses, positions, weights=weights, decay=self.decay, tilt=self.tilt)
        # Read from right to left, a series has its decay and its tilt exchanged.
        mirrored = functools.partial(send_back, weights=weights, decay=self.tilt, tilt=self.decay)
        if len(masses) > 1:
            total = total.at[:-1].add(
                mirrored(self._across_segments, masses[1:, ::-1], positions[1:, ::-1])[:, ::-1]
            )
        if self.prefix > 1:
            inside = slice(None), slice(self.prefix - 1, None, -1)
            total = total.at[:, : self.prefix].add(
                mirrored(self._forwards, masses[inside], positions[inside])[:, ::-1]
            )
        return total.ravel()[:length]

    def _within_segment(self, mass: Array, position: Array) -> tuple[Array, Array]:
        own, back, *_ = self._split(mass, position)
        return back, own

    def _within_window(self, mass: Array, position: Array) -> tuple[Array, Array]:
        back, own = self._within_segment(mass, position)
        before_segment = jnp.minimum(position, self.window - 1) - position % self.window
        return back * jnp.exp(-self.tilt * before_segment), own

    def _across_segments(self, mass: Array, position: Array) -> tuple[Array, float]:
        return self._split(mass, position)[1] * jnp.exp(-self.decay * (position % self.window)), 0.0

    def _forwards(self, mass: Array, position: Array) -> tuple[Array, float]:
        return self._split(mass, position)[2], 0.0

    def _split(self, mass: Array, position: Array) -> list[Array]:
        """The mass on a query's own position, and on the largest term of each of its series."""
        rate, earlier = self.decay + self.tilt, jnp.minimum(position, self.window - 1)
        peak = (self.tilt * earlier if self.tilted else 0.0) - self.decay
        own, back = _over_larger(self.diagonal, peak)
        # The first query has no earlier key, so its own term is the largest.
        parts = [jnp.where(earlier > 0, own, 1.0), back]
        total = parts[0] + back * geometric_sum(rate, earlier)
        if self.prefix > 1:
            later = jnp.maximum(self.prefix - 1 - position, 0)
            later_peak = jnp.where(later > 0, self.decay * later - self.tilt, -jnp.inf)
            largest = jnp.where((earlier > 0) & (peak >= self.diagonal), peak, self.diagonal)
            scale, forwards = _over_larger(largest, later_peak)
            parts = [scale * parts[0], scale * parts[1], forwards]
            total = scale * total + forwards * geometric_sum(rate, later)
        unit = mass / total
        return [unit * part for part in parts]


def _over_larger(first: Array, second: Array) -> tuple[Array, Array]:
    """e^first and e^second, each over the larger of them, for the price of one exponential."""
    lead = first - second
    smaller = jnp.exp(jnp.where(lead > 0, -lead, lead))
    return jnp.where(lead > 0, 1.0, smaller), jnp.where(lead > 0, smaller, 1.0)
