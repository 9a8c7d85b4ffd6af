"""What the engine costs: a large sweep with its verdict, beside the same check written by hand."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias import mechanisms, theory
from jaxbias.bench.workload import Agreement, Workload
from jaxbias.engine.claims.axes import Integers, Range
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import equals
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.verifier import Verifier
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.settings import Settings

ALPHAS = 2**17
RECENTS = 32
TOKENS = 64
CHUNK = 2**14
# A planted error, so that both sides have a worst point to agree on.
ERROR = 1e-3
RTOL = 1e-2


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    count = round(ALPHAS * scale)
    over = {"alpha": Range(0.0, 4.0, points=count), "recent": Integers(1, RECENTS, points=RECENTS)}
    evaluator = Evaluator(
        Claim("bench", "", over, observed, equals(predicted, rtol=RTOL)),
        Settings(precision=dtype.name),
    )
    axes = np.linspace(0, 4, count, dtype=dtype), np.arange(RECENTS) + 1
    step = CHUNK // RECENTS
    parts = [(axes[0][start : start + step], axes[1]) for start in range(0, count, step)]
    flat = [(np.repeat(alphas, RECENTS), np.tile(recents, len(alphas))) for alphas, recents in parts]
    rows, chunks = jax.device_put((parts, flat))

    def by_hand(function: Callable[..., Array], calls: list[Any]) -> Callable[[], Any]:
        jitted = jax.jit(function, compiler_options=compiler_options())
        return lambda: min(jax.device_get([jitted(*call) for call in calls]))

    return Workload(
        description=f"A softmax over {TOKENS} tokens against its closed form, at {count * RECENTS:,} points",
        size=count * RECENTS,
        function=least_margin_by_axis,
        arguments=rows[0],
        job=lambda: Verifier(evaluator, seed).run().margin,
        calls=len(rows),
        baselines={
            "jit(vmap) by hand": by_hand(least_margin, chunks),
            "a vmap for each axis, by hand": by_hand(least_margin_by_axis, rows),
        },
        compare=lambda mine, other: Agreement(float(abs(mine - other)), 1e-3, "tolerances"),
    )


def observed(alpha: Array, recent: Array) -> Array:
    return mechanisms.recent_mass(
        mechanisms.history_weights(0.0, mechanisms.linear_bias(jnp.arange(TOKENS)), alpha), recent
    )


def predicted(alpha: Array, recent: Array) -> Array:
    return theory.recent_mass(alpha, recent, TOKENS) * (1 + ERROR * alpha)


def margin(alpha: Array, recent: Array) -> Array:
    expected = predicted(alpha, recent)
    return 1 - jnp.abs(observed(alpha, recent) - expected) / (RTOL * jnp.abs(expected))


def least_margin(alphas: Array, recents: Array) -> Array:
    return jax.vmap(margin)(alphas, recents).min()


def least_margin_by_axis(alphas: Array, recents: Array) -> Array:
    """It computes each softmax once for all the `recents`, as the engine does."""
    return jax.vmap(jax.vmap(margin, (None, 0)), (0, None))(alphas, recents).min()
