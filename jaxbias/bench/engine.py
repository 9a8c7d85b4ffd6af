"""What the engine costs: a large sweep with its verdict, beside the same check written by hand."""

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
    alphas, recents = (
        np.repeat(np.linspace(0, 4, count, dtype=dtype), RECENTS),
        np.tile(np.arange(RECENTS) + 1, count),
    )
    chunks = jax.device_put(
        [
            (alphas[start : start + CHUNK], recents[start : start + CHUNK])
            for start in range(0, len(alphas), CHUNK)
        ]
    )
    by_hand = jax.jit(least_margin, compiler_options=compiler_options())
    return Workload(
        description=f"A softmax over {TOKENS} tokens against its closed form, at {len(alphas):,} points",
        size=len(alphas),
        function=least_margin,
        arguments=chunks[0],
        job=lambda: Verifier(evaluator, seed).run().margin,
        calls=len(chunks),
        baselines={"jit(vmap) by hand": lambda: min(jax.device_get([by_hand(*chunk) for chunk in chunks]))},
        compare=lambda mine, other: Agreement(float(abs(mine - other)), 1e-3, "tolerances"),
    )


def observed(alpha: Array, recent: Array) -> Array:
    return mechanisms.recent_mass(
        mechanisms.history_weights(0.0, mechanisms.linear_bias(jnp.arange(TOKENS)), alpha), recent
    )


def predicted(alpha: Array, recent: Array) -> Array:
    return theory.recent_mass(alpha, recent, TOKENS) * (1 + ERROR * alpha)


def least_margin(alphas: Array, recents: Array) -> Array:
    seen, expected = jax.vmap(observed)(alphas, recents), jax.vmap(predicted)(alphas, recents)
    return jnp.min(1 - jnp.abs(seen - expected) / (RTOL * jnp.abs(expected)))
